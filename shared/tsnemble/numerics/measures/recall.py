"""How many of a point's neighbours in the data are its neighbours in a map."""

import numpy as np

from tsnemble.numerics.arrays import Floats, Ints, kernel
from tsnemble.numerics.measures.nearby import BLOCK_ROWS, Nearby
from tsnemble.numerics.threads import Threads, blocks

_SCORED_ROWS = 10_000


def faithfulness(neighbours: Ints, y: Floats, threads: Threads) -> Floats:
    """For each row, the share of its `neighbours`, (N, k), that are among its k nearest in `y`."""
    nearby, shares = Nearby(y), np.empty(len(y), np.float32)
    shares[nearby.order] = _kept(neighbours, nearby, nearby.order, threads) / neighbours.shape[1]
    return shares


def recall(neighbours: Ints, y: Floats, threads: Threads) -> float:
    """The mean of `faithfulness`; over a sample of the rows if they are many."""
    n, k = neighbours.shape
    nearby, sampled = Nearby(y), np.zeros(n, bool)
    sampled[np.random.default_rng(0).permutation(n)[:_SCORED_ROWS]] = True
    return float(_kept(neighbours, nearby, nearby.order[sampled[nearby.order]], threads).mean() / k)


def _kept(neighbours: Ints, nearby: Nearby, rows: Ints, threads: Threads) -> Ints:
    n, k = neighbours.shape

    def count(start: int, stop: int) -> Ints:
        part = rows[start:stop]
        return count_shared(neighbours[part], nearby.around(part, k)[0], n)

    return np.concatenate(threads.map(count, blocks(len(rows), BLOCK_ROWS)))


def count_shared(left: Ints, right: Ints, n: int) -> Ints:
    """For each row, how many of the numbers (all under `n`) in `right` are also in `left`."""
    _count_shared(left, right, np.zeros(n, np.int32), counts := np.zeros(len(left), np.int32))
    return counts


@kernel
def _count_shared(left: Ints, right: Ints, marks: Ints, counts: Ints) -> None:
    for i in range(len(left)):
        for j in left[i]:
            marks[j] = i + 1
        for j in right[i]:
            counts[i] += marks[j] == i + 1
