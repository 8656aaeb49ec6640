"""Each point's nearest neighbours on a map, several times as fast as SciPy's k-d tree.

The measures ask only which points are near, never in what order. So a search collects the
distances to a few leaves of a k-d tree, sixteen at a time, and moves a threshold until k are under.
"""

from typing import Any, TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tsnemble.numerics.arrays import Floats, Ints, Points, as_points, inlined, kernel
from tsnemble.numerics.kdtree import KdTree
from tsnemble.numerics.simd import (
    WIDTH,
    if_less,
    less_bits,
    load,
    repeat,
    squared_norm,
    store,
    total,
    zeros_like,
)
from tsnemble.numerics.threads import Threads, blocks

Squared: TypeAlias = np.float32  # a squared distance

_LEAF = 2 * WIDTH
_TOUCHING = np.float32(1e-30)  # squared distances under this count as equal
BLOCK_ROWS = 2048


class Nearby:
    """A map, ready for searching. `order` lists its rows with near ones together."""

    def __init__(self, y: Floats, rows: Ints | None = None) -> None:
        """With `rows`, only those are on it."""
        order, *arrays = KdTree.of(y if rows is None else y.take(rows, axis=0), _LEAF)
        self.order = order if rows is None else rows[order].astype(np.int32)
        self._places = np.empty(len(y), np.int32)
        self._places[self.order] = np.arange(len(order))
        self._tree = *map(as_points, arrays), self.order

    def around(self, rows: Ints, k: int | Ints) -> tuple[Ints, Floats]:
        """The `k` others nearest to each of `rows`, in no order, and the farthest's distance².

        `k` is less than N, and may differ by row: a row then fills its spare columns with itself.
        """
        counts = np.full(len(rows), k, np.int32)
        found, reach = np.empty((len(rows), counts.max()), np.int32), np.empty(len(rows), "f4")
        _search(*self._tree, self._places[rows], counts, found, reach)
        return found, reach

    def graph(self, k: int | Ints, threads: Threads) -> tuple[Ints, Floats]:
        """`around`, for every row."""
        n = len(self.order)
        counts = np.full(n, k, np.int32)
        found, reach = np.empty((n, counts.max()), np.int32), np.empty(n, np.float32)

        def search(start: int, stop: int) -> None:
            rows = self.order[start:stop]
            some, reach[rows] = self.around(rows, counts[rows])
            found[rows, : some.shape[1]], found[rows, some.shape[1] :] = some, rows[:, None]

        threads.map(search, blocks(n, BLOCK_ROWS))
        return found, reach


