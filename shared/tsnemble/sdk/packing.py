"""Data in memory as a file that the server reads back to the same bits. See `readers/packed.py`."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from tsnemble.dataset import Dataset
from tsnemble.dataset.names import as_column, as_names, by_name
from tsnemble.errors import InputError
from tsnemble.pipeline.validation import as_map
from tsnemble.readers.files import PACKED
from tsnemble.readers.packed import About


def pack(dataset: Dataset, path: Path) -> None:
    x = dataset.features
    arrays: dict[str, Any] = {"X": x}
    if not isinstance(x, np.ndarray):  # as SciPy saves it
        parts = {
            part: np.asarray(getattr(x, part)) for part in ("data", "indices", "indptr", "shape")
        }
        arrays = {"format": np.array(b"csr"), **parts}
    if dataset.ids is not None:
        arrays["ids"] = dataset.ids
    said = {
        name: getattr(dataset, name) for name in ("feature_names", "values", "objection", "reading")
    }
    _write(path, arrays, dataset.label_columns, dataset.shown, said)


def packed_columns(labels: Any, shown: Any) -> bytes:
    """A series keeps its index, so that the server can match it to the job's ids."""
    _write(content := io.BytesIO(), {}, by_name(labels, "labels"), by_name(shown, "values"), {})
    return content.getvalue()


def packed_map(points: Any, n_rows: int) -> bytes:
    np.save(content := io.BytesIO(), as_map(points, "compare", n_rows))
    return content.getvalue()


def _write(
    target: Path | IO[bytes],
    arrays: dict[str, Any],
    labels: Mapping[str, Any],
    shown: Mapping[str, Any],
    said: dict[str, Any],
) -> None:
    for role, what, columns in (("labels", "labels", labels), ("shown", "values", shown)):
        for i, column in enumerate(columns.values()):
            arrays[f"{role}_{i}"] = as_column(column, len(column), what)
            if isinstance(column, pd.Series):
                arrays[f"{role}_{i}_ids"] = as_names(column.index, len(column), "ids")
    texts = {
        name: arrays.pop(name).tolist() for name in list(arrays) if arrays[name].dtype == object
    }
    about = About(labels=list(labels), shown=list(shown), texts=texts, **said)
    try:
        arrays[PACKED] = np.frombuffer(about.model_dump_json().encode(), np.uint8)
    except ValueError as error:
        raise InputError(f"An id or a label is not valid Unicode ({error}).") from None
    np.savez(target, **arrays)
