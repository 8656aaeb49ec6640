"""Time tsnemble beside its peers, on the same cores in one run, and score every map alike.

    python benchmarks/peers.py [CASE ...] [--fashion FOLDER] [--data FOLDER]

The peers are installed into benchmarks/.peers, apart from tsnemble's own dependencies; tsne-h2pack
also needs Debian's liblapacke, and the scorer the dependency group `benchmarks`. The images come
from Debian's dataset-fashion-mnist, and mnist70k.npz holds 50 components of all of MNIST as `X`.
The table and a picture of time against quality go to benchmarks/results, with earlier cases.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import venv
from functools import cache
from pathlib import Path

import data
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scorer import Scorer

HERE = Path(__file__).parent
FAST_PEERS = ["scikit-learn-intelex", "tsne-h2pack"]
PEERS = ["openTSNE", "manifolds-rs", *FAST_PEERS, "scikit-learn"]
OURS = ["tsnemble", "ensemble"]
AVX2 = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt"}

# name: (rows of Fashion-MNIST or a file of --data, tools, options). A peer that is several times
# slower than another at one size is left out at the next. After @ comes a limit on the processor.
CASES = {
    "500": (500, PEERS + OURS, {}),
    "6000": (6_000, [*PEERS[:-1], *OURS, "tsnemble@avx2", "ensemble@avx2"], {}),
    "70000": (70_000, [*PEERS[:-1], *OURS, "tsnemble@1", "tsnemble@avx2", "ensemble@avx2"], {}),
    "1000000": (1_000_000, ["tsne-h2pack", *OURS], {}),
    "exact": (3_000, ["scikit-learn", "tsnemble"], {"method": "exact"}),
    "3-D": (70_000, ["openTSNE", "tsnemble"], {"n_components": 3}),
    # Other kinds of data.
    "paul15": ("paul15", ["openTSNE", *FAST_PEERS, *OURS], {}),
    "mnist6k": ("mnist6k", ["openTSNE", *FAST_PEERS, *OURS], {}),
    "mnist70k": ("mnist70k", ["openTSNE", "tsne-h2pack", *OURS], {}),
    "citeseq423k": ("citeseq423k", ["tsne-h2pack", *OURS], {}),
}


def peers_python(packages=(*PEERS, "pynndescent")):
    python = HERE / ".peers/bin/python"
    if not python.exists():
        venv.create(HERE / ".peers", with_pip=True, symlinks=True)
    _install(python, *packages)
    return python


@cache
def _install(python, *packages):
    subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)


def measure(case, X, scratch):
    _, tools, options = CASES[case]
    scorer, source, target = Scorer(X), scratch / "X.npy", scratch / "maps.npz"
    np.save(source, X)
    for name in tools:
        tool, _, limit = name.partition("@")
        cores = sorted(os.sched_getaffinity(0))[: int(limit) if limit.isdigit() else None]
        python = sys.executable if tool in OURS else peers_python()
        settings = json.dumps({"cores": len(cores), "runs": 5, **options})
        pinned = ["taskset", "-c", ",".join(map(str, cores))]
        command = [*pinned, python, HERE / "fit_one.py", tool, source, target, settings]
        variables = os.environ | (AVX2 if limit == "avx2" else {})
        printed = subprocess.check_output(command, text=True, env=variables)
        row = {"case": case, "tool": name, **json.loads(printed.splitlines()[-1])}
        if not limit:
            with np.load(target) as maps:
                row |= scorer.score(maps["map"])
        print(row, flush=True)
        yield row


def draw(table, path):
    groups = [
        (case, rows)
        for case, rows in table.dropna(subset="cost").groupby("case", sort=False)
        if len(rows) > 1
    ]
    columns = min(4, len(groups))
    lines = -(-len(groups) // columns)
    figure = Figure(figsize=(3.2 * columns, 2.8 * lines + 0.5), layout="constrained")
    styles = {
        tool: (f"C{index}", marker)
        for index, (tool, marker) in enumerate(zip(OURS + PEERS, "o*sD^vP", strict=True))
    }
    handles = {}
    for index, (case, rows) in enumerate(groups, 1):
        axes = figure.add_subplot(
            lines, columns, index, xscale="log", xlabel="seconds", ylabel="cost"
        )
        axes.set_title(f"{int(case):,} rows" if case.isdigit() else case)
        axes.margins(0.15)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
        for row in rows.itertuples():
            colour, marker = styles[row.tool]
            handles[row.tool] = axes.scatter(row.seconds, row.cost, c=colour, marker=marker, s=60)
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=7, frameon=False)
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--fashion", type=Path, default=data.DEBIAN_FASHION)
    parser.add_argument("--data", type=Path, help="the folder with mnist6k.npz and the like")
    arguments = parser.parse_args()
    results = HERE / "results"
    results.mkdir(exist_ok=True)
    possible = [case for case in CASES if arguments.data or isinstance(CASES[case][0], int)]
    for case in arguments.cases or possible:
        source = CASES[case][0]
        if isinstance(source, int):
            X = data.fashion(source, arguments.fashion)
        else:
            X = data.load(source, arguments.data)[0].astype(np.float32)
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(measure(case, X, Path(scratch)))
        (results / f"peers-{case}.json").write_text(json.dumps(rows))
    files = [file for case in CASES if (file := results / f"peers-{case}.json").exists()]
    table = pd.DataFrame([row for file in files for row in json.loads(file.read_text())])
    print(table.to_string(index=False, na_rep="", float_format="{:.4f}".format))
    draw(table, results / "peers.png")


if __name__ == "__main__":
    main()
