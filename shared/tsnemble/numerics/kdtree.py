"""A balanced k-d tree that needs no pointers.

Node 1 holds every point, and node i gives its halves to 2i and 2i + 1. The points are put in an
order in which each node's are consecutive. The last leaves may be empty.
"""

from typing import NamedTuple

import numpy as np

from tsnemble.numerics.arrays import Floats, Ints, inlined, kernel


class KdTree(NamedTuple):
    order: Ints  # the rows, leaf after leaf
    points: Floats  # in that order, with infinity where a leaf has room to spare
    low: Floats  # the corners of each node's box
    high: Floats

    @classmethod
    def of(cls, y: Floats, leaf: int) -> "KdTree":
        """`leaf` is the number of points in a full leaf."""
        n_leaves = 1 << ((len(y) - 1) // leaf).bit_length()
        points = np.full((n_leaves * leaf, y.shape[1]), np.inf, np.float32)
        points[: len(y)] = y
        boxes = np.empty((2, 2 * n_leaves, y.shape[1]), np.float32)
        tree = cls(np.arange(len(y), dtype=np.int32), points, *boxes)
        _build(*tree, leaf)
        return tree


@kernel
def _build(order: Ints, points: Floats, low: Floats, high: Floats, leaf: int) -> None:
    span, level = len(points), 1
    while span >= leaf:
        for node in range(level, 2 * level):
            start = (node - level) * span
            stop = min(start + span, len(order))
            widest = 0
            for axis in range(points.shape[1]):
                least, most = np.float32(np.inf), np.float32(-np.inf)
                for i in range(start, stop):
                    least, most = min(least, points[i, axis]), max(most, points[i, axis])
                low[node, axis], high[node, axis] = least, most
                if most - least > high[node, widest] - low[node, widest]:
                    widest = axis
            if span > leaf and start + span // 2 < stop:
                _partition(points, order, widest, start, start + span // 2, stop - 1)
        span, level = span // 2, level * 2


@inlined
def _partition(points: Floats, order: Ints, axis: int, first: int, middle: int, last: int) -> None:
    """Hoare's selection: leave no point before `middle` above one from there on."""
    while first < last:
        pivot, i, j = points[(first + last) // 2, axis], first, last
        while i <= j:
            while points[i, axis] < pivot:
                i += 1
            while points[j, axis] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                for column in range(points.shape[1]):
                    points[i, column], points[j, column] = points[j, column], points[i, column]
                i, j = i + 1, j - 1
        first, last = i if j < middle else first, j if middle < i else last
