"""A Celery worker maps a dataset that is larger than the memory that it may use. Linux only.

    python -m benchmarks.beyond_memory dense      with pca_components=20
    python -m benchmarks.beyond_memory counts     sparse, with preprocess="counts"

The limit is RLIMIT_DATA, which counts all that a process allocates, touched or not, but no mapped
file. The server admits jobs under the same limit. It needs 4 GB of memory, and 6 GB in TMPDIR.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import scipy.sparse
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from tests.service.cluster import Cluster
from tsnemble import EnsembleTSNE

LIMIT, TYPES, BLOCK = 1280 * 2**20, 10, 1000
PARAMS = {"dense": {"pca_components": 20}, "counts": {"preprocess": "counts"}}


def write_dense(path, rng, rows=42_000, columns=10_000):
    X = np.lib.format.open_memmap(path, "w+", np.float32, (rows, columns))
    centres = rng.normal(0, 0.1, (TYPES, columns))[np.arange(BLOCK) % TYPES]
    for start in range(0, rows, BLOCK):
        X[start : start + BLOCK] = centres + rng.standard_normal(centres.shape, np.float32)


def write_counts(path, rng, rows=52_000, columns=10_000):
    """About 4,000 genes are seen in each cell."""
    means = rng.lognormal(-0.9, 1.2, columns) * rng.lognormal(0, 0.3, (TYPES, columns))
    means = means[np.arange(BLOCK) % TYPES]
    parts = [scipy.sparse.csr_array(rng.poisson(means).astype("f4")) for _ in range(rows // BLOCK)]
    with path.open("wb") as file:
        scipy.sparse.save_npz(file, scipy.sparse.vstack(parts, "csr"), compressed=False)


def anonymous_bytes(process):
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return 1024 * int(status.split("RssAnon:")[1].split()[0])
    return 0


def main(kind, folder):
    rng, path, params = np.random.default_rng(0), folder / "data", PARAMS[kind] | {"n_repeats": 2}
    EnsembleTSNE(**params).fit(rng.poisson(3, (200, 60)).astype("f4"))  # compiles most kernels
    {"dense": write_dense, "counts": write_counts}[kind](path, rng)
    with Cluster(folder, workers=0, n_jobs=1, max_memory_bytes=LIMIT) as cluster:
        upload = cluster.client.upload(path)
        path.unlink()
        worker = psutil.Process(cluster.start_worker("prlimit", f"--data={LIMIT}").pid)
        job, peak = cluster.client.ensemble(upload, **params), 0
        while not job.status().has_ended:
            processes = worker.children(recursive=True)
            for _ in range(50):
                peak = max([peak, *map(anonymous_bytes, processes)])
                time.sleep(0.02)
        for task in cluster.logged("task", job=job.id, outcome="error"):
            print(f"{task['task']}: {task['error']}")
        result, size = job.result(), cluster.store.datasets.read(upload.id).n_bytes
        again = [task for task in cluster.logged("task", job=job.id) if task["attempt"]]
    points, types = result.embedding, np.arange(upload.rows) % TYPES
    score = cross_val_score(KNeighborsClassifier(), points, types, cv=2).mean()
    print(f"{upload.rows:,} × {upload.features:,}: {size >> 20:,} MiB, limit {LIMIT >> 20:,} MiB")
    print(f"most anonymous memory in a task's process: {peak >> 20:,} MiB")
    print(f"tasks tried again: {len(again)}; rows among their own type on the map: {score:.1%}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
