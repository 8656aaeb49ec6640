"""The verdicts on data whose truth is known, each case through a whole ensemble.

python benchmarks/stability_truth.py [WORD]    only the cases whose name holds WORD
"""

import sys
from collections import Counter

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles, make_moons

from tsnemble import EnsembleTSNE


def clusters(rng, sizes, dims, gap, spreads=None):
    """Gaussians whose centres are all `gap` apart or, in too few dimensions, in a row."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.zeros((len(sizes), dims))
    if dims >= len(sizes):
        np.fill_diagonal(centres, gap / np.sqrt(2))
    else:
        centres[:, 0] = gap * np.arange(len(sizes))
    noise = (
        rng.normal(size=(len(labels), dims)) * np.array(spreads or [1] * len(sizes))[labels, None]
    )
    return centres[labels] + noise, labels


def cases():
    """(name, X, labels, truth). The truth is `apart`, `none apart`, or `split` for label 0."""
    rng = np.random.default_rng(0)
    for dims in (2, 10, 50):
        yield f"separate, {dims}-D", *clusters(rng, [300] * 4, dims, 14), "apart"
        yield (
            f"separate, sizes 12 to 1,000, {dims}-D",
            *clusters(rng, [12, 40, 200, 1000], dims, 14),
            "apart",
        )
        unequal = clusters(rng, [300] * 3, dims, 40, [0.2, 1, 3])
        yield f"separate, spreads 0.2 to 3, {dims}-D", *unequal, "apart"
        yield f"overlapping, 3 σ apart, {dims}-D", *clusters(rng, [400] * 2, dims, 3), "none apart"
        X, labels = clusters(rng, [250, 50, 200, 200], dims, 14)
        yield f"one label on two clusters, {dims}-D", X, np.maximum(labels - 1, 0), "split"
    yield "separate, in 500-D noise", *clusters(rng, [200] * 4, 500, 16), "apart"
    yield "separate, 40 of 15 rows", *clusters(rng, [15] * 40, 40, 16), "apart"
    X, labels = clusters(rng, [300] * 3, 10, 14)
    wrong = rng.random(900) < 0.05
    yield "separate, 5% mislabelled", X, np.where(wrong, rng.integers(3, size=900), labels), "apart"
    yield "separate moons", *make_moons(800, noise=0.05, random_state=0), "apart"
    yield "separate rings", *make_circles(800, noise=0.04, factor=0.4, random_state=0), "apart"
    for dims in (2, 3, 5, 10, 50):
        X = rng.normal(size=(1500, dims))
        for k in (2, 5, 20):
            labels = KMeans(k, random_state=0).fit_predict(X)
            yield f"blob, {k}-means, {dims}-D", X, labels, "none apart"
        yield f"blob, its 5% tail, {dims}-D", X, X[:, 0] > 1.645, "none apart"
    for shares in ([0.5, 0.5], [0.95, 0.05], [0.1] * 10):
        labels = rng.choice(len(shares), 1500, p=shares)
        yield f"blob, random labels, largest {shares[0]:.0%}", X, labels, "none apart"
    for noise in (0, 0.05, 0.3):
        time = rng.random(1500)
        X = np.column_stack([np.cos(9 * time), np.sin(9 * time), 3 * time, np.zeros((1500, 7))])
        X += noise * rng.normal(size=X.shape)
        for k in (2, 8):
            yield (
                f"trajectory in {k} stages, noise {noise}",
                X,
                (k * time).astype(int),
                "none apart",
            )
    branch = rng.integers(3, size=1500)
    X = np.eye(10)[branch] * 15 * rng.random((1500, 1)) + rng.normal(size=(1500, 10))
    yield "trajectory of three branches", X, branch, "none apart"


def holds(groups, truth):
    if truth == "none apart":
        return not groups["apart"].any() and "split" not in set(groups["verdict"])
    expected = [truth, *["apart"] * (len(groups) - 1)]
    return groups["verdict"].tolist() == expected


def verdicts(word):
    right = Counter()
    for name, X, labels, truth in cases():
        if word in name:
            result = EnsembleTSNE(random_state=0).fit(X, labels).result_
            right[good := holds(result.groups, truth)] += 1
            found = dict(Counter(result.groups["verdict"]))
            mark = "ok   " if good else "WRONG"
            print(f"{mark} {name:42} stability {result.stability.mean():.2f}  {found}", flush=True)
    print(f"{right[True]} of {right.total()} cases are right.")


if __name__ == "__main__":
    verdicts("".join(sys.argv[1:]))
