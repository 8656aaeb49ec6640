"""Whether the measures themselves repeat, and what the analysis and the report cost.

python benchmarks/stability.py repeatability DATA_FOLDER
python benchmarks/stability.py overhead ROWS
python benchmarks/stability.py page ROWS
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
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
        _open(Path(scratch, "report.html"))


def page(rows):
    """The report of a large result, made by repeating a small one's rows with some jitter."""
    X, rng = fashion(5000), np.random.default_rng(0)
    small = EnsembleTSNE(random_state=0).fit(X, MiniBatchKMeans(10).fit_predict(X)).result_
    picks = rng.integers(len(X), size=int(rows))
    jitter = rng.normal(scale=0.5, size=(len(picks), 2)).astype(np.float32)
    per_row = "labels", "stability", "faithfulness", "wander", "between"
    large = replace(
        small,
        maps={name: y[picks] + jitter for name, y in small.maps.items()},
        repeats=small.repeats[:, picks] + jitter,
        ids=np.array([f"AAACCTGAGAAG{row:07}-1" for row in range(len(picks))], object),
        cluster_levels=small.cluster_levels[:, picks],
        **{name: getattr(small, name)[picks] for name in per_row},
    )
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.html")
        print(f"written in {_seconds(lambda: path.write_text(large.report_html(), 'utf-8')):.2f} s")
        _open(path)


def _open(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        drawn = _seconds(lambda: (tab.goto(path.as_uri()), tab.wait_for_selector("[data-drawn]")))
        print(f"{path.stat().st_size / 1e6:.1f} MB, every plot drawn in {drawn:.2f} s")
        print(*tab.locator("#sample").all_inner_texts())


def _seconds(work, clock=time.perf_counter):
    began = clock()
    work()
    return clock() - began


if __name__ == "__main__":
    {"repeatability": repeatability, "overhead": overhead, "page": page}[sys.argv[1]](sys.argv[2])
