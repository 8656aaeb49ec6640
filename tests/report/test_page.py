"""The report, driven in Chromium."""

import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from tests.report.conftest import AWKWARD, ODD_KINDS, odd_result
from tsnemble.report.colours import PALETTE


def pixels(page, selector):
    return imread(io.BytesIO(page.locator(selector).screenshot()))[..., :3]


def where_coloured(picture, colour):
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    return np.argwhere(np.abs(picture - rgb).max(axis=2) < 0.01)


def test_users_text_shows_as_text(show, result):
    noted = result.manifest | {"data": result.manifest["data"] | {"reading": [AWKWARD[0]]}}
    page = show(replace(result, manifest=noted).report_html())
    assert page.locator("#reading").inner_text() == AWKWARD[0]
    assert {*page.locator("#legend .name").all_inner_texts()} == {*AWKWARD}
    assert {*page.locator("tbody th").all_inner_texts()} == {*AWKWARD}
    assert page.locator(".sentence").all_inner_texts() == result.groups["sentence"].tolist()
    assert page.locator("#maps figcaption b").all_inner_texts()[:2] == ["Consensus", "Your map"]
    methods = page.locator("#methods").inner_text()
    assert all(str(seed) in methods for seed in result.manifest["seeds"])


def test_hover_pick_highlight_recolour_and_zoom(show, result):
    page = show(result.report_html())
    before, repeat = pixels(page, "#map"), pixels(page, "[data-repeat='3']")
    assert all(len(where_coloured(before, colour)) for colour in PALETTE[:5])

    # The groups are of one size, so the first in the legend has the first colour.
    spots = where_coloured(before, PALETTE[0])
    down, across = spots[len(spots) // 2].tolist()
    page.locator("#map").hover(position={"x": across, "y": down})
    expect(page.locator("#tooltip")).to_contain_text(f"Label: {result.groups.index[0]}")
    name = page.locator("#tooltip b").inner_text().removeprefix("Row ")
    row = result.ids.tolist().index(name)
    assert result.labels[row] == result.groups.index[0]

    page.locator("#map").click(position={"x": across, "y": down})
    expect(page.locator("#picked")).to_contain_text(name)
    shown = page.locator("#picked div").nth(1).inner_text().removeprefix("Stability: ")
    assert float(shown) == pytest.approx(result.stability[row], abs=0.006)
    ink = "#1c2430"
    assert len(where_coloured(pixels(page, "[data-repeat='3']"), ink)) > len(
        where_coloured(repeat, ink)
    )

    page.locator("#legend button").nth(1).click()
    lit = pixels(page, "#map")
    assert [bool(len(where_coloured(lit, colour))) for colour in PALETTE[:3]] == [
        False,
        True,
        False,
    ]
    page.locator("#legend button").nth(1).click()

    page.locator("#map").hover(position={"x": across, "y": down})
    page.mouse.wheel(0, -400)
    page.wait_for_function("Bokeh.index.roots[0].model.x_range.have_updated_interactively")

    page.select_option("#colour-by", "stability")
    expect(page.locator("#scale")).to_contain_text("two repeats")
    assert not len(where_coloured(pixels(page, "#map"), PALETTE[0]))


@pytest.mark.parametrize("kind", ODD_KINDS)
def test_odd_results_are_drawn(show, kind):
    page = show(odd_result(kind).report_html())
    assert np.ptp(pixels(page, "#map")[5:-5, 5:-50], axis=2).max() > 0.3  # something is in colour
    assert "nan" not in page.locator("body").inner_text().lower().split()


def test_the_map_can_be_coloured_by_the_found_clusters(show, result):
    page = show(result.report_html())
    page.select_option("#colour-by", "cluster")
    assert page.locator("#legend .name").all_inner_texts() == [*"01234"]
    labels = page.locator("#clusters tbody td:last-child").all_inner_texts()
    assert {*labels} == {f"{name} (100%)" for name in AWKWARD}


def test_the_names_on_the_map_can_be_hidden(show, result):
    page = show(result.report_html())
    named = where_coloured(pixels(page, "#map"), "#1c2430")
    page.locator("#names").uncheck()
    assert len(where_coloured(pixels(page, "#map"), "#1c2430")) < len(named) / 10


def test_a_solid_map_turns(show):
    page = show(odd_result("continuous labels, 3-D").report_html())
    before = pixels(page, "#map")
    page.locator("#turn").fill("120")
    assert (pixels(page, "#map") != before).any()


def test_a_million_rows_open_as_a_sample_and_say_so(show, result):
    picks = np.arange(1_000_000) % len(result.ids)
    measures = ("stability", "faithfulness", "wander", "between")
    html = replace(
        result,
        maps={name: y[picks] for name, y in result.maps.items()},
        repeats=result.repeats[:, picks],
        cluster_levels=result.cluster_levels[:, picks],
        label_columns={"labels": result.labels[picks]},
        shown={
            "note": np.array([f"{i} " + "a long note " * 30 for i in range(20_000)], object)[
                np.arange(10**6) % 20_000
            ]
        },
        ids=np.char.add("a rather long name for one row of many, " * 2, picks.astype("U3")),
        **{name: getattr(result, name)[picks] for name in measures},
    ).report_html()
    assert len(html.encode()) < 10e6
    expect(show(html).locator("#sample")).to_contain_text("of the 1,000,000 rows")
