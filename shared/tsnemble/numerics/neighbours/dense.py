"""Dense rows under a geometric metric."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Floats, Ints, kernel
from tsnemble.numerics.neighbours.geometric import Geometric, by_products, term
from tsnemble.numerics.neighbours.pca import unit_scale
from tsnemble.numerics.neighbours.shortlists import Shortlists, sift
from tsnemble.numerics.neighbours.spaces import (
    HEADROOM,
    SKETCH_WIDTH,
    Rows,
    Sketch,
    middle,
    sketch_by_pca,
)
from tsnemble.numerics.simd import WIDTH, load, padded, repeat, store, zeros_like
from tsnemble.numerics.threads import Threads, blocks

WHITENED = ("seuclidean", "mahalanobis")

_TILE = 60  # candidates that stay in the cache while all the queries pass by


class Dense(Geometric):
    def __init__(self, features: Matrix, metric: str) -> None:
        super().__init__(features, metric)
        self._whitening = _whitening(features, metric) if metric in WHITENED else None
        self._scale = self._scale if self._whitening is None else HEADROOM
        self._centre = middle(self._placed(features[:: 1 + len(features) // 16]))
        self._points = np.empty(features.shape, np.float32)
        for start, stop in blocks(len(features), 1 + 2**16 // features.shape[1]):
            self._points[start:stop] = self._narrowed(features[start:stop])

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
        return self._centred(rows).astype(np.float32)

    def sketch(self, threads: Threads) -> Sketch:
        if self.features.shape[1] > 2 * SKETCH_WIDTH:
            return sketch_by_pca(self._points, self._narrowed, threads)
        return Sketch(self._points, lambda rows, _: self._narrowed(rows))

    def _sums(self, queries: Matrix, among: Rows) -> Doubles:
        left, right = self._centred(queries), self._centred(self.features[among])
        if self._manhattan:
            return np.asarray(cdist(left, right, "cityblock"))
        sums, rough = by_products(np.vecdot(left, left), np.vecdot(right, right), left @ right.T)
        sums[rough] = cdist(left[rough], right, "sqeuclidean")
        return sums

    def _scan(self, queries: Matrix, among: Ints, k: int) -> tuple[Shortlists, Floats]:
        points = self._narrowed(queries)
        lanes = np.zeros((padded(len(points)), points.shape[1]), np.float32)
        lanes[: len(points)] = points
        groups = lanes.reshape(-1, WIDTH, points.shape[1]).transpose(0, 2, 1).ravel()
        lists = Shortlists.of(k, len(points), len(lanes))
        _scan(groups, self._points, among, self._manhattan, lists)
        # The gaps are exact, but the points were rounded.
        blur = 1e-4 * np.linalg.norm(points, 1 if self._manhattan else 2, axis=1)
        return lists, blur if self._manhattan else blur**2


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


@kernel
def _scan(
    groups: Floats, points: Floats, among: Ints, manhattan: bool | None, lists: Shortlists
) -> None:
    """`groups` holds each 16 queries by column.

    Five candidates share each load of them, which is as many as the registers of AVX2 can hold.
    """
    width = points.shape[1]
    tile, sums = np.zeros(_TILE * width, np.float32), np.empty(_TILE * WIDTH, np.float32)
    for start in range(0, len(among), _TILE):
        stop = min(start + _TILE, len(among))
        for place in range(start, stop):
            source, target = points[among[place]], tile[(place - start) * width :]
            for column in range(width):
                target[column] = source[column]
        for first in range(0, len(lists.limits), WIDTH):
            for j in range(0, stop - start, 5):
                a = b = c = d = e = zeros_like(tile)
                for column in range(width):
                    queries, at = load(groups, first * width + column * WIDTH), j * width + column
                    a += term(queries - repeat(tile, at), manhattan)
                    b += term(queries - repeat(tile, at + width), manhattan)
                    c += term(queries - repeat(tile, at + 2 * width), manhattan)
                    d += term(queries - repeat(tile, at + 3 * width), manhattan)
                    e += term(queries - repeat(tile, at + 4 * width), manhattan)
                for step, summed in enumerate((a, b, c, d, e)):
                    store(sums, (j + step) * WIDTH, summed)
            sift(lists, sums, first, start, stop)
