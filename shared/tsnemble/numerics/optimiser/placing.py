"""New rows on a finished map, which does not move.

A new row goes where its attraction to its nearest fitted rows, −Σ_j p_j ln w(|y − y_j|), is least.
The kernel's heavy tail makes that a mode and not a mean, so a row whose neighbours lie in two
clusters joins one of them instead of landing in the gap. New rows do not act on each other.
"""

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.affinities.calibration import calibrate
from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.forces.tail import log_weight
from tsnemble.numerics.neighbours.precomputed import graph_neighbours, is_graph
from tsnemble.numerics.neighbours.search import Search
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads, blocks

_PERPLEXITY = 5.0  # at most; only the closest rows say where in a cluster the new one belongs
_STEPS = 30


class Placer:
    """Places rows on a map of `space` that was made with this perplexity."""

    def __init__(self, space: Space, perplexity: float, threads: Threads) -> None:
        self._space, self._perplexity = space, min(perplexity, _PERPLEXITY)
        self._k = min(len(space) - 1, int(3 * self._perplexity))
        self._search = Search(space, self._k, threads)

    def place(self, rows: Matrix, y: Floats, alpha: float, threads: Threads) -> Floats:
        """Where `rows` belong on the map `y`. A fitted row gets its own place."""
        self._space.check(rows)
        n, k = rows.shape[0], self._k
        if is_graph(self._space, rows):
            indices, squared = graph_neighbours(rows, k, k, own_rows=False)
        else:
            indices, squared = np.empty((n, k), np.int32), np.empty((n, k))

            def take(part: Ints, found: Ints, distances: Doubles) -> None:
                indices[part], squared[part] = found, distances

            self._search.run(rows, take, threads)

        def settle(start: int, stop: int) -> Floats:
            return _settle(y, indices[start:stop], squared[start:stop], self._perplexity, alpha)

        return np.concatenate(threads.map(settle, blocks(n, 512)))


def _settle(y: Floats, indices: Ints, squared: Doubles, perplexity: float, alpha: float) -> Floats:
    anchors, p = y[indices].astype(np.float64), calibrate(squared, perplexity)
    between = np.square(anchors[:, :, None] - anchors[:, None]).sum(axis=-1)
    best = (p[:, None] * log_weight(between, alpha)).sum(axis=-1).argmax(axis=1)
    places = anchors[np.arange(len(anchors)), best]
    for _ in range(_STEPS):  # reweighted least squares, each step of which lowers the attraction
        springs = p / (1 + alpha * np.square(anchors - places[:, None]).sum(axis=-1))
        places = (springs[..., None] * anchors).sum(axis=1) / springs.sum(axis=1, keepdims=True)
    equal = squared[:, 0] <= 1e-12 * squared[:, -1]
    return np.where(equal[:, None], y[indices[:, 0]], places).astype(np.float32)
