"""Which columns of a table are its features: the numbers, unless they are plainly ids or labels."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers import vectors
from tsnemble.readers.choosing import find, matching
from tsnemble.readers.names import names_ids, names_labels, names_nothing, names_rows
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import AS_ASKED, AS_EMPTY, Column, Source
from tsnemble.readers.tables.cells import (
    EMPTY,
    READABLE,
    UNREADABLE,
    WORD,
    Table,
    matches,
    parse_columns,
)
from tsnemble.readers.tables.checks import check_cells, check_unambiguous
from tsnemble.wording import quoted_list

AS_TEXT, AS_CODES = "as text", "as row numbers or codes"


def as_source(table: Table, options: ReadOptions, wanted: Collection[str] = ()) -> Source:
    """`wanted` names the features of a map that these rows are to be placed on."""
    names, every = table.column_names, options.features == "*"
    reasons = [reason_aside(table, i, by_name=not every) for i in range(len(names))]
    chosen = {i for i, name in enumerate(names) if name in wanted}
    if chosen := chosen or (set() if every else matching(options.features, names)):
        reasons = ["" if i in chosen else why or AS_ASKED for i, why in enumerate(reasons)]
    asked = {find(name, names) for name in (options.ids, *options.labels) if name}
    for i in asked | matching(options.drop, names):
        reasons[i] = AS_ASKED
    if source := vectors.as_source(table, reasons, chosen):
        source.columns = [column_of(table, i, why) for i, why in enumerate(reasons)]
        return source
    if not (features := [i for i, why in enumerate(reasons) if not why]):
        raise InputError(
            "The file has no columns of numbers that look like features; "
            f"choose them with --features from {quoted_list(names)}."
        )
    columns = [column_of(table, i, why) for i, why in enumerate(reasons)]
    check_cells(table, features, columns)
    if not options.features:
        check_unambiguous(table, features, columns, bool(options.labels))
    kept = [names[i] for i in features] if table.header else []
    summary = f"The features are {quoted_list(kept)}." if kept else ""
    matrix = _compact(table.numbers, features)
    return Source(matrix, summary, kept, features, columns=columns, notes=table.notes)


def reason_aside(table: Table, i: int, by_name: bool = True) -> str:
    """Why column `i` is not a feature, if it is not. A stray word among numbers is no reason."""
    kinds, x, name = table.kinds[:, i], table.numbers[:, i], table.column_names[i]
    words = int(np.count_nonzero(kinds == WORD))
    if (kinds == EMPTY).all():
        return AS_EMPTY
    unnamed = bool(table.header) and names_nothing(table.header[i])
    is_axis = name.lower() == "y" and not {"x", "X"}.isdisjoint(table.header)
    named = by_name and (names_ids(name) or (names_labels(name) and not is_axis))
    if i in table.marked or (i == 0 and (unnamed or (by_name and names_rows(name)))):
        aside = True
    elif words:
        measured = int(np.isin(kinds, (READABLE, UNREADABLE)).sum())
        aside = unnamed or named or (words > measured and table.is_whole(i))
    elif unnamed or named:  # a label recurs, where a measurement with a label's name seldom does
        recurs = len(np.unique(x)) <= max(len(x) / 2, 5)
        aside = table.is_whole(i) and (unnamed or recurs or names_ids(name))
    else:
        counts = len(x) > 4 and x[-1] - x[0] == len(x) - 1 and (np.diff(x) == 1).all()
        coded = (counts and (i == 0 or table.header)) or (i == 0 and _is_zero_padded(table, i))
        aside = bool(coded) and table.is_whole(i) and len(table.column_names) > 1
    return (AS_TEXT if words else AS_CODES) if aside else ""


def column_of(table: Table, i: int, aside: str) -> Column:
    def load() -> NDArray[Any]:
        """Integers if that changes none of the cells, or else text."""
        integers = matches(text := table.text(i), "0|-?[1-9][0-9]{0,17}").all()
        return np.asarray(text.cast(pa.int64()) if integers else text)

    def parse() -> NDArray[Any]:
        plain = (table.kinds[:, i] < UNREADABLE).all() and not _is_zero_padded(table, i)
        if (values := load()).dtype != object or not plain:
            return values
        return parse_columns([table.cells(i)], table.decimal)[0][:, 0]

    title = table.title(i) + ", set aside from the features" * (aside == AS_CODES)
    return Column(table.column_names[i], title, load, aside, aside in (AS_TEXT, AS_CODES), parse)


def _is_zero_padded(table: Table, i: int) -> bool:
    return bool(matches(table.text(i), "0[0-9]+").any())


def _compact(numbers: NDArray[Any], features: list[int]) -> NDArray[Any]:
    """Move the features to the front of the memory of `numbers`, which spoils the rest."""
    matrix = numbers.ravel()[: len(numbers) * len(features)].reshape(len(numbers), -1)
    step, columns = 2**16 // numbers.shape[1] + 1, np.array(features)
    for start in range(0, len(matrix) if matrix.size < numbers.size else 0, step):
        matrix[start : start + step] = numbers[start : start + step].take(columns, axis=1)
    return matrix
