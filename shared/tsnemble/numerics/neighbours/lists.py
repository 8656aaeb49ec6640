"""Each row's nearest neighbours, whether they were searched for or came as a graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints, kernel
from tsnemble.numerics.neighbours.precomputed import graph_neighbours, is_graph
from tsnemble.numerics.neighbours.search import Search
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads, blocks

_T = TypeVar("_T")
_BLOCK_ROWS = 2048
_ORDERING_NEIGHBOURS = 6


class Neighbours(NamedTuple):
    """Of M rows: both are (M, k), nearest first. An infinite distance marks no neighbour.

    Only the ratios within a row of `squared` mean anything.
    """

    indices: Ints
    squared: Floats

    @classmethod
    def of(cls, indices: Ints, squared: Doubles) -> "Neighbours":
        """Each row gets a unit of its own, in which float32 holds all that decides an affinity."""
        units = squared[:, min(squared.shape[1] // 2, 10)]
        if not units.all():
            units = np.where(units > 0, units, np.maximum(squared[:, -1], 1e-300))
        scaled = np.empty(squared.shape, np.float32)
        with np.errstate(over="ignore"):
            np.divide(squared, units[:, None], scaled, casting="same_kind")
        return cls(np.ascontiguousarray(indices, np.int32), np.minimum(scaled, 1e35, out=scaled))


class Share(NamedTuple):
    """The lists of some rows."""

    rows: Ints
    indices: Ints
    squared: Floats

    @classmethod
    def of(cls, neighbours: Neighbours) -> "Share":
        """Of all rows, which are put in an order that keeps linked ones close."""
        closest = neighbours.indices[:, :_ORDERING_NEIGHBOURS]
        n, k = closest.shape
        links = np.ones(n * k, np.int8), closest.ravel(), np.arange(0, n * k + 1, k)
        rows = reverse_cuthill_mckee(scipy.sparse.csr_array(links, (n, n))).astype(np.int32)
        return cls(rows, neighbours.indices[rows], neighbours.squared[rows])

    def part(self, rows: slice) -> "Share":
        return Share(self.rows[rows], self.indices[rows], self.squared[rows])

    @classmethod
    def found(
        cls, search: Search, needed: int, threads: Threads, rows: slice = slice(None)
    ) -> "Share":
        """Of these `rows` in the order of the search's cells. A graph may have just `needed`."""
        space, cells, k = search.space, search.index.cells, search.k - 1
        if is_graph(space, space.features):
            whole = cls.of(Neighbours.of(*graph_neighbours(space.features, needed, k)))
            return whole.part(rows)
        mine = (cells.order if cells else np.arange(len(space), dtype=np.int32))[rows]
        places = np.empty(len(space), np.int32)
        places[mine] = np.arange(len(mine))
        found = Neighbours(np.empty((len(mine), k), np.int32), np.empty((len(mine), k), np.float32))

        def take(part: Ints, indices: Ints, squared: Doubles) -> None:
            found.indices[places[part]], found.squared[places[part]] = Neighbours.of(
                indices, squared
            )

        search.around(mine, take, threads)
        return cls(mine, *found) if cells or len(mine) < len(space) else cls.of(found)


@dataclass(frozen=True, eq=False)
class Lists:
    """Every row's `k` neighbours. They may not fit in memory, so they are read share by share."""

    order: Ints  # the rows of all the shares, which has near ones together
    k: int
    shares: Sequence[Callable[[], Share]]

    @classmethod
    def of(cls, whole: Share | Neighbours) -> "Lists":
        share = whole if isinstance(whole, Share) else Share.of(whole)
        return cls(share.rows, share.indices.shape[1], [lambda: share])

    @classmethod
    def found(cls, space: Space, needed: int, wanted: int, threads: Threads) -> "Lists":
        """Find `wanted` for each row. A precomputed graph may have fewer, down to `needed`."""
        return cls.of(Share.found(Search(space, wanted + 1, threads), needed, threads))

    def map(self, work: Callable[[Ints, Neighbours], _T], threads: Threads) -> list[_T]:
        """`work(rows, their lists)` for each of the consecutive blocks of `order`."""

        def on_block(share: Share, start: int, stop: int) -> _T:
            rows, indices, squared = share.part(slice(start, stop))
            return work(rows, Neighbours(indices, squared))

        def on_share(share: Share) -> list[_T]:
            return threads.map(partial(on_block, share), blocks(len(share.rows), _BLOCK_ROWS))

        return [result for read in self.shares for result in on_share(read())]

    def nearest(self, k: int, threads: Threads) -> Ints:
        """(N, k), in the data's order."""
        nearest = np.empty((len(self.order), min(k, self.k)), np.int32)

        def copy(rows: Ints, block: Neighbours) -> None:
            nearest[rows] = block.indices[:, :k]

        self.map(copy, threads)
        return nearest

    def whole(self) -> Neighbours:
        """In the data's order."""
        places, shares = np.argsort(self.order), [read()[1:] for read in self.shares]
        return Neighbours(*(np.concatenate(parts)[places] for parts in zip(*shares, strict=True)))

    def among(self, sampled: Flags, rows: Ints, k: int, threads: Threads) -> Neighbours:
        """The `k` nearest of `rows` that are `sampled`, as the sample numbers them.

        A sampled row that has fewer fills its list with itself.
        """
        found = Neighbours(np.empty((len(rows), k), np.int32), np.empty((len(rows), k), np.float32))
        numbers = np.maximum(np.cumsum(sampled, dtype=np.int32) - 1, 0)
        places = np.full(len(sampled), -1, np.int32)
        places[rows] = np.arange(len(rows))
        self.map(lambda part, x: _select(part, *x, sampled, numbers, places, *found), threads)
        return found


@kernel
def _select(
    rows: Ints,
    indices: Ints,
    squared: Floats,
    sampled: Flags,
    numbers: Ints,
    places: Ints,
    kept_indices: Ints,
    kept_squared: Floats,
) -> None:
    k = kept_indices.shape[1]
    for i, row in enumerate(rows):
        place = places[row]
        if place < 0:
            continue
        kept = 0
        for slot in range(indices.shape[1]):
            j = indices[i, slot]
            kept_indices[place, kept], kept_squared[place, kept] = numbers[j], squared[i, slot]
            kept += sampled[j]
            if kept == k:
                break
        for slot in range(kept, k):
            kept_indices[place, slot], kept_squared[place, slot] = numbers[row], np.inf
