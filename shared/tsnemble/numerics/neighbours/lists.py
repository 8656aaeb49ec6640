"""Each row's nearest neighbours, whether they were searched for or came as a graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
_CLOSEST = 6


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
        rows = reverse_cuthill_mckee(closest_graph(neighbours.indices)).astype(np.int32)
        return cls(rows, neighbours.indices[rows], neighbours.squared[rows])

    @classmethod
    def found(
        cls, search: Search, needed: int, threads: Threads, rows: slice = slice(None)
    ) -> "Share":
        """Of these `rows` in the order of the search's cells. A graph may have just `needed`."""
        space, cells, k = search.space, search.index.cells, search.k - 1
        if is_graph(space, space.features):
            whole = cls.of(Neighbours.of(*graph_neighbours(space.features, needed, k)))
            return whole._part(rows)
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

    def map(self, work: Callable[["Share"], _T], threads: Threads) -> list[_T]:
        """`work` on each block of these rows."""
        parts = blocks(len(self.rows), _BLOCK_ROWS)
        return threads.map(lambda start, stop: work(self._part(slice(start, stop))), parts)

    def among(self, sampled: Flags, asking: Flags, k: int) -> "Share":
        """The `k` nearest that are `sampled`, of those of these rows that are `asking`.

        A row that has fewer fills its list with itself.
        """
        shape = len(places := np.flatnonzero(asking[self.rows])), k
        kept = Share(self.rows[places], np.empty(shape, np.int32), np.empty(shape, np.float32))
        _select(self, places, sampled, kept)
        return kept

    def _part(self, rows: slice) -> "Share":
        return Share(self.rows[rows], self.indices[rows], self.squared[rows])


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

    def map(self, work: Callable[[Share], _T], threads: Threads) -> list[_T]:
        """`work` on the lists of each of the consecutive blocks of `order`."""
        return [result for read in self.shares for result in read().map(work, threads)]

    def nearest(self, k: int, threads: Threads) -> Ints:
        """(N, k), in the data's order."""
        nearest = np.empty((len(self.order), min(k, self.k)), np.int32)

        def copy(block: Share) -> None:
            nearest[block.rows] = block.indices[:, :k]

        self.map(copy, threads)
        return nearest

    def among(self, sampled: Flags, rows: Ints, k: int, threads: Threads) -> Neighbours:
        """The `k` nearest of `rows` that are `sampled`, as the sample numbers them."""
        found = Neighbours(np.empty((len(rows), k), np.int32), np.empty((len(rows), k), np.float32))
        numbers = np.maximum(np.cumsum(sampled, dtype=np.int32) - 1, 0)
        places = np.full(len(sampled), -1, np.int32)
        places[rows] = np.arange(len(rows))
        asking = places >= 0

        def select(block: Share) -> None:
            some = block.among(sampled, asking, k)
            found.indices[places[some.rows]] = numbers[some.indices]
            found.squared[places[some.rows]] = some.squared

        self.map(select, threads)
        return found


def closest_graph(indices: Ints) -> scipy.sparse.csr_array:
    """Links from each row to its first few neighbours."""
    n, k = (closest := indices[:, :_CLOSEST]).shape
    links = np.ones(n * k, np.int8), closest.ravel(), np.arange(0, n * k + 1, k)
    return scipy.sparse.csr_array(links, (n, n))


@kernel
def _select(lists: Share, places: Ints, sampled: Flags, kept: Share) -> None:
    k = np.uint64(kept.indices.shape[1])
    for row in range(len(places)):
        place, count = np.uint64(places[row]), np.uint64(0)
        for slot in range(lists.indices.shape[1]):
            j = np.uint32(lists.indices[place, slot])
            kept.indices[row, count], kept.squared[row, count] = j, lists.squared[place, slot]
            count += np.uint64(sampled[j])
            if count == k:
                break
        for slot in range(count, k):
            kept.indices[row, slot], kept.squared[row, slot] = kept.rows[row], np.inf
