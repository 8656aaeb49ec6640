"""How unlike the fitted rows a new row is.

No one sign finds every new population, so there are up to four:

- the distance to its nearest rows, which finds what is far from everything;
- that distance over its neighbours' own, as in the local outlier factor (Breunig et al. 2000),
  which finds what is only far by the standards of a tight cluster;
- its offset from its neighbours in directions in which such offsets are small, which finds what
  the noise of many dimensions hides;
- what a reduction left out of it, beyond what it left out of its neighbours.

Each becomes a surprise, −ln p, where p is the share of the fitted rows that score as high. The
surprises are added, as in Fisher's method, the first twice over since it misses least often. The
novelty is the share of fitted rows whose sum is lower, so rows like the fitted ones spread evenly
from 0 to 1, and new kinds of row gather at 1.
"""

import numpy as np
from scipy.sparse import csr_array

from tsnemble.dataset import Matrix
from tsnemble.dataset.matrix import dense
from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.neighbours.pca import unit_scale
from tsnemble.numerics.neighbours.precomputed import is_graph
from tsnemble.numerics.neighbours.search import Search
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads

_NEIGHBOURS = 15
_CLOSEST = 5  # of them, whose distances count
_REFERENCE_ROWS = 2_000
_MOST_DIRECTIONS = 256  # in more, that many rows cannot show how offsets usually lie


class Novelty:
    """Compares rows with those of `space`, each by itself.

    `leftovers` has a number for each fitted row, if the rows were reduced. Offsets are judged only
    if the metric is `euclidean`.
    """

    def __init__(
        self, space: Space, leftovers: Doubles | None, euclidean: bool, threads: Threads
    ) -> None:
        features = space.features
        most = (
            np.diff(csr_array(features).indptr).min() if is_graph(space, features) else len(space)
        )
        self._space, self._leftovers, self._k = space, leftovers, min(_NEIGHBOURS, int(most) - 1)
        self._search = Search(space, self._k + 1, threads)
        sample = np.random.default_rng(0).permutation(len(space))[:_REFERENCE_ROWS]
        neighbours, distances = self._around_fitted(sample, threads)
        self._least = 1e-3 * (np.median(distances) or distances.max() or 1)  # for copies
        self._whitening: Doubles | None = None
        if euclidean and features.shape[1] <= _MOST_DIRECTIONS:
            self._unit = unit_scale(features)
            self._whitening = _whitening(self._offsets(features[sample], neighbours))
        own = None if leftovers is None else leftovers[sample]
        signs = self._signs(features[sample], own, neighbours, distances, threads)
        self._reference = [np.sort(sign) for sign in signs]
        self._sums = np.sort(self._surprise(signs))

    def of(self, rows: Matrix, leftovers: Doubles | None, threads: Threads) -> Doubles:
        self._space.check(rows)
        found, squared = self._search.nearest(rows, threads, least=self._k)
        signs = self._signs(
            rows, leftovers, found[:, : self._k], _closest(squared[:, : self._k]), threads
        )
        return np.searchsorted(self._sums, self._surprise(signs)) / len(self._sums)

    def _around_fitted(self, rows: Ints, threads: Threads) -> tuple[Ints, Doubles]:
        """The nearest other rows to these fitted ones, and the distance to the closest."""
        found, squared = self._search.nearest(self._space.features[rows], threads)
        others = found != rows[:, None]
        others[others.all(axis=1), -1] = False
        return found[others].reshape(len(rows), -1), _closest(
            squared[others].reshape(len(rows), -1)
        )

    def _signs(
        self,
        rows: Matrix,
        leftovers: Doubles | None,
        near: Ints,
        distances: Doubles,
        threads: Threads,
    ) -> list[Doubles]:
        needed, places = np.unique(near, return_inverse=True)
        usual = self._around_fitted(needed, threads)[1][places].mean(axis=1) + self._least
        signs = [np.log(distances + self._least), np.log((distances + self._least) / usual)]
        if self._whitening is not None:
            # The 4-norm lets one odd direction count for more than many usual ones.
            whitened = (self._offsets(rows, near) @ self._whitening).clip(-1e30, 1e30)
            signs.append(np.log(np.linalg.norm(whitened, 4, axis=1) + 1e-3))
        if self._leftovers is not None and leftovers is not None:
            signs.append(leftovers - self._leftovers[near].mean(axis=1))
        return signs

    def _offsets(self, rows: Matrix, near: Ints) -> Doubles:
        own = dense(rows) * np.float64(self._unit)
        total = sum(own - dense(self._space.features[x]) * np.float64(self._unit) for x in near.T)
        return np.asarray(total / near.shape[1])

    def _surprise(self, signs: list[Doubles]) -> Doubles:
        distance, *others = map(_surprise, signs, self._reference)
        return np.asarray(2 * distance + sum(others))


def _closest(squared: Doubles) -> Doubles:
    return np.asarray(np.sqrt(squared[:, :_CLOSEST]).mean(axis=1))


def _whitening(offsets: Doubles) -> Doubles:
    """Brings the principal directions to one spread, but does not blow up the emptiest."""
    variances, directions = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    return np.asarray(directions / np.sqrt(variances + (0.05 * variances.mean() or 1)))


def _surprise(values: Doubles, ranked: Doubles) -> Doubles:
    """−ln p. Past the highest of `ranked`, p goes on falling as it did in the top twentieth."""
    higher = len(ranked) - np.searchsorted(ranked, values)
    tail = ranked[-2 - len(ranked) // 20 :]
    beyond = np.maximum(values - ranked[-1], 0) / ((tail - tail[0]).mean() or 1)
    return np.asarray(np.log((len(ranked) + 1) / (higher + 1)) + beyond)
