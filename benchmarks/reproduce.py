"""Run the experiments of smallvis's two articles, and set our figures beside the published ones.

    python benchmarks/reproduce.py DATA_FOLDER [NAME ...]

The table and the articles' panels go to benchmarks/results.
"""

import argparse
from pathlib import Path

import data
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.neighbors import NearestNeighbors

from tsnemble import TSNE, EnsembleTSNE

RECIPE = {"method": "exact", "schedule": "classic", "perplexity": 40, "random_state": 0}
MAPS = ["best", "best_refined", "consensus", "spectral", "t-SNE", "DHSSNE"]
# mnp@40 of each map, then the final α: James Melville's "Averaging t-SNE" and "DHSSNE" articles.
PUBLISHED = {
    "swiss": (0.8456, 0.8478, 0.8544, 0.8515, 0.8464, 0.9339, 0.3),
    "iris": (0.9117, 0.9117, 0.9052, 0.9112, 0.9022, 0.9133, 0.5),
    "s1k": (0.4695, 0.4694, 0.4681, 0.4686, 0.4682, 0.4677, 1.1),
    "oli": (0.5253, 0.5254, 0.5241, 0.5175, 0.5222, 0.5210, 1.0),
    "frey": (0.5836, 0.5834, 0.5848, 0.5873, 0.5810, 0.5821, 0.8),
    "coil20": (0.7438, 0.7428, 0.7445, 0.7394, 0.7437, 0.7361, 0.7),
    "mnist6k": (0.4358, 0.4355, 0.4300, 0.4356, 0.4358, 0.4361, 0.9),
    "fashion6k": (0.4794, 0.4790, 0.4776, 0.4813, 0.4784, 0.4793, 0.7),
}


def nearest(points):
    return NearestNeighbors(n_neighbors=39).fit(points).kneighbors(return_distance=False)


def mnp(neighbours, Y):
    """The articles' score, which counts a point among its own 40 nearest neighbours."""
    both = np.sort(np.hstack([neighbours, nearest(Y)]), axis=1)
    return (1 + (both[:, 1:] == both[:, :-1]).sum() / len(Y)) / 40


def experiments(X):
    maps = EnsembleTSNE(**RECIPE).fit(X).result_.maps
    long_run = {**RECIPE, "init": "spectral", "early_exaggeration": 1, "max_iter": 2000}
    learned = TSNE(alpha="auto", **long_run).fit(X)
    maps |= {"t-SNE": TSNE(**long_run).fit_transform(X), "DHSSNE": learned.embedding_}
    return {name: maps[name] for name in MAPS}, learned.alpha_


def draw(maps, titles, labels, path):
    figure = Figure(figsize=(3.2 * len(maps), 3.4), layout="constrained")
    for axes, Y, title in zip(figure.subplots(1, len(maps)), maps, titles, strict=True):
        ordered = labels is None or labels.dtype.kind == "f"
        colours = (
            np.arange(len(Y))
            if labels is None
            else labels
            if ordered
            else pd.factorize(labels)[0] % 20
        )
        axes.scatter(*Y.T, c=colours, cmap="viridis" if ordered else "tab20", s=4, lw=0)
        axes.set(title=title, xticks=[], yticks=[])
        axes.set_aspect("equal", "datalim")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=data.ARTICLES)
    arguments, results = parser.parse_args(), Path(__file__).parent / "results"
    results.mkdir(exist_ok=True)
    print("Ours, with the published figure in brackets.\n")
    print("| data |", " | ".join(MAPS), "| final α |\n" + "| --- " * 8 + "|")
    for name in arguments.names:
        X, labels = data.load(name, arguments.folder)
        (maps, alpha), neighbours = experiments(X), nearest(X)
        scores = [mnp(neighbours, Y) for Y in maps.values()]
        *theirs, their_alpha = PUBLISHED[name]
        cells = [f"{ours:.4f} ({other:.4f})" for ours, other in zip(scores, theirs, strict=True)]
        print(f"| {name} |", " | ".join(cells), f"| {alpha} ({their_alpha}) |", flush=True)
        titles = [
            f"{map_name}, mnp@40 {score:.3f}" for map_name, score in zip(MAPS, scores, strict=True)
        ]
        titles[-1] += f", α {alpha}"
        panels = list(maps.values())
        draw(panels[:4], titles[:4], labels, results / f"averaging-{name}.png")
        draw(panels[4:], titles[4:], labels, results / f"dhssne-{name}.png")


if __name__ == "__main__":
    main()
