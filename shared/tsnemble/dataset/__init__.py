"""Rows to be mapped, with their names and labels, checked once whatever they came from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset.duplicates import count_duplicates
from tsnemble.dataset.matrix import BLOCK, Matrix, as_matrix
from tsnemble.dataset.names import UNLABELLED, as_names, as_text
from tsnemble.errors import InputError
from tsnemble.wording import counted

__all__ = ["UNLABELLED", "Dataset", "Matrix", "as_dataset", "as_matrix", "as_text"]


@dataclass(frozen=True)
class Dataset:
    """Finite float32 or float64 features, C-ordered or CSR. Build one with `as_dataset`."""

    features: Matrix
    ids: NDArray[Any] | None
    labels: NDArray[Any] | None
    duplicate_rows: int
    reading: tuple[str, ...]  # what was read and what was left out, in sentences

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.shape[0], self.features.shape[1]

    @property
    def fewest_entries(self) -> int | None:
        """Of a sparse matrix, how many values its emptiest row holds."""
        x = self.features
        return None if isinstance(x, np.ndarray) else int(np.diff(x.indptr).min())

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the features and ids. Labels are no part of it: they change no map."""
        x = self.features
        sha = hashlib.sha256(f"{x.shape}{x.dtype}".encode())
        if isinstance(x, np.ndarray):
            sha.update(x.data)
        else:
            for index in (x.indptr, x.indices):  # SciPy chooses their width, so it must not count
                for start in range(0, len(index), BLOCK):
                    sha.update(index[start : start + BLOCK].astype(np.int64).data)
            sha.update(np.ascontiguousarray(x.data).data)
        sha.update(repr(None if self.ids is None else self.ids.tolist()).encode())
        return sha.hexdigest()


def as_dataset(
    X: Any, labels: Any = None, ids: Any = None, *, notes: Sequence[str] = ()
) -> Dataset:
    """Check rows that are to be fitted, and wrap them without changing them.

    A data frame's index becomes the ids, unless it only counts from 0. `notes` join `reading`.
    """
    features = as_matrix(X)
    rows, columns = features.shape
    if rows == 1:
        raise InputError("The data has only 1 sample, and a map needs several rows.")
    if ids is None and isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(rows)):
        ids = X.index
    ids, labels = as_names(ids, rows, "ids"), as_names(labels, rows, "labels")
    duplicates = count_duplicates(features)
    if duplicates == rows - 1:
        raise InputError(f"All {rows:,} rows are the same (identical), so there is nothing to map.")

    reading = [f"Read {counted(rows, 'row')} of {counted(columns, 'feature')}.", *notes]
    if duplicates:
        reading.append(f"Found {counted(duplicates, 'duplicate row')}; every row is kept.")
    if labels is not None and labels.dtype == object and (count := (labels == UNLABELLED).sum()):
        reading.append(f"Found {counted(count, 'row')} with no label.")
    return Dataset(features, ids, labels, duplicates, tuple(reading))
