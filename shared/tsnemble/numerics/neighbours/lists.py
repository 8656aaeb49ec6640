"""Each row's nearest neighbours, whether they were searched for or came as a graph."""

from typing import NamedTuple

import numpy as np

from tsnemble.numerics.arrays import Doubles, Flags, Ints, kernel
from tsnemble.numerics.neighbours.precomputed import graph_neighbours, is_graph
from tsnemble.numerics.neighbours.search import find_neighbours
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads, blocks


class Neighbours(NamedTuple):
    """Both are (N, k), nearest first. An infinite distance marks no neighbour."""

    indices: Ints
    squared: Doubles

    @classmethod
    def of(cls, space: Space, needed: int, wanted: int, threads: Threads) -> "Neighbours":
        """Find `wanted` for each row. A precomputed graph may have fewer, down to `needed`."""
        if is_graph(space, space.features):
            return cls(*graph_neighbours(space.features, needed, wanted))
        return cls(*find_neighbours(space, wanted, threads))

    def among(self, sampled: Flags, rows: Ints, k: int, threads: Threads) -> "Neighbours":
        """The `k` nearest of `rows` that are `sampled`, as the sample numbers them.

        A sampled row that has fewer fills its list with itself.
        """
        found = Neighbours(np.empty((len(rows), k), np.int32), np.empty((len(rows), k)))
        places = np.maximum(np.cumsum(sampled, dtype=np.int32) - 1, 0)

        def select(start: int, stop: int) -> None:
            parts = (array[start:stop] for array in found)
            _select(*self, sampled, places, rows[start:stop], *parts)

        threads.map(select, blocks(len(rows), 8192))
        return found


@kernel
def _select(
    indices: Ints,
    squared: Doubles,
    sampled: Flags,
    places: Ints,
    rows: Ints,
    kept_indices: Ints,
    kept_squared: Doubles,
) -> None:
    k = kept_indices.shape[1]
    for place, i in enumerate(rows):
        kept = 0
        for slot in range(indices.shape[1]):
            j = indices[i, slot]
            kept_indices[place, kept], kept_squared[place, kept] = places[j], squared[i, slot]
            kept += sampled[j]
            if kept == k:
                break
        for slot in range(kept, k):
            kept_indices[place, slot], kept_squared[place, slot] = places[i], np.inf
