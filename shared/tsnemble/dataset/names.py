"""Ids and labels, as one array of numbers or of text, and how they are matched to rows."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.wording import quoted

Columns: TypeAlias = Mapping[str, NDArray[Any]]  # by name, each with a value for every row

UNLABELLED = ""  # stands for a missing label or id


def as_names(values: Any, rows: int, what: str) -> NDArray[Any]:
    """Return one id or label per row: numbers if all are numbers, or else objects of type str."""
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
        values = values if plain else values.astype(object)  # or integers with a gap become floats
    names = _as_array(values)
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


def as_column(values: Any, rows: int, what: str) -> NDArray[Any]:
    """Like `as_names`, but among "values", numbers stay numbers where some are missing."""
    if what == "values" and (array := _as_array(values)).shape == (rows,):
        column = values if isinstance(values, pd.Series) else pd.Series(array).infer_objects()
        if column.dtype.kind in "iuf" and column.hasnans:
            return np.asarray(column.astype(float))
    return as_names(values, rows, what)


def as_text(name: Any) -> str:
    if isinstance(name, bytes):
        return name.decode(errors="backslashreplace")
    if isinstance(name, float | np.floating):
        return str(name).removesuffix(".0")
    return str(name)


def column_names(X: Any) -> tuple[str, ...]:
    """Of a frame's features. There are none unless all are text: pandas numbers unnamed ones."""
    names = tuple(getattr(X, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else ()


def by_name(given: Any, what: str) -> dict[str, Any]:
    """One column, or a frame or mapping of several. One that has no name is called `what`."""
    if given is None:
        return {}
    if hasattr(given, "columns"):
        return {str(name): given[name] for name in given.columns}
    if isinstance(given, Mapping):
        return {str(name): column for name, column in given.items()}
    return {str(getattr(given, "name", None) or what): given}


def as_columns(given: Any, ids: Any, rows: int, what: str = "labels") -> Columns:
    """The `given` columns in the order of the rows with `ids`. A series is matched by its index."""
    return {
        name: as_column(_in_order_of(ids, column, what), rows, what)
        for name, column in by_name(given, what).items()
    }


def column_keys(role: str, count: int) -> list[str]:
    """What columns are stored under: `labels`, `labels_1`, … Users' own names could be anything."""
    return [f"{role}_{i}" if i else role for i in range(count)]


def columns_in(
    arrays: Mapping[str, NDArray[Any]], names: Sequence[str] | None, role: str
) -> Columns:
    """Release 0.1.0 stored one column at most, and no `names`."""
    names = [role] * (role in arrays) if names is None else names
    return {
        name: arrays[key] for name, key in zip(names, column_keys(role, len(names)), strict=True)
    }


def rows_by_id(ids: Any, keys: Any, values: Any, where: str) -> NDArray[np.intp]:
    """For each of `ids`, its place among `keys`. A key may recur only with the same value."""
    ids, keys = id_index(ids), id_index(keys)
    if keys.equals(ids):
        return np.arange(len(ids))
    pairs = pd.DataFrame({"id": keys, "value": _as_array(values)}).drop_duplicates()
    if (twice := pairs["id"].duplicated()).any():
        raise InputError(f"The id {quoted(pairs['id'][twice].iloc[0])} has more than one label.")
    found = pd.Index(pairs["id"]).get_indexer(ids)
    if (absent := found < 0).any():
        raise InputError(
            f"{absent.sum():,} of the data's ids are not in {where}, "
            f"the first of which is {quoted(ids[absent][0])}."
        )
    return np.asarray(pairs.index[found])


def id_index(ids: Any) -> pd.Index:
    """As text, since one file may hold 7 where another holds '7'."""
    return pd.Index(as_names(ids, len(ids), "ids")).astype(str)


def counts_from_zero(index: pd.Index) -> bool:
    return bool(index.equals(pd.RangeIndex(len(index))))


def _as_array(values: Any) -> NDArray[Any]:
    """Text as objects. NumPy would pad each item of a list, or of Polars' text, to the longest."""
    pads = not hasattr(values, "__array__") or str(getattr(values, "dtype", "")) == "String"
    return np.array(values, dtype=object if pads else None)


def _in_order_of(ids: Any, column: Any, what: str) -> Any:
    if ids is None or not isinstance(column, pd.Series):
        return column
    wanted, held = id_index(ids), id_index(column.index)
    if wanted.equals(held):
        return column
    if len(held) == len(wanted) and any(map(counts_from_zero, (column.index, pd.Index(ids)))):
        if set(wanted) != set(held):
            return column  # pandas' default index names no rows
        raise InputError(
            f"The rows and the {what} are both numbered from 0, but in different orders. Match "
            f"them by number with {what}.loc[X.index], or take them in order with .to_numpy()."
        )
    return column.iloc[rows_by_id(wanted, held, column, f"the index of the {what}")]
