"""What kind of values a matrix holds, going by the values themselves, and counts as logarithms."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

from tsnemble.dataset.matrix import BLOCK, Matrix, dense

_LARGEST_TRANSFORMED = 16  # arcsinh, log and logicle values stay under this


def are_counts(matrix: Any) -> bool:
    """Whether every value is a whole number from 0, but for the rounding of an undone logarithm."""
    values = matrix.ravel("K") if isinstance(matrix, np.ndarray) else matrix.data
    if values.dtype.kind not in "iuf":
        return False
    parts = (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))
    return all((abs(np.rint(part) - part) <= 1e-12 * part).all() for part in parts)


class LogNormalised:
    """log(1 + x), with each row scaled to the median total.

    Only the part that is indexed is computed, so the counts may be larger than the memory.
    """

    def __init__(self, counts: Matrix) -> None:
        self._counts, self.shape, self.size = counts, counts.shape, counts.size
        totals = counts.sum(axis=1)
        usual = np.median(totals[totals > 0]) if totals.any() else 0
        self._factors = (usual / np.where(totals > 0, totals, 1)).astype(counts.dtype)

    def __getitem__(self, index: Any) -> scipy.sparse.csr_array:
        """`[rows]` or `[rows, columns]`. With `[...]`, the result shares the counts' indices."""
        counts = scipy.sparse.csr_array(self._counts if index is ... else self._counts[index])
        factors = self._factors[index[0] if isinstance(index, tuple) else index]
        values = np.repeat(factors, np.diff(counts.indptr))
        np.log1p(np.multiply(values, counts.data, out=values), out=values)
        return scipy.sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


Indexable: TypeAlias = "Matrix | LogNormalised"


def are_intensities(matrix: Any) -> bool:
    """Whether a cytometer's channels are still on their linear scale."""
    return bool(np.mean(dense(matrix.max(axis=0)) > _LARGEST_TRANSFORMED) > 0.3)
