"""The jobs page and /docs in headless Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.conftest import ENDLESS, LABELS, X
from tests.service.tools import tool

HOSTILE = "<script>alert(1)</script><img src=x>$x^$"
TABLE = pd.DataFrame(X).add_prefix("g").assign(**{HOSTILE: LABELS}).to_csv(index=False)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"))


@pytest.fixture
def page(browser, embedded):
    """Fails the test on a console error, other than for an answer listed in `page.refusals`."""
    context, faults = browser.new_context(base_url=embedded.url), []

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith((embedded.url, "data:")):
            faults.append(f"asked for {request.url}")
        if embedded.token in request.url:
            faults.append("the token is in a URL")

    context.on("request", on_request)
    context.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.on("weberror", lambda error: faults.append(str(error.error)))
    page = context.new_page()
    page.refusals = []
    yield page
    context.close()
    assert [f for f in faults if not any(f"status of {s}" in f for s in page.refusals)] == []


def sign_in(page, token):
    page.goto("/")
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def drop(page, name, text):
    expect(page.locator("#drop")).to_be_visible()
    script = """([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(script, [name, text])
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


def test_from_a_dropped_file_to_its_report(page, embedded):
    sign_in(page, embedded.token)
    drop(page, f"{HOSTILE}.csv", TABLE)
    expect(page.locator("#reading")).to_contain_text("Read 120 rows of 6 features.")
    expect(page.locator("#reading")).to_contain_text(HOSTILE)
    page.get_by_label("Repeats").fill("3")
    page.get_by_role("button", name="Start job").click()
    row = page.get_by_role("row").filter(has_text=f"{HOSTILE}.csv")
    expect(row.locator(".state")).to_have_text("succeeded")
    expect(page.locator("main img, main script")).to_have_count(0)

    with page.expect_download() as download:
        row.get_by_role("button", name="CSV").click()
    assert len(pd.read_csv(download.value.path())) == 120
    with page.expect_popup() as popup:
        row.get_by_role("link", name="Report").click()
    expect(popup.value.locator("body")).to_contain_text("Read 120 rows")
    expect(popup.value.locator("canvas").first).to_be_visible()
    assert popup.value.evaluate("[sessionStorage.length, opener]") == [0, None]


def test_the_report_draws_under_the_policy_that_it_is_served_with(page, embedded):
    job = embedded.client.ensemble(X, LABELS, n_repeats=2)
    job.wait(120)
    page.set_extra_http_headers({"Authorization": f"Bearer {embedded.token}"})
    page.goto(f"/v1/jobs/{job.id}/report")
    expect(page.locator("canvas").first).to_be_visible()


def test_watching_cancelling_and_deleting(page, embedded):
    job = embedded.client.ensemble(**ENDLESS)
    sign_in(page, embedded.token)
    row = page.get_by_role("row").filter(has_text=job.id)
    expect(row).to_contain_text("repeat: 0 of 200 done")
    expect(row.get_by_role("progressbar")).to_be_visible()
    row.get_by_role("button", name="Cancel").click()
    expect(row.locator(".state")).to_have_text("cancelled")
    assert job.status().state == "cancelled"
    page.once("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)


def test_refusals_say_why_and_can_be_mended(page, embedded):
    page.refusals += [401, 422]
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not this server’s token")
    sign_in(page, embedded.token)
    drop(page, "gaps.csv", "a,b,c\n" + "".join(f"{i},{i * i % 7},{i or 'NA'}\n" for i in range(30)))
    expect(page.locator("#reading")).to_contain_text("missing")
    page.get_by_label("Columns to drop").fill("c")
    page.get_by_role("button", name="Read again").click()
    expect(page.locator("#reading")).to_contain_text("Read 30 rows")
    page.get_by_label("Perplexity").fill("99")
    page.get_by_role("button", name="Start job").click()
    expect(page.get_by_role("alert")).to_contain_text("from 1 to 29")


def test_an_earlier_upload_is_used_again_and_deleted(page, embedded):
    data = embedded.client.upload(X, name="earlier.csv")
    sign_in(page, embedded.token)
    page.get_by_text("Uploaded data").click()
    upload = page.get_by_role("row").filter(has_text=data.id)
    upload.get_by_role("button", name="Use for a new job").click()
    page.get_by_label("Repeats").fill("2")
    page.get_by_label("Perplexity").fill("12")
    page.get_by_role("button", name="Start job").click()
    job = page.locator("#jobs").get_by_role("row").filter(has_text="earlier.csv")
    expect(job).to_contain_text("perplexity 12")
    page.on("dialog", lambda dialog: dialog.accept("1"))
    job.get_by_role("button", name="Add repeats").click()
    expect(job).to_contain_text("3 repeats")
    expect(job.locator(".state")).to_have_text("succeeded")
    upload.get_by_role("button", name="Delete").click()
    expect(upload).to_have_count(0)
    assert data not in embedded.client.datasets()


def test_labels_come_from_another_file(page, embedded):
    sign_in(page, embedded.token)
    drop(page, "cells.csv", pd.DataFrame(X).add_prefix("g").to_csv(index=False))
    page.get_by_text("Read it another way").click()
    table = pd.DataFrame({"kind": LABELS}).to_csv(index=False).encode()
    file = {"name": "kinds.csv", "mimeType": "text/csv", "buffer": table}
    page.get_by_label("Labels from another file").set_input_files(file)
    page.get_by_role("button", name="Read again").click()
    expect(page.locator("#reading")).to_contain_text("'kind'")


def test_the_api_docs_work_offline(page):
    page.goto("/docs")
    expect(page.get_by_text("Submit Job")).to_be_visible()
