"""Whatever users hold their rows in, as a matrix of finite floats.

Some messages borrow a phrase from scikit-learn's, because its estimator checks look for it.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.dataset.forms import is_neighbour_lists, neighbour_graph, stacked, vector_column
from tsnemble.errors import InputError
from tsnemble.wording import counted

Matrix: TypeAlias = "NDArray[np.floating[Any]] | scipy.sparse.csr_array"

BLOCK = 2**15  # values at a time: few enough to stay in the cache


class _NotANumber(InputError, TypeError):
    """Also a TypeError, which is what scikit-learn expects for an object in the matrix."""


def as_matrix(X: Any) -> Matrix:
    """Return `X` as finite floats, copied only if its type or order has to change.

    Unlike `as_dataset` this takes a single row, or equal ones, as `transform` must.
    """
    given = X = _unwrapped(X)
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


def dense(matrix: Any) -> NDArray[Any]:
    return np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix)


def places_of(wanted: Sequence[str], names: Sequence[str]) -> NDArray[np.intp]:
    """Where each of `wanted` is among `names`, or −1. Namesakes are paired in their order."""

    def numbered(items: Sequence[str]) -> pd.MultiIndex:
        series = pd.Series(items, dtype=object)
        return pd.MultiIndex.from_arrays([series, series.groupby(series).cumcount()])

    return np.asarray(numbered(names).get_indexer(numbered(wanted)))


def _unwrapped(X: Any) -> Any:
    """The rows themselves, if `X` holds them on disk, lazily, as vectors or as a graph."""
    for load in ("to_memory", "compute"):  # AnnData's and dask's
        if callable(getattr(type(X), load, None)):
            X = getattr(X, load)()
    if is_neighbour_lists(X):
        return neighbour_graph(X)
    if (vectors := vector_column(X)) is not None:
        cells = vectors.to_numpy()
        return stacked(cells) if cells.ndim == 1 else cells
    return X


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
    for start in range(0, len(values), BLOCK):
        finite = np.isfinite(values[start : start + BLOCK])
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
