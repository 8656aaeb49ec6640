"""Rows sorted into small k-means cells, so that a search can pass most of them by.

This is the inverted file of Jégou et al. (2011). The cells' centres are themselves kept in one,
which keeps the cost of a row nearly constant however many rows there are.
"""

from typing import NamedTuple

import faiss
import numpy as np

from tsnemble.numerics.arrays import Floats, Ints
from tsnemble.numerics.threads import Threads, blocks

_VOTERS = 48
_NEAR_CELLS = 12


class Near(NamedTuple):
    """Points with their nearest cells, of which the first is their home."""

    points: Floats
    cells: Ints
    squared: Floats  # the distances to those cells' centres


class Cells:
    def __init__(self, points: Floats, size: int, threads: Threads) -> None:
        """Sort `points` into cells of about `size`."""
        width = points.shape[1]
        regions = faiss.IndexFlatL2(width)
        regions.add(_k_means(points, int(1.5 * np.sqrt(len(points) / size))))
        by_region = grouped(_near(regions, points, 1, threads).cells[:, 0]).values()
        parts = threads.map(
            lambda rows: _k_means(points[rows], -(-len(rows) // size)), zip(by_region)
        )
        self._centres = np.concatenate(parts)
        self._finder = faiss.IndexIVFFlat(regions, width, regions.ntotal)
        self._finder.add(self._centres)
        self._finder.nprobe = 4
        self.own = self.near(points, threads)
        homes = self.own.cells[:, 0]
        self._sizes = np.bincount(homes, minlength=len(self._centres))
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._by_cell = np.argsort(homes, kind="stable")

    def near(self, points: Floats, threads: Threads) -> Near:
        return _near(self._finder, points, _NEAR_CELLS, threads)

    def first_missed(self, near: Near, rows: Ints, searched: Ints, found: Ints) -> Ints:
        """For each of `rows`, how many of its nearest cells come before one that was not `searched`
        although its centre is closer than the last neighbour `found`."""
        gaps = near.points[rows] - self.own.points[found[:, -1]]
        missed = near.squared[rows] < np.vecdot(gaps, gaps)[:, None]
        missed &= ~np.isin(near.cells[rows], searched)
        return np.where(missed.any(axis=1), missed.argmax(axis=1), _NEAR_CELLS)

    def members(self, cells: Ints) -> Ints:
        """The rows of these cells, cell after cell."""
        sizes = self._sizes[cells]
        shifts = np.repeat(self._starts[cells] - (np.cumsum(sizes) - sizes), sizes)
        return np.asarray(self._by_cell[shifts + np.arange(len(shifts))])

    def ranking(self, cell: int) -> tuple[Ints, Ints]:
        """All cells, in the order in which the members of `cell` should search them.

        With them comes the number of rows in the cells before each. A cell's centre is a poor guide
        to what lies near its edge, so among the closer cells its members vote.
        """
        centres = self._centres - self._centres[cell]
        distances = np.vecdot(centres, centres)
        distances[cell] = -1
        ranking = np.argsort(distances)
        close = ranking[1 : 16 * int(np.sqrt(len(ranking)))]
        if len(close) and len(members := self.members(ranking[:1])):
            voters = self.own.points[members[:: 1 + len(members) // _VOTERS]] - self._centres[cell]
            squared = faiss.pairwise_distances(voters, centres[close])
            near = np.partition(squared, third := min(2, len(close) - 1), axis=1)[:, [third]]
            near = np.maximum(near, 1e-30)
            votes = near / np.maximum(squared, near) + 1e-4
            for _ in range(3):
                votes *= votes
            close[:] = close[np.argsort(-votes.sum(axis=0))]
        return ranking, np.cumsum(self._sizes[ranking]) - self._sizes[ranking]


def grouped(homes: Ints) -> dict[int, Ints]:
    """For each number in `homes`, the places that hold it."""
    order = np.argsort(homes, kind="stable")
    numbers, starts = np.unique(homes[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=True))


def _near(index: faiss.Index, points: Floats, count: int, threads: Threads) -> Near:
    shape = len(points), count
    near = Near(points, np.empty(shape, np.int32), np.empty(shape, np.float32))

    def search(start: int, stop: int) -> None:
        near.squared[start:stop], cells = index.search(points[start:stop], count)
        near.cells[start:stop] = np.maximum(cells, 0)  # faiss pads with −1, at a huge distance

    threads.map(search, blocks(len(points), 4096))
    return near


def _k_means(points: Floats, count: int) -> Floats:
    means = faiss.Kmeans(
        points.shape[1], count, niter=6, min_points_per_centroid=1, max_points_per_centroid=64
    )
    means.train(points)
    return np.asarray(means.centroids)
