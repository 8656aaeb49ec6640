"""What kind of values a matrix holds, going by the values themselves."""

from typing import Any

import numpy as np

from tsnemble.dataset.matrix import BLOCK, dense

_LARGEST_TRANSFORMED = 16  # arcsinh, log and logicle values stay under this


def are_counts(matrix: Any) -> bool:
    """Whether every value is a whole number from 0."""
    values = matrix.ravel("K") if isinstance(matrix, np.ndarray) else matrix.data
    if values.dtype.kind not in "iuf":
        return False
    parts = (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))
    return all((np.floor(abs(part)) == part).all() for part in parts)


def are_intensities(matrix: Any) -> bool:
    """Whether a cytometer's channels are still on their linear scale."""
    return bool(np.mean(dense(matrix.max(axis=0)) > _LARGEST_TRANSFORMED) > 0.3)
