"""Rows under a metric: how far apart they are, and which are nearest.

Whatever the metric, t-SNE's Gaussian takes its square. Only ratios within a row matter, so a space
may scale all its distances by one factor.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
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

_SYNONYMS = {
    "l2": "euclidean",
    "nan_euclidean": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
}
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
        return np.square(self._measure(queries, among) * self._unit)

    @cached_property
    def _unit(self) -> float:
        """A factor on the distances that keeps their squares within range."""
        return unit_scale(self._measure(self.features[:1], slice(100)))

    def _measure(self, queries: Matrix, among: Rows) -> Doubles:
        dtype = bool if self.metric in PAIRWISE_BOOLEAN_FUNCTIONS else np.float64
        left, right = (rows.astype(dtype) for rows in (queries, self.features[among]))
        try:
            distances = pairwise_distances(left, right, metric=self.metric, **self._options)
        except (ValueError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"metric={self.metric!r} cannot be used here: {cause}") from None
        if not np.isfinite(distances).all() or distances.min() < -1e-6 * distances.max():
            raise InputError(f"metric={self.metric!r} is undefined or negative for some pairs.")
        return np.asarray(distances, np.float64)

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
    def _measure(self, queries: Matrix, among: Rows) -> Doubles:
        return np.maximum(queries[:, among], 0, dtype=np.float64)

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
        if self._angular:
            return rows - centre
        # Scaled first, since a difference of two values may itself overflow.
        dtype = np.result_type(rows, centre)
        scale = dtype.type(min(self._scale, 2.0 ** (np.finfo(dtype).maxexp - 1)))
        moved = rows * scale
        moved -= centre * scale
        return moved

    def sketch(self, team: Team) -> Sketch:
        placed = self._placed(self.features)
        if placed.shape[1] > 2 * _SKETCH_WIDTH:
            return Sketch(principal_components(placed, _SKETCH_WIDTH, team), whole=False)
        points = self._from(_middle(placed), placed).astype(np.float32, copy=False)
        return Sketch(points, whole=self.metric != "manhattan")

    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        queries = self._placed(queries).astype(np.float64)
        centre = _middle(queries)
        left, right = (self._from(centre, x) for x in (queries, self._placed(self.features[among])))
        if self.metric == "manhattan":
            return self.from_measured(cdist(left, right, "cityblock"))
        lengths = row_norms(left, squared=True)
        squared = lengths[:, None] + row_norms(right, squared=True) - 2 * (left @ right.T)
        doubtful = _cancelled(squared, lengths)
        squared[doubtful] = cdist(left[doubtful], right, "sqeuclidean")
        return self.from_measured(np.maximum(squared, 0))

    def paired(self, queries: Matrix, indices: Ints) -> Doubles:
        queries, sums = self._placed(queries).astype(np.float64), []
        for column in indices.T:
            gaps = self._from(queries, self._placed(self.features[column]))
            sums.append((np.abs(gaps) if self.metric == "manhattan" else gaps**2).sum(axis=1))
        return self.from_measured(np.transpose(sums))

    def _nearest(self, queries: Matrix, among: Ints, k: int) -> tuple[Ints, Doubles]:
        placed = self._placed(queries)
        centre = _middle(placed)
        near, far = (
            self._from(centre, rows).astype(np.float32, copy=False)
            for rows in (placed, self._placed(self.features[among]))
        )
        metric = faiss.METRIC_L1 if self.metric == "manhattan" else faiss.METRIC_L2
        # From 100 on, faiss selects with a reservoir, which is quicker than its heap.
        found, places = faiss.knn(near, far, min(100, len(far)) if 80 < k < 100 else k, metric)
        measured = found[:, :k].astype(np.float64)
        indices, squared = among[places[:, :k]], self.from_measured(measured)
        # faiss computes |q|² + |c|² − 2 q·c in float32, which is only good near the origin. Rows
        # whose neighbours are far closer than that are measured again in float64.
        close = measured[:, min(k - 1, 1 + k // 8)] ** (2 if self.metric == "manhattan" else 1)
        doubtful = close <= 1e-4 * row_norms(near, squared=True) + 1e-30
        if doubtful.any():
            indices[doubtful], squared[doubtful] = super()._nearest(queries[doubtful], among, k)
        return indices, squared


class Sparse(_Geometric):
    def sketch(self, team: Team) -> Sketch:
        width = min(_SKETCH_WIDTH, self.features.shape[1])
        return Sketch(principal_components(self._placed(self.features)[0], width, team), False)

    def _placed(self, rows: Matrix) -> tuple[scipy.sparse.csr_array, Doubles]:
        """As `Dense` places them, but for the centring, which would fill in the zeros.

        What centring would take away, each row's component along (1, …, 1), is returned instead.
        """
        placed = scipy.sparse.csr_array(rows, dtype=np.float64, copy=True)
        counts, width = np.diff(placed.indptr), rows.shape[1]
        if not self._angular:
            placed.data *= self._scale
            return placed, np.zeros(len(counts))
        centring = self.metric == "correlation"
        # A row with no zeros may sit on a large offset, and centring it costs nothing.
        placed.data -= np.repeat(placed.mean(axis=1) * (centring & (counts == width)), counts)
        placed.data /= np.repeat(_column(abs(placed).max(axis=1)), counts)
        level = centring * placed.sum(axis=1) / np.sqrt(width)
        lengths = np.sqrt(row_norms(placed, squared=True) - level**2)
        placed.data /= np.repeat(lengths, counts)
        return placed, level / lengths

    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        (left, left_level), (right, level) = map(self._placed, (queries, self.features[among]))
        if self.metric == "manhattan":
            return self.from_measured(pairwise_distances(left, right, metric="manhattan"))
        if left.size > 0.01 * np.prod(left.shape):  # then a dense block of queries is quicker
            dots = (right @ left.T.toarray(order="C")).T
        else:
            dots = (left @ right.T).toarray()
        lengths = row_norms(left, squared=True)
        squared = lengths[:, None] + row_norms(right, squared=True) - 2 * dots
        for row in _cancelled(squared, lengths):
            close = np.flatnonzero(squared[row] < 1e-6 * lengths[row])
            squared[row, close] = row_norms(right[close] - left[[row] * len(close)], squared=True)
        if self.metric == "correlation":
            squared -= np.subtract.outer(left_level, level) ** 2
        return self.from_measured(np.maximum(squared, 0))


def _middle(rows: Floats | Doubles) -> Floats | Doubles:
    """A point amid the rows that no outlier can drag away, made of values that they hold."""
    sample = np.sort(rows[:: 1 + len(rows) // 16], axis=0)
    return np.asarray(sample[len(sample) // 2])


def _cancelled(squared: Doubles, squared_lengths: Doubles) -> Ints:
    """The queries for which |q|² + |c|² − 2 q·c left mostly rounding, and not only for q itself."""
    return np.flatnonzero((squared < 1e-9 * squared_lengths[:, None]).sum(axis=1) > 1)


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
        return Precomputed(features, metric, {})
    if metric in ("euclidean", "manhattan", "cosine", "correlation") and not options:
        return (Sparse if scipy.sparse.issparse(features) else Dense)(features, str(metric))
    if isinstance(metric, str) and scipy.sparse.issparse(features):
        raise InputError("Sparse data needs a euclidean, cosine, correlation or manhattan metric.")
    if not options:
        # Left to scikit-learn, these two would be estimated anew from each block of rows.
        if metric == "seuclidean":
            options = {"V": features.var(axis=0, ddof=1)}
        if metric == "mahalanobis":
            options = {"VI": np.linalg.pinv(np.atleast_2d(np.cov(features.T)))}
    return Space(features, metric, options or {})
