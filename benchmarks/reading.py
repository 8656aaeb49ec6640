"""Time the reader on each format, beside the library call that only loads it.

python benchmarks/reading.py [--scale 1] [--repeats 3] [CASE ...]
"""

import argparse
import gzip
import tempfile
import time
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from tsnemble.csv_export import write_csv
from tsnemble.readers.read import read_dataset

RNG = np.random.default_rng(0)


def table(values):
    frame = pd.DataFrame(values).add_prefix("gene")
    frame.insert(0, "group", RNG.choice(["A", "B", "C"], len(frame)))
    frame.insert(0, "sample", [f"S{i}" for i in range(len(frame))])
    return frame


def normal(rows):
    return RNG.standard_normal((rows, 50), np.float32)


def counts(rows):
    draw = partial(RNG.geometric, 0.5)
    return scipy.sparse.random_array(
        (rows, 20_000), density=0.025, format="csr", rng=RNG, data_sampler=draw
    )


def csv(draw, opener=open):
    """Write one block of rows over and over, under new ids."""

    def write(rows, path):
        write_csv(table(draw()).drop(columns="sample"), path)
        header, *lines = path.read_text().splitlines()
        with opener(path, "wt") as file:
            file.write(f"sample,{header}\n")
            file.writelines(f"S{i},{lines[i % len(lines)]}\n" for i in range(rows))

    return write


def h5ad(X, path, **obsm):
    anndata.AnnData(X, obsm=obsm).write_h5ad(path)


digits = partial(RNG.normal, size=(4000, 50))
quick_gzip = partial(gzip.open, compresslevel=1)
# The rows, how they are written, and the library's call.
CASES = {
    "digits.csv": (204_000, csv(digits), pd.read_csv),
    "rounded.csv": (608_000, csv(lambda: digits().round(3)), pd.read_csv),
    "wide.csv": (20_000, csv(lambda: RNG.poisson(0.5, (40, 5000))), pd.read_csv),
    "digits.csv.gz": (50_000, csv(digits, quick_gzip), pd.read_csv),
    "table.xlsx": (
        5_000,
        lambda n, path: table(normal(n)).to_excel(path, index=False),
        partial(pd.read_excel, engine="calamine"),
    ),
    "table.parquet": (500_000, lambda n, path: table(normal(n)).to_parquet(path), pd.read_parquet),
    "dense.npy": (10**6, lambda n, path: np.save(path, normal(n)), np.load),
    "dense.npz": (10**6, lambda n, path: np.savez(path, X=normal(n)), lambda p: np.load(p)["X"]),
    "sparse.npz": (
        20_000,
        lambda n, path: scipy.sparse.save_npz(path, counts(n), compressed=False),
        scipy.sparse.load_npz,
    ),
    "sparse.mtx": (
        20_000,
        lambda n, path: scipy.io.mmwrite(path, counts(n)),
        lambda path: scipy.io.mmread(path, spmatrix=False).tocsr(),
    ),
    "dense.h5ad": (10**6, lambda n, path: h5ad(normal(n), path), anndata.read_h5ad),
    "sparse.h5ad": (20_000, lambda n, path: h5ad(counts(n), path), anndata.read_h5ad),
    "pca.h5ad": (20_000, lambda n, path: h5ad(counts(n), path, X_pca=normal(n)), anndata.read_h5ad),
}


def seconds(read, path):
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    for name in args.cases or CASES:
        rows, write, load = CASES[name]
        rows = round(rows * args.scale)
        with tempfile.TemporaryDirectory() as folder:
            write(rows, path := Path(folder) / name)
            times = [
                (seconds(load, path), seconds(read_dataset, path)) for _ in range(args.repeats)
            ]
            theirs, ours = np.median(times, axis=0)
            print(
                f"{name}: {rows:,} rows, {path.stat().st_size / 1e6:.0f} MB, "
                f"library {theirs:.3f} s, tsnemble {ours:.3f} s, ratio {ours / theirs:.2f}"
            )


if __name__ == "__main__":
    main()
