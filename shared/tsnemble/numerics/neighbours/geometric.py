"""What dense and sparse rows share under the Euclidean, Manhattan and angular metrics.

Each is a sum over the columns, of squared or absolute gaps, once the rows are suitably placed. A
kernel searches by that sum in float32, and the queries for which that is too rough are done again.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
import scipy.sparse

from tsnemble.dataset import Matrix
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles, Floats, Ints, inlined
from tsnemble.numerics.neighbours.pca import unit_scale
from tsnemble.numerics.neighbours.shortlists import Shortlists
from tsnemble.numerics.neighbours.spaces import HEADROOM, Rows, Space
from tsnemble.numerics.simd import Vector, absolute

GEOMETRIC = ("euclidean", "sqeuclidean", "manhattan", "cosine", "correlation")


class Geometric(Space):
    def __init__(self, features: Matrix, metric: str) -> None:
        super().__init__(features)
        self._metric, self._angular = metric, metric in ("cosine", "correlation")
        self._manhattan = metric == "manhattan" or None  # see `term`
        self._scale = 1.0 if self._angular else unit_scale(features) * HEADROOM
        if self._angular:
            self.check(features)

    @abstractmethod
    def _sums(self, queries: Matrix, among: Rows) -> Doubles:
        """The sum for every pair, in float64."""

    @abstractmethod
    def _scan(self, queries: Matrix, among: Ints, k: int) -> tuple[Shortlists, Floats]:
        """Search in float32. Also return, for each query, the least sum that can be trusted."""

    def check(self, queries: Matrix) -> None:
        if not self._angular:
            super().check(queries)
            return
        least, most = (flat(bound(axis=1)) for bound in (queries.min, queries.max))
        undefined = (least == most) & ((self._metric == "correlation") | (most == 0))
        if undefined.any():
            what = "all zeros" if self._metric == "cosine" else "constant"
            raise InputError(
                f"The {self._metric} distance is undefined for {undefined.sum()} row(s) that are "
                f"{what}; the first is row {undefined.argmax()}, counting from 0."
            )

    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        return self._squared(self._sums(queries, among))

    def nearest(self, queries: Matrix, among: Ints, k: int) -> tuple[Ints, Doubles]:
        lists, trusted = self._scan(queries, among, k)
        places, sums = lists.nearest()
        indices, squared = among.take(places, mode="clip"), self._squared(sums.astype(np.float64))
        rough = ~(sums > trusted[:, None] + 1e-30)  # NaN too, where a sum overflowed
        rough[rough.sum(axis=1) < min(k, 2 + k // 8)] = False  # the closest few weigh alike anyway
        doubtful = np.isnan(sums[:, -1])
        for slot in np.flatnonzero(rough.any(axis=0)):  # but a copy's 0 is right
            if len(rows := np.flatnonzero(rough[:, slot] & ~doubtful)):
                differences = self.features[indices[rows, slot]] != queries[rows]
                doubtful[rows] = flat(differences.sum(axis=1)) > 0
        if doubtful.any():
            indices[doubtful], squared[doubtful] = super().nearest(queries[doubtful], among, k)
        return indices, squared

    def _squared(self, sums: Doubles) -> Doubles:
        is_the_distance = self._angular or self._metric in ("manhattan", "sqeuclidean")
        return np.square(sums) if is_the_distance else sums


@inlined
def term(gap: Vector, manhattan: bool | None) -> Vector:
    """None stands for False, which lets numba compile a kernel for each case."""
    return gap * gap if manhattan is None else absolute(gap)


def by_products(own: Doubles, others: Doubles, products: Doubles) -> tuple[Doubles, Ints]:
    """|q|² + |c|² − 2 q·c, and the queries for which that left only rounding, besides q itself."""
    sums = own[:, None] + others - 2 * products
    cancelled = sums < 1e-9 * own[:, None]
    sums[cancelled] = 0
    return sums, np.flatnonzero(cancelled.sum(axis=1) > 1)


def flat(values: Any) -> Doubles:
    return np.ravel(values.toarray() if scipy.sparse.issparse(values) else values)
