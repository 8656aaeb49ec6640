"""The jobs page in a browser: signing in, the list of jobs, and what is done with one."""

# ruff: noqa: F401, F811 - fixtures are imported

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

from tests.service.browsing import (
    CELLS,
    LABELLED,
    browser,
    csv,
    downloaded,
    drop,
    field,
    page,
    press,
    row_of,
    sign_in,
    signed_in,
    start,
    upload,
)
from tests.service.conftest import ENDLESS, LABELS, X
from tests.service.proxy import proxy

HOSTILE = "<img src=x onerror=alert(1)> --drop $x^$"
BRIEF = {"n_repeats": 2, "max_iter": 60}


@pytest.fixture(scope="module")
def finished(embedded):
    job = embedded.client.ensemble(CELLS, LABELS, name="2026.03.14_patient.A.csv", **BRIEF)
    job.wait(120)
    return job


def expect_report(tab):
    expect(tab.locator("canvas").first).to_be_visible()


def test_from_a_file_to_its_report_behind_an_impatient_proxy(page, embedded, csv):
    page.refusals += [504]
    with proxy(embedded, lost_uploads=2) as (url, _):
        page.goto(f"{url}#token={embedded.token}")
        expect(page).to_have_url(url)
        upload(page, csv(f"{HOSTILE}.csv", CELLS.assign(**{HOSTILE: LABELS})))
        expect(page.locator("#reading")).to_contain_text(HOSTILE)
        row = row_of(page, start(page, 2)["id"], "succeeded")
        expect(row).to_contain_text(f"{HOSTILE}.csv")
        expect(page.locator("main img")).to_have_count(0)
        assert len(pd.read_csv(downloaded(row.get_by_role("link", name="CSV")).path())) == 120
        with page.expect_popup() as popup:
            row.get_by_role("link", name="Report").click()
        expect_report(popup.value)
        assert popup.value.url.startswith(url)
        assert popup.value.evaluate("[origin, opener]") == ["null", None]
        page.close()
    assert [data.name for data in embedded.client.datasets()].count(f"{HOSTILE}.csv") == 1


