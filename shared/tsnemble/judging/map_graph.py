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
    starts, kept = np.zeros(len(y) + 1, np.int32), np.empty(lists.shape, bool)
    _within_reach(as_points(np.ascontiguousarray(y)), lists, reach, kept, starts)
    others = np.empty(np.cumsum(starts, out=starts)[-1], np.int32)
    _both_ways(lists, kept, starts, others)
    return scipy.sparse.csr_array((np.ones(len(others), np.float32), others, starts), (len(y),) * 2)


@kernel
def _within_reach(y: Points, lists: Ints, reach: Floats, kept: Flags, counts: Ints) -> None:
    for i in range(len(y)):
        for column in range(lists.shape[1]):
            j = np.uint32(lists[i, column])
            kept[i, column] = (j != i) & (_squared(y, i, j) <= 1.00001 * min(reach[i], reach[j]))
            counts[i] += kept[i, column]
            counts[j] += kept[i, column]


@kernel
def _both_ways(lists: Ints, kept: Flags, ends: Ints, others: Ints) -> None:
    """Fill CSR arrays from their `ends`. A link that both rows list counts twice."""
    for i in range(len(lists)):
        for column in range(lists.shape[1]):
            if kept[i, column]:
                j = lists[i, column]
                ends[i] -= 1
                ends[j] -= 1
                others[ends[i]], others[ends[j]] = j, i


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
    squared = sum(np.square(axis[lists] - axis[:, None], dtype=np.float64) for axis in points.T)
    closest = np.where(groups[lists] == groups[:, None], np.inf, squared).argmin(axis=1)
    nearest = groups[lists[np.arange(len(rows)), closest]]
    keys, votes = np.unique(groups * n_groups + nearest, return_counts=True)
    return np.asarray(keys[votes >= criteria.NEXT_TO_SHARE * np.bincount(groups)[keys // n_groups]])


def _first_of_each(rows: Ints, codes: Ints, each: int) -> Ints:
    order, sizes = np.argsort(codes[rows], kind="stable"), np.bincount(codes[rows])
    ranks = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rows[np.sort(order[ranks < each])]


@inlined
def _squared(y: Points, i: int, j: int) -> float:
    squared = 0.0
    for axis in range(len(y[i].at)):
        squared += (y[i].at[axis] - y[j].at[axis]) ** 2
    return squared
