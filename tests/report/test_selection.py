"""Selecting rows in the report, and taking them away."""

import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.report.conftest import AWKWARD, enlarged
from tests.report.reader import (
    coloured,
    drag,
    find,
    lasso,
    legend_entry,
    pixels,
    places,
    saved,
    saved_rows,
)
from tsnemble.csv_export import write_csv
from tsnemble.report.colours import PALETTE
from tsnemble.report.web import payload
from tsnemble_api.routes.results import _REPORT_POLICY

ROWS = np.arange(200)
SHOWN = {
    "CD3E": np.random.default_rng(0).normal(size=200) + 3 * (ROWS < 40),
    "barcode": 10**12 + ROWS,
    "note": np.where(ROWS % 50, "plain", "a Doublet?").astype(object),
}


def test_a_lasso_is_described_sorted_and_saved_under_the_services_policy(show, result):
    result = replace(result, shown=SHOWN)
    page = show(result, {"Content-Security-Policy": _REPORT_POLICY, "Content-Type": "text/html"})
    lasso(page, ROWS[:40])
    expect(page.locator("#count")).to_have_text("40 rows, 20% of all")
    ours, rest = SHOWN["CD3E"][:40], SHOWN["CD3E"][40:]
    d = (ours.mean() - rest.mean()) / np.sqrt((ours.var(ddof=1) + rest.var(ddof=1)) / 2)
    expect(page.locator("#summary button.line").first).to_have_text(f"CD3E+{d:.1f}")

    page.keyboard.down("Shift")
    lasso(page, ROWS[80:120])
    page.keyboard.up("Shift")
    make_up = page.locator(".part", has_text="Make-up by Label").locator(".line")
    assert {*make_up.all_text_contents()} == {f"{AWKWARD[0]}50%", f"{AWKWARD[2]}50%"}

    expected = result.to_frame().iloc[np.r_[:40, 80:120]].sort_values("CD3E", ascending=False)
    for _ in ("ascending", "descending"):
        page.locator("#selection th button", has_text="CD3E").click()
    page.get_by_role("button", name="Later").click()
    expect(page.locator("#selection td:first-child")).to_have_text(expected["id"][10:20].tolist())
    rows = saved_rows(page)
    assert "sample_weight" not in rows
    for name in ("id", "label", "cluster", "barcode", "note"):
        assert rows[name].tolist() == expected[name].tolist()
    np.testing.assert_allclose(rows["CD3E"], expected["CD3E"], rtol=1e-6)
    np.testing.assert_allclose(rows[["x", "stability"]], expected[["x", "stability"]], atol=0.006)
    assert saved(page, "Save picture").path().read_bytes().startswith(b"\x89PNG")

    page.keyboard.press("Escape")
    expect(page.locator("#selection")).to_be_hidden()


def test_a_range_is_typed_or_dragged_and_text_is_searched(show, result):
    page = show(replace(result, shown=SHOWN))
    page.select_option("#colour-by", label="CD3E")
    page.locator("#from").click()
    page.keyboard.type("1.5\n")
    assert saved_rows(page)["id"].tolist() == result.ids[SHOWN["CD3E"] >= 1.5].tolist()

    page.select_option("#colour-by", "stability")
    width, middle = page.locator("#histogram").bounding_box()["width"], np.median(result.stability)
    drag(page, [(width * middle, 20), (-10, 20)], "#histogram")
    end = float(page.locator("#to").input_value())
    assert end == pytest.approx(middle, abs=0.01)
    assert saved_rows(page)["id"].tolist() == result.ids[result.stability < end + 5e-4].tolist()

    find(page, "doublet")
    assert saved_rows(page)["id"].tolist() == result.ids[::50].tolist()
    find(page, "cell 19")
    expect(page.locator("#count")).to_contain_text("11 rows")
    find(page, "nobody")
    expect(page.locator("#count")).to_have_text("No rows.")


def test_users_text_stays_text_in_the_saved_file_as_in_embedding_csv(show, result):
    texts = [
        "=1+1",
        " @SUM(A1)",
        "-3",
        "-A1",
        "a;=b",
        'say "hi", twice',
        "two\nlines",
        "＝x",  # noqa: RUF001
        "细胞",
    ]
    column = np.resize(np.array(texts, object), 200)
    page = show(replace(result, shown={"=cmd": column, "x": column}))
    find(page, "<b>")
    download = saved(page, "Save as CSV")
    with download.path().open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    write_csv(pd.DataFrame({"=cmd": column, "x_": column}), theirs := io.BytesIO())
    expected = list(csv.reader(io.StringIO(theirs.getvalue().decode(), newline="")))
    assert [row[-2:] for row in (header, *rows)] == expected
    assert (header[-2], rows[0][-1], rows[2][-1]) == ("'=cmd", "'=1+1", "-3")
    assert download.suggested_filename == "tsnemble-Search-for-b.csv"


def test_a_sample_keeps_rare_groups_corrects_its_counts_and_says_so(show, result, monkeypatch):
    monkeypatch.setattr(payload, "MOST_ROWS", 3000)
    page = show(enlarged(result, np.r_[np.resize(ROWS[:160], 70_000), 160:200]))
    expect(page.locator("#sample")).to_contain_text("of the 70,040 rows")

    legend_entry(page, AWKWARD[4]).click()
    expect(page.locator("#count")).to_have_text("40 rows, <1% of all")
    assert saved_rows(page)["id"].tolist() == [str(row) for row in range(70_000, 70_040)]
    for index in range(2, 6):  # the repeats
        panel = f"#panels button:nth-child({index + 1}) canvas"
        expect(page.locator(panel)).to_have_attribute("aria-busy", "false")
        assert coloured(pixels(page, panel), PALETTE[4], 0.1) > 3

    (width, height) = (page.locator("#map").bounding_box()[x] for x in ("width", "height"))
    drag(page, [(3, 3), (width, 0), (width, height), (0, height)])
    expect(page.locator("#count")).to_have_text("about 70,040 rows, 100% of all")
    expect(page.locator("#summary .line", has_text=AWKWARD[4])).to_contain_text("<1%")
    download = saved(page, "Save the sample as CSV")
    assert f"sample-of-{len(places(page))}-rows" in download.suggested_filename
    totals = pd.read_csv(download.path()).groupby("label")["sample_weight"].sum()
    assert totals[AWKWARD[0]] == pytest.approx(17_520, abs=1)


def test_a_million_rows_with_long_ids_fit_in_40_megabytes(result):
    large = enlarged(result, np.resize(ROWS, 1_000_000))
    html = replace(large, ids=np.full(1_000_000, "a long name " * 15, object)).report_html()
    assert len(html.encode()) < 40e6
    assert "of the 1,000,000 rows" in html
