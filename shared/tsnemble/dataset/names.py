"""Ids and labels, as one array of numbers or of text."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.errors import InputError

UNLABELLED = ""  # stands for a missing label or id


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


def as_text(name: Any) -> str:
    if isinstance(name, bytes):
        return name.decode(errors="backslashreplace")
    if isinstance(name, float | np.floating):
        return str(name).removesuffix(".0")
    return str(name)
