"""Equal rows, counted in one pass and without a copy of the matrix."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset.matrix import BLOCK, Matrix


def count_duplicates(matrix: Matrix) -> int:
    """How many rows equal an earlier one, going by a 64-bit hash of each."""
    if not isinstance(matrix, np.ndarray) and matrix.nnz > matrix.shape[1]:
        # Equal rows have equal weighted sums, which are far quicker to find than hashes.
        weights = np.random.default_rng(0).normal(size=matrix.shape[1]).astype(matrix.dtype)
        _, group, sizes = np.unique(matrix @ weights, return_inverse=True, return_counts=True)
        if 2 * len(suspects := np.flatnonzero(sizes[group] > 1)) < len(group):
            return count_duplicates(matrix[suspects]) if len(suspects) else 0
    hashes = np.sort(row_hashes(matrix))
    return int(np.count_nonzero(hashes[1:] == hashes[:-1]))


def row_hashes(matrix: Matrix) -> NDArray[np.uint64]:
    return np.concatenate(list(_row_hashes(matrix)))


def _row_hashes(matrix: Matrix) -> Iterator[NDArray[np.uint64]]:
    """Yield, a block of rows at a time, the sum of the hashes of each row's entries."""
    rows, columns = matrix.shape
    if isinstance(matrix, np.ndarray):
        step, keys = max(1, BLOCK // columns), scrambled(np.arange(columns))
        for start in range(0, rows, step):
            yield _entry_hashes(matrix[start : start + step], keys).sum(axis=1, dtype=np.uint64)
        return
    step = max(1, BLOCK * rows // max(matrix.nnz, rows))
    for start, stop in pairwise([*range(0, rows, step), rows]):
        ends = matrix.indptr[start : stop + 1]
        entries = slice(ends[0], ends[-1])
        hashes = _entry_hashes(matrix.data[entries], scrambled(matrix.indices[entries]))
        yield np.diff(np.cumulative_sum(hashes, include_initial=True)[ends - ends[0]])


def scrambled(indices: NDArray[Any]) -> NDArray[np.uint64]:
    """A fixed odd number for each index, in no order that has to do with theirs."""
    odd = np.uint64(0x9E3779B97F4A7C15)
    return _mix(_mix(indices.astype(np.uint64) + 1, odd), odd) | np.uint64(1)


def _entry_hashes(values: NDArray[Any], keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Zero hashes to zero, so that a stored zero equals an absent one."""
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # the sum turns -0.0 into 0.0
    return _mix(bits, keys)


def _mix(bits: NDArray[np.uint64], odd: Any) -> NDArray[np.uint64]:
    bits ^= bits >> 32
    bits *= odd
    bits ^= bits >> 29
    return bits
