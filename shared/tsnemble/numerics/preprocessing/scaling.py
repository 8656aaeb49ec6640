"""Recipes that change each value by itself, and so keep the columns and a sparse matrix's zeros."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse

from tsnemble.dataset import Matrix
from tsnemble.dataset.matrix import dense
from tsnemble.dataset.scales import far_rows, sample_of
from tsnemble.numerics.arrays import Doubles
from tsnemble.numerics.threads import Threads, blocks

_LEAST_COFACTOR = 5.0  # the usual one in mass cytometry, which has no noise round zero


@dataclass(frozen=True, eq=False)
class Arcsinh:
    """x ↦ arcsinh(x / cofactor): linear round zero, and logarithmic beyond the cofactor."""

    cofactor: float

    @classmethod
    def fit(cls, features: Matrix, cofactor: float | None) -> Self:
        """By default the linear part spans the noise, which the negative values show.

        A narrower one would split the unstained events into a negative and a positive population.
        The logicle scale sets its width in the same way (Parks et al. 2006).
        """
        if cofactor:
            return cls(cofactor)
        sample = sample_of(features)
        values = sample if isinstance(sample, np.ndarray) else np.append(sample.data, 0)
        return cls(max(_LEAST_COFACTOR, float(f"{-np.quantile(values, 0.01):.2g}")))

    def apply(self, rows: Matrix, threads: Threads) -> Matrix:
        return _each_value(rows, lambda values, _: np.arcsinh(values / self.cofactor))

    def describe(self) -> str:
        return f"The values were transformed to arcsinh(x / {self.cofactor:g})."


@dataclass(frozen=True, eq=False)
class Standardize:
    """x ↦ (x − mean) / deviation, in each column. Sparse data is not centred."""

    means: Doubles
    deviations: Doubles

    @classmethod
    def fit(cls, features: Matrix) -> Self:
        if len(far := far_rows(features)[0]):  # a fill value would flatten its column
            features = features[np.setdiff1d(np.arange(features.shape[0]), far)]
        rows, width = features.shape
        low, high = (dense(end(axis=0)).astype(np.float64) for end in (features.min, features.max))
        units = np.where(low < high, np.maximum(high, -low), 1)  # they keep the squares in range
        if isinstance(features, np.ndarray):
            parts = [features[start:stop] for start, stop in blocks(rows, 1 + 2**20 // width)]
            means = sum((part / units).sum(axis=0) for part in parts) / rows
            squares = sum(np.square(part / units - means).sum(axis=0) for part in parts)
        else:
            columns, values = features.indices, features.data / units[features.indices]
            means = np.bincount(columns, values, width) / rows
            squares = np.bincount(columns, np.square(values - means[columns]), width)
            squares += (rows - np.bincount(columns, minlength=width)) * means**2
            means = np.zeros(width)
        return cls(means * units, np.where(low < high, np.sqrt(squares / rows) * units, 1))

    def apply(self, rows: Matrix, threads: Threads) -> Matrix:
        rows = dense(rows) if self.means.any() else rows
        return _each_value(
            rows, lambda x, column: (x - self.means[column]) / self.deviations[column]
        )

    def describe(self) -> str:
        centred = "a mean of 0 and " * bool(self.means.any())
        return f"Each feature was scaled to {centred}a standard deviation of 1."


def _each_value(rows: Matrix, change: Callable[[Any, Any], Any]) -> Matrix:
    """`change` takes values, and an index of their columns."""
    if isinstance(rows, np.ndarray):
        return np.asarray(change(rows, slice(None)))
    values = change(rows.data, rows.indices)
    return scipy.sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)
