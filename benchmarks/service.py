"""The service's speed, on two cores of a quiet Linux machine.

    python -m benchmarks.service overhead SMALL.npz    against a local run; two workers against one
    python -m benchmarks.service busy LARGE.npz        status times and a small job, under load
    python -m benchmarks.service recovery SMALL.npz    how soon work resumes, and a cancel bites
    python -m benchmarks.service spread LARGE.npz      two one-core workers against one

Each file is an .npy array, or holds the rows as `X`: 6,000 in SMALL and 70,000 in LARGE.
"""

# ruff: noqa: B023 - each lambda is called before its loop moves on

import os
import random
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from tests.service.cluster import Cluster, until
from tsnemble import EnsembleTSNE
from tsnemble.store.records import new_id

CORES = sorted(os.sched_getaffinity(0))[:2]


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def overhead(X, folder):
    """Each time runs from the array to the `Result`, and is the median of five after a warm-up."""

    def timed(name, run):
        times = [seconds(lambda: run(seed)) for seed in range(6)][1:]
        print(f"{name}: {median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")
        return median(times)

    def remote(name, cluster, repeats=10):
        client = cluster.client
        return timed(name, lambda s: client.ensemble(X, n_repeats=repeats, random_state=s).result())

    def pinned(name, cluster):
        return remote(name, cluster), remote(f"{name}, 40 repeats", cluster, 40)

    local = timed("local", lambda seed: EnsembleTSNE(random_state=seed).fit(X))
    with Cluster(folder) as cluster:
        print(f"  {remote('embedded', cluster) / local:.2f} times the local run")
    with Cluster(folder, 1) as cluster:
        print(f"  {remote('Celery, one worker', cluster) / local:.2f} times the local run")
        cluster.kill(cluster.workers[0])
        cluster.start_worker("taskset", "-c", CORES[0])
        one = pinned("one one-core worker", cluster)
        cluster.start_worker("taskset", "-c", CORES[1])
        until(lambda: len(cluster.logged("working")) == 3)
        two = pinned("two one-core workers", cluster)
        print(f"  {two[0] / local:.2f} times the local run")
        print(f"  {one[0] / two[0]:.2f} times as fast as one; {one[1] / two[1]:.2f} at 40 repeats")


def spread(X, folder):
    """From the submit to the job's end, as the median of three after a warm-up on fewer rows."""
    times = []
    with Cluster(folder, 0) as cluster:
        client = cluster.client
        data = client.upload(X)
        for core in CORES:
            cluster.start_worker("taskset", "-c", core)
            until(lambda: len(cluster.logged("working")) == len(cluster.workers))
            client.ensemble(X[:12_000]).wait()
            runs = [seconds(lambda: client.ensemble(data, random_state=s).wait()) for s in range(3)]
            times.append(median(runs))
            print(f"{len(times)} worker(s): {times[-1]:.1f} s ({min(runs):.1f} to {max(runs):.1f})")
        assert {job.last_status.state for job in client.jobs()} == {"succeeded"}
    print(f"two are {times[0] / times[1]:.2f} times as fast as one")


def busy(X, folder):
    with Cluster(folder, 2, n_jobs=1) as cluster:
        client, store = cluster.client, cluster.store
        ids = fill(store, client.ensemble(X[:100]), 10_000)
        long = client.ensemble(X, n_repeats=52)
        until(lambda: len(cluster.holders(f"{long.id}.repeat")) == 2, 300)

        for seed in range(3):
            took = seconds(lambda: client.ensemble(X[:500], random_state=seed).result())
            print(f"a 500-row ensemble: {took:.2f} s")
        for name, paths in {
            "status": [
                f"/v1/jobs/{random.choice([long.id, id])}" for id in random.sample(ids, 2000)
            ],
            "a page of the list": ["/v1/jobs"] * 30,
        }.items():
            times = [seconds(lambda: cluster.http.get(p).raise_for_status()) for p in paths]
            p50, p99 = 1000 * np.percentile(times, [50, 99])
            print(f"{name}: median {p50:.1f} ms, 99th percentile {p99:.1f} ms")
        assert len(cluster.holders(f"{long.id}.repeat")) > 0, "the workers were busy throughout"


def fill(store, job, count):
    """Copy what a status reads of a finished job, and return the copies' ids."""
    job.wait()
    records = "run.json", "plans/1.json", "ends/1"
    keys = [f"jobs/{job.id}", *(f"runs/{job.id}/{key}" for key in records)]
    originals, ids = {key: store.root.read(key) for key in keys}, [new_id() for _ in range(count)]
    root = store.root.volatile()
    for id in ids:
        for key, content in originals.items():
            root.write(key.replace(job.id, id), content.replace(job.id.encode(), id.encode()))
    return ids


def recovery(X, folder):
    """With the default lease, and a spare worker to take over."""

    def restart_redis(process):
        cluster.kill(cluster.redis)
        cluster.start_redis()
        process.kill()

    with Cluster(folder, 2, n_jobs=1) as cluster:
        for name, fault in {
            "a child killed": lambda process: process.kill(),
            "a child paused": lambda process: process.suspend(),
            "Redis restarted and a child killed": restart_redis,
            "a worker killed": lambda process: cluster.kill(cluster.worker_of(process)),
        }.items():
            job = cluster.client.embed(X, max_iter=10**6)
            task = f"{job.id}.repeat-0"
            (process,) = until(lambda: cluster.holders(f"{task}.0")).values()
            fault(process)
            resumed = seconds(lambda: until(lambda: cluster.holders(f"{task}.1")))
            if process.is_running():
                process.resume()
            time.sleep(1 + random.random())
            job.cancel()
            freed = seconds(lambda: until(lambda: not cluster.holders(f"{task}.1")))
            print(f"{name}: resumed after {resumed:.1f} s; a cancel then took {freed:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, spread, busy, recovery)}
    if len(sys.argv) != 3 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    os.sched_setaffinity(0, CORES)
    with TemporaryDirectory() as folder:
        loaded = np.load(sys.argv[2])
        parts[sys.argv[1]](loaded if isinstance(loaded, np.ndarray) else loaded["X"], folder)
