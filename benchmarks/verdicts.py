"""How often the verdicts and the found clusters are right. None of this depends on the maps.

python benchmarks/verdicts.py false [SEED] [FIRST:LAST]   claims on 200 data sets with no clusters
python benchmarks/verdicts.py power DATA [SEED]           the groups that are distinct
python benchmarks/verdicts.py clusters DATA [SEED]        the found clusters against the labels
python benchmarks/verdicts.py steadiness DATA [SEED]      `distinct` without a fifth of the rows
python benchmarks/verdicts.py doublets DATA [SEED]        simulated doublets against other cells

The method was settled on seeds under 100.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
import structureless
from data import load
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from tsnemble.judging.borders.graph import shared_neighbour_graph
from tsnemble.judging.borders.relations import relate
from tsnemble.judging.clusters import find_clusters
from tsnemble.judging.criteria import RELATIONS
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.numerics.neighbours.search import find_neighbours
from tsnemble.numerics.threads import Threads
from tsnemble.params import EnsembleParams, scored_neighbours
from tsnemble.plan import searched_neighbours

REAL = (
    "digits", "mnist6k", "fashion6k", "coil20", "oli", "iris", "cellbench5", "zheng8eq", "pbmc3k",
    "pbmc68k_reduced", "cytof_pbmc30k", "paul15", "worm_embryo", "genomes1k",
)  # fmt: skip
CD4 = {"cd4.t.helper", "memory.t", "naive.t", "regulatory.t"}


def labelled(name, folder):
    """The rows, each row's code, and the codes' names."""
    X, labels = load_digits(return_X_y=True) if name == "digits" else load(name, folder)
    names, codes = np.unique(labels, return_inverse=True)
    return X.astype(np.float32), codes, names


def neighbours_of(X):
    """As a default ensemble finds them: it searches for many, and keeps the nearest."""
    space = space_of(X.astype(np.float32), "euclidean", None)
    searched = searched_neighbours(EnsembleParams().resolve(*X.shape), len(X))
    return find_neighbours(space, searched, Threads())[0][:, : scored_neighbours(len(X))]


def graph_of(X):
    return shared_neighbour_graph(neighbours_of(X), Threads())


def false(seed=100, numbers="0:200"):
    rows = []
    for number in range(*map(int, numbers.split(":"))):
        family, X = structureless.draw(int(seed), number)
        neighbours, rng = neighbours_of(X), np.random.default_rng([int(seed), number, 1])
        graph = shared_neighbour_graph(neighbours, Threads())
        codes = np.unique(structureless.slices(X, neighbours, rng), return_inverse=True)[1]
        distinct = relate(graph, codes).distinct.any()
        clusters = find_clusters(neighbours, Threads()).levels.max() > 0
        rows.append((family, 1, distinct, clusters, distinct or clusters))
    table = pd.DataFrame(rows, columns=["family", "sets", "distinct", "clusters", "either"])
    table = table.groupby("family").sum()
    print(pd.concat([table, table.sum().to_frame("all").T]).to_string())


def power(folder, seed=100):
    rng, codes = np.random.default_rng(int(seed)), np.arange(1000) // 500
    for dims, distance in ((10, 4), (10, 3.5), (10, 3), (50, 4), (2, 5), (2, 6)):
        shift = distance * np.outer(codes, np.eye(dims)[0])
        graphs = (graph_of(rng.normal(size=shift.shape) + shift) for _ in range(50))
        found = sum(relate(graph, codes).distinct.all() for graph in graphs)
        print(f"Two Gaussians {distance} σ apart in {dims}-D are distinct in {found} of 50 trials.")
    for name in REAL:
        X, codes, names = labelled(name, folder)
        found = relate(graph_of(X), codes)
        print(f"{name}: {found.distinct.sum()} of {len(names)}", names[found.distinct].tolist())
        if name == "zheng8eq":
            pairs = zip(names[found.a], names[found.b], found.relation, strict=True)
            print("    its CD4 subsets:", [RELATIONS[r] for a, b, r in pairs if {a, b} <= CD4])


def clusters(folder, seed=100, trials=5):
    """Each level's adjusted Rand index and size; then the first's, with the rows shuffled."""
    rng = np.random.default_rng(int(seed))
    for name in REAL:
        X, codes, _ = labelled(name, folder)
        levels = find_clusters(neighbours_of(X), Threads()).levels
        scores = (
            f"{adjusted_rand_score(codes, level):.3f} ({level.max() + 1})" for level in levels
        )
        shuffled = []
        for rows in (rng.permutation(len(X)) for _ in range(trials)):
            found = find_clusters(neighbours_of(X[rows]), Threads()).levels[0]
            shuffled.append(adjusted_rand_score(codes[rows], found))
        print(f"{name:16}", *scores, f"| {min(shuffled):.3f} to {max(shuffled):.3f}")


def steadiness(folder, seed=100, trials=5):
    rng, kept, count = np.random.default_rng(int(seed)), 0, 0
    for name in REAL:
        X, codes, _ = labelled(name, folder)
        whole, same = relate(graph_of(X), codes).distinct, []
        for _ in range(trials):
            rows = np.sort(rng.permutation(len(X))[: round(0.8 * len(X))])
            left, fewer = np.unique(codes[rows], return_inverse=True)
            same += list(relate(graph_of(X[rows]), fewer).distinct == whole[left])
        print(f"{name:16} {np.mean(same):.0%} of {len(whole)} groups, {whole.sum()} distinct")
        kept, count = kept + sum(same), count + len(same)
    print(f"{kept / count:.1%} of the groups keep their value.")


def doublets(folder, seed=100, trials=3):
    """Each is an even mixture, or one of 30:70 to 70:30, of two cells that a border parts."""
    rng, rows = np.random.default_rng(int(seed)), []
    for name in ("cellbench5", "zheng8eq", "pbmc3k", "cytof_pbmc30k"):
        X, codes, _ = labelled(name, folder)
        kinds = relate(graph_of(X), codes).population[codes]
        for share, unevenness, _ in product((0.01, 0.05, 0.1), (0, 0.2), range(trials)):
            pairs = rng.integers(len(X), size=(len(X), 2))
            a, b = pairs[np.ptp(kinds[pairs], axis=1) > 0][: round(share * len(X))].T
            weights = 0.5 + unevenness * rng.uniform(-1, 1, (len(a), 1))
            cells = np.concatenate([X, weights * X[a] + (1 - weights) * X[b]])
            between = find_clusters(neighbours_of(cells), Threads()).between
            area = roc_auc_score(np.arange(len(cells)) >= len(X), between)
            rows.append((name, share, "uneven" if unevenness else "even", area))
    table = pd.DataFrame(rows, columns=["data", "share", "mixture", "area"])
    print(table.pivot_table("area", "data", ["mixture", "share"]).round(3).to_string())
    print(table.groupby("mixture")["area"].agg(["mean", "min"]).round(3).to_string())
    print(f"{(table['area'] >= 0.9).sum()} of {len(table)} trials reach 0.9.")


if __name__ == "__main__":
    commands = {run.__name__: run for run in (false, power, clusters, steadiness, doublets)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
