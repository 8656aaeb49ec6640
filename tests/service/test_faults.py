"""Faults in the middle of a job, which must then end with the maps of an undisturbed run."""

import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.service.cluster import TSNEMBLE, Cluster, answers, free_port, is_alive, until
from tests.service.conftest import ENDLESS, LABELS, QUICK, X, assert_problem, assert_same_maps
from tsnemble import Client, EnsembleTSNE
from tsnemble.errors import CorruptError, JobFailedError
from tsnemble.service.broker import CeleryQueue
from tsnemble.service.dispatch import Ticket
from tsnemble.service.resources import Need, ResourceClass
from tsnemble.service.settings import Settings

SLOW = {"n_repeats": 3, "random_state": 0, "max_iter": 6_000}  # long enough to have a middle
SETTINGS = {"lease_seconds": 1.5, "max_attempts": 3}
RESUMING_SECONDS = 15


@pytest.fixture(scope="module")
def undisturbed(expected):
    return EnsembleTSNE(**SLOW).fit(X).result_


@pytest.fixture(scope="module")
def celery(tmp_path_factory, undisturbed):
    with Cluster(tmp_path_factory.mktemp("celery"), 2, n_jobs=1, **SETTINGS) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def alone(tmp_path_factory, undisturbed):
    environment = {"TMPDIR": str(tmp_path_factory.mktemp("tmp"))}
    folder = tmp_path_factory.mktemp("alone")
    with Cluster(folder, n_jobs=2, environment=environment, **SETTINGS) as cluster:
        yield cluster


@pytest.fixture(params=["alone", "celery"])
def either(request):
    return request.getfixturevalue(request.param)


def paused_in_a_repeat(cluster, client=None):
    """Start a job, and return it with an attempt and its process, which is stopped mid-task."""

    def catch():
        for attempt, process in cluster.holders(job.id).items():
            if attempt.task.startswith("repeat"):
                process.suspend()
                if not is_done(cluster, attempt):
                    return job, attempt, process
                process.resume()
        return job.id not in cluster.store.active_jobs()

    while True:  # on a busy machine, a job may slip by
        job = (client or cluster.client).ensemble(X, **SLOW)
        if (caught := until(catch, pause=0.005)) is not True:
            return caught


def is_done(cluster, attempt):
    return bool((cluster.store.runs / attempt.job).read(f"done/{attempt.task}.json"))


def resumes(cluster, attempt):
    def taken_up():
        leased = cluster.holders(f"{attempt.job}.{attempt.task}.")
        return is_done(cluster, attempt) or any(a.number > attempt.number for a in leased)

    return until(taken_up, RESUMING_SECONDS)


def test_a_workers_child_is_killed(either, undisturbed):
    job, attempt, process = paused_in_a_repeat(either)
    process.kill()
    assert resumes(either, attempt)
    assert_same_maps(job.result(120), undisturbed)


def test_a_task_that_always_kills_its_worker_fails_its_job_alone(either, undisturbed):
    doomed = either.client.embed(ENDLESS["X"], max_iter=10**6)
    other = either.client.ensemble(X, **SLOW)

    def kill_whoever_tries():
        for process in either.holders(f"{doomed.id}.repeat-0").values():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return doomed.status().has_ended

    until(kill_whoever_tries, pause=0.1)
    with pytest.raises(JobFailedError, match=r"repeat-0 was tried 3 times\. Its worker died"):
        doomed.result()
    assert_same_maps(other.result(120), undisturbed)


def test_a_task_is_delivered_twice(celery, undisturbed):
    job, attempt, process = paused_in_a_repeat(celery)
    queue = CeleryQueue(Settings(**celery.settings))
    queue.send([ticket := Ticket(attempt, 0, Need(ResourceClass.SMALL))])
    process.resume()
    assert_same_maps(job.result(120), undisturbed)
    queue.send([ticket])  # and once more, after the end
    queue.close()

    def deliveries(outcome):
        which = {"job": job.id, "task": attempt.task, "attempt": attempt.number}
        return len(celery.logged("task", **which, outcome=outcome))

    until(lambda: deliveries("skipped") >= 2)
    assert deliveries("done") == 1


def test_a_worker_is_paused_past_its_lease_and_then_goes_on(celery, undisturbed):
    job, attempt, process = paused_in_a_repeat(celery)
    worker = celery.worker_of(process)
    os.killpg(worker.pid, signal.SIGSTOP)
    try:
        assert resumes(celery, attempt)
        until(lambda: is_done(celery, attempt))
        run = celery.store.runs / job.id
        winner = run.read(f"done/{attempt.task}.json")
    finally:
        os.killpg(worker.pid, signal.SIGCONT)
    until(lambda: celery.logged("task", job=job.id, task=attempt.task, pid=process.pid))
    assert run.read(f"done/{attempt.task}.json") == winner
    assert_same_maps(job.result(120), undisturbed)


def test_a_late_worker_does_not_revive_a_deleted_job(alone):
    job, attempt, process = paused_in_a_repeat(alone)
    job.delete()
    process.resume()
    until(lambda: alone.logged("task", job=job.id, task=attempt.task))
    until(lambda: not any(job.id in key for key in alone.store.root.listing()))
    assert alone.http.get(f"/v1/jobs/{job.id}").status_code == 404


