"""Which tasks run together: the rule, and both executors keeping to it."""

import os
import sys
import time

import psutil
import pytest

from tests.service.bench import Bench
from tests.service.cluster import Cluster, is_alive, until
from tests.service.conftest import ENDLESS, QUICK, X, assert_same_maps, blobs
from tsnemble.service.dispatch import Ticket, advance
from tsnemble.service.leases import Attempt
from tsnemble.service.resources import Need, ResourceClass, fit_together

SMALL, STANDARD, LARGE = ResourceClass


@pytest.mark.parametrize(
    ("needs", "fit"),
    [
        ([(STANDARD, 1), (STANDARD, 9)], True),
        ([(STANDARD, 2), (STANDARD, 9)], False),
        ([(STANDARD, 1)] * 3, False),
        ([(SMALL, 1), (STANDARD, 1), (STANDARD, 9)], True),
        ([(SMALL, 1)] * 3, True),
        ([(SMALL, 1)] * 4, False),
        ([(LARGE, 11), (SMALL, 1)], True),
        ([(LARGE, 11), (SMALL, 1), (SMALL, 1)], False),
    ],
)
def test_what_fits_in_two_slots_and_ten_bytes(needs, fit):
    assert fit_together([Need(*need) for need in needs], slots=2, memory=10) is fit


@pytest.mark.parametrize(
    ("shape", "params", "expected"),
    [
        ((3000, 50), {}, SMALL),
        ((3000, 50), {"perplexity": 500}, STANDARD),
        ((3000, 50), {"max_iter": 10_000}, STANDARD),
        ((1000, 4000), {}, SMALL),
        ((1000, 4000), {"metric": "canberra"}, STANDARD),
        ((1000, 4000), {"metric": "canberra", "pca_components": 20}, SMALL),
        ((20_000, 6), {}, STANDARD),
    ],
)
def test_a_class_follows_from_rows_columns_metric_and_perplexity(tmp_path, shape, params, expected):
    tickets = advance(Bench(Cluster(tmp_path, 0)).job(blobs(*shape)[0], **params))
    assert {ticket.need.resource_class for ticket in tickets} == {expected}


def repeats(cluster, job):
    return cluster.holders(f"{job.id}.repeat")


def settled(cluster, job, count):
    """The running repeats, once there are `count`, and others have had time to join them."""
    until(lambda: len(repeats(cluster, job)) >= count)
    time.sleep(1)
    return repeats(cluster, job)


@pytest.mark.parametrize("workers", [None, 0], ids=["embedded", "celery"])
def test_tasks_that_do_not_fit_together_take_turns(tmp_path, workers, expected):
    """The limit is set after the job is admitted, and is less than any two tasks need."""
    cluster = Cluster(tmp_path, workers, lease_seconds=1.5, n_jobs=3)
    cluster.settings |= {"broker_url": f"redis://127.0.0.1:{cluster.redis_port}"}
    bench = Bench(cluster)
    job = bench.job(**ENDLESS)
    cluster.environment |= {"TSNEMBLE_MAX_MEMORY_BYTES": "1MB"}
    with cluster:
        if workers is not None:
            cluster.start_worker()
        ((first, process),) = settled(cluster, job, 1).items()
        process.kill()
        assert first not in settled(cluster, job, 1)

        small = bench.job(**QUICK)
        assert_same_maps(cluster.client.job(small.id).result(120), expected)


@pytest.mark.skipif(os.cpu_count() > 8, reason="it would fill every core")
def test_workers_on_one_machine_share_it_also_where_they_spawn(tmp_path, expected):
    """macOS spawns the pool's processes, and Linux forks them. The first takes no large task."""
    spawning = "import billiard, tsnemble.cli as c; billiard.set_start_method('spawn'); c.main()"
    cores = os.cpu_count()
    with Cluster(tmp_path, 0, lease_seconds=2, n_jobs=cores) as cluster:
        environment = cluster.environment | {"TSNEMBLE_LARGE_TASKS": "false"}
        first = cluster.launch(sys.executable, "-c", spawning, "worker", environment=environment)
        queue = Bench(cluster).queue
        queue.send([Ticket(Attempt("0" * 20, "large"), 0, Need(LARGE))])
        assert_same_maps(cluster.client.ensemble(X, **QUICK).result(120), expected)
        assert not cluster.logged("task", task="large")
        assert "spawn_main" in str([p.cmdline() for p in psutil.Process(first.pid).children()])

        cluster.start_worker()
        until(lambda: cluster.logged("task", task="large"))
        queue.close()
        job = cluster.client.ensemble(**ENDLESS)
        assert len(settled(cluster, job, cores)) == cores
        pool = psutil.Process(first.pid).children()
        cluster.kill(first)
        until(lambda: not any(map(is_alive, pool)))
        assert len(settled(cluster, job, cores)) == cores
