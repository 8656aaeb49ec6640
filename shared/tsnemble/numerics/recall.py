"""How many of a point's neighbours in the data are its neighbours in a map."""

import numpy as np
from scipy.spatial import KDTree

from tsnemble.numerics.arrays import Floats, Ints, kernel
from tsnemble.numerics.neighbours import without_self
from tsnemble.numerics.team import Team, blocks

_SCORED_ROWS = 10_000


def map_neighbours(y: Floats, rows: Ints, k: int, team: Team) -> Ints:
    """The `k` points nearest to each of `rows`, itself left out."""
    tree = KDTree(y, balanced_tree=False, compact_nodes=False)

    def search(start: int, stop: int) -> Ints:
        distances, indices = tree.query(y[rows[start:stop]], k + 1)
        return without_self(rows[start:stop], indices, distances)[0].astype(np.int32)

    return np.concatenate(team.map(search, blocks(len(rows), 2048)))


def recall(neighbours: Ints, y: Floats, team: Team) -> float:
    """The mean share of `neighbours`, (N, k), among the k nearest in `y`; of a sample if large."""
    n, k = neighbours.shape
    rows = np.sort(np.random.default_rng(0).permutation(n)[:_SCORED_ROWS])
    return float(count_shared(neighbours[rows], map_neighbours(y, rows, k, team), n).mean() / k)


@kernel
def count_shared(left: Ints, right: Ints, n: int) -> Ints:
    """For each row, how many of the numbers (all under `n`) in `right` are also in `left`."""
    marks, counts = np.full(n, -1, np.int32), np.zeros(len(left), np.int32)
    for i in range(len(left)):
        for j in left[i]:
            marks[j] = i
        for j in right[i]:
            counts[i] += marks[j] == i
    return counts
