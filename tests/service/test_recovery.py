"""The rules of recovery, one at a time, on a real store and a real Redis with no worker."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pytest
import redis

from tests.service.bench import Bench
from tests.service.cluster import Cluster, free_port, until
from tests.service.conftest import QUICK, assert_same_maps, blobs
from tsnemble import Result
from tsnemble.errors import Cancelled, ConflictError, InputError, ServiceError
from tsnemble.pipeline.limits import PROCESS_BYTES
from tsnemble.service import sweeper
from tsnemble.service.admission import extend
from tsnemble.service.broker import CeleryQueue
from tsnemble.service.dispatch import Ticket, advance
from tsnemble.service.leases import Attempt, Lease
from tsnemble.service.resources import Need, ResourceClass
from tsnemble.service.runner import perform
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob
from tsnemble.store.disk import Disk
from tsnemble_api.app import create_app
from tsnemble_worker.app import work
from tsnemble_worker.sharing import SharedMachine


@pytest.fixture
def bench(tmp_path):
    cluster = Cluster(tmp_path, 0, lease_seconds=0.5)
    cluster.start_redis()
    bench = Bench(cluster)
    try:
        until(bench.reachable)
        yield bench
    finally:
        bench.queue.close()
        cluster.kill(cluster.redis)


def test_sweeps_by_several_servers_do_not_pile_messages_up(bench):
    job = bench.job()
    for one in [bench.sweeper(), bench.sweeper()] * 3:
        one.sweep()
    assert bench.queue.waiting() == {f"{job.id}.neighbours.0"}
    with redis.Redis.from_url(bench.settings.broker_url.get_secret_value()) as client:
        assert sum(map(client.llen, client.scan_iter(_type="list"))) == 1


def test_a_lease_lasts_while_it_is_renewed(bench):
    job, one = bench.job(), bench.sweeper()
    for beat in range(8):
        lease = Lease(host="far", pid=1, beat=beat)
        bench.store.leases.write(Attempt(job.id, "neighbours").name, lease)
        one.sweep()
        time.sleep(0.1)
    assert not bench.queue.waiting()
    time.sleep(0.5)
    one.sweep()
    assert bench.queue.waiting() == {f"{job.id}.neighbours.1"}


def test_the_shorter_job_is_the_more_urgent(bench):
    (small,), (large,) = advance(bench.job()), advance(bench.job(blobs(20_000)[0]))
    assert small.priority < large.priority


def test_workers_on_one_machine_take_turns_at_its_memory_in_order(bench):
    memory = psutil.virtual_memory().total
    settings = bench.settings.model_copy(update={"concurrency": 4, "lease_seconds": 1.5})
    workers = [SharedMachine(bench.queue, settings) for _ in range(3)]
    tickets = [
        Ticket(Attempt("job", f"task-{share}"), 0, Need(ResourceClass.LARGE, int(share * memory)))
        for share in (0.5, 0.6, 0.1)
    ]

    def may_start(index):
        workers[index].announce([], [tickets[index]])
        return workers[index].has_room(tickets[index], [])

    assert [may_start(index) for index in (0, 1, 2, 0)] == [True, False, False, True]
    workers[0].announce([], [])
    assert [may_start(1), may_start(2)] == [True, True]
    assert not may_start(0)
    until(lambda: may_start(0))  # the others fall silent


def test_a_damaged_job_gives_up_its_place_in_the_queue(bench, monkeypatch):
    bench.store.jobs.folder.write(bench.job().id, b"")
    monkeypatch.setattr(sweeper, "_ABANDONED_SECONDS", 0)
    bench.sweeper().sweep()
    assert not bench.store.active_jobs()


def test_a_submission_that_died_half_way_is_cleared_in_the_end(bench, monkeypatch):
    job = bench.job()
    bench.store.jobs.folder.remove(job.id)  # the last thing that a submission writes
    bench.sweeper().sweep()
    assert job.run.folder.listing()
    monkeypatch.setattr(sweeper, "_ABANDONED_SECONDS", 0)
    bench.sweeper().sweep()
    assert not any(job.id in key for key in bench.store.root.listing())


def test_a_damaged_job_holds_up_no_other(bench):
    damaged, sound = bench.job(), bench.job()
    damaged.run.folder.write("run.json", b"{")
    bench.sweeper().sweep()
    assert bench.queue.waiting() == {f"{sound.id}.neighbours.0"}


def test_the_data_counts_towards_a_jobs_memory(bench):
    bench.settings = Settings(
        **bench.cluster.settings, max_memory_bytes=PROCESS_BYTES + 2**26 + 10**7
    )
    bench.job(blobs(120, 10)[0])
    with pytest.raises(InputError, match="MAX_MEMORY_BYTES"):
        bench.job(blobs(120, 10_000)[0])


def test_a_job_never_mixes_two_releases(bench, monkeypatch):
    job = bench.job()
    monkeypatch.setattr("tsnemble.pipeline.opening.RELEASE", "99.0")
    with pytest.raises(ConflictError, match=r"99\.0 cannot go on"):
        extend(bench.store, bench.settings, job.id, 1, None)
    perform(bench.settings, advance(job)[0])
    assert "99.0 cannot go on" in job.status().error


def test_a_power_cut_takes_nothing_that_was_acknowledged(bench, monkeypatch, expected):
    """Only what was flushed stays: a file's content, and the names that a folder then had."""
    flushed, fsync = {}, os.fsync

    def note(descriptor):
        status = os.fstat(descriptor)
        is_folder = stat.S_ISDIR(status.st_mode)
        flushed[status.st_ino] = set(os.listdir(descriptor)) if is_folder else status.st_mtime_ns  # noqa: PTH208
        fsync(descriptor)

    def cut_power(folder=bench.store.root.path):
        for path in folder.iterdir():
            if path.name not in flushed.get(folder.stat().st_ino, ()):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            elif path.is_dir():
                cut_power(path)
            elif flushed.get(path.stat().st_ino) != path.stat().st_mtime_ns:
                path.write_bytes(b"")

    monkeypatch.setattr(os, "fsync", note)
    job = bench.job(**QUICK)
    cut_power()
    assert bench.store.active_jobs() == {job.id}
    tickets = advance(StoredJob(bench.store, job.id))
    while tickets:
        tickets += perform(bench.settings, tickets.pop())
    cut_power()
    assert StoredJob(bench.store, job.id).status().state == "succeeded"
    assert_same_maps(Result.read(job.run), expected)
    assert not (job.run.folder / "median-3").listing()  # which nothing waited for


