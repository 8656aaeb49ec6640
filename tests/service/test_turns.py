import time

from tests.service.cluster import Cluster, until
from tests.service.conftest import assert_same_maps, blobs
from tsnemble import EnsembleTSNE

X = blobs(1500)[0]
EXACT = {"method": "exact", "n_repeats": 3, "random_state": 0}


def test_tasks_that_do_not_fit_together_take_turns(tmp_path):
    """By the estimate, each task takes over 100 MB, so that only one fits in 150."""
    expected = EnsembleTSNE(max_iter=50, **EXACT).fit(X).result_
    with Cluster(tmp_path, 0, lease_seconds=1.5) as cluster:
        cluster.environment |= {"TSNEMBLE_MAX_MEMORY_BYTES": "150MB", "TSNEMBLE_N_JOBS": "3"}
        cluster.start_worker()

        def repeats():
            return cluster.holders(f"{job.id}.repeat")

        def begun():
            leases = {attempt: cluster.store.leases.read(attempt.name) for attempt in repeats()}
            return [attempt for attempt, lease in leases.items() if lease and lease.share]

        job = cluster.client.ensemble(X, max_iter=1_000_000, **EXACT)
        until(lambda: len(repeats()) == 3 and begun())
        time.sleep(3)  # twelve chances for the others to start
        (first,) = begun()
        repeats()[first].kill()
        until(lambda: set(begun()) - {first})
        job.cancel()

        assert_same_maps(cluster.client.ensemble(X, max_iter=50, **EXACT).result(), expected)
