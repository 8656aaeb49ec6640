"""Labels that come in a file of their own."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.choosing import find
from tsnemble.readers.source import Annotation, left_out
from tsnemble.readers.tables.cells import Table
from tsnemble.readers.tables.columns import Column, columns_of, pick_ids, pick_labels
from tsnemble.wording import counted, quoted, quoted_list


def match_labels(
    table: Table, wanted: str | None, ids: NDArray[Any] | None
) -> tuple[Annotation, list[str]]:
    """Return a label for each of the data's rows: by id if both have ids, or else in order."""
    columns = columns_of(table)
    labels = columns[find(wanted, table.column_names())] if wanted else None
    columns = [column for column in columns if column is not labels and not column.is_empty]
    names = None if ids is None else pd.Index(ids).astype(str)
    key = _key(columns, names) if len(columns) + bool(labels) > 1 else None
    columns = [column for column in columns if column is not key]
    labels = labels or (columns[0] if len(columns) == 1 else pick_labels(columns))
    if labels is None:
        raise InputError(
            f"Choose the column with --labels from {quoted_list(table.column_names())}."
        )
    notes = left_out(
        [c.name for c in columns if c is not labels], "the labels file's other columns"
    )

    origin = f"{labels.title} of the labels file"
    if (
        names is None
        or key is None
        or (key.is_unnamed and key.is_counter and not _shared(key, names))
    ):
        return Annotation(labels.label_values(), f"{origin}, taken in order"), notes
    rows = _rows_of(names, key, labels)
    if unused := len(table.numbers) - len(np.unique(rows)):
        notes.append(f"Left out {counted(unused, 'label')} for which the data has no row.")
    origin += f", matched by the ids in {key.title}"
    return Annotation(labels.label_values()[rows], origin), notes


def _shared(column: Column, ids: pd.Index) -> int:
    return int(ids.isin(column.text.to_pylist()).sum())


def _key(columns: list[Column], ids: pd.Index | None) -> Column | None:
    """The column that holds the most of the data's ids, or else the one that looks like ids."""
    if ids is not None:
        shared = [_shared(column, ids) if column.is_varied else 0 for column in columns]
        if any(shared):
            return columns[int(np.argmax(shared))]
    return pick_ids([column for column in columns if not column.has_fractions])


def _rows_of(ids: pd.Index, key: Column, labels: Column) -> NDArray[np.intp]:
    keys = pd.Index(key.text.to_pylist())
    if keys.equals(ids):
        return np.arange(len(ids))
    pairs = pd.DataFrame({"id": keys, "label": labels.values()}).drop_duplicates()
    if (twice := pairs["id"].duplicated()).any():
        raise InputError(f"The id {quoted(pairs['id'][twice].iloc[0])} has more than one label.")
    found = pd.Index(pairs["id"]).get_indexer(ids)
    if (absent := found < 0).any():
        raise InputError(
            f"{absent.sum():,} of the data's ids are not in {key.title}, "
            f"the first of which is {quoted(ids[absent][0])}."
        )
    return np.asarray(pairs.index[found])
