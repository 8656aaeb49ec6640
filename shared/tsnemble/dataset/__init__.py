"""Rows to be mapped, with their names and labels, checked once whatever they came from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset.duplicates import count_duplicates
from tsnemble.dataset.forms import is_neighbour_lists, vector_column
from tsnemble.dataset.matrix import BLOCK, Matrix, as_matrix
from tsnemble.dataset.names import (
    UNLABELLED,
    Columns,
    as_columns,
    as_names,
    as_text,
    column_names,
    counts_from_zero,
)
from tsnemble.dataset.values import LogNormalised, are_counts
from tsnemble.errors import InputError
from tsnemble.wording import counted, quoted

__all__ = [
    "UNLABELLED",
    "Columns",
    "Dataset",
    "Genes",
    "Matrix",
    "Values",
    "as_columns",
    "as_dataset",
    "as_matrix",
    "as_rows",
    "as_text",
]

# What a format says that its values are: of molecules, of a cytometer's channels, or between rows.
Values: TypeAlias = Literal["counts", "intensities", "distances"]


class Genes(NamedTuple):
    """What the rows' components were made from, normalised. Markers are sought among these."""

    matrix: Matrix
    names: tuple[str, ...]


@dataclass(frozen=True)
class Dataset:
    """Finite float32 or float64 features, C-ordered or CSR. Build one with `as_dataset`."""

    features: Matrix
    ids: NDArray[Any] | None
    label_columns: Columns
    duplicate_rows: int
    reading: tuple[str, ...]  # what was read and what was left out, in sentences
    feature_names: tuple[str, ...] = ()  # empty if the features have none
    values: Values | None = None
    shown: Columns = field(default_factory=dict)  # carried along, for the CSV and the report
    objection: str = ""  # why a file is not mapped until `preprocess` has been chosen
    load_genes: Callable[[], Genes | None] | None = None  # only markers need them, and last
    name: str = ""  # of its file, without the path
    is_assay: bool = False  # its format says that the features are genes or a cytometer's channels

    @property
    def labels(self) -> NDArray[Any] | None:
        return next(iter(self.label_columns.values()), None)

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
    """Check rows that are to be fitted, and wrap them without changing them."""
    if isinstance(X, Dataset):
        relabelled = as_columns(labels, X.ids, X.shape[0])
        return replace(X, label_columns=relabelled) if relabelled else X
    return check_mappable(as_rows(X, labels, ids, notes=notes))


def as_rows(X: Any, labels: Any = None, ids: Any = None, *, notes: Sequence[str] = ()) -> Dataset:
    """Like `as_dataset`, but for rows that are to be placed, which may be one or all alike.

    A pandas index becomes the ids, unless it only counts from 0. `notes` join `reading`.
    """
    features = as_matrix(X)
    rows, columns = features.shape
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    if ids is None and index is not None and not counts_from_zero(index):
        ids = index
    ids = None if ids is None else as_names(ids, rows, "ids")
    label_columns = as_columns(labels, index if ids is None else ids, rows)

    reading = [f"Read {counted(rows, 'row')} of {counted(columns, 'feature')}.", *notes]
    names = column_names(X)
    if hasattr(X, "columns") and (vectors := vector_column(X)) is not None:
        reading.append(f"The features are the vectors in column {quoted(str(vectors.name))}.")
        names = ()
    if duplicates := count_duplicates(features):
        reading.append(f"Found {counted(duplicates, 'duplicate row')}; every row is kept.")
    for name, column in label_columns.items():
        if column.dtype == object and (count := (column == UNLABELLED).sum()):
            where = f" in {quoted(name)}" * (len(label_columns) > 1)
            reading.append(f"Found {counted(count, 'row')} with no label{where}.")
    return Dataset(
        features,
        ids,
        label_columns,
        duplicates,
        tuple(reading),
        names,
        "distances" if is_neighbour_lists(X) else None,
    )


def as_genes(X: Any, names: Sequence[str]) -> Genes:
    matrix = as_matrix(X)
    return Genes(LogNormalised(matrix)[...] if are_counts(matrix) else matrix, tuple(names))


def check_mappable(dataset: Dataset) -> Dataset:
    if (rows := dataset.shape[0]) == 1:
        raise InputError("The data has only 1 sample, and a map needs several rows.")
    if dataset.duplicate_rows == rows - 1:
        raise InputError(f"All {rows:,} rows are the same (identical), so there is nothing to map.")
    return dataset
