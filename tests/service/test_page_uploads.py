"""The jobs page in a browser: from choosing a file to starting a job on it."""

# ruff: noqa: F401, F811 - fixtures are imported

import os
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import tsnemble
from tests.service.browsing import (
    CELLS,
    LABELLED,
    browser,
    csv,
    drop,
    field,
    page,
    press,
    row_of,
    signed_in,
    start,
    upload,
)
from tests.service.cluster import until
from tests.service.conftest import X


def uploads_called(service, name):
    return [data for data in service.client.datasets() if data.name == name]


def test_a_corrected_file_is_asked_for_again_and_keeps_its_options(signed_in, csv):
    signed_in.refusals += [422]
    upload(signed_in, csv("gaps.csv", LABELLED.assign(g2=[np.nan, *X[1:, 2]])), "missing")
    field(signed_in, "Label column").fill("day")
    os.utime(path := csv("gaps.csv", LABELLED), (0, 1e9))  # a browser goes by the time
    press(signed_in, "Read again")
    expect(signed_in.locator("#reading")).to_contain_text("gaps.csv has changed")
    with signed_in.expect_file_chooser() as chooser:
        press(signed_in, "Choose it again")
    chooser.value.set_files(path)
    expect(signed_in.locator("#reading")).to_contain_text("labels are in column 'day'")


def test_a_label_column_that_is_only_typed_is_used(signed_in, embedded, csv):
    signed_in.refusals += [422]
    upload(signed_in, csv("typed.csv", LABELLED))
    field(signed_in, "Label column").fill("night")
    press(signed_in, "Start job")
    expect(signed_in.locator("#reading")).to_contain_text("no column called 'night'")
    assert not embedded.http.get("/v1/jobs?search=typed.csv").json()["items"]

    field(signed_in, "Label column").fill("kind")
    signed_in.keyboard.press("Enter")
    expect(signed_in.locator("#reading")).to_contain_text("'kind'.")
    field(signed_in, "Label column").fill("day")
    job = embedded.client.job(start(signed_in)["id"])
    assert job.result(120).labels.tolist() == LABELLED["day"].tolist()
    until(lambda: len(uploads_called(embedded, "typed.csv")) == 1)


def test_a_replaced_upload_goes_unless_someone_has_used_it(signed_in, embedded, csv):
    signed_in.refusals += [409]
    upload(signed_in, csv("shared.csv", CELLS))
    embedded.client.embed(*uploads_called(embedded, "shared.csv"), max_iter=60).wait(120)
    for name in ("unused.csv", "last.csv"):
        with signed_in.expect_response(lambda answer: answer.request.method == "DELETE"):
            upload(signed_in, csv(name, CELLS))
    assert uploads_called(embedded, "shared.csv")
    assert not uploads_called(embedded, "unused.csv")


def test_pressing_start_twice_makes_one_job(signed_in, embedded, csv):
    upload(signed_in, csv("twice.csv", CELLS))
    signed_in.locator("#start").get_by_label("Repeats").fill("1")
    signed_in.get_by_role("button", name="Start job").dblclick(delay=150)
    expect(signed_in.get_by_role("status")).to_contain_text("has started")
    found = embedded.http.get("/v1/jobs?search=twice.csv").json()["items"]
    assert len(found) == 1

    signed_in.clock.install()
    signed_in.clock.pause_at(4e9)  # however slow the server is, the next two are one press
    signed_in.get_by_label("Seed").fill("7")
    ids = set()
    for _ in range(2):
        expect(signed_in.get_by_role("button", name="Start job")).to_be_enabled()
        with signed_in.expect_response("**/v1/jobs") as answer:
            signed_in.keyboard.press("Enter")
        ids.add(answer.value.json()["id"])
    assert len(ids - {found[0]["id"]}) == len(ids) == 1


def test_a_file_dropped_on_the_labels_field_is_labels(signed_in, csv):
    upload(signed_in, cells := csv("cells.csv", CELLS))
    drop(field(signed_in, "Labels from another file"), labels := csv("k.csv", LABELLED[["kind"]]))
    expect(signed_in.locator("#reading")).to_contain_text("'kind' of the labels file")
    expect(signed_in.locator("#file-name")).to_have_text("cells.csv")
    press(signed_in, "Remove")
    expect(signed_in.locator("#reading")).to_contain_text("There are no labels.")
    for paths in [(cells, labels), (cells.parent,)]:
        signed_in.reload()
        drop(signed_in.locator("#drop"), *paths)
        expect(signed_in.get_by_role("alert")).to_contain_text("one zip file")


