"""Neighbours against layout: plain t-SNE, the layout term, the ensemble and the peers, in one run.

    python benchmarks/layout.py DATA_FOLDER [NAME ...] [--no-peers]

Our maps get five seeds and each peer one. The tables and the pictures go to benchmarks/results.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import data
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from peers import HERE, peers_python
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.stats import rankdata
from scorer import Scorer
from sklearn.decomposition import PCA

from tsnemble import TSNE, EnsembleTSNE

TUNED = ("genomes1k", "zheng8eq", "worm_embryo", "pbmc3k", "mnist6k")
REAL = (*TUNED, "cellbench5", "paul15", "cytof_pbmc30k", "fashion6k")
OURS = {
    "TSNE": lambda seed: TSNE(random_state=seed),
    "TSNE, layout term": lambda seed: TSNE(layout_weight="auto", random_state=seed),
    "consensus, no term": lambda seed: EnsembleTSNE(layout_weight=0, random_state=seed),
    "consensus": lambda seed: EnsembleTSNE(random_state=seed),
}
PEERS = {"openTSNE": "openTSNE", "UMAP": "umap-learn", "PaCMAP": "pacmap", "DREAMS": "manifolds-rs"}
SEEDS = range(100, 105)
RESULTS = HERE / "results"


def load(name, folder):
    if name == "families":  # 30 clusters in 6 families, with no link between any two
        rng = np.random.default_rng(7)
        centres = 6 * rng.normal(size=(6, 30)).repeat(5, axis=0) + 2.5 * rng.normal(size=(30, 30))
        which = np.arange(30).repeat(120)
        return centres[which] + rng.normal(size=(len(which), 30)), which // 5
    X, labels = data.load(name, folder)
    return PCA(50, random_state=0).fit_transform(X) if X.shape[1] > 100 else X, labels


class Measures:
    """Layout is over all pairs of 1,500 random rows, and the mean of five such samples."""

    def __init__(self, X):
        samples = [np.random.default_rng(seed).permutation(len(X))[:1500] for seed in range(5)]
        self.scorer, self.rows = Scorer(X), samples[0]
        self.ranks = [(rows, rankdata(pdist(X[rows]))) for rows in samples]

    def of(self, maps):
        table = pd.DataFrame(map(self._of_one, maps))
        alike = np.corrcoef([pdist(Y[self.rows]) for Y in maps]) if maps[1:] else np.eye(1)
        pairs = pd.Series(alike[np.triu_indices(len(maps), 1)])
        return {**table.mean(), "reach": table["reach"].max(), "repeatability": pairs.mean()}

    def _of_one(self, Y):
        on_map = KDTree(Y).query(Y, 11)[1][:, 1:]
        both = np.sort(np.hstack([on_map, self.scorer.neighbours[:, :10]]), axis=1)
        radii, scores = np.linalg.norm(Y - Y.mean(axis=0), axis=1), self.scorer.score(Y)
        return {
            "recall@10": (both[:, 1:] == both[:, :-1]).sum() / on_map.size,
            "recall@40": scores["recall"],
            "cost": scores["cost"],
            "layout": np.mean(
                [np.corrcoef(ranks, _ranks(pdist(Y[rows])))[0, 1] for rows, ranks in self.ranks]
            ),
            "reach": radii.max() / np.sqrt(np.mean(radii**2)),
        }


def _ranks(distances):
    """Quicker than `rankdata`, and a map has next to no ties."""
    ranks = np.empty(len(distances))
    ranks[distances.astype(np.float32).argsort()] = np.arange(len(distances))
    return ranks


def by_peer(tool, X):
    with tempfile.TemporaryDirectory() as scratch:
        np.save(source := Path(scratch, "X.npy"), X)
        target, options = Path(scratch, "map.npz"), json.dumps({"cores": 2, "runs": 0})
        command = [peers_python(PEERS.values()), HERE / "fit_one.py", tool, source, target, options]
        subprocess.run(command, check=True, capture_output=True)
        return np.load(target)["map"]


def draw_maps(name, labels, maps):
    """Each seed's consensus under the plain map, to be looked at."""
    figure, codes = Figure((16, 6.6), layout="constrained"), pd.factorize(labels, sort=True)[0]
    panels = figure.subplots(2, len(SEEDS), subplot_kw={"xticks": [], "yticks": []})
    for row, tool in zip(panels, ("TSNE", "consensus"), strict=True):
        row[0].set_ylabel(f"{name}: {tool}")
        for axes, Y in zip(row, maps[tool], strict=True):
            axes.scatter(*Y.T, c=codes, cmap="tab20", s=min(3, 8000 / len(Y)), lw=0)
            axes.set_aspect("equal", "datalim")
    figure.savefig(RESULTS / f"layout-{name}.png", dpi=90)


def draw_trade_off(means):
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for tool, (recall, layout) in means[["recall@10", "layout"]].iterrows():
        axes.scatter(recall, layout, color="#bd1f01" if tool in OURS else "#717581")
        side = {"TSNE": (6, -3, "left"), "consensus": (6, 2, "left")}.get(tool, (6, -8, "left"))
        side = (-6, -3, "right") if tool in ("openTSNE", "DREAMS") else side
        axes.annotate(tool, (recall, layout), side[:2], textcoords="offset points", ha=side[2])
    axes.set(xlabel="Neighbours kept (recall@10)", ylabel="Layout (rank correlation)")
    axes.set_xlim(0, 1.45 * means["recall@10"].max())
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(RESULTS / "layout.png", dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[*REAL, "swiss", "families", "s1k"])
    parser.add_argument("--no-peers", action="store_true")
    arguments, rows = parser.parse_args(), {}
    RESULTS.mkdir(exist_ok=True)
    for name in arguments.names:
        X, labels = load(name, arguments.folder)
        maps = {
            tool: [make(seed).fit_transform(X) for seed in SEEDS] for tool, make in OURS.items()
        }
        maps["PCA"] = [PCA(2).fit_transform(X)]
        if name in REAL and not arguments.no_peers:
            maps |= {tool: [by_peer(tool, X)] for tool in PEERS}
        draw_maps(name, labels, maps)
        measures = Measures(X)
        rows[name] = pd.DataFrame({tool: measures.of(each) for tool, each in maps.items()}).T
        plain, pca = rows[name].loc["TSNE"], rows[name].loc["PCA"]
        rows[name]["cost"] /= plain["cost"]
        gained = (rows[name]["layout"] - plain["layout"]) / (pca["layout"] - plain["layout"])
        rows[name]["towards PCA"] = gained
        print(name, rows[name].round(4).to_string(), sep="\n", flush=True)
    table = pd.concat(rows, names=["data", "tool"])
    table.to_csv(RESULTS / "layout.csv")
    means = table[table.index.isin(REAL, "data")].groupby("tool", sort=False).mean()
    print("The real data sets", means.round(4).to_string(), sep="\n")
    draw_trade_off(means)


if __name__ == "__main__":
    main()