def test_a_redis_behind_tls_must_prove_who_it_is(tmp_path, monkeypatch):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    )
    openssl = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(openssl, check=True, capture_output=True)
    cluster = Cluster(tmp_path, 0)
    options = "--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"
    cluster.start_redis("--tls-port", port, *options)

    def complaint(query=""):
        with closing(
            CeleryQueue(Settings(broker_url=f"rediss://127.0.0.1:{port}{query}"))
        ) as queue:
            try:
                return queue.check()
            except ServiceError as error:
                return str(error)

    try:
        until(lambda: not complaint(f"/1?ssl_ca_certs={certificate}"), 20)
        assert "certificate verify failed" in complaint()
    finally:
        cluster.kill(cluster.redis)


def test_a_redis_that_hangs_is_an_error_and_no_wait_without_end(bench):
    tickets = advance(bench.job())
    bench.cluster.redis.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        sending, checking = pool.submit(bench.queue.send, tickets), pool.submit(bench.reachable)
        assert (sending.result(), checking.result()) == (None, None)
    bench.cluster.redis.send_signal(signal.SIGCONT)
    assert bench.reachable()


def test_a_cancel_ends_a_task_that_is_inside_a_long_call(bench):
    job = bench.job()
    script = f"""
import time
from tsnemble.pipeline.limits import PROCESS_BYTES
from tsnemble.service import runner
runner.execute = lambda *_: time.sleep(600)
job = runner.StoredJob(runner.open_store({bench.settings.store!r}), {job.id!r})
runner.perform(runner.Settings(), runner.advance(job)[0])
"""
    process = bench.cluster.launch(sys.executable, "-c", script)
    try:
        until(bench.cluster.holders)
        job.end("cancelled")
        assert process.wait(10) == 1
    finally:
        bench.cluster.kill(process)
    assert not bench.store.leases.latest(job.id)


def test_a_running_task_calls_the_store_twice_a_second(bench, monkeypatch):
    """The beat is shortened here, and the calls are counted from one renewal to the next."""
    calls, marks = [], []

    def count(name):
        method = getattr(Disk, name)
        monkeypatch.setattr(Disk, name, lambda *args: calls.append(name) or method(*args))

    def last_ten_beats(*_):
        for name in ("read", "write", "create", "remove", "keys", "versions"):
            count(name)
        until(lambda: calls.count("write") > 10)
        marks.extend(index for index, name in enumerate(calls) if name == "write")
        raise Cancelled("That will do.")

    monkeypatch.setattr("tsnemble.service.runner.execute", last_ten_beats)
    settings = bench.settings.model_copy(update={"lease_seconds": 0.6})
    perform(settings, advance(bench.job())[0])
    assert np.median(np.diff(marks)) / Settings().beat_seconds == 2


@pytest.mark.parametrize("database", [0, 1])
@pytest.mark.parametrize("kind", ["cluster", "replica"])
def test_a_redis_that_celery_cannot_use_is_refused_at_the_start(tmp_path, kind, database):
    cluster, other_port = Cluster(tmp_path, 0), free_port()
    if kind == "cluster":
        cluster.start_redis("--cluster-enabled", "yes", "--cluster-port", other_port)
    else:
        cluster.start_redis("--replicaof", "127.0.0.1", cluster.redis_port)
    try:
        with redis.Redis(port=cluster.redis_port, host="127.0.0.1") as client:
            until(lambda: "Ready to accept" in (tmp_path / "log").read_text())
            if kind == "cluster":
                client.execute_command("CLUSTER ADDSLOTSRANGE 0 16383")
        url = f"redis://127.0.0.1:{cluster.redis_port}/{database}"
        for start in (create_app, work):
            with pytest.raises(ServiceError, match="can write to, and not in cluster mode"):
                start(Settings(**cluster.settings | {"broker_url": url}))
    finally:
        cluster.kill(cluster.redis)
