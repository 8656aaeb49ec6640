"""Which points of a map the eye would see as joined."""

import numpy as np
import scipy.sparse

from tsnemble.judging import criteria
from tsnemble.numerics.arrays import Flags, Floats, Ints, Points, as_points, inlined, kernel
from tsnemble.numerics.measures.nearby import Nearby
from tsnemble.numerics.threads import Threads

_SCOUTS = 2048  # rows, shared among the groups, that look for the nearest other group


def map_graph(y: Floats, codes: Ints, threads: Threads) -> scipy.sparse.csr_array:
    """Link neighbours that are within each other's reach, so that no stray bridges a gap."""
    # A small group's rows must not reach from one of its pieces to the other, nor beyond it.
    sizes, most = np.bincount(codes), min(criteria.MAP_NEIGHBOURS, max((len(y) - 1) // 2, 1))
    fewer = np.minimum(np.maximum(sizes // 6, criteria.PIECE_NEIGHBOURS), 2 * sizes // 3)
    counts = np.where(sizes < criteria.LEAST_ROWS, most, np.minimum(fewer, most))[codes]
    lists, reach = Nearby(y).graph(counts, threads)
    # Among many points on one spot, each finds only a few of the rest: chain them together.
    stacked = np.flatnonzero(reach == 0)
    stacked = stacked[np.lexsort((*y[stacked].T, codes[stacked]))]
    together = (y[stacked[1:]] == y[stacked[:-1]]).all(axis=1)
    lists[stacked[1:][together], 0] = stacked[:-1][together]
    # A gap narrower than the usual reach is none.
    reach = np.maximum(reach, np.median(reach))
    starts, others = _within_reach(as_points(np.ascontiguousarray(y)), lists, reach)
    return scipy.sparse.csr_array((np.ones(len(others), np.float32), others, starts), (len(y),) * 2)


@kernel
def _within_reach(y: Points, lists: Ints, reach: Floats) -> tuple[Ints, Ints]:
    """The kept links in both directions, in CSR form. One that both rows list counts twice."""
    kept, starts = np.empty(lists.shape, np.bool_), np.zeros(len(y) + 1, np.int32)
    for i in range(len(y)):
        for column, j in enumerate(lists[i]):
            kept[i, column] = j != i and _squared(y, i, j) <= 1.00001 * min(reach[i], reach[j])
            starts[i] += kept[i, column]
            starts[j] += kept[i, column]
    starts[:] = np.cumsum(starts)
    others = np.empty(starts[-1], np.int32)
    for i in range(len(y)):
        for column, j in enumerate(lists[i]):
            if kept[i, column]:
                starts[i] -= 1
                starts[j] -= 1
                others[starts[i]], others[starts[j]] = j, i
    return starts, others


def next_to(y: Floats, codes: Ints, at_home: Flags) -> Ints:
    """G × a + b, wherever b is the nearest other group for a good share of a's rows."""
    n_groups = int(codes.max()) + 1
    if n_groups == 1:
        return np.empty(0, np.int64)
    each = int(np.clip(_SCOUTS // n_groups, 8, 63))
    # A stray would make its group the neighbour of wherever it landed.
    shuffled = np.random.default_rng(0).permutation(len(y))
    eligible = at_home | (np.bincount(codes, at_home) == 0)[codes]
    rows = _first_of_each(shuffled[eligible[shuffled]], codes, each)
    points, groups = y[rows], codes[rows].astype(np.int64)
    lists, _ = Nearby(points).around(np.arange(len(rows)), min(each, len(rows) - 1))
    nearest = _nearest_other(as_points(points), lists, groups)
    keys, votes = np.unique(groups * n_groups + nearest, return_counts=True)
    return np.asarray(keys[votes >= criteria.NEXT_TO_SHARE * np.bincount(groups)[keys // n_groups]])


@kernel
def _first_of_each(rows: Ints, codes: Ints, each: int) -> Ints:
    taken, kept = np.zeros(codes.max() + 1, np.int64), np.empty(len(rows), np.bool_)
    for index, row in enumerate(rows):
        taken[codes[row]] += 1
        kept[index] = taken[codes[row]] <= each
    return rows[kept]


@kernel
def _nearest_other(y: Points, lists: Ints, groups: Ints) -> Ints:
    nearest = np.empty_like(groups)
    for i in range(len(y)):
        least = np.inf
        for j in lists[i]:
            if groups[j] != groups[i] and _squared(y, i, j) <= least:
                least, nearest[i] = _squared(y, i, j), groups[j]
    return nearest


@inlined
def _squared(y: Points, i: int, j: int) -> float:
    squared = 0.0
    for axis in range(len(y[i].at)):
        squared += (y[i].at[axis] - y[j].at[axis]) ** 2
    return squared
