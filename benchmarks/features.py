"""Time every feature through every interface that offers it, on simulated cells.

    python -m benchmarks.features [--only PATTERN] [--interfaces NAME ...] [--rows N ...] [--all]

Each figure is one run, after the same has run on a few rows to compile its kernels; in Python, a
run of under a second is the best of three. The server is `tsnemble serve` with no broker.

Above 20,000 rows the other interfaces only repeat what Python shows, so they time just one map,
the ensemble and the files, unless --all is given. A line's growth is the ratio of its last two
times, in the first interface that has the most.
"""

import argparse
import re
import subprocess
import time
import warnings
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import tsnemble
from benchmarks.feature_data import WRITERS, Rows
from tests.service.cluster import TSNEMBLE, Cluster, until

INTERFACES = PYTHON, COMMAND, REST, SDK = "Python", "command line", "REST", "SDK"
WARM_UP_ROWS = 3_000  # enough for the mesh
LARGE = 20_000  # rows

# Each is a change to the default parameters. "matrix" names another of `Rows` than its `X`.
MAPS = {
    "one map": {},
    **{name: {"metric": name} for name in ("cosine", "correlation", "manhattan", "chebyshev")},
    **{f"{name} start": {"init": name} for name in ("random", "spectral")},
    **{f"α {alpha}": {"alpha": alpha} for alpha in (0.5, 2, "auto")},
    "3-D": {"n_components": 3},
    "layout term": {"layout_weight": "auto"},
    "one fill value": {"matrix": "filled"},
    "768 columns, cosine": {"matrix": "embeddings", "metric": "cosine"},
    "sparse genes": {"matrix": "genes"},
    "sparse genes, reduced": {"matrix": "genes", "pca_components": 50},
    "counts": {"matrix": "counts", "preprocess": "counts"},
    "arcsinh": {"matrix": "intensities", "preprocess": "arcsinh"},
    "ensemble": {"consensus": "landmark"},
    "ensemble, seeds alone": {"consensus": "landmark", "vary": "seed"},
    "full consensus": {"consensus": "full"},
}


class Trials:
    """The features on data of one size. Each method prepares a trial, and returns what to time."""

    def __init__(self, count, folder, cluster):
        self.rows, self.cluster = Rows(count, Path(mkdtemp(dir=folder))), cluster

    def all(self):
        for name, params in MAPS.items():
            if name != "full consensus" or len(self.rows.X) <= LARGE:  # 58 GB at 120,000 rows
                for interface in INTERFACES:
                    yield name, interface, partial(self.mapping, interface, **params)
        for interface in INTERFACES:
            yield "other labels", interface, partial(self.judging, interface)
            yield "placing half as many, with novelty", interface, partial(self.placing, interface)
        yield "transform half as many", PYTHON, self.transform
        yield "markers among the genes", PYTHON, self.markers
        for form in WRITERS:
            yield f"read {form}", PYTHON, partial(self.reading, tsnemble.read, form)
            yield f"read {form}", REST, partial(self.reading, self.upload, form)
            yield f"read {form}", SDK, partial(self.reading, self.cluster.client.upload, form)
            if form != "sparse.npz":
                yield f"one map from {form}", COMMAND, partial(self.embed_file, form)
        yield "report", PYTHON, lambda: self.result.report_html
        yield "report", REST, lambda: self.get(f"/v1/jobs/{self.job.id}/report")
        yield (
            "download",
            COMMAND,
            lambda: self.command("jobs", "fetch", self.job.id, *self.output()),
        )
        yield "download", REST, lambda: self.get(f"/v1/jobs/{self.job.id}/result")
        yield "download", SDK, lambda: self.cluster.client.job(self.job.id).result
        yield "listing", COMMAND, lambda: self.command("jobs", "list")
        yield "listing", REST, lambda: self.get("/v1/jobs")
        yield "listing", SDK, lambda: partial(self.cluster.client.jobs, 50)

    def mapping(self, interface, matrix="X", **params):
        """From the array or its file to the finished map. An ensemble has labels and markers."""
        params["random_state"], many = 0, "consensus" in params
        arrays = getattr(self.rows, matrix), *[self.rows.labels] * many
        if interface == PYTHON:
            return lambda: (tsnemble.EnsembleTSNE if many else tsnemble.TSNE)(**params).fit(*arrays)
        if interface == SDK:
            submit = self.cluster.client.ensemble if many else self.cluster.client.embed
            return lambda: submit(*arrays, **params).result()
        file = self.rows.file("npz") if many else self.rows.saved(matrix)
        if interface == COMMAND:
            options = [f"--{name.replace('_', '-')}={value}" for name, value in params.items()]
            return self.command("run" if many else "embed", file, *options, *self.output())

        def by_rest():
            kind = "ensemble" if many else "embedding"
            request = {"kind": kind, "dataset": self.upload(file)["id"], "params": params}
            path = self.wait(self.cluster.http.post("/v1/jobs", json=request))
            self.get(f"{path}/maps/{'consensus' if many else kind}?format=npy")()

        return by_rest

    def judging(self, interface):
        """On a finished ensemble. The two that share a job give it different labels."""
        if interface == PYTHON:
            return partial(self.result.judge, self.rows.other_labels, data=self.rows.X)
        if interface == SDK:
            job = self.job
            return lambda: job.judge(self.rows.other_labels[::-1]).wait()
        file = self.rows.saved("other_labels")
        if interface == COMMAND:
            return self.command(*self.finished_run, "--labels-file", file)
        path = f"/v1/jobs/{self.job.id}/judge"
        return lambda: self.wait(self.post(path, "labels_file", file))

    def placing(self, interface):
        if interface == PYTHON:
            return partial(self.result.place, self.rows.new, self.rows.X)
        if interface == SDK:
            return partial(self.job.place, self.rows.new)
        if interface == COMMAND:
            return self.command(*self.finished_run, "--place", self.rows.saved("new"))
        return partial(self.post, f"/v1/jobs/{self.job.id}/place", "file", self.rows.saved("new"))

    def transform(self):
        return partial(tsnemble.TSNE(max_iter=50).fit(self.rows.X).transform, self.rows.new)

    def markers(self):
        return partial(self.result.with_markers, self.rows.genes)

    def reading(self, read, form):
        return partial(read, self.rows.file(form))

    def embed_file(self, form):
        return self.command("embed", self.rows.file(form), "--random-state=0", *self.output())

    @cached_property
    def job(self):
        job = self.cluster.client.ensemble(self.rows.X, self.rows.labels, random_state=1)
        job.wait()
        return job

    @cached_property
    def result(self):
        return self.job.result()

    @cached_property
    def finished_run(self):
        self.command(*(words := ("run", self.rows.file("npz"), *self.output())))()
        return words

    def output(self):
        return "-o", mkdtemp(dir=self.rows.folder)

    def command(self, *words):
        variables = {"TSNEMBLE_SERVER": self.cluster.url, "TSNEMBLE_TOKEN": self.cluster.token}
        words = [TSNEMBLE, *words]
        return partial(subprocess.run, words, env=variables, check=True, capture_output=True)

    def get(self, path):
        return lambda: self.cluster.http.get(path).raise_for_status()

    def post(self, path, field, file):
        with file.open("rb") as content:
            return self.cluster.http.post(path, files={field: content}).raise_for_status()

    def upload(self, file):
        return self.post("/v1/datasets", "file", file).json()

    def wait(self, response):
        """For the job that this response is about, whose path is returned."""
        status = self.get(path := f"/v1/jobs/{response.raise_for_status().json()['id']}")
        until(lambda: status().json()["state"] not in ("queued", "running"), 3600, 0.05)
        assert (last := status().json())["state"] == "succeeded", last
        return path


