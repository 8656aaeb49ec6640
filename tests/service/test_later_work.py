"""Added repeats and other labels never cost a job the result that it has."""

import numpy as np
import pytest
from click.testing import CliRunner

from tests.service.cluster import TOKEN
from tests.service.conftest import LABELS, QUICK, X, assert_problem, assert_same_maps
from tsnemble import EnsembleTSNE, open_result
from tsnemble.cli import tsnemble
from tsnemble.errors import ConflictError, JobFailedError
from tsnemble.service.stored_job import StoredJob


@pytest.fixture
def growing(embedded):
    """A job that has finished three repeats, and is at work on many more."""
    job = embedded.client.ensemble(X, LABELS, **QUICK)
    job.wait(120)
    yield job.extend(990)
    job.delete()


@pytest.fixture
def fetch(embedded, tmp_path):
    def fetched(job, *options):
        command = ["jobs", "fetch", job.id, "-o", tmp_path, "--server", embedded.url, *options]
        environment = {"TSNEMBLE_TOKEN": TOKEN}
        CliRunner().invoke(tsnemble, map(str, command), env=environment, catch_exceptions=False)
        return open_result(tmp_path)

    return fetched


def test_a_result_is_offered_during_and_after_cancelled_work(embedded, growing, expected, fetch):
    status = growing.status()
    assert (status.state, status.result_revision, status.result_repeats) == ("running", 1, 3)
    assert_same_maps(fetch(growing, "--no-wait"), expected)

    status = growing.cancel()
    assert (status.state, status.revision, status.params["n_repeats"]) == ("succeeded", 1, 3)
    assert_same_maps(fetch(growing), expected)
    points = embedded.http.get(f"/v1/jobs/{growing.id}/maps/consensus").json()["points"]
    np.testing.assert_array_equal(points, expected.embedding)

    fresh = EnsembleTSNE(n_repeats=4, random_state=0).fit(X, LABELS).result_
    assert_same_maps(growing.extend(1).result(120), fresh)
    assert_same_maps(fetch(growing), fresh)


def test_one_who_waits_is_told_that_somebody_cancelled(embedded, growing, expected):
    embedded.client.job(growing.judge(np.arange(len(X)) % 2).id).cancel()
    with pytest.warns(UserWarning, match="earlier result"):
        result = growing.result(120)
    assert_same_maps(result, expected)
    assert result.labels.tolist() == LABELS.tolist()


def test_failed_work_is_an_error_that_leaves_the_result(embedded, growing, expected):
    StoredJob(embedded.store, growing.id).end("failed", "The disk is full.")
    with pytest.raises(JobFailedError, match=r"disk is full.*wait=False"):
        growing.result(120)
    assert_same_maps(growing.result(wait=False), expected)
    assert_same_maps(growing.judge(LABELS).result(120), expected)


def test_a_job_that_never_finished_offers_nothing(embedded):
    job = embedded.client.ensemble(X, n_repeats=1000)
    with pytest.raises(ConflictError, match="no result yet"):
        job.result(wait=False)
    assert job.cancel().result_revision is None


def test_one_key_stands_for_one_request(embedded, growing):
    def post(route, **body):
        path, headers = f"/v1/jobs/{growing.id}/{route}", {"Idempotency-Key": "one"}
        return embedded.http.post(path, headers=headers, **body)

    assert post("repeats", json={"n_repeats": 1}).status_code == 200
    assert_problem(post("repeats", json={"n_repeats": 2}), 422, "different request")
    labels = {"labels_file": ("labels.csv", "kind\n" + "a\nb\n" * 60)}
    assert_problem(post("judge", files=labels), 422, "different request")
    assert post("repeats", json={"n_repeats": 1}).json()["params"]["n_repeats"] == 994
