"""The weighted graph in which borders are measured."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from tsnemble.judging.borders.islets import own_neighbours
from tsnemble.numerics.arrays import Floats, Ints, kernel
from tsnemble.numerics.threads import Threads, blocks

NEIGHBOURS = 30
LARGE = 50_000  # rows; a larger graph is far from fitting in the cache
_ORDERING_NEIGHBOURS = 6
_ONE_WAY = 0.05  # the weight of a link that is not returned, beside that of one that is
_SHARPNESS = 1.5  # the power of the shared neighbours
_HUB_DAMPING = 0.25  # the power of a row's degree that its links are divided by
_FROM_ISLET = 1e-6  # the weight that is left to a link between an islet and a stranger
_BLOCK_ROWS = 8192


def in_cache_order(neighbours: Ints) -> tuple[Ints, Ints]:
    """An order of the rows that keeps neighbours close in memory, and their lists in that order."""
    n, k = len(neighbours), min(_ORDERING_NEIGHBOURS, neighbours.shape[1])
    if n <= LARGE:
        return np.arange(n), neighbours
    links = np.ones(n * k, np.int8), neighbours[:, :k].ravel(), np.arange(0, n * k + 1, k)
    order = reverse_cuthill_mckee(scipy.sparse.csr_array(links, (n, n)))
    return order, np.argsort(order).astype(np.int32)[neighbours[order, :NEIGHBOURS]]


def shared_neighbour_graph(neighbours: Ints, threads: Threads) -> scipy.sparse.csr_array:
    """A symmetric (N, N) graph, from each row's nearest neighbours, nearest first.

    With c_ij falling evenly from 1 for i itself to 0 past its last neighbour, a link weighs

        w_ij = s_ij^1.5 (sqrt(c_ij c_ji) + 0.05 (c_ij + c_ji)) / (d_i d_j)^0.25

    s_ij = sum_m min(c_im, c_jm) / sum_m c_im is the share of neighbours that i and j have in
    common (after Jarvis and Patrick, 1973), and d_i is i's degree before the division. In many
    dimensions, most links between two populations go one way and share few neighbours.
    """
    lists = np.ascontiguousarray(neighbours[:, :NEIGHBOURS])
    n, k = lists.shape
    halves = np.empty((n, k), np.float32)
    threads.map(lambda start, stop: _weigh(lists, start, stop, halves), blocks(n, _BLOCK_ROWS))
    own = own_neighbours(lists)
    halves[(np.arange(k) >= own[:, None]) | (own[lists] != own[:, None])] *= _FROM_ISLET
    starts = np.arange(0, n * k + 1, k, dtype=np.int32 if 2 * n * k < 2**31 else np.int64)
    graph = scipy.sparse.csr_array((halves.ravel(), lists.ravel(), starts), (n, n))
    graph = graph + graph.T
    _damp_hubs(graph.indptr, graph.indices, graph.data)
    return graph


@kernel
def _weigh(lists: Ints, start: int, stop: int, halves: Floats) -> None:
    """Write the part of w_ij that i's list accounts for. Closeness is c, times k + 1."""
    n, k = lists.shape
    closeness = np.zeros(n, np.uint8)
    for i in range(start, stop):
        for rank in range(k):
            closeness[lists[i, rank]] = k - rank
        closeness[i] = k + 1
        for rank in range(k):
            j, shared, returned = lists[i, rank], k - rank, 0
            for other in range(k):
                shared += min(closeness[lists[j, other]], k - other)
                returned += (lists[j, other] == i) * (k - other)
            share = shared / ((k + 1) * (k + 2) / 2)
            strength = np.sqrt((k - rank) * returned) / 2 + _ONE_WAY * (k - rank)
            halves[i, rank] = share**_SHARPNESS * strength
        for rank in range(k):
            closeness[lists[i, rank]] = 0
        closeness[i] = 0


@kernel
def _damp_hubs(starts: Ints, others: Ints, weights: Floats) -> None:
    factors = np.empty(len(starts) - 1)
    for i in range(len(factors)):
        factors[i] = weights[starts[i] : starts[i + 1]].sum() ** -_HUB_DAMPING
    for i in range(len(factors)):
        for link in range(starts[i], starts[i + 1]):
            weights[link] *= factors[i] * factors[others[link]]