def test_redis_restarts_empty(celery, undisturbed, expected):
    job, attempt, process = paused_in_a_repeat(celery)
    celery.kill(celery.redis)
    process.resume()
    assert celery.http.get("/readyz").status_code == 503
    meanwhile = celery.client.ensemble(X, **QUICK)
    until(lambda: is_done(celery, attempt))
    assert (job.status().state, meanwhile.status().state) == ("running", "queued")
    celery.start_redis()
    until(lambda: meanwhile.status().state != "queued", RESUMING_SECONDS)
    assert_same_maps(job.result(120), undisturbed)
    assert_same_maps(meanwhile.result(120), expected)
    assert all(worker.poll() is None for worker in celery.workers)


def test_the_embedded_server_is_killed_and_restarted(alone, undisturbed):
    job, attempt, process = paused_in_a_repeat(alone)
    children = psutil.Process(alone.api.pid).children(recursive=True)
    alone.api.kill()
    process.resume()
    alone.start_api()
    assert resumes(alone, attempt)
    assert_same_maps(job.result(120), undisturbed)
    until(lambda: not any(map(is_alive, children)))


def test_one_of_two_apis_is_killed(celery, undisturbed):
    port = free_port()
    second = celery.launch(TSNEMBLE, "serve", "--port", port)
    until(lambda: answers(f"http://127.0.0.1:{port}/readyz"), pause=0.1)
    with Client(f"http://127.0.0.1:{port}", celery.token) as client:
        job, attempt, process = paused_in_a_repeat(celery, client)
    second.kill()
    process.kill()
    assert resumes(celery, attempt)
    assert_same_maps(celery.client.job(job.id).result(120), undisturbed)


def damage(cluster, job, pattern):
    (chunk, *_) = sorted((cluster.store.runs / job.id).path.glob(pattern))
    content = bytearray(chunk.read_bytes())
    content[len(content) // 2] ^= 1
    chunk.write_bytes(content)


def test_a_corrupt_chunk_is_computed_again_or_is_an_error(either, expected):
    job = either.client.ensemble(X, LABELS, n_repeats=2, random_state=0)
    job.wait(120)
    damage(either, job, "repeat-1.*/map/c/0/0")
    for path in ("repeats/1", "distances", "report"):
        answer = either.http.get(f"/v1/jobs/{job.id}/{path}")
        assert (answer.status_code, "damaged" in answer.text) == (500, True)
    with pytest.raises(CorruptError):
        job.result()
    assert_same_maps(job.extend(1).result(120), expected)


def test_corrupt_data_fails_the_job(alone):
    data = alone.client.upload(X)
    (alone.store.data.path / data.id / "features/c/0/0").write_bytes(b"rot")
    with pytest.raises(JobFailedError, match="damaged"):
        alone.client.embed(data).result(120)


def test_a_lost_store_is_waited_for(alone, undisturbed):
    job, _, process = paused_in_a_repeat(alone)
    store, away = alone.folder / "store", alone.folder / "away"
    store.rename(away)
    store.touch()  # nothing can be made under that name now
    process.resume()
    try:
        for path in ("/readyz", "/v1/jobs", f"/v1/jobs/{job.id}"):
            assert alone.http.get(path).status_code == 503
        until(lambda: alone.logged("task", job=job.id, outcome="error"))
    finally:
        store.unlink()
        away.rename(store)
    assert_same_maps(job.result(120), undisturbed)


def test_a_store_that_takes_no_more_fails_the_job_with_the_cause(alone):
    job, _, process = paused_in_a_repeat(alone)
    (alone.store.runs.path / job.id / "median-3").touch()  # where a folder will be needed
    process.resume()
    with pytest.raises(JobFailedError, match=r"tried 3 times\. The store cannot be used"):
        job.result(120)
    assert alone.http.get(f"/v1/jobs/{job.id}/result").status_code == 409


def test_an_upload_that_the_store_cannot_take_is_refused_at_once(alone):
    (data := alone.store.data.path).mkdir(exist_ok=True)
    data.rename(aside := data.with_name("aside"))
    data.touch()
    try:
        answer = alone.http.post("/v1/datasets", files={"file": b"1,2\n3,5\n4,4\n9,1\n"})
    finally:
        data.unlink()
        aside.rename(data)
    assert_problem(answer, 507, "The store cannot be used")


def test_tmpdir_is_emptied_under_an_idle_server(alone, expected):
    temporary = Path(alone.environment["TMPDIR"])
    for helper in psutil.Process(alone.api.pid).children():  # so that each must be started anew
        for child in helper.children():
            child.kill()
    shutil.rmtree(temporary)
    assert_problem(alone.http.get("/readyz"), 503, "TMPDIR")
    temporary.mkdir()
    assert_same_maps(alone.client.ensemble(X, **QUICK).result(120), expected)


def test_a_whole_worker_is_killed(celery, undisturbed):
    job, attempt, process = paused_in_a_repeat(celery)
    worker = celery.worker_of(process)
    children = psutil.Process(worker.pid).children(recursive=True)
    worker.kill()
    celery.workers.remove(worker)
    assert resumes(celery, attempt)
    assert_same_maps(job.result(120), undisturbed)
    assert not any(map(is_alive, children))


def test_sigterm_hands_tasks_back_and_ends_cleanly(either):
    job = either.client.ensemble(**ENDLESS)
    until(lambda: either.holders(f"{job.id}.repeat"))
    leaving = either.workers or [either.api]
    children = [child for each in leaving for child in psutil.Process(each.pid).children(True)]
    for process in leaving:
        process.terminate()
    # uvicorn ends by the signal that it was sent, once it has shut down.
    assert {process.wait(10) for process in leaving} == {0 if either.workers else -signal.SIGTERM}
    until(lambda: not any(map(is_alive, children)), 10)
    assert not either.store.leases.latest(job.id)
    assert job.id in either.store.active_jobs()