def test_a_token_in_curly_quotes_gets_a_message_and_another_try(page, embedded):
    page.refusals += [401]
    page.goto("/")
    sign_in(page, f"“{embedded.token}”")
    expect(page.get_by_role("alert")).to_contain_text("without the quotation marks")
    page.keyboard.type(embedded.token)
    page.keyboard.press("Enter")
    expect(page.locator("#drop")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert embedded.token not in str(page.context.storage_state())


def test_a_report_opens_in_any_tab_until_its_reader_signs_out(signed_in, embedded, finished):
    link = row_of(signed_in, finished.id).get_by_role("link", name="Report")
    with signed_in.context.expect_page() as opened:
        link.click(button="middle")
    expect_report(tab := opened.value)
    tab.reload()
    expect_report(tab)

    press(signed_in, "Sign out")
    expect(signed_in.get_by_label("Token")).to_be_visible()
    assert finished.id not in signed_in.content()
    tab.reload()
    sign_in(tab, embedded.token)
    expect_report(tab)


def test_a_download_tells_its_file_and_its_job(signed_in, finished):
    files = {"CSV": "consensus.csv", "HTML": "report.html", "zip": "result.zip"}
    for name, end in files.items():
        download = downloaded(row_of(signed_in, finished.id).get_by_role("link", name=name))
        assert download.suggested_filename == f"2026.03.14_patient.A-{finished.id}-{end}"


def test_jobs_on_one_file_are_told_apart_and_searched(signed_in, embedded, csv):
    path, client = csv("liver.csv", LABELLED), embedded.client
    readings = [{"labels": "kind"}, {"labels": "day"}, {"labels": "day", "drop": "g1"}]
    ids = [client.embed(client.upload(path, **options), max_iter=60).id for options in readings]
    signed_in.reload()
    texts = ["6 features Labels: kind", "6 features Labels: day", "Columns to drop: g1"]
    for id, text in zip(ids, texts, strict=True):
        expect(row_of(signed_in, id)).to_contain_text(text, use_inner_text=True)
    for words, found in [("Liver day", ids[:0:-1]), ("liver g1", ids[2:]), ("liver x1", [])]:
        signed_in.get_by_label("Search the jobs").fill(words)
        expect(signed_in.locator("#jobs .id")).to_have_text(found)


def test_watching_cancelling_and_deleting(signed_in, embedded):
    job = embedded.client.ensemble(**ENDLESS)
    signed_in.reload()
    expect(row := row_of(signed_in, job.id)).to_contain_text("repeat: 0 of 200 done")
    expect(row.get_by_role("progressbar")).to_be_visible()
    expect(row.get_by_role("link")).to_have_count(0)
    press(row, "Cancel")
    row_of(signed_in, job.id, "cancelled")
    signed_in.once("dialog", lambda dialog: dialog.accept())
    press(row, "Delete")
    expect(row).to_have_count(0)


def test_a_result_stays_on_offer_while_repeats_are_added_and_after_a_cancel(
    signed_in, embedded, finished
):
    def add(count):
        press(row, "Add repeats")
        signed_in.get_by_label("Repeats to add").fill(count)
        signed_in.keyboard.press("Enter")

    signed_in.refusals += [422]
    row, map = row_of(signed_in, finished.id), f"/v1/jobs/{finished.id}/maps/consensus?format=csv"
    before = embedded.http.get(map).content
    add("5000")
    expect(signed_in.get_by_role("alert")).to_contain_text("“Repeats to add” is 5,002")
    signed_in.keyboard.press("Escape")
    add("998")
    expect(row).to_contain_text("The earlier result, of 2 repeats, is still here.")
    assert downloaded(row.get_by_role("link", name="CSV")).path().read_bytes() == before
    assert "?revision=1" in embedded.http.get(map).json()["detail"]
    press(row, "Cancel")
    expect(row_of(signed_in, finished.id, "succeeded").locator(".kind")).to_have_text("2 repeats")
    assert embedded.http.get(map).content == before
    add("1")
    expect(row.locator(".kind")).to_have_text("3 repeats")
    row_of(signed_in, finished.id, "succeeded")


def test_a_finished_job_takes_other_labels(signed_in, finished, csv):
    signed_in.refusals += [422]
    press(row := row_of(signed_in, finished.id), "Other labels")
    drop(field(signed_in, "File with the labels"), csv("about.csv", LABELLED))
    (dialog := signed_in.get_by_role("dialog")).get_by_label("Label column").fill("night")
    press(dialog, "Update the report")
    expect(dialog.get_by_role("alert")).to_contain_text("no column called 'night'")
    dialog.get_by_label("Label column").fill("day")
    press(dialog, "Update the report")
    expect(row).to_contain_text("Labels: day")
    assert_array_equal(finished.result(120).labels, LABELLED["day"])


def test_new_rows_are_read_as_the_jobs_were_and_placed(signed_in, embedded, csv):
    cells = CELLS.rename("cell{}".format)
    data = embedded.client.upload(csv("turned.csv", cells.T, index=True), transpose=True)
    embedding = (job := embedded.client.embed(data, max_iter=60)).result(120).embedding
    signed_in.reload()
    press(row_of(signed_in, job.id), "Place rows")
    drop(signed_in.get_by_role("dialog"), csv("új 1.5.csv", cells[:9].T, index=True))
    download = downloaded(signed_in.get_by_role("button", name="Place and save"))
    assert download.suggested_filename == f"új 1.5-{job.id}-placed.csv"
    placed = pd.read_csv(download.path(), dtype={"x": "f4", "y": "f4"})
    assert_array_equal(placed[["x", "y"]], embedding[:9])
    expect(signed_in.get_by_role("dialog")).to_have_count(0)


def test_nothing_is_wider_than_a_phone(signed_in, finished, csv):
    signed_in.set_viewport_size({"width": 340, "height": 700})
    upload(signed_in, csv(f"{'long' * 30}.csv", LABELLED))
    signed_in.get_by_text("More ways to read it").first.click()
    expect(row_of(signed_in, finished.id)).to_be_visible()
    assert signed_in.evaluate("document.documentElement.scrollWidth") == 340