def tells_something_when_large(feature, interface):
    """A large workbook takes minutes to write."""
    everywhere = feature in ("one map", "ensemble") or feature.startswith("read")
    return "xlsx" not in feature and (interface == PYTHON or everywhere)


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def measure(trials, arguments, warming=False):
    everything = arguments.all or len(trials.rows.X) <= LARGE
    for feature, interface, prepare in trials.all():
        wanted = interface in arguments.interfaces and re.search(arguments.only, feature)
        if wanted and warming:
            if interface == arguments.interfaces[0] or feature == "one map":
                prepare()()
        elif wanted and (everything or tells_something_when_large(feature, interface)):
            took = seconds(prepare())
            if interface == PYTHON and took < 1:
                took = min(took, seconds(prepare()), seconds(prepare()))
            yield feature, interface, took


def table(lines, interfaces):
    yield ["feature", *interfaces, "growth"]
    yield ["---"] * (len(interfaces) + 2)
    for feature, times in lines.items():
        cells = [" / ".join(f"{x:.{(x < 1) + (x < 10)}f}" for x in row) for row in times.values()]
        most = max(times.values(), key=len)
        yield [feature, *cells, f"{most[-1] / most[-2]:.1f}" if most[1:] else ""]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", default="", metavar="PATTERN", help="for the features' names")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_200, 12_000, 120_000])
    parser.add_argument("--all", action="store_true", help="every cell at every size")
    arguments, lines = parser.parse_args(), {}
    warnings.filterwarnings("ignore", ".*fill value")
    with TemporaryDirectory() as folder, Cluster(folder) as cluster:
        list(measure(Trials(WARM_UP_ROWS, folder, cluster), arguments, warming=True))
        for rows in arguments.rows:
            for feature, interface, took in measure(Trials(rows, folder, cluster), arguments):
                print(f"{rows:,} rows, {feature}, {interface}: {took:.2f} s", flush=True)
                times = lines.setdefault(feature, {name: [] for name in arguments.interfaces})
                times[interface].append(took)
    print()
    for cells in table(lines, arguments.interfaces):
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
