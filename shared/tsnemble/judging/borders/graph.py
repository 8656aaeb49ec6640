"""The weighted graph in which borders are measured."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from tsnemble.judging.borders.islets import own_neighbours
from tsnemble.numerics.affinities.joint import Directed, symmetrise
from tsnemble.numerics.arrays import Floats, Ints, kernel
from tsnemble.numerics.neighbours.lists import closest_graph
from tsnemble.numerics.threads import Threads, blocks

NEIGHBOURS = 30
LARGE = 50_000  # rows; a larger graph is far from fitting in the cache
_ONE_WAY = 0.05  # the weight of a link that is not returned, beside that of one that is
_HUB_DAMPING = 0.25  # the power of a row's degree that its links are divided by
_FROM_ISLET = 1e-6  # the weight that is left to a link between an islet and a stranger
_BLOCK_ROWS = 8192


class BorderGraph(NamedTuple):
    """Its row i is the data's row `order[i]`."""

    order: Ints
    graph: scipy.sparse.csr_array

    @classmethod
    def of(cls, neighbours: Ints, threads: Threads) -> "BorderGraph":
        order, lists = in_cache_order(neighbours)
        return cls(order, shared_neighbour_graph(lists, threads))


def in_cache_order(neighbours: Ints) -> tuple[Ints, Ints]:
    """An order of the rows that keeps neighbours close in memory, and their lists in that order."""
    if len(neighbours) <= LARGE:
        return np.arange(len(neighbours)), neighbours
    order = reverse_cuthill_mckee(closest_graph(neighbours))
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return order, places[neighbours[order, :NEIGHBOURS]]


def shared_neighbour_graph(neighbours: Ints, threads: Threads) -> scipy.sparse.csr_array:
    """A symmetric (N, N) graph, from each row's nearest neighbours, nearest first.

    With c_ij falling evenly from 1 for i itself to 0 past its last neighbour, a link weighs

        w_ij = s_ij^1.5 (sqrt(c_ij c_ji) + 0.05 (c_ij + c_ji)) / (d_i d_j)^0.25

    s_ij = sum_m min(c_im, c_jm) / sum_m c_im is the share of neighbours that i and j have in
    common (after Jarvis and Patrick, 1973), and d_i is i's degree before the division. In many
    dimensions, most links between two populations go one way and share few neighbours.
    """
    lists = np.ascontiguousarray(neighbours[:, :NEIGHBOURS], np.int32)
    n, k = lists.shape
    own, rows = own_neighbours(lists), np.arange(n, dtype=np.int32)

    def weigh(start: int, stop: int) -> Directed:
        halves, some = np.empty((stop - start, k), np.float32), lists[start:stop]
        _weigh(lists, own, start, np.zeros(n, np.uint8), halves)
        counts = np.full(stop - start, k, np.int32)
        return Directed(rows[start:stop], counts, some.ravel(), halves.ravel())

    graph = symmetrise(threads.map(weigh, blocks(n, _BLOCK_ROWS)), rows, n, 1)
    degrees = np.add.reduceat(graph.data, graph.indptr[:-1])
    _multiply_by_both_ends(graph.indptr, graph.indices, graph.data, degrees**-_HUB_DAMPING)
    return graph


@kernel
def _weigh(lists: Ints, own: Ints, start: int, closeness: Ints, halves: Floats) -> None:
    """Write the part of w_ij that i's list accounts for. Closeness is c, times k + 1."""
    k = lists.shape[1]
    for i in range(start, start + len(halves)):
        for rank in range(k):
            closeness[lists[i, rank]] = k - rank
        closeness[i] = k + 1
        for rank in range(k):
            j, shared, returned = np.uint32(lists[i, rank]), k - rank, 0
            for other in range(k):
                shared += min(closeness[np.uint32(lists[j, other])], k - other)
            for other in range(k):
                returned += (lists[j, other] == i) * (k - other)
            share = shared / ((k + 1) * (k + 2) / 2)
            strength = np.sqrt((k - rank) * returned) / 2 + _ONE_WAY * (k - rank)
            if rank >= own[i] or own[j] != own[i]:
                strength *= _FROM_ISLET
            halves[i - start, rank] = share * np.sqrt(share) * strength
        for rank in range(k):
            closeness[lists[i, rank]] = 0
        closeness[i] = 0


@kernel
def _multiply_by_both_ends(starts: Ints, others: Ints, weights: Floats, factors: Floats) -> None:
    for i in range(len(factors)):
        for link in range(starts[i], starts[i + 1]):
            weights[link] *= factors[i] * factors[others[link]]
