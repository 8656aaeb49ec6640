"""Rows sorted into small k-means cells, so that a search can pass most of them by.

The cells are sorted into regions in turn, which keeps the cost of finding a point's cells nearly
constant however many rows there are.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse

from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.neighbours.inverted_file import InvertedFile
from tsnemble.numerics.threads import Threads, blocks

_REGIONS_PROBED = 4
_TRAINING_ROWS, _LLOYD_STEPS = 48, 5  # the first is for each centre


@dataclass(frozen=True, eq=False)
class Cells:
    regions: Floats  # their centres
    centres: Floats  # of the cells, region after region
    parents: Ints  # each cell's region
    homes: Ints  # each row's cell
    spreads: Doubles  # each cell's mean squared distance from its rows to its centre

    @classmethod
    def of(cls, points: Floats, size: int, threads: Threads) -> "Cells":
        """Sort `points` into cells of about `size`."""
        regions = _k_means(points, int(1.5 * np.sqrt(len(points) / size)))
        by_region = grouped(_regions_of(points, regions, threads))
        parts = threads.map(
            lambda rows: _k_means(points[rows], -(-len(rows) // size)), zip(by_region.values())
        )
        parents = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        cells = cls(regions[list(by_region)], np.concatenate(parts), parents, parents, np.empty(0))
        homes, squared = cells._settle(points, np.concatenate([*by_region.values()]), threads)
        sums, sizes = (np.bincount(homes, weights, len(parents)) for weights in (squared, None))
        return replace(cells, homes=homes, spreads=sums / np.maximum(sizes, 1))

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.homes, minlength=len(self.centres))

    @cached_property
    def order(self) -> Ints:
        """The rows, cell after cell."""
        return np.argsort(self.homes, kind="stable").astype(np.int32)

    def members(self, cells: Ints) -> Ints:
        """The rows of these cells, cell after cell."""
        sizes = self.sizes[cells]
        shifts = np.repeat(self._starts[cells] - (np.cumsum(sizes) - sizes), sizes)
        return np.asarray(self.order[shifts + np.arange(len(shifts))])

    def near_regions(self, points: Floats, count: int) -> Ints:
        return self._files[0].nearest(points, min(count, len(self.regions)))[0]

    def near(
        self, points: Floats, count: int, regions: int = _REGIONS_PROBED
    ) -> tuple[Ints, Floats]:
        """Each point's nearest cells in its nearest `regions`, as `InvertedFile.nearest` has them.

        It is quickest for points that lie close together.
        """
        count = min(count, len(self.centres))
        return self._files[1].nearest(points, count, self.near_regions(points, regions))

    def homes_of(self, points: Floats, threads: Threads) -> Ints:
        by_region = np.argsort(_regions_of(points, self.regions, threads), kind="stable")
        return self._settle(points, by_region, threads)[0]

    def _settle(self, points: Floats, order: Ints, threads: Threads) -> tuple[Ints, Floats]:
        """Each point's nearest cell, and how far it is. `order` has near points together."""
        homes, squared = (
            np.empty((len(points), 1), np.int32),
            np.empty((len(points), 1), np.float32),
        )

        def find(start: int, stop: int) -> None:
            rows = order[start:stop]
            homes[rows], squared[rows] = self.near(points[rows], 1)

        threads.map(find, blocks(len(points), 4096))
        return np.maximum(homes.ravel(), 0), squared.ravel()

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def _files(self) -> tuple[InvertedFile, InvertedFile]:
        of_cells = InvertedFile(self.centres, self.parents, len(self.regions))
        return InvertedFile.flat(self.regions), of_cells


def grouped(homes: Ints) -> dict[int, Ints]:
    """For each number in `homes`, the places that hold it."""
    order = np.argsort(homes, kind="stable")
    numbers, starts = np.unique(homes[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=True))


def _regions_of(points: Floats, regions: Floats, threads: Threads) -> Ints:
    def find(start: int, stop: int) -> Ints:
        return _closest(points[start:stop], regions)

    return np.concatenate(threads.map(find, blocks(len(points), 2048)))


def _closest(points: Floats, centres: Floats) -> Ints:
    """By products, about a centre of theirs so that no offset eats the precision."""
    moved = centres - centres[0]
    scores = (points - centres[0]) @ moved.T
    scores -= np.vecdot(moved, moved) / 2
    return np.asarray(scores.argmax(axis=1), np.int32)


def _k_means(points: Floats, count: int) -> Floats:
    """A few of Lloyd's steps on a sample. A centre that attracts no row is dropped."""
    sample = points[np.random.default_rng(0).permutation(len(points))[: _TRAINING_ROWS * count]]
    centres, every = sample[: max(count, 1)], np.arange(len(sample) + 1)
    for _ in range(_LLOYD_STEPS):
        homes = _closest(sample, centres)
        sizes = np.bincount(homes).astype(np.float32)
        centres = (scipy.sparse.csc_array((1 / sizes[homes], homes, every)) @ sample)[sizes > 0]
    return centres
