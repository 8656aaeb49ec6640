"""The rules of recovery, one at a time, on a real store and a real Redis with no worker."""

import sys
import time
from contextlib import suppress

import numpy as np
import pytest
import redis

from tests.service.cluster import Cluster, until
from tests.service.conftest import X, blobs
from tsnemble.errors import ServiceError
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import EnsembleRequest
from tsnemble.service import sweeper
from tsnemble.service.admission import submit
from tsnemble.service.broker import CeleryQueue
from tsnemble.service.datasets import ingest
from tsnemble.service.dispatch import advance
from tsnemble.service.leases import Attempt, Lease
from tsnemble.service.settings import Settings


class Bench:
    def __init__(self, cluster):
        self.cluster, self.folder, self.store = cluster, cluster.folder, cluster.store
        self.settings = Settings(**cluster.settings)
        self.queue = CeleryQueue(self.settings)
        self.store.mark()

    def job(self, X=X):
        np.save(path := self.folder / "X.npy", X)
        dataset = ingest(self.settings, path, "X", ReadOptions(), None, ())
        request = EnsembleRequest(kind="ensemble", dataset=dataset.id)
        return submit(self.store, self.settings, request, None)

    def sweeper(self):
        return sweeper.Sweeper(self.store, self.queue, self.settings)

    def reachable(self):
        with suppress(ServiceError):
            return self.queue.check() is None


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
    assert bench.queue.waiting() == {f"{job.id}.affinities.0"}
    with redis.Redis.from_url(bench.settings.broker_url.get_secret_value()) as client:
        assert sum(map(client.llen, client.scan_iter(_type="list"))) == 1


def test_a_lease_lasts_while_it_is_renewed(bench):
    job, one = bench.job(), bench.sweeper()
    for beat in range(8):
        lease = Lease(host="far", pid=1, beat=beat)
        bench.store.leases.write(Attempt(job.id, "affinities").name, lease)
        one.sweep()
        time.sleep(0.1)
    assert not bench.queue.waiting()
    time.sleep(0.5)
    one.sweep()
    assert bench.queue.waiting() == {f"{job.id}.affinities.1"}


def test_the_shorter_job_is_the_more_urgent(bench):
    (small,), (large,) = advance(bench.job()), advance(bench.job(blobs(20_000)[0]))
    assert small.priority < large.priority
    assert (small.express, large.express) == (True, False)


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
    assert bench.queue.waiting() == {f"{sound.id}.affinities.0"}


def test_a_cancel_ends_a_task_that_is_inside_a_long_call(bench):
    job = bench.job()
    script = f"""
import time
from tsnemble.service import runner
runner.execute = lambda *_: time.sleep(600)
runner.perform(runner.Settings(), runner.Attempt({job.id!r}, "affinities"))
"""
    process = bench.cluster.launch(sys.executable, "-c", script)
    try:
        until(bench.cluster.holders)
        job.end("cancelled")
        assert process.wait(10) == 1
    finally:
        bench.cluster.kill(process)
    assert not bench.store.leases.latest(job.id)
