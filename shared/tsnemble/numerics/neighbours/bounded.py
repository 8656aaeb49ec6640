"""Dense rows under the metrics that take ratios or count mismatches."""

from collections.abc import Callable

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Flags, Floats
from tsnemble.numerics.neighbours.dense import Dense
from tsnemble.numerics.neighbours.spaces import Rows, undefined
from tsnemble.numerics.threads import blocks

# Each metric's rule in `scan`, and its distance as a function of that rule's.
BOUNDED: dict[str, tuple[str, Callable[[Doubles], Doubles]]] = {
    "canberra": ("canberra", lambda d: d),
    "braycurtis": ("braycurtis", lambda d: d),
    "hamming": ("hamming", lambda d: d),
    "dice": ("braycurtis", lambda d: d),
    "jaccard": ("braycurtis", lambda d: 2 * d / (1 + d)),
    "sokalsneath": ("braycurtis", lambda d: 4 * d / (1 + 3 * d)),
    "rogerstanimoto": ("hamming", lambda d: 2 * d / (1 + d)),
}
_BOOLEAN = "dice", "jaccard", "sokalsneath", "rogerstanimoto"  # they ask which values are not zero
_SHRINK = 2.0**-16  # so that sums of the largest values do not overflow


class Bounded(Dense):
    """Only for rows that it `suits`. They are not centred, since that would change a ratio."""

    def __init__(self, features: Matrix, metric: str) -> None:
        super().__init__(features, metric)
        self._rule, self._distance = BOUNDED[metric]
        if self._rule == "braycurtis" and metric != "jaccard":
            for row in np.flatnonzero(~features.any(axis=1))[:1]:
                raise undefined(metric, row)

    @staticmethod
    def suits(features: Matrix, metric: str) -> bool:
        parts = blocks(len(features), 1 + 2**16 // features.shape[1])
        return all(_fit_float32(features[start:stop], metric).all() for start, stop in parts)

    def _origin(self) -> Matrix:
        return np.zeros(self.features.shape[1])

    def _placed(self, rows: Matrix) -> Matrix:
        if self._metric in _BOOLEAN:
            return rows != 0
        return rows if self._metric == "hamming" else rows * np.float64(_SHRINK)

    def _sums(self, queries: Matrix, among: Rows) -> Doubles:
        sums = super()._sums(queries, among)
        for row in np.arange(len(self))[among][np.isinf(sums).any(axis=0)][:1]:  # x against −x
            raise undefined(self._metric, row)
        return np.nan_to_num(sums)  # two empty sets are alike

    def _blur(self, queries: Matrix, points: Floats) -> Floats:
        blur = {"canberra": 1e-4 * points.shape[1], "braycurtis": 1e-4}.get(self._metric, 0)
        return np.where(_fit_float32(queries, self._metric), np.float32(blur), np.inf)

    def _squared(self, sums: Doubles) -> Doubles:
        return np.square(self._distance(sums))


def _fit_float32(rows: Matrix, metric: str) -> Flags:
    """Whether each row keeps in float32 what the metric asks of it."""
    if metric in _BOOLEAN:
        return np.ones(len(rows), bool)
    with np.errstate(over="ignore"):
        narrow = rows.astype(np.float32)
    if metric == "hamming":
        return np.asarray((narrow == rows).all(axis=1))
    return np.asarray((np.isfinite(narrow) & ((abs(narrow) > 1e-25) | (rows == 0))).all(axis=1))
