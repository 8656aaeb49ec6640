"""Requests that overlap, and records that are damaged, on a real store."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product
from threading import Barrier

import pytest
from click.testing import CliRunner

from tests.service.bench import Bench
from tests.service.cluster import Cluster
from tests.service.conftest import X, assert_problem
from tsnemble.cli import tsnemble
from tsnemble.errors import ConflictError, InputError, NotFoundError, QueueFullError, StoreError
from tsnemble.service import admission
from tsnemble.service.datasets import delete_dataset
from tsnemble.service.resources import need_of
from tsnemble.service.stored_job import delete_job
from tsnemble.store.records import new_id


@pytest.fixture
def bench(tmp_path):
    return Bench(Cluster(tmp_path, 0, max_queued_jobs=3))


def at_once(requests):
    """The results of those that were not turned away."""
    together = Barrier(len(requests))

    def send(request):
        together.wait()
        with suppress(QueueFullError):
            return request()

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(filter(None, pool.map(send, requests)))


def test_twelve_requests_at_once_fill_a_queue_of_three(bench):
    data, finished = bench.dataset(), []
    for _ in range(4):
        jobs = at_once([partial(bench.submit, data, new_id()) for _ in range(12)])
        assert bench.store.active_jobs() == {job.id for job in jobs}
        assert len(jobs) == 3
        for job in jobs:
            job.end("succeeded")
        finished += jobs
    assert len(bench.store.keys.folder.listing()) == len(bench.store.jobs.folder.listing()) == 12

    def extending(job):
        return lambda: admission.extend(bench.store, bench.settings, job.id, 1, None)

    assert len(at_once(list(map(extending, finished)))) == len(bench.store.active_jobs()) == 3


@pytest.mark.parametrize("step", ["_parse", "_check_limits", "start_run"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_dataset_that_is_deleted_during_a_submit_leaves_no_job(bench, monkeypatch, step, when):
    data, original = bench.dataset(named=True), getattr(admission, step)

    def interrupted(*arguments):
        if when == "before":
            delete_dataset(bench.store, data)
        result = original(*arguments)
        if when == "after":
            delete_dataset(bench.store, data)
        return result

    monkeypatch.setattr(admission, step, interrupted)
    with pytest.raises(NotFoundError, match="no dataset"):
        bench.submit(data, "key")
    assert bench.store.root.listing() == ["service.json"]


def test_a_submit_that_the_store_fails_leaves_no_job(bench):
    data = bench.dataset()
    (bench.folder / "store/runs").touch()  # where a folder is needed
    with pytest.raises(StoreError):
        bench.submit(data, "key")
    assert not bench.store.active_jobs()


def test_a_revision_whose_write_only_seemed_to_fail_is_still_run(bench, monkeypatch):
    """S3 may carry out a write and lose its answer. The client then sends the request again."""
    (job := bench.job()).end("succeeded")
    revise = admission.revise

    def unanswered(*arguments):
        revise(*arguments)
        raise StoreError("The answer was lost.")

    monkeypatch.setattr(admission, "revise", unanswered)
    with pytest.raises(StoreError):
        admission.extend(bench.store, bench.settings, job.id, 1, "key")
    larger = admission.extend(bench.store, bench.settings, job.id, 1, "key")
    assert (larger.revision, larger.is_active()) == (2, True)


def test_a_failed_submit_that_cannot_be_taken_back_is_still_run(bench, monkeypatch):
    def failing(*_):
        raise StoreError("The store is away for a moment.")

    data = bench.dataset()
    monkeypatch.setattr(admission.Upload, "claim", failing)
    monkeypatch.setattr(admission, "remove_job", failing)
    with pytest.raises(StoreError):
        bench.submit(data, "key")
    assert bench.submit(data, "key").is_active()


def test_a_job_that_is_deleted_while_it_is_extended_leaves_nothing(bench, monkeypatch):
    job = bench.job()
    monkeypatch.setattr(admission, "_check_limits", lambda *_: delete_job(bench.store, job.id))
    with pytest.raises(NotFoundError):
        admission.extend(bench.store, bench.settings, job.id, 1, None)
    assert not any(job.id in key for key in bench.store.root.listing())


def test_added_repeats_count_towards_a_jobs_memory(bench):
    job = bench.job()
    most = max(need_of(job, task, 0).memory for task in job.tasks)
    settings = bench.settings.model_copy(update={"max_memory_bytes": most})
    with pytest.raises(InputError, match="MAX_MEMORY_BYTES"):
        admission.extend(bench.store, settings, job.id, 900, None)


def test_a_dataset_outlasts_a_submit_that_was_first(bench):
    bench.submit(data := bench.dataset())
    with pytest.raises(ConflictError):
        delete_dataset(bench.store, data)


@pytest.fixture(scope="module")
def sound(embedded):
    job = embedded.client.embed(X)
    job.wait(120)
    return job


NEEDED = ["runs/ID/run.json", "runs/ID/plans/1.json"]
RECORDS = [*NEEDED, "runs/ID/ends/1", "jobs/ID"]
CONTENTS = [b"", b"{}", b"[]", b'{"format_version": 2}']


@pytest.mark.parametrize(
    ("key", "content"),
    [*product(RECORDS, CONTENTS), *product(NEEDED, [None])],
)
def test_a_damaged_job_hides_no_other_and_can_be_deleted(embedded, sound, key, content):
    root, id = embedded.store.root, "f" * 20
    for name in RECORDS:
        root.write(name.replace("ID", id), root.read(name.replace("ID", sound.id)))
    key = key.replace("ID", id)
    root.remove(key) if content is None else root.write(key, content)

    assert_problem(embedded.http.get(f"/v1/jobs/{id}"), 500, "damaged")
    assert sound.id in [job.id for job in embedded.client.jobs()]
    assert delete(embedded, id).output == f"Deleted {id}.\n"
    assert not any(id in name for name in root.listing())


def test_a_mistyped_id_does_not_pass_for_deleted(embedded):
    assert "no job" in str(delete(embedded, "0" * 20).exception)


def delete(cluster, id):
    command = ["jobs", "delete", id, "--server", cluster.url]
    return CliRunner().invoke(tsnemble, command, env={"TSNEMBLE_TOKEN": cluster.token})
