"""Time every feature through every interface that offers it, on simulated cells.

    python -m benchmarks.features [--rows 1200 12000 120000] [--only PATTERN]

The pattern is a regular expression for "feature: interface". Each figure is one run, after the
same has run on a few rows to compile its kernels. The server is `tsnemble serve` with no broker.
"""

import argparse
import re
import subprocess
import time
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import anndata
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from benchmarks import data
from tests.service.cluster import TSNEMBLE, Cluster, until
from tsnemble import TSNE, EnsembleTSNE
from tsnemble.numerics.measures.stability import neighbour_overlap, neighbours_compared
from tsnemble.numerics.threads import open_threads

INTERFACES = ("estimator", "command line", "REST", "SDK")
WARM_UP_ROWS = 3_000  # enough for the mesh

# Each is a change to the default parameters. "sparse" maps the genes instead of their components.
MAPS = {
    "one map": {},
    **{name: {"metric": name} for name in ("cosine", "correlation", "manhattan", "chebyshev")},
    **{f"{name} start": {"init": name} for name in ("random", "spectral")},
    **{f"α {alpha}": {"alpha": alpha} for alpha in (0.5, 2, "auto")},
    "3-D": {"n_components": 3},
    "sparse": {"sparse": True},
    "sparse, reduced": {"sparse": True, "pca_components": 50},
    "landmark consensus": {"consensus": "landmark"},
    "full consensus": {"consensus": "full"},
}
WRITERS = {
    "npy": lambda cells, path: np.save(path, cells.X),
    "npz": lambda cells, path: np.savez(path, X=cells.X, labels=cells.labels),
    "sparse.npz": lambda cells, path: scipy.sparse.save_npz(path, cells.genes, compressed=False),
    "csv": lambda cells, path: cells.frame.to_csv(path),
    "tsv.gz": lambda cells, path: cells.frame.to_csv(path, sep="\t"),
    "xlsx": lambda cells, path: cells.frame.to_excel(path),
    "parquet": lambda cells, path: cells.frame.to_parquet(path),
    "mtx": lambda cells, path: scipy.io.mmwrite(path, cells.X),
    "h5ad": lambda cells, path: anndata.AnnData(
        cells.genes, cells.frame[["cell_type"]], obsm={"X_pca": cells.X}
    ).write_h5ad(path),
}


