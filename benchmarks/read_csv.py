"""Time the reader against `pandas.read_csv` on CSV files of three shapes.

python benchmarks/read_csv.py [--megabytes 200] [--repeats 3] [--shape tall]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tsnemble.readers.read import read_dataset
from tsnemble.tables import write_csv

# The number of features, and how their values are drawn.
SHAPES = {
    "tall": (50, lambda rng, shape: rng.normal(size=shape)),
    "rounded": (50, lambda rng, shape: rng.normal(size=shape).round(3)),
    "wide": (5000, lambda rng, shape: rng.poisson(0.5, size=shape)),
}


def write_table(path, shape, megabytes):
    """Repeat one block of rows, under new ids, until the file is large enough."""
    features, draw = SHAPES[shape]
    rng = np.random.default_rng(0)
    block = pd.DataFrame(draw(rng, (200_000 // features, features))).add_prefix("gene")
    block.insert(0, "group", rng.choice(["A", "B", "C"], len(block)))
    write_csv(block, path)
    header, *lines = path.read_text().splitlines()
    with path.open("w") as file:
        file.write(f"sample,{header}\n")
        row = 0
        while file.tell() < megabytes * 1e6:
            file.writelines(f"S{row + i},{line}\n" for i, line in enumerate(lines))
            row += len(lines)
    return row, features


def seconds(read, path):
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shape", choices=SHAPES, action="append")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for shape in args.shape or SHAPES:
            rows, features = write_table(path, shape, args.megabytes)
            times = [
                (seconds(pd.read_csv, path), seconds(read_dataset, path))
                for _ in range(args.repeats)
            ]
            theirs, ours = np.median(times, axis=0)
            print(
                f"{shape}: {rows:,} × {features:,}, pandas {theirs:.2f} s, "
                f"tsnemble {ours:.2f} s, ratio {ours / theirs:.2f}"
            )


if __name__ == "__main__":
    main()
