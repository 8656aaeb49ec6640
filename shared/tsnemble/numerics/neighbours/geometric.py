"""What dense and sparse rows share under the metrics that our own kernels measure.

Each follows from a sum over the columns, once the rows are suitably placed. A kernel searches by
that sum in float32, and the queries for which that is too rough are done again in float64.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
import scipy.sparse

from tsnemble.dataset import Matrix
from tsnemble.dataset.scales import far_rows, row_sizes
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints
from tsnemble.numerics.neighbours.pca import unit_scale
from tsnemble.numerics.neighbours.shortlists import Shortlists
from tsnemble.numerics.neighbours.spaces import HEADROOM, Rows, Space

GEOMETRIC = ("euclidean", "sqeuclidean", "manhattan", "cosine", "correlation")

# The rule of `scan` that a metric's sum follows, unless that is a sum of squares.
_RULES = {"manhattan": "cityblock", "chebyshev": "chebyshev"}
_CLIPPED = 2**8 * HEADROOM


class Geometric(Space):
    """Sums are in units of `_scale`, in which the largest value is near `HEADROOM`.

    Beside a fill value such as 1e37, float32 would then have no room for the others' squared gaps.
    So the kernels get the values times `_zoom`, which brings the ordinary ones to that size, and
    the rest clipped. That brings far rows nearer, so a list without one is still right.
    """

    def __init__(self, features: Matrix, metric: str) -> None:
        super().__init__(features)
        self._metric, self._angular = metric, metric in ("cosine", "correlation")
        self._rule = _RULES.get(metric, "sqeuclidean")
        self._scale, self._zoom, self._far = 1.0, 1.0, np.empty(0, np.intp)
        if self._angular:
            self.check(features)
        elif metric in (*GEOMETRIC, *_RULES):
            self._scale, self._far = unit_scale(features) * HEADROOM, far_rows(features)[0]
        if len(self._far):
            ordinary = np.delete(row_sizes(features), self._far)
            self._zoom = unit_scale(ordinary) / unit_scale(features)

    def _for_kernels(self, values: Doubles) -> Floats:
        if len(self._far):
            values = (values * self._zoom).clip(-_CLIPPED, _CLIPPED)
        return values.astype(np.float32)

    def _from_kernels(self, sums: Floats) -> Doubles:
        """The `squared` that a kernel's sums stand for."""
        return self._squared(sums / np.float64(self._zoom) ** (1 + (self._rule == "sqeuclidean")))

    def _clipped(self, queries: Matrix, found: Ints) -> Flags:
        """The queries that a kernel saw clipped, or for which it `found` a row that was."""
        if not len(self._far):
            return np.zeros(len(found), bool)
        too_large = row_sizes(queries) * self._scale * self._zoom > _CLIPPED / 2
        return np.asarray(too_large | np.isin(found, self._far).any(axis=1))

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
        lists, trusted = self._scan(queries, among.astype(np.intp, copy=False), k)
        places, sums = lists.nearest()
        indices, squared = among.take(places, mode="clip"), self._from_kernels(sums)
        rough = ~(sums > trusted[:, None] + 1e-30)  # NaN too, where a sum overflowed
        rough[rough.sum(axis=1) < min(k, 2 + k // 8)] = False  # the closest few weigh alike anyway
        doubtful = np.isnan(sums[:, -1]) | self._clipped(queries, indices)
        for slot in np.flatnonzero(rough.any(axis=0)):  # but a copy's 0 is right
            if len(rows := np.flatnonzero(rough[:, slot] & ~doubtful)):
                differences = self.features[indices[rows, slot]] != queries[rows]
                doubtful[rows] = flat(differences.sum(axis=1)) > 0
        if doubtful.any():
            indices[doubtful], squared[doubtful] = super().nearest(queries[doubtful], among, k)
        return indices, squared

    def _squared(self, sums: Doubles) -> Doubles:
        is_the_distance = self._angular or self._metric in ("sqeuclidean", *_RULES)
        return np.square(sums) if is_the_distance else sums


def by_products(own: Doubles, others: Doubles, products: Doubles) -> tuple[Doubles, Ints]:
    """|q|² + |c|² − 2 q·c, and the queries for which that left only rounding, besides q itself."""
    sums = own[:, None] + others - 2 * products
    cancelled = sums < 1e-9 * own[:, None]
    sums[cancelled] = 0
    return sums, np.flatnonzero(cancelled.sum(axis=1) > 1)


def flat(values: Any) -> Doubles:
    return np.ravel(values.toarray() if scipy.sparse.issparse(values) else values)
