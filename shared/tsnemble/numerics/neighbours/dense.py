"""Dense rows under a geometric metric."""

from collections.abc import Callable

import numpy as np
import scipy

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.neighbours.geometric import Geometric, by_products
from tsnemble.numerics.neighbours.pca import unit_scale
from tsnemble.numerics.neighbours.scan import scan
from tsnemble.numerics.neighbours.shortlists import Shortlists
from tsnemble.numerics.neighbours.spaces import (
    HEADROOM,
    SKETCH_WIDTH,
    Coordinates,
    Rows,
    Sketch,
    middle,
    sketch_by_pca,
)
from tsnemble.numerics.neighbours.wide_scan import wide_scan
from tsnemble.numerics.threads import Threads, blocks

WHITENED = ("seuclidean", "mahalanobis")

_WIDE = 256  # columns, beyond which screening the pairs pays


class Dense(Geometric):
    def __init__(self, features: Matrix, metric: str) -> None:
        super().__init__(features, metric)
        self._whitening = _whitening(features, metric) if metric in WHITENED else None
        self._scale = self._scale if self._whitening is None else HEADROOM
        self._centre = self._origin()
        self._points = np.empty(features.shape, np.float32)
        for start, stop in blocks(len(features), 1 + 2**16 // features.shape[1]):
            self._points[start:stop] = self._narrowed(features[start:stop])

    def _origin(self) -> Matrix:
        return middle(self._placed(self.features[:: 1 + len(self) // 16]))

    def _placed(self, rows: Matrix) -> Matrix:
        if self._whitening is not None:
            return self._whitening(rows)
        if not self._angular:
            return rows
        rows = rows.astype(np.float64)
        if self._metric == "correlation":
            rows -= rows.mean(axis=1, keepdims=True)
        rows /= np.abs(rows).max(axis=1, keepdims=True)
        return rows / np.sqrt(np.vecdot(rows, rows))[:, None]

    def _centred(self, rows: Matrix) -> Doubles:
        """Placed, scaled, and moved so that no offset eats their precision."""
        # Scaled first, since a difference of two values may itself overflow.
        moved = np.multiply(self._placed(rows), self._scale, dtype=np.float64)
        moved -= self._centre * np.float64(self._scale)
        return np.asarray(moved)

    def _narrowed(self, rows: Matrix) -> Floats:
        return self._for_kernels(self._centred(rows))

    def coordinates(self) -> Coordinates | None:
        if self._rule != "sqeuclidean" or self.features.shape[1] > 2 * SKETCH_WIDTH:
            return None
        return Coordinates(self._points, self._narrowed, self._from_kernels, self._clipped)

    def sketch(self, threads: Threads) -> Sketch:
        if self.features.shape[1] > 2 * SKETCH_WIDTH:
            return sketch_by_pca(self._points, self._narrowed, threads)
        return Sketch(self._points, lambda rows, _: self._narrowed(rows))

    def _sums(self, queries: Matrix, among: Rows) -> Doubles:
        left, right = self._centred(queries), self._centred(self.features[among])
        if self._rule != "sqeuclidean":
            return np.asarray(scipy.spatial.distance.cdist(left, right, self._rule))
        sums, rough = by_products(np.vecdot(left, left), np.vecdot(right, right), left @ right.T)
        if len(rough):
            sums[rough] = scipy.spatial.distance.cdist(left[rough], right, self._rule)
        return sums

    def _scan(self, queries: Matrix, among: Ints, k: int) -> tuple[Shortlists, Floats]:
        points = self._narrowed(queries)
        if self._rule == "sqeuclidean" and points.shape[1] > _WIDE:
            return wide_scan(points, self._points, among, k), self._blur(queries, points)
        return scan(points, self._points, among, k, self._rule), self._blur(queries, points)

    def _blur(self, queries: Matrix, points: Floats) -> Floats:
        """The least sums that can be trusted. The gaps are exact, but the points were rounded."""
        order = {"cityblock": 1, "sqeuclidean": 2, "chebyshev": np.inf}[self._rule]
        blur = 1e-4 * np.linalg.norm(points, order, axis=1)
        return np.asarray(blur**2 if order == 2 else blur)


def _whitening(features: Matrix, metric: str) -> Callable[[Matrix], Doubles]:
    """The map after which these distances are Euclidean. A constant column counts for nothing."""
    scale = np.float64(unit_scale(features))
    scaled = features * scale
    mean, spreads = scaled.mean(axis=0), np.where(np.ptp(scaled, 0), scaled.std(axis=0), np.inf)

    def standardised(rows: Matrix) -> Doubles:
        return np.asarray((rows * scale - mean) / spreads)

    if metric == "seuclidean":
        return standardised
    _, lengths, axes = np.linalg.svd(standardised(features) / len(features) ** 0.5, False)
    matrix = axes.T / np.where(lengths > 1e-6, lengths, np.inf)
    return lambda rows: standardised(rows) @ matrix
