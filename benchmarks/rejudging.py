"""What other labels cost on a finished run, through every interface.

    python -m benchmarks.rejudging DATA.npz

The file holds `X` and `labels`. The other labels join those two by two.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.service import seconds
from tests.service.cluster import TSNEMBLE, Cluster
from tsnemble import EnsembleTSNE, open_result


def main(file, scratch):
    with np.load(file) as arrays:
        X, labels = arrays["X"], arrays["labels"]
    other = np.unique(labels, return_inverse=True)[1] // 2
    np.save(labels_file := scratch / "other.npy", other)
    EnsembleTSNE(n_repeats=4, max_iter=50).fit(X[:12_000], labels[:12_000])  # loads the kernels

    def report(interface, run, again):
        print(f"{interface}: {again:.2f} s after {run:.2f} s ({again / run:.0%})", flush=True)

    model = EnsembleTSNE(random_state=0, store=scratch / "kept")
    run = seconds(lambda: model.fit(X, labels))
    report("result.judge", run, seconds(lambda: model.result_.judge(other)))
    report("the estimator's store", run, seconds(lambda: model.fit(X, other)))

    def command(*more):
        words = [TSNEMBLE, "run", file, "-o", scratch / "out", "--random-state", "0", *more]
        return seconds(lambda: subprocess.run(words, check=True, capture_output=True))

    report("the command line", command(), command("--labels-file", labels_file))
    with Cluster(scratch) as cluster:
        cluster.client.ensemble(X[:500], labels[:500]).result()  # starts its processes
        jobs = []
        run = seconds(lambda: jobs.append(cluster.client.ensemble(X, labels, random_state=0)))
        run += seconds(jobs[0].result)
        report("the SDK, over REST", run, seconds(lambda: jobs[0].judge(other).result()))
        maps = [jobs[0].result().embedding, open_result(scratch / "out").embedding]
    print("the same bits:", all(np.array_equal(y, model.embedding_) for y in maps))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