def test_errors_name_the_pages_fields_and_go_with_their_file(signed_in, csv):
    signed_in.refusals += [422]
    timed, alert = CELLS.assign(Time=np.arange(120) ** 2), signed_in.get_by_role("alert")
    upload(signed_in, csv("timed.csv", timed), "Leave it out with “Columns to drop: Time”, put")
    start(signed_in)
    expect(alert).to_contain_text("go on as it is with “Preprocess: none”.")
    alert.get_by_role("link", name="Columns to drop").click()
    assert start(signed_in)["features"] == 6

    signed_in.get_by_label("Preprocess").select_option("standardize")
    assert start(signed_in)["params"]["preprocess"] == "standardize"
    signed_in.get_by_label("Principal components").fill("99")
    start(signed_in)
    expect(alert).to_contain_text("“Principal components” must be at most 6")
    upload(signed_in, csv("next.csv", CELLS))
    expect(alert).to_have_count(0)
    assert start(signed_in)["params"]["preprocess"] == "none"


def test_every_flag_that_a_reader_speaks_of_is_a_field(signed_in):
    sources = Path(tsnemble.__file__).with_name("readers").rglob("*.py")
    flags = {flag for path in sources for flag in re.findall(r"[ \"](--[a-z-]+)", path.read_text())}
    assert "--use-rep" in flags
    script = """async (sentence) => {
        const { advice } = await import("./page/advice.js");
        return advice(sentence, document.body).map((node) => node.textContent ?? node).join("");
    }"""
    assert "--" not in signed_in.evaluate(script, " or ".join(flags))
    for sentence, wanted in {
        "Use --drop or --labels if '--drop' isn't one.": (
            "Use “Columns to drop” or “Label column” if '--drop' isn't one."
        ),
        "Use --labels 3, --no-transpose, or --features '*' to map all.": (
            "Use “Label column: 3”, “Samples are: rows”, or “Only these columns: *” to map all."
        ),
        "Use --drop 'a b', or metric='precomputed'.": (
            "Use “Columns to drop: a b”, or “Metric: precomputed”."
        ),
    }.items():
        assert signed_in.evaluate(script, sentence) == wanted


def test_an_earlier_upload_is_used_again_and_deleted(signed_in, embedded):
    data = embedded.client.upload(X, name="earlier.csv")
    signed_in.get_by_text("Uploaded data").click()
    press(row := row_of(signed_in, data.id), "Use for a new job")
    signed_in.get_by_label("Perplexity").fill("12")
    job = row_of(signed_in, start(signed_in)["id"], "succeeded")
    expect(job).to_contain_text("perplexity 12")
    signed_in.once("dialog", lambda dialog: dialog.accept())
    press(row, "Delete")
    expect(row).to_have_count(0)
    assert data not in embedded.client.datasets()


def test_the_forms_on_docs_send_only_what_was_filled_in(page, embedded, csv):
    page.set_extra_http_headers({"Authorization": f"Bearer {embedded.token}"})
    page.goto("/docs")

    def execute(title, path, job=None, file=0):
        block = page.locator(".opblock").filter(has_text=title)
        block.get_by_text(title).click()
        press(block, "Try it out")
        if job:
            block.get_by_placeholder("job").fill(job.id)
        block.locator("input[type=file]").nth(file).set_input_files(path)
        with page.expect_response(lambda r: r.request.method == "POST", timeout=120_000) as answer:
            press(block, "Execute")
        assert answer.value.ok, answer.value.text()
        return answer.value.json()

    data = execute("Upload Dataset", path := csv("form.csv", CELLS))
    assert (data["rows"], data["options"]) == (120, {})
    assert data["reading"] == list(tsnemble.read(path).reading)
    job = embedded.client.embed(*uploads_called(embedded, "form.csv"), max_iter=60)
    job.wait(120)
    assert len(execute("Place Rows", path, job)["columns"]["x"]) == 120
    assert execute("Judge Job", csv("k.csv", LABELLED[["kind"]]), job)["labels"] == ["kind"]
