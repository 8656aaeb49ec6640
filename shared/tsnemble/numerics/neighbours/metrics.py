"""From a metric's name to the quickest space for it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.dataset.duplicates import row_hashes
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles
from tsnemble.numerics.neighbours.bounded import BOUNDED, Bounded
from tsnemble.numerics.neighbours.dense import WHITENED, Dense
from tsnemble.numerics.neighbours.geometric import GEOMETRIC
from tsnemble.numerics.neighbours.pca import unit_scale
from tsnemble.numerics.neighbours.precomputed import Precomputed
from tsnemble.numerics.neighbours.spaces import Rows, Space, undefined
from tsnemble.numerics.neighbours.sparse import Sparse
from tsnemble.params import CATEGORICAL_METRICS, SPARSE_METRICS

Metric = str | Callable[..., float]

_SYNONYMS = {
    "l2": "euclidean",
    "minkowski": "euclidean",
    "nan_euclidean": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
}


def space_of(features: Matrix, metric: Metric, options: Mapping[str, Any] | None = None) -> Space:
    """`options` are scikit-learn's `metric_params`. See also `needs_dense_rows`."""
    if metric == "precomputed":
        return Precomputed(features)
    name = _own_name(metric, options)
    space: Space
    if name in GEOMETRIC and not isinstance(features, np.ndarray):
        space = Sparse(features, name)
    elif name in (*GEOMETRIC, *WHITENED, "chebyshev"):
        space = Dense(features, name)
    elif name in BOUNDED and Bounded.suits(features, name):
        space = Bounded(features, name)
    else:
        space = _Borrowed(features, metric, options or {})
    if name not in ("euclidean", "sqeuclidean", "manhattan", *WHITENED):
        _check_informative(space, metric)
    return space


def needs_dense_rows(metric: Metric, options: Mapping[str, Any] | None = None) -> bool:
    return isinstance(metric, str) and (metric not in SPARSE_METRICS or bool(options))


def _own_name(metric: Metric, options: Mapping[str, Any] | None) -> str:
    return _SYNONYMS.get(metric, metric) if isinstance(metric, str) and not options else ""


def _check_informative(space: Space, metric: Metric) -> None:
    """Refuse a metric that puts rows at one distance, or nearly all at none, though they differ."""
    among = np.random.default_rng(0).permutation(len(space))[: 2**19 // space.values_per_row + 16]
    among = among[: 100 if callable(metric) else 1000]
    hashes = row_hashes(space.features[among])
    squared = space.squared(space.features[among[:16]], among)[hashes[:16, None] != hashes]
    if len(set(hashes)) < 10:
        return
    if not np.ptp(squared) or np.mean(squared == 0) > 0.9:
        cause = "It only asks which values are zero, or equal. " * (metric in CATEGORICAL_METRICS)
        raise InputError(
            f"metric={metric!r} says nothing about this data: nearly every distance between "
            f"rows that differ is the same. {cause}Choose another, such as 'euclidean'."
        )


class _Borrowed(Space):
    """Any other metric, measured by scikit-learn."""

    def __init__(self, features: Matrix, metric: Metric, options: Mapping[str, Any]) -> None:
        super().__init__(features)
        self._metric, self._options = metric, options
        self._unit = unit_scale(self._distances(features[:1], slice(100)))  # keeps squares in range

    def queries_at_once(self, candidates: int) -> int:
        per_pair = self.values_per_row + 5_000 * callable(self._metric)
        return min(super().queries_at_once(candidates), 1 + 2**28 // (candidates * per_pair))

    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        return np.square(self._distances(queries, among) * self._unit)

    def _distances(self, queries: Matrix, among: Rows) -> Doubles:
        from sklearn.metrics import pairwise  # slow to load

        metric = self._metric
        dtype = bool if metric in pairwise.PAIRWISE_BOOLEAN_FUNCTIONS else np.float64
        left, right = (rows.astype(dtype) for rows in (queries, self.features[among]))
        try:
            distances = pairwise.pairwise_distances(left, right, metric=metric, **self._options)
        except (ValueError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"metric={metric!r} cannot be used here: {cause}") from None
        if (wrong := ~np.isfinite(distances) | (distances < -1e-6 * distances.max())).any():
            raise undefined(metric, np.arange(len(self))[among][wrong.any(axis=0).argmax()])
        return np.asarray(distances, np.float64)
