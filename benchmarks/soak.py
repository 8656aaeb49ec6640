"""100 jobs from 8 clients, while children, workers, the API and Redis are killed at random.

    python -m benchmarks.soak [SEED [JOBS]]

It fails if a job is lost, stuck or doubled, or if a map differs from the estimator's.
"""

import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from tests.service.cluster import Cluster, until
from tsnemble import Client, EnsembleTSNE

CLIENTS = 8
SECONDS_BETWEEN_KILLS = 2


def request(number):
    X = np.random.default_rng(number).normal(size=(100 + 5 * number, 8))
    return X, {"n_repeats": 3 + number % 3, "random_state": number}


def be_a_client(cluster, numbers):
    results = {}
    with Client(cluster.url, cluster.token) as client:
        for number in numbers:
            X, params = request(number)
            added = number % 2  # every other job gets its last repeat by extension
            job = client.ensemble(X, **params | {"n_repeats": params["n_repeats"] - added})
            results[number] = job.id, (job.extend(added) if added else job).result(180, False)
    return results


def kill_at_random(cluster, rng, finished):
    def child():
        for process in list(cluster.holders().values())[:1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
                return True
        return False

    def worker():
        cluster.kill(rng.choice(cluster.workers))
        cluster.start_worker()

    def api():
        cluster.kill(cluster.api)
        cluster.start_api(wait=False)

    def redis():
        cluster.kill(cluster.redis)
        cluster.start_redis()

    kills = Counter()
    while not finished.wait(rng.uniform(0, 2 * SECONDS_BETWEEN_KILLS)):
        (fault,) = rng.choices([child, worker, api, redis], [4, 2, 1, 2])
        kills[fault.__name__] += fault() is not False
    return kills


def main(seed=0, jobs=100):
    expected = [EnsembleTSNE(**params).fit(X).result_ for X, params in map(request, range(jobs))]
    finished, began, results = threading.Event(), time.monotonic(), {}
    with (
        TemporaryDirectory() as folder,
        Cluster(folder, 2, n_jobs=1) as cluster,
        ThreadPoolExecutor(CLIENTS + 1) as pool,
    ):
        shares = [range(first, jobs, CLIENTS) for first in range(CLIENTS)]
        clients = [pool.submit(be_a_client, cluster, share) for share in shares]
        kills = pool.submit(kill_at_random, cluster, random.Random(seed), finished)
        try:
            for client in clients:
                results |= client.result()
        finally:
            finished.set()
        print(f"{time.monotonic() - began:.0f} s, with kills: {dict(kills.result())}")
        held = {job.id: job.last_status.state for job in cluster.client.jobs()}
        assert held == {id: "succeeded" for id, _ in results.values()}, "a job is lost or doubled"
        until(lambda: not cluster.store.active_jobs() and not cluster.store.leases.folder.listing())

    assert len(held) == jobs
    for number, (_, result) in results.items():
        np.testing.assert_array_equal(result.repeats, expected[number].repeats)
        for name, points in expected[number].maps.items():
            np.testing.assert_array_equal(result.maps[name], points)
    print(f"All {jobs} jobs succeeded once each, with the estimator's maps.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
