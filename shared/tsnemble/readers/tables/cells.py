"""A table as columns of cells, and the number that each cell holds."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsnemble.wording import quoted

Decimal: TypeAlias = Literal["auto", "point", "comma"]  # "auto" takes no thousands separators
# The kinds of cell. An unreadable one is a measurement that is not a plain number.
READABLE, EMPTY, ABSENT, UNREADABLE, WORD = range(5)


def _number(mark: str, group: str | None) -> str:
    grouped = f"|[1-9][0-9]{{0,2}}([{group}' \u00a0\u202f’][0-9]{{3}})+" if group else ""
    return f"[+−-]?(([0-9]+{grouped})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?"


# Python and Arrow both run these, so they keep to the syntax that the two share.
NUMBER = {"auto": _number(".", None), "point": _number(".", ","), "comma": _number(",", ".")}
MISSING = r"(?i:n[./]?[ad]\.?|[+-]?(nan|inf|infinity)|null|none|missing|<na>|#n/a|[-–—.?]+)"
_ITEM = r"(np\.[a-z]+[0-9]*\()?-?[0-9][0-9.e+-]*\)?"
VECTOR = rf"[a-z]*[\[({{]+ *({_ITEM}[,; ]+){{2}}-?[0-9n].*|(-?[0-9]+\.[0-9e-]+[,; ]+){{2}}-?[0-9].*"
# Meant as a measurement, whether or not it can be read: 1,5 or 12% or <LOD or #DIV/0!
_ANY = f"{NUMBER['point']}|{NUMBER['comma']}"
MEASURED = f"[(+−-]?[$€£¥~]? ?({_ANY}) ?[%$€£¥*)]?|[<>≤≥][^<>]{{1,20}}|#[A-Z/0]+[!?]|{VECTOR}"
is_measured = re.compile(MEASURED).fullmatch


@dataclass(frozen=True)
class Table:
    """Cells below a header. `numbers` and `kinds` are (rows, columns); NaN marks no number."""

    header: Sequence[str]  # empty if there is none
    numbers: NDArray[np.floating[Any]]
    kinds: NDArray[np.uint8]
    cells: Callable[[int], pa.ChunkedArray]  # one column as it was written
    place: Callable[[int], str]  # where in the file a row is, such as "line 8"
    decimal: Decimal = "auto"
    marked: Container[int] = ()  # columns that the file itself marks as row names or categories
    notes: list[str] = field(default_factory=list)

    @cached_property
    def column_names(self) -> list[str]:
        """Columns with no name go by their position."""
        return [
            x or f"column {i + 1}" for i, x in enumerate(self.header or [""] * len(self.kinds.T))
        ]

    def title(self, column: int) -> str:
        name = self.column_names[column]
        return f"column {quoted(name)}" if self.header and self.header[column] else name

    def text(self, column: int) -> pa.Array:
        return _trimmed(self.cells(column))

    def is_whole(self, column: int) -> bool:
        return not (np.floor(self.numbers[:, column]) < self.numbers[:, column]).any()


def parse_columns(
    columns: Sequence[pa.ChunkedArray], decimal: Decimal, dtype: type = np.float64
) -> tuple[NDArray[np.floating[Any]], NDArray[np.uint8]]:
    """Return the `numbers` and `kinds` of columns of text, numbers or lists; null is empty."""
    numbers: NDArray[np.floating[Any]] = np.empty((len(columns[0]), len(columns)), dtype)
    kinds = np.zeros(numbers.shape, np.uint8, order="F")
    step = max(2**19 // len(columns), 2**9)
    for start in range(0, len(numbers), step):
        rows = slice(start, start + step)
        values = _parse_block([column[rows] for column in columns], decimal, kinds[rows].T)
        np.add(values.T, 0.0, out=numbers[rows])  # turns -0 into 0, as some programs do
    return numbers, kinds


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, f"^({pattern})$"))


def decimal_mark(cells: Iterable[str]) -> Decimal:
    """The mark that most cells prove, as 0,43 does and 7,996 does not; "auto" if none does."""
    point, comma = re.compile(NUMBER["point"]), re.compile(NUMBER["comma"])
    fits = Counter((bool(point.fullmatch(c)), bool(comma.fullmatch(c))) for c in cells)
    lead = fits[True, False] - fits[False, True]
    return "point" if lead > 0 else "comma" if lead < 0 else "auto"


def _parse_block(columns: list[pa.ChunkedArray], decimal: Decimal, kinds: Any) -> NDArray[Any]:
    """Return the values and fill in the `kinds`, both with a row for each column."""
    values, mixed = np.zeros(kinds.shape), []
    for i, plain in enumerate(columns):
        if decimal == "comma" and pa.types.is_string(plain.type):  # a point then fails the cast
            plain = pc.replace_substring(pc.replace_substring(plain, ".", "_"), ",", ".")
        try:
            values[i] = plain.cast(pa.float64(), safe=False).to_numpy()  # Arrow rounds correctly
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            mixed.append(i)
    for i in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
        kinds[i] = np.where(columns[i].is_null(), EMPTY, ~np.isfinite(values[i]) * ABSENT)
    if mixed:
        text = pa.concat_arrays([_trimmed(columns[i]) for i in mixed])
        values[mixed], kinds[mixed] = (
            x.reshape(len(mixed), -1) for x in _parse_each(text, decimal)
        )
    return values


def _trimmed(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_nested(column.type):
        column = pc.if_else(column.is_valid(), "[…]", "")
    return pc.utf8_trim_whitespace(column.cast(pa.large_string()).combine_chunks()).fill_null("")


def _parse_each(text: pa.Array, decimal: Decimal) -> tuple[NDArray[Any], NDArray[Any]]:
    kinds, values = np.full(len(text), WORD, np.uint8), np.full(len(text), np.nan)
    rows = np.flatnonzero(matches(text, f"|{MISSING}|{MEASURED}"))
    for kind, pattern in enumerate((NUMBER[decimal], "", MISSING, MEASURED)):
        hits = matches(text.take(rows), pattern)
        kinds[rows[hits]], rows = kind, rows[~hits]
    mark = "," if decimal == "comma" else "."
    digits = pc.replace_substring(text.filter(kinds == READABLE), "−", "-")
    digits = pc.replace_substring_regex(digits, f"[^0-9eE{mark}+-]", "")
    values[kinds == READABLE] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    kinds[np.isinf(values)] = ABSENT
    return values, kinds
