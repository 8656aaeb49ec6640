"""What kind of values a matrix holds, going by the values themselves, and counts as logarithms."""

from typing import Any

import numpy as np
import scipy.sparse

from tsnemble.dataset.matrix import BLOCK, dense

_LARGEST_TRANSFORMED = 16  # arcsinh, log and logicle values stay under this


def are_counts(matrix: Any) -> bool:
    """Whether every value is a whole number from 0."""
    values = matrix.ravel("K") if isinstance(matrix, np.ndarray) else matrix.data
    if values.dtype.kind not in "iuf":
        return False
    parts = (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))
    return all((np.floor(abs(part)) == part).all() for part in parts)


def log_normalised(counts: Any) -> Any:
    """log(1 + x), with each row scaled to the median total. The result shares the indices."""
    counts = scipy.sparse.csr_array(counts)
    totals = counts.sum(axis=1)
    factors = (
        np.median(totals[totals > 0]) / np.where(totals > 0, totals, 1) if totals.any() else totals
    )
    values = np.repeat(factors.astype(counts.dtype), np.diff(counts.indptr))
    np.log1p(np.multiply(values, counts.data, out=values), out=values)
    return scipy.sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def are_intensities(matrix: Any) -> bool:
    """Whether a cytometer's channels are still on their linear scale."""
    return bool(np.mean(dense(matrix.max(axis=0)) > _LARGEST_TRANSFORMED) > 0.3)
