"""A table as columns of cells, and the number that each cell holds."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Decimal: TypeAlias = Literal["auto", "point", "comma"]  # "auto" takes no thousands separators


def _number(mark: str, group: str | None) -> str:
    grouped = f"|[1-9][0-9]{{0,2}}([{group}' \u00a0\u202f’][0-9]{{3}})+" if group else ""
    return f"[+−-]?(([0-9]+{grouped})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?"


# Python and Arrow both run these, so they keep to the syntax that the two share.
NUMBER = {"auto": _number(".", None), "point": _number(".", ","), "comma": _number(",", ".")}
MISSING = r"(?i:n[./]?[ad]\.?|[+-]?(nan|inf|infinity)|null|none|missing|<na>|#n/a|[-–—.?]+)"
# Meant as a measurement, whether or not it can be read: 1,5 or 12% or <LOD or #DIV/0!
MEASURED = (
    f"[(+−-]?[$€£¥~]? ?({NUMBER['point']}|{NUMBER['comma']}) ?[%$€£¥*)]?|[<>≤≥].+|#[A-Z/0]+[!?]"
)
is_measured = re.compile(MEASURED).fullmatch


class Kind(IntEnum):
    NUMBER = 0
    EMPTY = 1
    MISSING = 2
    UNREADABLE = 3  # a measurement that is not a plain number
    WORD = 4


@dataclass(frozen=True)
class Table:
    """Cells below a header. `numbers` and `kinds` are (rows, columns); NaN marks no number."""

    names: Sequence[str] | None  # None if there is no header
    numbers: NDArray[np.floating[Any]]
    kinds: NDArray[np.uint8]
    cells: Callable[[int], pa.ChunkedArray]  # one column as it was written
    place: Callable[[int], str]  # where in the file a row is, such as "line 8"
    marked: Container[int] = ()  # columns that the file itself marks as row names or categories
    notes: list[str] = field(default_factory=list)

    def text(self, column: int) -> pa.Array:
        return _trimmed(self.cells(column))

    def column_names(self) -> list[str]:
        """Columns with no name go by their position."""
        names = self.names or [""] * self.numbers.shape[1]
        return [name or f"column {i + 1}" for i, name in enumerate(names)]

    def without_rows(self, unwanted: NDArray[np.bool_], note: str) -> Self:
        rows = np.flatnonzero(~unwanted)
        return replace(
            self,
            numbers=self.numbers[rows],
            kinds=self.kinds.T.take(rows, axis=1).T,
            cells=lambda column: self.cells(column).take(rows),
            place=lambda row: self.place(rows[row]),
            notes=[*self.notes, note],
        )


def parse_columns(
    columns: Sequence[pa.ChunkedArray], decimal: Decimal, dtype: type = np.float64
) -> tuple[NDArray[np.floating[Any]], NDArray[np.uint8]]:
    """Return the `numbers` and `kinds` of columns of text or numbers, where null is empty."""
    shape = len(columns[0]), len(columns)
    numbers: NDArray[np.floating[Any]] = np.empty(shape, dtype)
    kinds = np.zeros(shape, np.uint8, order="F")
    step = max(2**19 // len(columns), 2**9)
    block = np.empty((len(columns), min(step, shape[0])))
    for start in range(0, shape[0], step):
        rows = slice(start, start + step)
        values = block[:, : len(numbers[rows])]
        _parse_block([column[rows] for column in columns], decimal, values, kinds[rows].T)
        np.add(values.T, 0.0, out=numbers[rows])  # turns -0 into 0, as some programs do
    return numbers, kinds


def _parse_block(
    columns: list[pa.ChunkedArray], decimal: Decimal, values: NDArray[Any], kinds: NDArray[Any]
) -> None:
    """Fill `values` and `kinds`, which have a row for each column."""
    mixed = []
    for i, column in enumerate(columns):
        try:
            values[i] = _plain_numbers(column, decimal).to_numpy()
        except pa.ArrowInvalid:
            mixed.append(i)
            values[i] = 0
    for i in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
        missing = ~np.isfinite(values[i]) * Kind.MISSING
        kinds[i] = np.where(columns[i].is_null().to_numpy(), Kind.EMPTY, missing)
    if mixed:
        text = _trimmed(pa.chunked_array([part for i in mixed for part in columns[i].chunks]))
        values[mixed], kinds[mixed] = (
            x.reshape(len(mixed), -1) for x in _parse_each(text, decimal)
        )


def _trimmed(column: pa.ChunkedArray) -> pa.Array:
    text = column.cast(pa.large_string()).combine_chunks()
    return pc.utf8_trim_whitespace(text).fill_null("")


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False))


def decimal_mark(cells: Iterable[str]) -> Decimal:
    """The mark that most cells prove, as 0,43 does and 7,996 does not; "auto" if none does."""
    point, comma = re.compile(NUMBER["point"]), re.compile(NUMBER["comma"])
    fits = Counter((bool(point.fullmatch(c)), bool(comma.fullmatch(c))) for c in cells)
    lead = fits[True, False] - fits[False, True]
    return "point" if lead > 0 else "comma" if lead < 0 else "auto"


_SWAP_MARKS = bytes.maketrans(b",.", b".,")  # a point between thousands then fails the cast
_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())


def _plain_numbers(column: pa.ChunkedArray, decimal: Decimal) -> pa.ChunkedArray:
    """The quick way, for a column that holds only numbers. Arrow rounds correctly."""
    if decimal == "comma" and pa.types.is_string(column.type):
        text = pa.concat_arrays(column.chunks)
        valid, offsets, letters = text.buffers()
        swapped = pa.py_buffer(bytes(letters or b"").translate(_SWAP_MARKS))
        text = pa.Array.from_buffers(text.type, len(text), [valid, offsets, swapped])
        column = pa.chunked_array([text])
    return pc.call_function("cast", [column], _TO_FLOAT)


def _parse_each(text: pa.Array, decimal: Decimal) -> tuple[NDArray[Any], NDArray[Any]]:
    kinds, values = np.full(len(text), Kind.WORD, np.uint8), np.full(len(text), np.nan)
    open_rows = np.flatnonzero(matches(text, f"^(|{MISSING}|{MEASURED})$"))
    for kind, pattern in (
        (Kind.NUMBER, NUMBER[decimal]),
        (Kind.EMPTY, ""),
        (Kind.MISSING, MISSING),
        (Kind.UNREADABLE, MEASURED),
    ):
        if len(open_rows):
            hits = matches(text.take(open_rows), f"^({pattern})$")
            kinds[open_rows[hits]], open_rows = kind, open_rows[~hits]

    if (kinds != Kind.NUMBER).all():
        return values, kinds
    mark = "," if decimal == "comma" else "."
    digits = pc.replace_substring(text.filter(kinds == Kind.NUMBER), "−", "-")
    digits = pc.replace_substring_regex(digits, f"[^0-9eE{mark}+-]", "")
    values[kinds == Kind.NUMBER] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    kinds[np.isinf(values)] = Kind.MISSING
    return values, kinds