@kernel
def _search(
    points: Points,
    low: Points,
    high: Points,
    order: Ints,
    places: Ints,
    counts: Ints,
    found: Ints,
    reach: Floats,
) -> None:
    n_leaves = len(low) // 2
    squared, leaves = np.empty(len(points), np.float32), np.empty(n_leaves, np.int64)
    waiting, farthest = np.empty(64, np.int64), np.float32(0)
    for row in range(len(places)):
        place, k = np.int64(places[row]), counts[row]
        # The smallest branch with more than k points bounds how far the search must go.
        node, seen = n_leaves + place // _LEAF, 1
        while min(seen * _LEAF, len(order) - (node * seen - n_leaves) * _LEAF) <= k:
            node, seen = node // 2, seen * 2
        for slot in range(seen):
            leaves[slot] = node * seen - n_leaves + slot
        _measure(points, place, leaves, 0, seen, squared)
        squared[place - leaves[0] * _LEAF] = np.inf
        bound, own = _TOUCHING, seen
        if _count_under(squared, own, bound) < k:
            # The last row's reach is mostly a good guess. Failing that, this branch gives a bound.
            bound = np.float32(1.3) * farthest
            for guessing in (_count_under(squared, own, bound) < k, False):
                if not guessing:
                    bound = np.float32(2) * _corner_distance(points, place, low, high, node)
                    _, bound = _threshold(squared, own, k, k + 6, bound)
                seen = _more_leaves(points, place, low, high, node, bound, waiting, leaves, own)
                _measure(points, place, leaves, own, seen, squared)
                if _count_under(squared, seen, bound) >= k:
                    break
        inside, bound = _threshold(squared, seen, k, k, bound)

        count, farthest = np.uint64(0), np.float32(0)
        for slot in range(seen):
            first = slot * _LEAF
            under = less_bits(load(squared, first), inside)
            under |= less_bits(load(squared, first + WIDTH), inside) << WIDTH
            while under:
                lane, under = trailing_zeros(under), under & (under - 1)
                found[row, count] = order[np.uint64(leaves[slot] * _LEAF + lane)]
                farthest = max(farthest, squared[np.uint64(first + lane)])
                count += np.uint64(1)
        for slot in range(seen * _LEAF if count < k else 0):  # ties
            if count < k and inside <= squared[slot] < bound:
                found[row, count] = order[leaves[slot // _LEAF] * _LEAF + slot % _LEAF]
                count, farthest = count + np.uint64(1), max(farthest, squared[slot])
        for column in range(k, found.shape[1]):
            found[row, column] = order[place]
        reach[row] = farthest


@inlined
def _measure(points: Points, place: int, leaves: Ints, start: int, stop: int, out: Floats) -> None:
    here = repeat(points, place)
    for slot in range(start, stop):
        for offset in range(0, _LEAF, WIDTH):
            there = load(points, leaves[slot] * _LEAF + offset)
            store(out, slot * _LEAF + offset, squared_norm(here - there))


@inlined
def _count_under(squared: Floats, n_leaves: int, limit: Squared) -> int:
    counts = zeros_like(squared)
    for first in range(0, n_leaves * _LEAF, WIDTH):
        counts += if_less(load(squared, first), limit, 1.0, 0.0)
    return int(total(counts))


@inlined
def _threshold(squared: Floats, n_leaves: int, k: int, most: int, high: Squared) -> Any:
    """Lower `high` until from `k` to `most` values are under it, and return it twice.

    Where ties prevent that, return the limits just under and just over them.
    """
    low, under_low, under_high = np.float32(0), 0, _count_under(squared, n_leaves, high)
    step = 0
    while under_high > most:
        # On a plane the count grows in proportion to the squared distance.
        share = ((k + most) / 2 - under_low) / (under_high - under_low) if step < 8 else 0.5
        middle, step = np.float32(low + (high - low) * share), step + 1
        if high <= _TOUCHING or (step > 8 and not low < middle < high):
            return low, high
        under = _count_under(squared, n_leaves, middle)
        if under < k:
            low, under_low = middle, under
        else:
            high, under_high = middle, under
    return high, high


@inlined
def _corner_distance(points: Points, place: int, low: Points, high: Points, node: int) -> Squared:
    squared = np.float32(0)
    for axis in range(len(points[place].at)):
        here = points[place].at[axis]
        squared += max(here - low[node].at[axis], high[node].at[axis] - here) ** 2
    return squared


@inlined
def _more_leaves(
    points: Points,
    place: int,
    low: Points,
    high: Points,
    branch: int,
    bound: Squared,
    waiting: Ints,
    leaves: Ints,
    seen: int,
) -> int:
    """Append the leaves outside `branch` that come within `bound`, and return the new count."""
    n_waiting, n_leaves = 0, len(low) // 2
    while branch > 1:
        waiting[n_waiting] = branch ^ 1
        n_waiting += int(_box_distance(points, place, low, high, branch ^ 1) < bound)
        branch //= 2
    while n_waiting:
        n_waiting -= 1
        node = waiting[n_waiting]
        if node >= n_leaves:
            leaves[seen], seen = node - n_leaves, seen + 1
            continue
        for child in range(2 * node, 2 * node + 2):
            waiting[n_waiting] = child
            n_waiting += int(_box_distance(points, place, low, high, child) < bound)
    return seen


@inlined
def _box_distance(points: Points, place: int, low: Points, high: Points, node: int) -> Squared:
    squared = np.float32(0)
    for axis in range(len(points[place].at)):
        here = points[place].at[axis]
        squared += max(low[node].at[axis] - here, here - high[node].at[axis], np.float32(0)) ** 2
    return squared
