"""The verdicts on groups of 5 to 60 rows whose truth is known, in data drawn from SEED.

python benchmarks/stability_small_groups.py SEED [TRIALS]
"""

import sys

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from tsnemble import EnsembleTSNE

SIZES = [5, 8, 12, 16, 22, 30, 45, 60]
BULK = 600


def islands(rng, blemish):
    """Clusters of each size and of unequal spread, 12 to 20 σ from a large one and each other."""
    dims = rng.choice([10, 20, 50])
    centres = np.eye(dims)[: len(SIZES)] * rng.uniform(12, 20, (len(SIZES), 1))
    labels = np.repeat(np.arange(len(SIZES) + 1), [BULK, *SIZES])
    spreads = np.r_[1, rng.uniform(0.5, 1.5, len(SIZES))][labels, None]
    X = np.r_[np.zeros((1, dims)), centres][labels] + spreads * rng.normal(size=(len(labels), dims))
    for group, size in enumerate(SIZES, 1):
        spoiled = rng.choice(np.flatnonzero(labels == 0), round(size / 12), replace=False)
        if blemish == "mislabelled rows":
            labels[spoiled] = group
        elif blemish == "doublets":
            X[spoiled] += centres[group - 1] * rng.uniform(0.3, 0.7, (len(spoiled), 1))
    return X, labels


def overlaps(rng):
    """The same sizes, but only 3 σ from the large cluster's centre."""
    dims = rng.choice([10, 20, 50])
    labels = np.repeat(np.arange(len(SIZES) + 1), [BULK, *SIZES])
    centres = 3 * np.eye(dims)[labels] * (labels > 0)[:, None]
    return centres + rng.normal(size=centres.shape), labels


def patches(rng, X):
    """Each group is the rows nearest to one row, or to a point far outside."""
    labels = np.zeros(len(X), int)
    for group, size in enumerate(SIZES, 1):
        free = np.flatnonzero(labels == 0)
        centre = X[rng.choice(free)] * rng.choice([1, 5])
        labels[free[cdist([centre], X[free])[0].argsort()[:size]]] = group
    return X, labels


def trajectory(rng, noise):
    time = rng.random(BULK)
    X = np.column_stack([np.cos(9 * time), np.sin(9 * time), 3 * time - 1.5, np.zeros((BULK, 7))])
    return X + noise * rng.normal(size=X.shape)


def cases(rng):
    """(name, X, labels). Label 0 is the bulk. Only the islands are truly apart."""
    for blemish in ("nothing amiss", "mislabelled rows", "doublets"):
        yield f"islands, {blemish}", *islands(rng, blemish)
    yield "overlapping clusters", *overlaps(rng)
    yield "patches of a blob", *patches(rng, rng.normal(size=(BULK, rng.choice([2, 3, 10, 50]))))
    yield "patches of a line", *patches(rng, trajectory(rng, 0))
    yield "patches of a trajectory", *patches(rng, trajectory(rng, rng.choice([0.02, 0.1])))


def main(seed, trials=12):
    rng, tables = np.random.default_rng(seed), []
    for _ in range(trials):
        for name, X, labels in cases(rng):
            groups = EnsembleTSNE(n_repeats=5, random_state=0).fit(X, labels).result_.groups
            tables.append(groups.drop(0).assign(case=name, size=SIZES))
    table = pd.concat(tables, ignore_index=True)
    by_size = [table["size"].ge(10).rename("10 rows or more"), table["case"]]
    print(pd.crosstab(by_size, table["verdict"]).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
