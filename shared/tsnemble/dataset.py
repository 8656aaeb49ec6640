"""Rows to be mapped, with their names and labels, checked once whatever they came from.

Some messages borrow a phrase from scikit-learn's, because its estimator checks look for it.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.errors import InputError

Matrix: TypeAlias = "NDArray[np.floating[Any]] | scipy.sparse.csr_array"

UNLABELLED = ""  # stands for a missing label or id
_BLOCK = 2**15  # values at a time: few enough to stay in the cache


class _NotANumber(InputError, TypeError):
    """Also a TypeError, which is what scikit-learn expects for an object in the matrix."""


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
        if isinstance(x, np.ndarray):
            sha.update(x.data)
        else:
            for index in (x.indptr, x.indices):  # SciPy chooses their width, so it must not count
                for start in range(0, len(index), _BLOCK):
                    sha.update(index[start : start + _BLOCK].astype(np.int64).data)
            sha.update(np.ascontiguousarray(x.data).data)
        for names in (self.ids, self.labels):
            sha.update(repr(None if names is None else names.tolist()).encode())
        return sha.hexdigest()

    @cached_property
    def duplicate_rows(self) -> int:
        """How many rows equal an earlier one, going by a 64-bit hash of each."""
        hashes = np.sort(np.concatenate(list(_row_hashes(self.features))))
        return int(np.count_nonzero(hashes[1:] == hashes[:-1]))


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
    dataset = Dataset(features, as_names(ids, rows, "ids"), as_names(labels, rows, "labels"))
    duplicates = dataset.duplicate_rows
    if duplicates == rows - 1:
        raise InputError(f"All {rows:,} rows are the same (identical), so there is nothing to map.")

    reading = [f"Read {counted(rows, 'row')} of {counted(columns, 'feature')}.", *notes]
    if duplicates:
        reading.append(f"Found {counted(duplicates, 'duplicate row')}; every row is kept.")
    named = dataset.labels
    if named is not None and named.dtype == object and (count := (named == UNLABELLED).sum()):
        reading.append(f"Found {counted(count, 'row')} with no label.")
    dataset = replace(dataset, reading=tuple(reading))
    vars(dataset)["duplicate_rows"] = duplicates  # spare a second pass
    return dataset


def as_matrix(X: Any) -> Matrix:
    """Return `X` as finite floats, copied only if its type or order has to change.

    Unlike `as_dataset` this takes a single row, or equal ones, as `transform` must.
    """
    given = X
    if isinstance(X, pd.DataFrame) and all(_is_sparse_column(dtype) for dtype in X.dtypes):
        X = X.sparse.to_coo() if X.size else X
    if not scipy.sparse.issparse(X):
        X = _as_array(X)
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported: pass real numbers, such as the magnitudes.")
    if X.ndim != 2:
        raise InputError(
            f"The data must be a 2-D matrix with one row per sample, but its shape is {X.shape}. "
            "Reshape your data, with X.reshape(-1, 1) if it holds a single feature."
        )
    for size, what in zip(X.shape, ("sample", "feature"), strict=True):
        if not size:
            raise InputError(
                f"The data has 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required."
            )
    if X.dtype.kind not in "biuf":
        X = _parse_objects(X, given)
    # Types of up to 16 bits fit float32 exactly.
    dtype = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
    with np.errstate(over="ignore"):  # a long double that overflows is refused just below
        matrix = np.ascontiguousarray(X, dtype) if isinstance(X, np.ndarray) else _as_csr(X, dtype)
    _check_finite(matrix, given)
    return matrix


def as_names(values: Any, rows: int, what: str) -> NDArray[Any] | None:
    """Return one id or label per row: numbers if all are numbers, or else objects of type str."""
    if values is None:
        return None
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = values.astype(object)  # or integers with a gap would turn to floats
    names = np.array(values, dtype=None if hasattr(values, "__array__") else object)
    if names.shape not in ((rows,), (rows, 1)):
        found = f"there are {len(names):,}" if names.ndim == 1 else f"their shape is {names.shape}"
        raise InputError(f"The data has {rows:,} rows and needs as many {what}, but {found}.")
    if names.dtype == object and set(map(type, names.flat)) == {str}:
        return names.ravel()
    column = pd.Series(names.ravel().astype(names.dtype.newbyteorder("="), copy=False))
    column = column.infer_objects()
    missing = column.isna().to_numpy()
    if column.dtype.kind in "biuf" and not missing.any():
        return np.array(column)
    text = np.full(rows, UNLABELLED, dtype=object)
    text[~missing] = [as_text(name) for name in names.ravel()[~missing]]
    return text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_text(name: Any) -> str:
    if isinstance(name, bytes):
        return name.decode(errors="backslashreplace")
    if isinstance(name, float | np.floating):
        return str(name).removesuffix(".0")
    return str(name)


def _is_sparse_column(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and bool(dtype.fill_value == 0)


def _as_array(X: Any) -> NDArray[Any]:
    if np.ma.is_masked(X):
        return np.where(X.mask, np.nan, X.data)
    if isinstance(X, pd.DataFrame) and {dtype.kind for dtype in X.dtypes} <= set("biuf"):
        # Left to itself, pandas makes objects of nullable columns and of booleans among numbers.
        types = {
            getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)) for dtype in X.dtypes
        }
        return np.asarray(X.astype(np.result_type(np.float32, *types)))
    try:
        return np.asarray(X)
    except ValueError:
        raise InputError("The rows of the data must all have the same length.") from None


def _parse_objects(X: NDArray[Any], given: Any) -> NDArray[np.float64]:
    if X.dtype.kind not in "OSUT":
        raise InputError(f"The data must hold numbers, but its type is {X.dtype}.")
    cells = X.astype(object)
    cells[pd.isna(cells)] = np.nan
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        for (row, column), cell in np.ndenumerate(cells):
            try:
                float(cell)
            except (TypeError, ValueError, OverflowError) as error:
                raise _NotANumber(
                    f"The value at {_place(row, column, given)} is not a number: {error}."
                ) from None
        raise


def _as_csr(X: Any, dtype: type) -> scipy.sparse.csr_array:
    if X.format == "coo":  # widen first, or repeated entries would wrap around when summed
        X = scipy.sparse.coo_array((X.data.astype(dtype), X.coords), shape=X.shape)
    X = X.tocsr()
    matrix = scipy.sparse.csr_array(
        (X.data.astype(dtype, copy=False), X.indices, X.indptr), X.shape
    )
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _check_finite(matrix: Matrix, given: Any) -> None:
    values = matrix.ravel() if isinstance(matrix, np.ndarray) else matrix.data
    count = first = 0
    for start in range(0, len(values), _BLOCK):
        finite = np.isfinite(values[start : start + _BLOCK])
        if not finite.all():
            first = first if count else start + int(finite.argmin())
            count += int(np.count_nonzero(~finite))
    if not count:
        return
    if isinstance(matrix, np.ndarray):
        row, column = divmod(first, matrix.shape[1])
    else:
        row, column = int(np.searchsorted(matrix.indptr, first, "right")) - 1, matrix.indices[first]
    raise InputError(
        f"The data has {counted(count, 'missing or infinite value')} (NaN or inf), "
        f"the first at {_place(row, column, given)}."
    )


def _place(row: int, column: int, given: Any) -> str:
    place = f"row {row}, column {column} (counting from 0"
    if isinstance(given, pd.DataFrame):
        place += f"; index {str(given.index[row])!r}"
    if hasattr(given, "columns"):
        place += f"; column {str(given.columns[column])!r}"
    return place + ")"


def _row_hashes(matrix: Matrix) -> Iterator[NDArray[np.uint64]]:
    """Yield, a block of rows at a time, the sum of the hashes of each row's entries."""
    rows, columns = matrix.shape
    if isinstance(matrix, np.ndarray):
        step, keys = max(1, _BLOCK // columns), _column_keys(np.arange(columns))
        for start in range(0, rows, step):
            yield _entry_hashes(matrix[start : start + step], keys).sum(axis=1, dtype=np.uint64)
        return
    step = max(1, _BLOCK * rows // max(matrix.nnz, rows))
    for start, stop in pairwise([*range(0, rows, step), rows]):
        ends = matrix.indptr[start : stop + 1]
        entries = slice(ends[0], ends[-1])
        hashes = _entry_hashes(matrix.data[entries], _column_keys(matrix.indices[entries]))
        yield np.diff(np.cumulative_sum(hashes, include_initial=True)[ends - ends[0]])


def _column_keys(columns: NDArray[Any]) -> NDArray[np.uint64]:
    return _scramble(columns.astype(np.uint64) + 1, np.uint64(0x9E3779B97F4A7C15)) | np.uint64(1)


def _entry_hashes(values: NDArray[Any], keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Zero hashes to zero, so that a stored zero equals an absent one."""
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # the sum turns -0.0 into 0.0
    return _scramble(bits, keys)


def _scramble(bits: NDArray[np.uint64], odd: Any) -> NDArray[np.uint64]:
    bits ^= bits >> 32
    bits *= odd
    bits ^= bits >> 29
    return bits
