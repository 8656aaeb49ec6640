"""Where a table starts among the rows of a text file or a sheet, and what is not part of it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from tsnemble.errors import InputError
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.tables.cells import (
    MEASURED,
    MISSING,
    Decimal,
    Kind,
    Table,
    is_measured,
    parse_columns,
)
from tsnemble.readers.tables.first_row import could_name_rows, is_header
from tsnemble.wording import counted, quoted

Row: TypeAlias = list[str]  # cells without the spaces around them

NO_ROWS = "The file has no rows of data."
HEAD_ROWS = 500  # the most rows that are looked at to find the header
_is_value = re.compile(f"{MEASURED}|{MISSING}").fullmatch
_is_total = re.compile(r"(grand |column )?(totals?|sum|mean|average|median):?", re.I).fullmatch


@dataclass(frozen=True)
class Layout:
    unit: str  # what the file calls a row: "line" or "row"
    width: int
    start: int  # the first row of data, from 0
    names: Row | None
    row_names: bool = False


@dataclass(frozen=True)
class _Body:
    """What a row of data looks like, going by the lower rows of a file's head."""

    rows: list[Row]  # all that are neither blank nor remarks
    columns: list[tuple[str, ...]]  # a sample of each column
    numeric: list[int]

    @classmethod
    def of(cls, head: Sequence[Row]) -> Self:
        rows = [row for row in head if any(row)]
        if not rows:
            raise InputError("The file is empty.")
        if not is_remark(rows[len(rows) * 3 // 4]) or not is_remark(rows[-1]):  # or ids are #1, #2
            rows = [row for row in rows if not is_remark(row)]
        lower = rows[len(rows) // 2 :]
        width = Counter(map(len, lower)).most_common(1)[0][0]
        columns = list(zip(*[row for row in lower if len(row) == width][:20], strict=True))
        numeric = [i for i, cells in enumerate(columns) if _mostly_measured(cells)]
        if len(rows) == 1 and not numeric:
            raise InputError(NO_ROWS)
        return cls(rows, columns, numeric)

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def used(self) -> int:
        return sum(map(any, self.columns))

    def others(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other is not row and len(other) == self.width]

    def fits(self, row: Row) -> bool:
        if len(row) != self.width or row not in self.rows:
            return False
        if not self.numeric:  # such as a file of labels
            return self._recurs(row)
        return 2 * sum(bool(_is_value(row[i])) for i in self.numeric) > len(self.numeric)

    def nearly_fits(self, row: Row) -> bool:
        if row not in self.rows:
            return False
        if len(row) != self.width:
            return _mostly_measured(row)
        return self._recurs(row) or any(is_measured(row[i]) for i in self.numeric)

    def _recurs(self, row: Row) -> bool:
        """A label comes again further down its column, and the column's name does not."""
        return any(
            a and a == b for other in self.others(row) for a, b in zip(row, other, strict=True)
        )


def is_remark(row: Row) -> bool:
    """A comment, or the fence around a table that was pasted from Markdown."""
    return bool(row) and row[0].startswith(("#", "```"))


def ragged(number: int, row: Row, width: int, header: bool = True) -> InputError:
    return InputError(
        f"Line {number} ({quoted(row[0])}) has {counted(len(row), 'field')} where "
        f"{'the header has' if header else 'the other lines have'} {width}."
    )


def find_layout(head: Sequence[Row], unit: str, options: ReadOptions, spaced: bool) -> Layout:
    """Find the header. In a file that is `spaced`, the words of a title look like fields."""
    body = _Body.of(head)
    width = body.width
    first = next((i for i, row in enumerate(head) if body.fits(row)), len(head))
    header = None if options.header == "no" else _header_row(head[:first], body)
    if header is None:
        first = _first_row(head, first, body, spaced)
        row, place = head[first], f"{unit} {first + 1}"
        if options.header == "no" or (
            options.header == "auto" and not is_header(row, body.others(row), body.numeric, place)
        ):
            return Layout(unit, width, first, None)
        header = first

    names = _uncommented(head[header])
    # R leaves out the name of the row names; a separator at the end of each row looks the same.
    row_names = len(names) < width and any(body.columns[-1])
    if row_names and 0 in body.numeric and not could_name_rows(body.columns[0]):
        raise ragged(first + 1, head[first], len(names))
    if len(names) < width - 1 or any(names[width:]):
        raise ragged(header + 1, head[header], width, header=False)
    return Layout(unit, width, header + 1, ([""] * row_names + names + [""])[:width], row_names)


def build_table(
    layout: Layout,
    columns: Sequence[pa.ChunkedArray],
    decimal: Decimal,
    skipped: Sequence[int] = (),
) -> Table:
    """Parse the rows from `layout.start` on, of which those numbered `skipped` are absent."""
    count = len(columns[0]) + len(skipped)
    lines = np.setdiff1d(np.arange(count) + layout.start + 1, skipped, assume_unique=True)
    unit, notes = layout.unit, []
    if above := layout.start - (layout.names is not None):
        notes.append(f"Skipped {counted(above, unit)} above the table.")
    if layout.names is None:
        notes.append(f"There is no header: {unit} {layout.start + 1} is data.")
    elif above:
        notes.append(f"The header is {unit} {layout.start}.")
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'blank or comment line')} in the table.")
    table = Table(
        layout.names,
        *parse_columns(columns, decimal),
        cells=columns.__getitem__,
        place=lambda row: f"{unit} {lines[row]}",
        marked=[0] if layout.row_names else [],
        notes=notes,
    )
    if (empty := (table.kinds == Kind.EMPTY.value).all(axis=1)).any():
        table = table.without_rows(empty, f"Skipped {counted(empty.sum(), f'empty {unit}')}.")
    return _without_totals(table)


def _without_totals(table: Table) -> Table:
    while len(table.kinds) > 1:
        last = len(table.kinds) - 1
        words = np.flatnonzero(table.kinds[last] == Kind.WORD)
        if len(words) != 1 or not _is_total(word := (text := table.text(words[0]))[last].as_py()):
            break
        if text.index(word).as_py() < last:  # it recurs, so it is a label
            break
        note = f"Left out {table.place(last)}, {quoted(word)}, which sums up the other rows."
        table = table.without_rows(np.arange(last + 1) == last, note)
    return table


def _mostly_measured(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(is_measured(cell)) for cell in cells) > sum(map(bool, cells))


def _uncommented(row: Row) -> Row:
    """NumPy writes "# " before a header."""
    return [row[0].removeprefix("#").strip(), *row[1:]]


def _first_row(head: Sequence[Row], fitting: int, body: _Body, spaced: bool) -> int:
    """Where a table with no header of words starts. A damaged row must not pass for a title."""
    first = next((i for i in range(fitting) if body.nearly_fits(head[i])), fitting)
    first = head.index(body.rows[0]) if first == len(head) else first
    for row in head[:first]:
        like_header = sum(map(bool, row)) > max(2, body.used / 2) and not is_remark(row)
        if like_header and not spaced and len(row) != body.width:
            raise ragged(first + 1, head[first], len(row))
    return first


def _header_row(head: Sequence[Row], body: _Body) -> int | None:
    """The row nearest to the data that names most columns, or the top one of several such."""
    width, used = body.width, body.used
    for i in reversed([i for i, row in enumerate(head) if any(row)]):
        names = _uncommented(head[i])
        # The name of a first column of row numbers is often left empty.
        cells = [names[j] for j in body.numeric if j or names[0]] if len(names) == width else names
        if cells and all(not cell or _is_value(cell) for cell in cells):
            continue
        count = sum(map(bool, names))
        if len(names) >= width - 1 and not any(names[width:]) and 2 * count >= used:
            # A second header row is then refused as data, and a damaged first row is not lost.
            while i and not is_remark(head[i - 1]) and len(head[i - 1]) == width:
                if sum(map(bool, head[i - 1])) < used - (not head[i - 1][0]):
                    break
                i -= 1
            return i
    return None
