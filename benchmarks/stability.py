"""Whether the measures themselves repeat, and what the analysis and the report cost.

python benchmarks/stability.py repeatability DATA_FOLDER
python benchmarks/stability.py overhead ROWS
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from data import fashion, load
from scipy.stats import spearmanr
from sklearn.cluster import MiniBatchKMeans

from tsnemble import EnsembleTSNE
from tsnemble.cli.output import write_results


def repeatability(folder):
    """Two independent ensembles of each data set."""
    for name in ("mnist6k", "fashion6k", "pbmc3k"):
        X, labels = load(name, folder)
        a, b = (EnsembleTSNE(random_state=seed).fit(X, labels).result_ for seed in (0, 1))
        stability, wander = (
            spearmanr(getattr(a, measure), getattr(b, measure)).statistic
            for measure in ("stability", "wander")
        )
        same = (a.groups["verdict"] == b.groups["verdict"]).sum()
        print(
            f"{name}: Spearman of stability {stability:.2f}, of wander {wander:.2f}; "
            f"{same} of {len(a.groups)} verdicts are the same",
            flush=True,
        )


def overhead(rows):
    """A whole ensemble; then its clusters and verdicts again, by themselves; then its files.

    The share is of CPU time, since in a run the clusters are found beside the repeats.
    """
    X = fashion(int(rows))
    labels = MiniBatchKMeans(10, random_state=0).fit_predict(X)
    EnsembleTSNE(n_repeats=2).fit(X[:5000], labels[:5000])  # loads the kernels
    with tempfile.TemporaryDirectory() as scratch:
        model = EnsembleTSNE(random_state=0, store=scratch)
        whole = _seconds(lambda: model.fit(X, labels), time.process_time)

        def again(*tasks):
            for task in tasks:
                Path(scratch, f"result.zarr/done/{task}.json").unlink()
            return _seconds(lambda: model.fit(X, labels), time.process_time)

        reading = again()
        analysis = again("clusters", "verdicts-1") - reading
        report = _seconds(model.result_.report_html)
        files = _seconds(lambda: write_results(model.result_, Path(scratch)))
        print(
            f"clusters and verdicts add {analysis:.2f} CPU s to {whole - analysis:.2f} "
            f"({analysis / (whole - analysis):.1%}); the report takes {report:.2f} s, and all the "
            f"files {files:.2f} s"
        )
        many = MiniBatchKMeans(1000, random_state=0).fit_predict(X)
        for others in (labels, many):
            seconds = _seconds(partial(model.result_.judge, others))
            print(f"judging {others.max() + 1:,} labels takes {seconds:.2f} s")


def _seconds(work, clock=time.perf_counter):
    began = clock()
    work()
    return clock() - began


if __name__ == "__main__":
    {"repeatability": repeatability, "overhead": overhead}[sys.argv[1]](sys.argv[2])
