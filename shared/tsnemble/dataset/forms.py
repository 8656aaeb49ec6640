"""Rows that are not held as a matrix: a column of vectors, or lists of each row's neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.wording import counted, quoted_list


def vector_column(X: Any) -> Any:
    """The series of vectors that `X` is, or that a pandas or polars frame `X` holds, or None."""
    if not hasattr(X, "columns"):
        return X if hasattr(X, "head") and _holds_vectors(X) else None
    if isinstance(X, pd.DataFrame):
        series = [column for _, column in X.select_dtypes(exclude="number").items()]
    else:
        series = X.get_columns() if hasattr(X, "get_columns") else []
    if len(found := list(filter(_holds_vectors, series))) > 1:
        names = quoted_list([str(column.name) for column in found])
        raise InputError(f"The frame has several columns of vectors, {names}: pass one of them.")
    return found[0] if found else None


def _holds_vectors(series: Any) -> bool:
    cells = series.head(20).to_list()
    vectors = (np.asarray(cell) for cell in cells if isinstance(cell, list | tuple | np.ndarray))
    return any(vector.size and vector.dtype.kind in "biuf" for vector in vectors)


def stacked(vectors: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
    """One row for each vector."""
    lengths = np.array([len(v) if hasattr(v, "__len__") else 0 for v in vectors])
    usual = np.bincount(lengths)[1:].argmax() + 1
    if (odd := np.flatnonzero(lengths != usual)).size:
        raise InputError(
            f"The vectors must all have the same length, but the one in row {odd[0]} (counting "
            f"from 0) has {counted(lengths[odd[0]], 'value')} where most have {usual}."
        )
    return np.array(list(vectors))


def is_neighbour_lists(X: Any) -> bool:
    """Whether `X` is `(indices, distances)`, or the reverse, which scikit-learn returns."""
    return isinstance(X, tuple) and [getattr(part, "ndim", 0) for part in X] == [2, 2]


def neighbour_graph(lists: tuple[Any, Any], columns: int | None = None) -> scipy.sparse.csr_array:
    """The sparse distances to `columns` rows, which by default are the listed rows themselves."""
    indices, distances = sorted(map(np.asarray, lists), key=lambda x: x.dtype.kind not in "iu")
    if indices.dtype.kind not in "iu" or indices.shape != distances.shape:
        raise InputError(
            "A neighbour graph must be (indices, distances), with whole indices and equal shapes."
        )
    shape = len(indices), columns or len(indices)
    # PyNNDescent and others pad a short list with −1, and SciPy with an infinite distance.
    found = (indices >= 0) & (distances != np.inf)
    if (last := indices.max(initial=0, where=found)) >= shape[1]:
        raise InputError(
            f"The graph names row {last:,}, but there are {shape[1]:,} rows, counting from 0."
        )
    starts = np.cumulative_sum(found.sum(axis=1), include_initial=True)
    graph = scipy.sparse.csr_array((distances[found], indices[found], starts), shape)
    graph.sort_indices()
    if not graph.has_canonical_format:
        raise InputError("The graph lists the same neighbour twice for one row.")
    return graph