class Trials:
    """The features on data of one size. Each method prepares a trial, and returns what to time."""

    def __init__(self, rows, folder, cluster):
        self.genes, self.X, self.labels = data.cells(rows)
        self.folder, self.cluster = Path(mkdtemp(dir=folder)), cluster
        self.file = cache(self._write)

    def all(self):
        for name, params in MAPS.items():
            if name != "full consensus" or len(self.X) <= 20_000:  # 58 GB at 120,000 rows
                for interface in INTERFACES:
                    yield name, interface, partial(self.mapping, interface, **params)
        for form in WRITERS:
            if form != "sparse.npz":
                yield f"one map from {form}", "command line", partial(self.embed_file, form)
            yield f"upload {form}", "REST", partial(self.upload_by_rest, form)
            yield f"upload {form}", "SDK", partial(self.upload_by_sdk, form)
        yield "transform half as many", "estimator", self.transform
        yield "stability", "estimator", self.stability
        yield "report", "estimator", lambda: self.job.result().report_html
        yield "report", "REST", lambda: self.get(f"/v1/jobs/{self.job.id}/report")
        yield "download", "command line", lambda: self.command("jobs", "fetch", self.job.id, "-o")
        yield "download", "REST", lambda: self.get(f"/v1/jobs/{self.job.id}/result")
        yield "download", "SDK", lambda: self.cluster.client.job(self.job.id).result
        yield "listing", "command line", lambda: self.command("jobs", "list")
        yield "listing", "REST", lambda: self.get("/v1/jobs")
        yield "listing", "SDK", lambda: lambda: list(self.cluster.client.jobs(50))

    def mapping(self, interface, sparse=False, **params):
        """From the array or its file to the finished map."""
        params["random_state"], many = 0, "consensus" in params
        X, file = (self.genes, "sparse.npz") if sparse else (self.X, "npz" if many else "npy")
        rows, client = (X, self.labels) if many else (X,), self.cluster.client
        if interface == "estimator":
            return lambda: (EnsembleTSNE if many else TSNE)(**params).fit(*rows)
        if interface == "SDK":
            return lambda: (client.ensemble if many else client.embed)(*rows, **params).result()
        if interface == "command line":
            options = [f"--{name.replace('_', '-')}={value}" for name, value in params.items()]
            return self.command("run" if many else "embed", self.file(file), *options, "-o")
        upload = self.upload_by_rest(file)
        return lambda: self._by_rest("ensemble" if many else "embedding", upload()["id"], params)

    def embed_file(self, form):
        return self.command("embed", self.file(form), "--random-state=0", "-o")

    def upload_by_rest(self, form):
        path = self.file(form)

        def upload():
            with path.open("rb") as file:
                response = self.cluster.http.post("/v1/datasets", files={"file": file})
            return response.raise_for_status().json()

        return upload

    def upload_by_sdk(self, form):
        return partial(self.cluster.client.upload, self.file(form))

    def transform(self):
        return partial(TSNE(max_iter=50).fit(self.X).transform, self.X[::2] + np.float32(0.05))

    def stability(self):
        repeats = self.job.result().repeats

        def measure():
            counted, halves = np.ones(repeats.shape[:2], bool), np.arange(len(repeats)) % 2
            k = neighbours_compared(len(self.X))
            with open_threads() as threads:
                neighbour_overlap(repeats, counted, halves, halves, k, threads)

        return measure

    def command(self, *words):
        words = [TSNEMBLE, *words, *([mkdtemp(dir=self.folder)] if words[-1] == "-o" else [])]
        variables = {"TSNEMBLE_SERVER": self.cluster.url, "TSNEMBLE_TOKEN": self.cluster.token}
        return partial(subprocess.run, words, env=variables, check=True, capture_output=True)

    def get(self, path):
        return lambda: self.cluster.http.get(path).raise_for_status()

    @cached_property
    def job(self):
        job = self.cluster.client.ensemble(self.X, self.labels, random_state=1)
        job.wait()
        return job

    @cached_property
    def frame(self):
        ids = pd.Index([f"cell-{row}" for row in range(len(self.X))], name="id")
        return pd.DataFrame(self.X, ids).add_prefix("PC").assign(cell_type=self.labels)

    def _write(self, form):
        WRITERS[form](self, path := self.folder / f"cells.{form}")
        return path

    def _by_rest(self, kind, dataset, params):
        request = {"kind": kind, "dataset": dataset, "params": params}
        job = self.cluster.http.post("/v1/jobs", json=request).raise_for_status()
        path = job.headers["Location"]
        until(lambda: self.get(path)().json()["state"] not in ("queued", "running"), 3600, 0.05)
        self.get(f"{path}/maps/{'consensus' if kind == 'ensemble' else kind}?format=npy")()


def measure(trials, wanted):
    for feature, interface, prepare in trials.all():
        if re.search(wanted, f"{feature}: {interface}"):
            action, began = prepare(), time.perf_counter()
            action()
            yield feature, interface, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[1_200, 12_000, 120_000])
    parser.add_argument("--only", default="", metavar="PATTERN")
    arguments, cells = parser.parse_args(), {}
    with TemporaryDirectory() as folder, Cluster(folder) as cluster:
        warming = f"^(?!.*command line).*({arguments.only})"
        list(measure(Trials(WARM_UP_ROWS, folder, cluster), warming))
        for rows in arguments.rows:
            for feature, interface, took in measure(Trials(rows, folder, cluster), arguments.only):
                print(f"{rows:,} rows, {feature}, {interface}: {took:.2f} s", flush=True)
                row = cells.setdefault(feature, {name: [] for name in INTERFACES})
                row[interface].append(f"{took:.{2 if took < 1 else 1 if took < 10 else 0}f}")
    print("\n| feature |", " | ".join(INTERFACES), "|\n" + "| --- " * 5 + "|")
    for feature, row in cells.items():
        print("|", " | ".join([feature, *map(" / ".join, row.values())]), "|")


if __name__ == "__main__":
    main()
