"""Labels and other columns that come in a file of their own."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset import Columns, as_columns
from tsnemble.dataset.names import id_index, rows_by_id
from tsnemble.errors import InputError
from tsnemble.readers.annotations import (
    Annotations,
    choose_labels,
    choose_shown,
    is_counter,
    likeliest_ids,
)
from tsnemble.readers.contents import content_of
from tsnemble.readers.files import File, blamed_on, opened
from tsnemble.readers.formats import npy
from tsnemble.readers.names import names_nothing
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.packed import read_packed_columns
from tsnemble.readers.source import AS_EMPTY, Column, Source
from tsnemble.readers.stacking import FILE
from tsnemble.readers.tables.cells import EMPTY, Table
from tsnemble.readers.tables.roles import AS_TEXT, column_of
from tsnemble.wording import counted, quoted_list


def join_labels(
    source: Source, ids: Column | None, file: File, options: ReadOptions
) -> list[Column]:
    """Add the columns of a second file to `source`, and return the labels."""
    wanted = [name for name in options.labels if not (name == FILE and source.is_stacked)]
    labels, joined, notes = _joined(_columns_in(file, options), wanted, ids, source.matrix.shape[0])
    files = [source.columns[-1]] if source.is_stacked else []
    source.columns += joined
    source.notes += notes
    return files + labels if options.labels[:1] == [FILE] else labels + files


def read_columns(
    path: Path | None, options: ReadOptions, rows: Source, limits: Limits
) -> tuple[Columns, Columns]:
    """The labels and the columns to show, for `rows` that were read earlier."""
    count, chosen, shown = rows.matrix.shape[0], Annotations(rows.ids), dict[str, Any]()
    labels: Columns = {}
    with ExitStack() as stack:
        if path:
            stack.enter_context(blamed_on(path))
            if (file := stack.enter_context(opened(path, limits))).format == "packed":
                labels, own = read_packed_columns(
                    file, rows.ids.values if rows.ids else None, count
                )
                shown |= own
            else:
                rows = replace(rows, columns=[])
                chosen.labels = join_labels(rows, rows.ids, file, options)
        if options.labels and not chosen.labels:
            chosen.labels = choose_labels(rows.columns, options.labels)
        shown |= choose_shown(rows, options.show)
        labels = labels or as_columns(chosen.label_values(), None, count)
        return labels, as_columns(shown, None, count, "values")


def _columns_in(file: File, options: ReadOptions) -> list[Column]:
    if file.format == "npy":
        array = npy.load(file, ReadOptions())
        return [Column("labels", "the array", lambda: array, candidate=True)]
    if file.format in ("folder", "packed"):
        raise InputError("Labels can come from a single file, and this is a folder or an archive.")
    content = content_of(file, ReadOptions(encoding=options.encoding))
    if isinstance(content, Table):
        filled = (content.kinds != EMPTY).any(axis=0)
        return [column_of(content, i, AS_TEXT if x else AS_EMPTY) for i, x in enumerate(filled)]
    held = [*filter(None, [content.ids]), *content.columns]
    return [replace(column, candidate=True) for column in held]


def _joined(
    columns: Sequence[Column], wanted: Sequence[str], ids: Column | None, rows: int
) -> tuple[list[Column], list[Column], list[str]]:
    """Put a second file's columns in the order of the data: by id if both have ids.

    Return its labels, all of its columns, and what there is to say of them.
    """
    asked = choose_labels(columns, wanted) if wanted else []
    rest = [column for column in columns if column not in asked and column.candidate]
    key = _key(rest, ids) if len(rest) + len(asked) > 1 else None
    rest = [column for column in rest if column is not key]
    if not (labels := asked or (rest if len(rest) == 1 else choose_labels(rest, ()))):
        names = quoted_list([column.name for column in columns])
        raise InputError(f"Choose the column with --labels from {names}.")

    held = len(labels[0].values)
    if ids and key and (_shared(key, ids) or not (is_counter(key) and _is_unnamed(key))):
        for column in labels:
            order = rows_by_id(ids.values, key.values, column.values, key.title)
        how = f"matched by the ids in {key.title}"
    elif held == rows:
        order, how = np.arange(rows), "taken in order"
    else:
        raise InputError(
            f"The data has {rows:,} rows and needs as many labels, but there are {held:,}."
        )
    joined = {c: _reordered(c, order, how) for c in columns if c in labels or c in rest}
    unused = held - len(np.unique(order))
    notes = [f"Left out {counted(unused, 'label')} for which the data has no row."] * bool(unused)
    return [joined[column] for column in labels], list(joined.values()), notes


def _key(columns: Sequence[Column], ids: Column | None) -> Column | None:
    """The column that holds the most of the data's ids, or else the one that looks like ids."""
    shared = {c: _shared(c, ids) for c in columns if ids and c.variety > 0.5}
    if any(shared.values()):
        return max(shared, key=shared.__getitem__)
    return likeliest_ids([c for c in columns if np.asarray(c.numbers_or_values).dtype.kind != "f"])


def _shared(column: Column, ids: Column) -> int:
    return int(id_index(ids.values).isin(id_index(column.values)).sum())


def _reordered(column: Column, order: NDArray[np.intp], how: str) -> Column:
    return replace(
        column,
        title=f"{column.title} of the labels file, {how}",
        load=lambda: column.values[order],
        parse=lambda: np.asarray(column.numbers_or_values)[order],
        aside="the labels file's other columns",
    )


def _is_unnamed(column: Column) -> bool:
    return names_nothing(column.name) or column.name == column.title
