"""The SDK over a connection that loses answers, and the command line against a server."""

import json
import time
from collections import Counter

import anndata
import httpx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.service.cluster import free_port
from tests.service.conftest import ENDLESS, LABELS, X, assert_same_maps
from tsnemble import Client, InputError, open_result
from tsnemble.cli import tsnemble
from tsnemble.errors import ServiceError, StoreError


def test_lost_answers_create_no_second_job_and_add_no_second_repeat(
    embedded, expected, monkeypatch
):
    send, tries = httpx.HTTPTransport.handle_request, Counter()

    def lose_each_first_answer(transport, request):
        response = send(transport, request)  # the server has acted on it
        tries[key := request.headers["Idempotency-Key"]] += 1
        if tries[key] == 1:
            response.close()
            raise httpx.ReadError("lost")
        return response

    before = len(embedded.client.jobs())
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lose_each_first_answer)
    job = embedded.client.ensemble(X, LABELS, n_repeats=2, random_state=0).extend(1)
    assert_same_maps(job.result(120), expected)
    assert len(embedded.client.jobs()) == before + 1
    job.delete()
    assert set(tries.values()) == {2}


def test_an_upload_that_a_proxy_times_out_is_sent_again_and_kept_once(embedded, monkeypatch):
    send, keys = httpx.HTTPTransport.handle_request, []

    def time_out_twice(transport, request):
        response = send(transport, request)
        if request.method == "POST":
            keys.append(request.headers["Idempotency-Key"])
            if len(keys) < 3:
                response.close()
                return httpx.Response(504, text="<html>Gateway Time-out</html>")
        return response

    before = embedded.client.datasets()
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", time_out_twice)
    data = embedded.client.upload(X)
    assert (data.rows, keys) == (len(X), keys[:1] * 3)
    assert embedded.client.datasets() == [data, *before]
    assert embedded.client.upload(X).id != data.id


def test_a_server_that_is_not_there_is_named_and_bad_input_needs_none():
    url = f"http://127.0.0.1:{free_port()}"
    with Client(url, patience=0.1) as client:
        with pytest.raises(ServiceError, match=f"{url} does not answer"):
            client.jobs()
        with pytest.raises(InputError, match="perplexity must be from 1 to 119"):
            client.ensemble(X, perplexity=500)
        with pytest.raises(InputError, match="missing or infinite"):
            client.embed(X * np.nan)


@pytest.mark.parametrize("url", ["lab:8000", "ftp://lab", "http://", "http://lab:port"])
def test_what_is_no_url_is_refused(url):
    with pytest.raises(InputError, match="looks like http://host:8000"):
        Client(url)


def test_requests_to_this_machine_never_go_through_a_proxy(embedded, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    with Client(embedded.url, embedded.token, patience=0) as client:
        assert client.about().needs_token


def test_patience_counts_from_the_first_failure(embedded, monkeypatch):
    send, slow = httpx.HTTPTransport.handle_request, [0.3]

    def break_late(transport, request):
        if slow:
            time.sleep(slow.pop())
            raise httpx.ReadError("lost")
        return send(transport, request)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", break_late)
    with Client(embedded.url, embedded.token, patience=0.1) as client:
        assert client.about().needs_token


@pytest.fixture
def command(embedded):
    def run(*arguments):
        variables = {"TSNEMBLE_SERVER": embedded.url, "TSNEMBLE_TOKEN": embedded.token}
        words = list(map(str, arguments))
        return CliRunner().invoke(tsnemble, words, env=variables, catch_exceptions=False).stdout

    return run


def test_a_remote_run_writes_what_a_local_one_does(embedded, command, tmp_path):
    pd.DataFrame(X).add_prefix("g").assign(group=LABELS).to_csv(data := tmp_path / "cells.csv")
    run = "run", data, "--n-repeats", 2, "--random-state", 0, "-o"
    here, there = tmp_path / "here", tmp_path / "there"
    command(*run, here)
    assert "Read 120 rows" in command(*run, there, "--server", embedded.url)
    assert {path.name for path in there.iterdir()} == {path.name for path in here.iterdir()}
    for name in ("embedding.csv", "manifest.json"):
        assert (there / name).read_text() == (here / name).read_text()
    with pytest.raises(StoreError, match="different run"):
        command(*run, here, "--server", embedded.url, "--perplexity", 5)

    id, *_, name = command("jobs", "list", "--limit", 1).split()
    assert name == "cells.csv"
    command("jobs", "extend", id, 1)
    command("jobs", "fetch", id, "-o", there)
    assert len(open_result(there).repeats) == 3
    other = embedded.client.embed(X).id
    with pytest.raises(StoreError, match="different run"):
        command("jobs", "fetch", other, "-o", there)


def test_an_h5ad_file_gets_an_annotated_copy_that_never_replaces_it(embedded, command, tmp_path):
    anndata.AnnData(X).write_h5ad(data := tmp_path / "cells.h5ad")
    original, copy = data.read_bytes(), tmp_path / "out/annotated.h5ad"
    assert f"Wrote {copy}" in command("embed", data, "-o", copy.parent, "--server", embedded.url)
    drawn = anndata.read_h5ad(copy).obsm["X_tsnemble"]
    np.testing.assert_array_equal(drawn, open_result(copy.parent).embedding)
    assert data.read_bytes() == original
    with pytest.raises(StoreError, match="would be written over"):
        command("embed", copy, "-o", copy.parent)


def test_jobs_are_shown_cancelled_and_removed(embedded, command):
    job = embedded.client.ensemble(name="\x1b[2J", **ENDLESS)
    listing = command("jobs", "--server", embedded.url, "list", "--unfinished")
    assert job.id in listing
    assert r"'\x1b[2J'" in listing
    assert "cancelled" in command("jobs", "cancel", job.id)
    assert json.loads(command("jobs", "show", job.id))["state"] == "cancelled"
    command("jobs", "prune", "--older-than", 1, "--yes")
    assert job.id in command("jobs", "list")
    command("jobs", "delete", job.id)
    assert job.id not in command("jobs", "list")


def test_pruning_spares_what_is_unfinished(embedded, command):
    ended, running = embedded.client.embed(X), embedded.client.ensemble(**ENDLESS)
    ended.wait(120)
    command("jobs", "prune", "--older-than", 0, "--yes")
    jobs, datasets = (
        {x.id for x in xs} for xs in (embedded.client.jobs(), embedded.client.datasets())
    )
    running.delete()
    assert (running.id in jobs, running.last_status.dataset in datasets) == (True, True)
    assert (ended.id in jobs, ended.last_status.dataset in datasets) == (False, False)
