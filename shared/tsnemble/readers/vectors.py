"""A table's column of vectors, held as lists or written out as text."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.source import AS_ASKED, AS_LISTS, Source
from tsnemble.readers.tables.cells import NUMBER, VECTOR, Table, matches
from tsnemble.wording import counted, quoted, quoted_list

VECTORS = "vector"  # the name of a column of vectors that has none
_SAMPLE = 20  # rows
_ROWS_AT_ONCE = 2_000  # of text, which Arrow holds in pieces of under 2 GB


def as_source(table: Table, reasons: list[str], chosen: Collection[int]) -> Source | None:
    """If the features are a column of vectors, set the other numbers aside among the `reasons`."""
    spoiled = np.flatnonzero(table.kinds[:_SAMPLE].any(axis=0)).tolist()
    found = [i for i in spoiled if reasons[i] != AS_ASKED and _holds_vectors(table.cells(i))]
    found = [i for i in found if i in chosen or not chosen]
    for i in {*found, *(i for i in spoiled if pa.types.is_nested(table.cells(i).type))}:
        reasons[i] = AS_LISTS
    plain = reasons.count("")
    if chosen and found and plain + len(found) > 1:
        raise InputError("A column of vectors is mapped alone; name just one with --features.")
    if not (found := found if chosen else _likeliest(table, found, plain)):
        return None
    reasons[:] = [why or "as not in the vectors" for why in reasons]
    reasons[column := found[0]] = ""
    summary = f"The features are the vectors in {table.title(column)}."
    return Source(_matrix(table, column), summary, is_embedding=True, notes=table.notes)


def is_number_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def is_vector_type(kind: pa.DataType) -> bool:
    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return is_list and is_number_type(kind.value_type)


def _holds_vectors(cells: pa.ChunkedArray) -> bool:
    if not pa.types.is_string(cells.type):
        return is_vector_type(cells.type)
    first = cells[:_SAMPLE].drop_null()
    return bool(2 * matches(first, f"(?s) *({VECTOR})").sum() > len(first))


def _likeliest(table: Table, columns: Sequence[int], plain: int) -> list[int]:
    """The one column that is meant, if any is, in a table that also has `plain` numbers."""
    samples = {i: _lists(table, i, 0, _SAMPLE).drop_null().to_pylist() for i in columns}
    fractional = [i for i, rows in samples.items() if any(x and x % 1 for row in rows for x in row)]
    # Whole numbers may be tokens or tags, whose number varies from row to row.
    lengths = {
        i: np.bincount([len(row) for row in rows], minlength=1) for i, rows in samples.items()
    }
    even = [i for i, counts in lengths.items() if counts.max() >= 0.75 * counts.sum()]
    found = fractional or [i for i in even if lengths[i].argmax() > plain or not samples[i]]
    if len(found) > 1 or (found and 0 < lengths[found[0]].argmax() <= plain):
        names = quoted_list([table.column_names[i] for i in found])
        raise InputError(
            f"There are vectors in {names}, and more than one thing could be mapped; "
            "choose with --features."
        )
    return found


def _matrix(table: Table, column: int) -> NDArray[Any]:
    starts, title = range(0, len(table.numbers), _ROWS_AT_ONCE), table.title(column)
    parts = [_lists(table, column, start, _ROWS_AT_ONCE) for start in starts]
    lengths = np.concatenate([pc.list_value_length(x).fill_null(0).to_numpy() for x in parts])
    usual = np.bincount(lengths, minlength=2)[1:].argmax() + 1
    if (odd := np.flatnonzero(lengths != usual)).size:
        raise InputError(
            f"At {table.place(odd[0])}, {title}, the vector has "
            f"{counted(lengths[odd[0]], 'value')} where most have {usual}."
        )
    matrix = np.concatenate([pc.list_flatten(x).to_numpy() for x in parts]).reshape(-1, usual)
    if not (finite := np.isfinite(matrix).all(axis=1)).all():
        place = table.place(int(finite.argmin()))
        raise InputError(f"At {place}, {title}, the vector has a missing or infinite value.")
    return matrix


def _lists(table: Table, column: int, start: int, count: int) -> pa.ChunkedArray:
    cells = table.cells(column)[start : start + count]
    if is_vector_type(cells.type):
        return cells
    # Python writes np.float32(0.5) for each value of a list that was made from an array.
    text = pc.replace_substring_regex(cells, r"np\.[a-z]+[0-9]*|^ *(array|tensor)|dtype=.*", "")
    for mark in ",;()":
        text = pc.replace_substring(text, mark, " ")
    words = pc.ascii_split_whitespace(pc.ascii_trim(text, "[]{} \t\r\n"))
    try:
        return words.cast(pa.list_(pa.float64()))
    except pa.ArrowInvalid:
        first = matches(pc.list_flatten(words), f"{NUMBER['auto']}|nan|-?inf").argmin()
        row, word = pc.list_parent_indices(words)[first].as_py(), pc.list_flatten(words)[first]
        raise InputError(
            f"At {table.place(start + row)}, {table.title(column)}, the vector has "
            f"{quoted(word.as_py())}, which is not a number; save the vectors in full."
        ) from None
