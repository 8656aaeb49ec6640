"""Each row's nearest neighbours, whether they were searched for or came as a graph."""

from typing import NamedTuple

from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.neighbours.precomputed import graph_neighbours, is_graph
from tsnemble.numerics.neighbours.search import find_neighbours
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads


class Neighbours(NamedTuple):
    """Both are (N, k), nearest first. No row is its own neighbour."""

    indices: Ints
    squared: Doubles

    @classmethod
    def of(cls, space: Space, needed: int, wanted: int, threads: Threads) -> "Neighbours":
        """Find `wanted` for each row. A precomputed graph may have fewer, down to `needed`."""
        if is_graph(space, space.features):
            return cls(*graph_neighbours(space.features, needed, wanted))
        return cls(*find_neighbours(space, wanted, threads))
