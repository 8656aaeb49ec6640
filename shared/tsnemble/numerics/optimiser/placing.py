"""New rows on a finished map, which does not move.

A new row goes where its attraction to its nearest fitted rows, −Σ_j p_j ln w(|y − y_j|), is least.
The kernel's heavy tail makes that a mode and not a mean, so a row whose neighbours lie in two
clusters joins one of them instead of landing in the gap. New rows do not act on each other.
"""

import math

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.affinities.calibration import calibrate
from tsnemble.numerics.arrays import Doubles, Flags, Floats, inlined, kernel
from tsnemble.numerics.neighbours.lists import Lists, Neighbours
from tsnemble.numerics.neighbours.search import Search
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads, blocks

_PERPLEXITY = 5.0  # at most; only the closest rows say where in a cluster the new one belongs
_STEPS = 30


class Placer:
    """Places rows on a map of `space` that was made with this perplexity."""

    def __init__(self, space: Space, perplexity: float, threads: Threads) -> None:
        self._space, self._perplexity = space, min(perplexity, _PERPLEXITY)
        self._search = Search(space, min(len(space) - 1, int(3 * self._perplexity)), threads)

    def place(self, rows: Matrix, y: Floats, alpha: float, threads: Threads) -> Floats:
        """Where `rows` belong on the map `y`. A fitted row gets its own place."""
        self._space.check(rows)
        anchors = Neighbours.of(*self._search.nearest(rows, threads))
        return _placed(anchors, y, self._perplexity, alpha, threads)


def with_the_rest(
    y: Floats,
    sampled: Flags,
    neighbours: Lists,
    perplexity: float,
    alpha: float,
    threads: Threads,
) -> Floats:
    """The map `y` of the `sampled` rows, with every other row placed on it."""
    perplexity = min(perplexity, _PERPLEXITY)
    whole = np.empty((len(sampled), y.shape[1]), np.float32)
    whole[sampled] = y
    if len(rest := np.flatnonzero(~sampled)):
        anchors = neighbours.among(sampled, rest, int(3 * perplexity), threads)
        whole[rest] = _placed(anchors, y, perplexity, alpha, threads)
    return whole


def _placed(
    anchors: Neighbours, y: Floats, perplexity: float, alpha: float, threads: Threads
) -> Floats:
    def place(start: int, stop: int) -> Floats:
        around, squared = y[anchors.indices[start:stop]], anchors.squared[start:stop]
        places = _settle(around.astype(np.float64), calibrate(squared, perplexity), float(alpha))
        equal = squared[:, 0] <= 1e-12 * np.max(squared, axis=1, where=squared < np.inf, initial=0)
        return np.where(equal[:, None], around[:, 0], places).astype(np.float32)

    return np.concatenate(threads.map(place, blocks(len(anchors.indices), 2048)))


@kernel
def _settle(anchors: Doubles, p: Floats, alpha: float) -> Doubles:
    """From the best of its (k, d) `anchors`, each row goes down its attraction to them."""
    n, k, dims = anchors.shape
    places, springs = np.empty((n, dims)), np.empty(k)
    for i in range(n):
        least, best = np.inf, 0
        for a in range(k):
            energy = 0.0
            for j in range(k):
                squared = _squared(anchors, i, j, anchors[i, a])
                energy += p[i, j] * (math.log(1 + alpha * squared) / alpha if alpha else squared)
            if energy < least and p[i, a] > 0:
                least, best = energy, a
        place = places[i]
        for axis in range(dims):
            place[axis] = anchors[i, best, axis]
        for _ in range(_STEPS):  # reweighted least squares: each step lowers the attraction
            stiffness = 0.0
            for j in range(k):
                springs[j] = p[i, j] / (1 + alpha * _squared(anchors, i, j, place))
                stiffness += springs[j]
            for axis in range(dims):
                pull = 0.0
                for j in range(k):
                    pull += springs[j] * anchors[i, j, axis]
                place[axis] = pull / stiffness
    return places


@inlined
def _squared(anchors: Doubles, i: int, j: int, place: Doubles) -> float:
    squared = 0.0
    for axis in range(len(place)):
        squared += (anchors[i, j, axis] - place[axis]) ** 2
    return squared
