"""Is the consensus as good a map as the best repeat, and how repeatable is it?

    python benchmarks/consensus.py DATA_FOLDER [NAME ...]

Each data set gets three default ensembles: two on all rows with independent seeds, and one after a
random 5% of the rows are dropped. Repeatability is the correlation of two maps' pair distances.
"""

import argparse
from pathlib import Path

import data
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from scorer import Scorer
from sklearn.manifold import smacof

from tsnemble import TSNE, EnsembleTSNE

UNTUNED = ("pbmc3k", "pbmc68k_reduced")
MEDIAN_EMBEDDING_UP_TO = 2_700  # rows; it works on dense matrices


def median_consensus_embedding(repeats):
    """Our own version of it: metric MDS of the geometric median of the distance matrices."""
    matrices = np.array([pdist(Y / np.sqrt(Y.var(axis=0).sum())) for Y in repeats])
    median = matrices.mean(axis=0)
    for _ in range(30):  # Weiszfeld's iteration
        weights = 1 / (np.linalg.norm(matrices - median, axis=1) + 1e-9)
        median = weights @ matrices / weights.sum()
    nearest = repeats[weights.argmax()].astype(float)
    return smacof(squareform(median), init=nearest / nearest.std(), n_init=1, max_iter=30)[0]


def candidates(X, seed):
    result = EnsembleTSNE(random_state=seed).fit(X).result_
    maps = {name: result.maps[name] for name in ("consensus", "best", "best_refined", "spectral")}
    maps["pca"] = TSNE(random_state=seed).fit_transform(X)
    if len(X) <= MEDIAN_EMBEDDING_UP_TO:
        maps["mce"] = median_consensus_embedding(result.repeats)
    return maps


def agreement(left, right):
    rows = np.random.default_rng(0).permutation(len(left))[:2000]
    return np.corrcoef(pdist(left[rows]), pdist(right[rows]))[0, 1]


def compare(name, X, seed):
    kept = np.sort(np.random.default_rng(seed).permutation(len(X))[len(X) // 20 :])
    first, second, fewer = (
        candidates(X, seed),
        candidates(X, seed + 1),
        candidates(X[kept], seed + 2),
    )
    if len(X) == 6000:
        for maps, own in [(first, seed), (second, seed + 1)]:
            maps["landmark"] = EnsembleTSNE(consensus="landmark", random_state=own).fit_transform(X)
    scorer = Scorer(X)
    for kind, Y in first.items():
        scores = pd.DataFrame([scorer.score(Y), scorer.score(second[kind])]).mean()
        row = {"data": name, "map": kind, **scores, "seeds": agreement(Y, second[kind])}
        yield row | ({"dropped": agreement(Y[kept], fewer[kind])} if kind in fewer else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=data.ARTICLES + UNTUNED)
    parser.add_argument("--seed", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.names:
        table = pd.DataFrame(compare(name, data.load(name, arguments.folder)[0], arguments.seed))
        best = table.set_index("map").loc["best"]
        table["cost vs best"] = (table["cost"] / best["cost"] - 1).map("{:+.2%}".format)
        table["recall vs best"] = (table["recall"] - best["recall"]).map("{:+.4f}".format)
        print(table.to_string(index=False, na_rep="", float_format="{:.3f}".format), flush=True)


if __name__ == "__main__":
    main()
