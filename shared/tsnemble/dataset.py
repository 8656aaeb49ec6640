"""Rows to be mapped, with their names and labels, checked once whatever they came from."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.errors import InputError

Matrix: TypeAlias = "NDArray[np.floating[Any]] | scipy.sparse.csr_array"


@dataclass(frozen=True)
class Dataset:
    """Finite float32 or float64 features, C-ordered or CSR. Build one with `as_dataset`."""

    features: Matrix
    ids: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None
    reading: tuple[str, ...] = ()  # what was read and what was left out, in sentences

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.shape[0], self.features.shape[1]

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the features, ids and labels."""
        x = self.features
        sha = hashlib.sha256(f"{x.shape}{x.dtype}".encode())
        for part in [x] if isinstance(x, np.ndarray) else [x.indptr, x.indices, x.data]:
            sha.update(part.data)
        for names in (self.ids, self.labels):
            sha.update(repr(None if names is None else names.tolist()).encode())
        return sha.hexdigest()


def as_dataset(X: Any, labels: Any = None, ids: Any = None) -> Dataset:
    """Check a user's matrix and wrap it, without changing it."""
    features = np.asarray(X)
    features = np.ascontiguousarray(features, np.result_type(features.dtype, np.float32))
    if features.ndim != 2 or not np.isfinite(features).all():
        raise InputError("The data must be a matrix of finite numbers.")
    return Dataset(
        features,
        None if ids is None else np.asarray(ids),
        None if labels is None else np.asarray(labels),
    )
