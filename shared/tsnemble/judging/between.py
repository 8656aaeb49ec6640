"""How far each row lies between two clusters, as a doublet does."""

import numpy as np
import scipy.sparse

from tsnemble.judging import criteria
from tsnemble.judging.borders.tallies import at
from tsnemble.judging.borders.widths import Widths
from tsnemble.numerics.arrays import Doubles, Floats, Ints, kernel
from tsnemble.numerics.threads import Threads, blocks

_STEPS = 3  # doublets of one kind are each other's neighbours, so one step would not leave them
_KEPT = 4  # clusters for each row, which keeps the work linear however many there are
_HALF_OPEN = criteria.GAP / 4  # two clusters with this openness count as half separate
_BLOCK_ROWS = 8192


def between_clusters(
    graph: scipy.sparse.csr_array, clusters: Ints, found: Widths, threads: Threads
) -> Floats:
    """From 0, deep in a cluster, to 1. `clusters` counts from 0, and `found` are their widths.

    It is the chance that two short random walks from a row end in different clusters, counting two
    with an open border as partly one. That is multiplied by the row's share of links: an outlier
    reaches several clusters too, but only a row that lies between them is their neighbour in turn.
    """
    n = len(clusters)
    ends: Ints = np.full((n, _KEPT), -1, np.int32)
    shares: Floats = np.zeros((n, _KEPT), np.float32)
    ends[:, 0], shares[:, 0] = clusters, 1
    for _ in range(_STEPS):
        ends, shares = _one_step_further(graph, ends, shares, threads)

    openness, chance = found.openness(), np.zeros(n)
    for first, second in zip(*np.triu_indices(_KEPT, 1), strict=True):
        rows = np.flatnonzero(shares[:, second])
        separate = 1 / (1 + at(openness, ends[rows, first], ends[rows, second]) / _HALF_OPEN)
        chance[rows] += 2 * shares[rows, first] * shares[rows, second] * separate
    links = np.diff(graph.indptr)
    return np.asarray(np.minimum(chance * links / links.mean(), 1), np.float32)


def _one_step_further(
    graph: scipy.sparse.csr_array, ends: Ints, shares: Floats, threads: Threads
) -> tuple[Ints, Floats]:
    further = np.full_like(ends, -1), np.zeros_like(shares)
    arrays = graph.indptr, graph.indices, ends, shares, *further
    count = int(ends.max()) + 1

    def step(start: int, stop: int) -> None:
        _step(*arrays, np.zeros(count), np.empty(count, np.int32), start, stop)

    threads.map(step, blocks(len(ends), _BLOCK_ROWS))
    return further


@kernel
def _step(
    starts: Ints,
    others: Ints,
    ends: Ints,
    shares: Floats,
    new_ends: Ints,
    new_shares: Floats,
    sums: Doubles,
    seen: Ints,
    start: int,
    stop: int,
) -> None:
    """Average the neighbours' shares, and keep the largest in falling order."""
    for i in range(start, stop):
        near, count = others[starts[i] : starts[i + 1]], 0
        for j in near:
            for slot in range(_KEPT):
                if ends[j, slot] < 0:
                    break
                if sums[ends[j, slot]] == 0:
                    seen[count], count = ends[j, slot], count + 1
                sums[ends[j, slot]] += shares[j, slot]
        for slot in range(min(count, _KEPT)):
            best = seen[0]
            for cluster in seen[:count]:
                if sums[cluster] > sums[best]:
                    best = cluster
            new_ends[i, slot], new_shares[i, slot], sums[best] = best, sums[best] / len(near), 0
        for cluster in seen[:count]:
            sums[cluster] = 0
