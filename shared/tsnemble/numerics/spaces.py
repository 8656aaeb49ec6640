"""Rows under a metric: how far apart they are, and which are nearest.

Whatever the metric, t-SNE's Gaussian takes its square. Only ratios within a row matter, so a space
may scale all its distances by one factor.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import faiss
import numpy as np
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, pairwise_distances
from sklearn.utils.extmath import row_norms

from tsnemble.dataset import Matrix
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.pca import principal_components, unit_scale
from tsnemble.numerics.team import Team, blocks

Metric = str | Callable[..., float]
Rows = Ints | slice

_SYNONYMS = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_SKETCH_WIDTH = 64
_CANDIDATES_AT_ONCE = 2**22  # values copied for one call of faiss


class Sketch(NamedTuple):
    """A few coordinates in which near rows lie near. If `whole`, they rank the rows exactly."""

    points: Floats
    whole: bool


class Space:
    """Any of scikit-learn's metrics, measured by scikit-learn. Subclasses know quicker ways."""

    def __init__(self, features: Matrix, metric: Metric, options: Mapping[str, Any]) -> None:
        self.features, self.metric, self._options = features, metric, options

    def check(self, features: Matrix) -> None:
        """Refuse rows for which the metric is undefined."""

    def sketch(self, team: Team) -> Sketch | None:
        return None

    def from_measured(self, measured: Doubles) -> Doubles:
        """`squared`, from squared Euclidean distances in a whole sketch, or Manhattan ones."""
        return measured if self.metric == "euclidean" else np.square(measured)

    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        """The squared distance from each query to each of the rows `among`."""
        try:
            dtype = bool if self.metric in PAIRWISE_BOOLEAN_FUNCTIONS else np.float64
            left, right = (rows.astype(dtype) for rows in (queries, self.features[among]))
            distances = pairwise_distances(left, right, metric=self.metric, **self._options)
        except (ValueError, TypeError) as error:
            raise InputError(f"metric={self.metric!r} cannot be used here: {error}") from None
        if not np.isfinite(distances).all():
            raise InputError(f"metric={self.metric!r} is undefined for some pairs of these rows.")
        return np.asarray(distances, np.float64) ** 2

    def paired(self, queries: Matrix, indices: Ints) -> Doubles:
        """`squared` from each query to its own row of `indices`, whatever the other queries are."""
        return np.vstack([self.squared(queries[i : i + 1], own) for i, own in enumerate(indices)])

    def nearest(self, queries: Matrix, among: Ints, k: int) -> tuple[Ints, Doubles]:
        """The `k` rows of `among` nearest to each query, nearest first, and their `squared`."""
        size = max(k, _CANDIDATES_AT_ONCE // max(queries.shape[0], self.values_per_row))
        found = [
            self._nearest(queries, among[start:stop], min(k, stop - start))
            for start, stop in blocks(len(among), size)
        ]
        if len(found) == 1:
            return found[0]
        indices, squared = map(np.hstack, zip(*found, strict=True))
        return smallest(indices, squared, k)

    def _nearest(self, queries: Matrix, among: Ints, k: int) -> tuple[Ints, Doubles]:
        squared = self.squared(queries, among)
        return smallest(np.broadcast_to(among, squared.shape), squared, k)

    @property
    def values_per_row(self) -> int:
        return max(1, int(self.features.size // self.features.shape[0]))


def smallest(indices: Ints, values: Doubles, k: int) -> tuple[Ints, Doubles]:
    """Each row's `k` smallest values in rising order, with their indices."""
    kept = np.argpartition(values, k - 1, axis=1)[:, :k]
    ranks = np.argsort(np.take_along_axis(values, kept, axis=1), axis=1, kind="stable")
    kept = np.take_along_axis(kept, ranks, axis=1)
    return np.take_along_axis(indices, kept, axis=1), np.take_along_axis(values, kept, axis=1)


class Precomputed(Space):
    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        return np.square(np.maximum(queries[:, among], 0) * np.float64(self._options["scale"]))

    @property
    def values_per_row(self) -> int:
        return 1


class _Geometric(Space):
    """Euclidean, Manhattan, cosine or correlation distance, which can be searched by cells."""

    def __init__(self, features: Matrix, metric: str) -> None:
        super().__init__(features, metric, {})
        self._angular = metric in ("cosine", "correlation")
        # Far up in float32's range, so that one huge row leaves room for the others' differences.
        self._scale = unit_scale(features) * 2.0**30
        self.check(features)

    def check(self, features: Matrix) -> None:
        if not self._angular:
            return
        least, most = (_column(bound(axis=1)) for bound in (features.min, features.max))
        flat = (least == most) & ((self.metric == "correlation") | (most == 0))
        if flat.any():
            what = "all zeros" if self.metric == "cosine" else "constant"
            raise InputError(
                f"The {self.metric} distance is undefined for {flat.sum()} row(s) that are {what}; "
                f"the first is row {flat.argmax()}, counting from 0."
            )


class Dense(_Geometric):
    def _placed(self, rows: Matrix) -> Matrix:
        """Rows moved to where plain Euclidean (or Manhattan) distance ranks them rightly."""
        if not self._angular:
            return rows
        rows = rows.astype(np.float64)
        if self.metric == "correlation":
            rows -= rows.mean(axis=1, keepdims=True)
        rows /= np.abs(rows).max(axis=1, keepdims=True)
        return rows / row_norms(rows)[:, None]

    def _from(self, centre: Matrix, rows: Matrix) -> Matrix:
        """Placed rows, relative to `centre` so that no offset eats their precision."""
        moved = rows - centre
        if not self._angular:
            moved *= self._scale if moved.dtype == np.float64 else min(self._scale, 2.0**127)
        return moved

    def sketch(self, team: Team) -> Sketch:
        placed = self._placed(self.features)
        if placed.shape[1] > 2 * _SKETCH_WIDTH:
            return Sketch(principal_components(placed, _SKETCH_WIDTH, team), whole=False)
        centre = np.quantile(placed[:: 1 + len(placed) // 1000], 0.5, axis=0, method="lower")
        points = self._from(centre, placed).astype(np.float32, copy=False)
        return Sketch(points, whole=self.metric != "manhattan")

    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        queries = self._placed(queries).astype(np.float64)
        centre = np.median(queries, axis=0)
        left, right = (self._from(centre, x) for x in (queries, self._placed(self.features[among])))
        if self.metric == "manhattan":
            return self.from_measured(cdist(left, right, "cityblock"))
        lengths = row_norms(left, squared=True)
        squared = lengths[:, None] + row_norms(right, squared=True) - 2 * (left @ right.T)
        # Where that sum cancelled nearly to nothing, its rounding is all that is left.
        doubtful = np.flatnonzero((squared < 1e-9 * lengths[:, None]).sum(axis=1) > 1)
        squared[doubtful] = cdist(left[doubtful], right, "sqeuclidean")
        return self.from_measured(np.maximum(squared, 0))

    def paired(self, queries: Matrix, indices: Ints) -> Doubles:
        queries, sums = self._placed(queries).astype(np.float64), []
        for column in indices.T:
            gaps = self._from(queries, self._placed(self.features[column]))
            sums.append((np.abs(gaps) if self.metric == "manhattan" else gaps**2).sum(axis=1))
        return self.from_measured(np.transpose(sums))

    def _nearest(self, queries: Matrix, among: Ints, k: int) -> tuple[Ints, Doubles]:
        queries, candidates = self._placed(queries), self._placed(self.features[among])
        metric = faiss.METRIC_L1 if self.metric == "manhattan" else faiss.METRIC_L2
        indices, measured = np.empty((len(queries), k), np.int64), np.empty((len(queries), k))
        # faiss computes |q|² + |c|² − 2 q·c in float32, which is only good near the origin. So put
        # the origin on a query, and ask again for those that lie too far from it.
        pending = np.arange(len(queries))
        while len(pending):
            near, far = (
                self._from(queries[pending[0]], rows).astype(np.float32, copy=False)
                for rows in (queries[pending], candidates)
            )
            # From 100 on, faiss selects with a reservoir, which is quicker than its heap.
            found, places = faiss.knn(near, far, min(100, len(far)) if 80 < k < 100 else k, metric)
            indices[pending], measured[pending] = among[places[:, :k]], found[:, :k]
            reach = found[:, k - 1].astype(np.float64) ** (2 if self.metric == "manhattan" else 1)
            pending = pending[row_norms(near, squared=True) > 500 * reach]
        return indices, self.from_measured(measured)


class Sparse(_Geometric):
    def sketch(self, team: Team) -> Sketch:
        features = self.features
        if self._angular:
            scaled = self._scaled(features)
            features = scipy.sparse.diags_array(1 / self._moments(scaled)[1]) @ scaled
        width = min(_SKETCH_WIDTH, features.shape[1])
        return Sketch(principal_components(features, width, team), whole=False)

    def _scaled(self, rows: Matrix) -> scipy.sparse.csr_array:
        scaled = scipy.sparse.csr_array(rows, dtype=np.float64, copy=True)
        if self._angular:  # each row by its own size, so that a tiny one keeps its direction
            scaled.data /= np.repeat(_column(abs(scaled).max(axis=1)), np.diff(scaled.indptr))
        else:
            scaled.data *= self._scale
        return scaled

    def _moments(self, rows: Matrix) -> tuple[Doubles, Doubles]:
        """Each row's component along (1, …, 1) if correlation ignores it, and its other length."""
        level = _column(rows.sum(axis=1)) / np.sqrt(rows.shape[1]) * (self.metric == "correlation")
        return level, np.sqrt(np.maximum(row_norms(rows, squared=True) - level**2, 1e-30))

    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        left, right = self._scaled(queries), self._scaled(self.features[among])
        if self.metric == "manhattan":
            return np.asarray(pairwise_distances(left, right, metric="manhattan") ** 2)
        if left.size > 0.01 * np.prod(left.shape):  # then a dense block of queries is quicker
            dots = (right @ left.T.toarray(order="C")).T
        else:
            dots = (left @ right.T).toarray()
        (left_level, left_length), (level, length) = self._moments(left), self._moments(right)
        if self._angular:
            cosines = (dots - np.outer(left_level, level)) / np.outer(left_length, length)
            return np.asarray((1 - cosines) ** 2)
        return np.asarray(np.maximum(left_length[:, None] ** 2 + length**2 - 2 * dots, 0))


def _column(values: Any) -> Doubles:
    return np.ravel(values.toarray() if scipy.sparse.issparse(values) else values)


def is_graph(features: Matrix, metric: Metric) -> bool:
    """Whether these are distances to a few neighbours only."""
    return metric == "precomputed" and scipy.sparse.issparse(features)


def space_of(features: Matrix, metric: Metric, options: Mapping[str, Any] | None = None) -> Space:
    """The quickest space for these rows. `options` are scikit-learn's `metric_params`."""
    if isinstance(metric, str):
        metric = _SYNONYMS.get(metric, metric)
    if metric == "precomputed":
        return Precomputed(features, metric, {"scale": unit_scale(features)})
    if metric in ("euclidean", "manhattan", "cosine", "correlation") and not options:
        return (Sparse if scipy.sparse.issparse(features) else Dense)(features, str(metric))
    if not options and isinstance(features, np.ndarray):
        # Left to scikit-learn, these two would be estimated anew from each block of rows.
        if metric == "seuclidean":
            options = {"V": features.var(axis=0, ddof=1)}
        if metric == "mahalanobis":
            options = {"VI": np.linalg.pinv(np.atleast_2d(np.cov(features.T)))}
    return Space(features, metric, options or {})
