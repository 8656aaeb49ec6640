"""Headless Chromium, and what a user does on the jobs page. Test modules import the fixtures."""

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.conftest import LABELS, X
from tests.service.tools import tool

CELLS = pd.DataFrame(X).add_prefix("g")
LABELLED = CELLS.assign(kind=LABELS, day=["mon"] * 60 + ["tue"] * 60)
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
        if not request.url.removeprefix("blob:").startswith(("http://127.0.0.1:", "data:")):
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


@pytest.fixture
def signed_in(page, embedded):
    page.goto("/")
    sign_in(page, embedded.token)
    expect(page.locator("#drop")).to_be_visible()
    return page


@pytest.fixture
def csv(tmp_path):
    def write(name, table, index=False):
        table.to_csv(tmp_path / name, index=index)
        return tmp_path / name

    return write


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def press(within, name):
    within.get_by_role("button", name=name).click()


def field(page, label):
    return page.get_by_label(label).filter(visible=True)


def drop(target, *paths):
    """As from the desktop: the browser itself makes the events, and reads the files from disk."""
    target.scroll_into_view_if_needed()
    box, devtools = target.bounding_box(), target.page.context.new_cdp_session(target.page)
    place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "data": data, **place})


def upload(page, path, words="Read 120 rows"):
    drop(page.locator("#drop"), path)
    expect(page.locator("#file-name")).to_have_text(path.name)
    expect(page.locator("#reading")).to_contain_text(words)


def start(page, repeats=1):
    """Return the job's status, as the page was told it."""
    page.locator("#start").get_by_label("Repeats").fill(str(repeats))
    with page.expect_response(lambda r: r.url.endswith("v1/jobs"), timeout=60_000) as answer:
        press(page, "Start job")
    return answer.value.json()


def row_of(page, id, state=None):
    row = page.locator(f"#row-{id}")
    if state:
        expect(row.locator(".state")).to_have_text(state)
    return row


def downloaded(control):
    with control.page.expect_download(timeout=120_000) as download:
        control.click()
    return download.value
