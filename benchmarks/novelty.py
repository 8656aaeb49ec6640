"""How well `novelty` tells rows of a group that was held out of the fit from other new rows.

python benchmarks/novelty.py DATA.npz ...

Each file has `X` and `labels`. Every group of 100 rows or more is held out in turn.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

from tsnemble import TSNE


def areas(X, labels):
    rows = np.random.default_rng(0).permutation(len(X))[:6000]
    X, labels, new = X[rows], labels[rows], np.arange(len(rows)) % 4 == 0
    for group, size in zip(*np.unique(labels, return_counts=True), strict=True):
        if size >= 100:
            model = TSNE(max_iter=1).fit(X[~new & (labels != group)])  # the map plays no part
            asked = new | (labels == group)
            yield group, roc_auc_score(labels[asked] == group, model.novelty(X[asked]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    sets = {"digits": load_digits(return_X_y=True)}
    for file in parser.parse_args().files:
        sets[file.stem] = np.load(file)["X"], np.load(file)["labels"]
    for name, data in sets.items():
        print(f"{name}:", ", ".join(f"{group} {area:.3f}" for group, area in areas(*data)))


if __name__ == "__main__":
    main()
