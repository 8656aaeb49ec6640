"""Where a table starts among the rows of a text file or a sheet, and what is not part of it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from tsnemble.errors import InputError
from tsnemble.readers.names import names_genes, names_labels, names_rows
from tsnemble.readers.tables.cells import (
    EMPTY,
    MEASURED,
    MISSING,
    WORD,
    Decimal,
    Table,
    is_measured,
    parse_columns,
)
from tsnemble.wording import counted, quoted

Row: TypeAlias = list[str]  # cells without the spaces around them

NO_ROWS = "The file has no rows of data."
HEAD_ROWS = 500  # the most rows that are looked at to find the header
_is_value = re.compile(f"|{MEASURED}|{MISSING}").fullmatch
_is_total = re.compile(r"(?i)(grand |column )?(totals?|sum|mean|average|median):?").fullmatch


class Layout(NamedTuple):
    unit: str  # what the file calls a row: "line" or "row"
    width: int
    start: int  # the first row of data, from 0
    header: Row  # empty if there is none


class Head:
    """A file's first rows. The lower of them show what a row of data looks like."""

    def __init__(self, head: Sequence[Row], unit: str) -> None:
        self.head, self.unit, rows = head, unit, [row for row in head if any(row)]
        if not rows:
            raise InputError("The file is empty.")
        if not is_remark(rows[len(rows) * 3 // 4]) or not is_remark(rows[-1]):  # or ids are #1, #2
            rows = [row for row in rows if not is_remark(row)]
        self.rows, lower = rows, rows[len(rows) // 2 :]
        self.width = Counter(map(len, lower)).most_common(1)[0][0]
        self.columns = list(zip(*[x for x in lower if len(x) == self.width][:20], strict=True))
        self.used = sum(map(any, self.columns))
        self.numeric = [i for i, cells in enumerate(self.columns) if _mostly_measured(cells)]
        if len(rows) == 1 and not self.numeric:
            raise InputError(NO_ROWS)

    def layout(self, has_header: str, spaced: bool = False) -> Layout:
        """In a file that is `spaced`, the words of a title look like fields."""
        head, width = self.head, self.width
        first = next((i for i, row in enumerate(head) if self._fits(row)), len(head))
        top = None if has_header == "no" else self._row_of_words(first)
        if top is None:  # a damaged row of data must not pass for a title
            first = next((i for i in range(first) if self._nearly_fits(head[i])), first)
            top = first = head.index(self.rows[0]) if first == len(head) else first
            for row in [] if spaced else [x for x in head[:first] if not is_remark(x)]:
                if sum(map(bool, row)) > max(2, self.used / 2) and len(row) != width:
                    raise ragged(first + 1, head[first], len(row))
            if has_header == "no" or (has_header == "auto" and not self._is_header(first)):
                return Layout(self.unit, width, first, [])
        names = _uncommented(head[top])
        # R leaves out the name of the row names; a separator at the end of each row looks the same.
        row_names = len(names) < width and any(self.columns[-1])
        if row_names and not self._may_name_rows(self.columns[0]):
            raise ragged(first + 1, head[first], len(names))
        if len(names) < width - 1 or any(names[width:]):
            raise ragged(top + 1, head[top], width, header=False)
        return Layout(self.unit, width, top + 1, ([""] * row_names + names + [""])[:width])

    def _fits(self, row: Row) -> bool:
        if len(row) != self.width or row not in self.rows:
            return False
        values = sum(bool(row[i] and _is_value(row[i])) for i in self.numeric)
        return 2 * values > len(self.numeric) if self.numeric else any(self._recurring(row))

    def _nearly_fits(self, row: Row) -> bool:
        if len(row) != self.width or row not in self.rows:
            return row in self.rows and _mostly_measured(row)
        return any(self._recurring(row)) or any(is_measured(row[i]) for i in self.numeric)

    def _others(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other is not row and len(other) == self.width]

    def _recurring(self, row: Row) -> Row:
        """A label comes again further down its column, and the column's name does not."""
        return [a for other in self._others(row) for a, b in zip(row, other, strict=True) if a == b]

    def _may_name_rows(self, cells: Sequence[str]) -> bool:
        return 0 not in self.numeric or len(set(filter(str.isdigit, cells))) == len(cells)

    def _row_of_words(self, data: int) -> int | None:
        """The row nearest to the data that names most columns, or the top one of several such."""
        for i in reversed([i for i in range(data) if any(self.head[i])]):
            names = _uncommented(self.head[i])
            fits = len(names) >= self.width - 1 and not any(names[self.width :])
            cells = (
                names
                if len(names) != self.width
                else [names[j] for j in self.numeric if j or names[0]]
            )
            if (
                fits
                and 2 * sum(map(bool, names)) >= self.used
                and not (cells and all(map(_is_value, cells)))
            ):
                # A second header row is then refused as data, and a damaged first row is not lost.
                while i and len(above := self.head[i - 1]) == self.width and not is_remark(above):
                    if sum(map(bool, above)) < self.used - (not above[0]):
                        break
                    i -= 1
                return i
        return None

    def _is_header(self, first: int) -> bool:
        """Whether a first row of numbers is names, such as pandas' 0, 1, 2. Ask if in doubt."""
        others = self._others(row := self.head[first])
        if not others or len(row) != self.width:
            return False
        for i, cell in enumerate(row):
            telling = names_rows(cell) or names_labels(cell) or names_genes(cell) or not (i or cell)
            if telling and not any(other[i] == cell for other in others):
                return bool(cell) or self._may_name_rows([x[0] for x in others])  # or it is missing
        if not (numeric := [i for i in self.numeric if is_measured(row[i])][:200]):
            return False
        cells = pd.Series([x[i].replace(",", ".") for x in (row, *others) for i in numeric])
        top, *rest = pd.to_numeric(cells, errors="coerce").to_numpy(float).reshape(-1, len(numeric))
        plain, *whole = (all(x[i].lstrip("-").isdigit() for i in numeric) for x in (row, *others))
        with np.errstate(all="ignore"):
            counts = plain and top[0] in (0, 1) and (np.diff(top) == 1).all()
            so_does_data = len(top) > 1 and (np.diff(rest[-1]) == 1).all()
            if counts and (not all(whole) or len(top) >= 8) and not so_does_data:
                return True
            low, high = np.min(rest, axis=0), np.max(rest, axis=0)  # years and masses lie far off
            far_off = (np.maximum(top - high, low - top) > 2 * (high - low)).mean() > 0.75
            odd = (
                len(rest) > 5 and len(set(top)) == len(top) > 1 and (far_off or plain > any(whole))
            )
            scale = _is_scale(top) and not any(map(_is_scale, rest))
        if odd or scale or (counts and top[0] == 0 and len(top) > 1):
            raise InputError(
                f"The numbers in {self.unit} {first + 1} are unlike the rest, so they may be "
                "column names or data; say which with --header yes or --header no."
            )
        return False


def build_table(
    layout: Layout,
    columns: Sequence[pa.ChunkedArray],
    decimal: Decimal,
    skipped: Sequence[int] = (),
) -> Table:
    """Parse the rows from `layout.start` on, of which those numbered `skipped` are absent."""
    unit, _, start, header = layout
    lines = np.setdiff1d(np.arange(len(columns[0]) + len(skipped)) + start + 1, skipped, True)
    numbers, kinds = parse_columns(columns, decimal)
    rows, above = np.flatnonzero((kinds != EMPTY).any(axis=1)), start - bool(header)
    notes = {
        f"Skipped {counted(above, unit)} above the table.": above,
        f"The header is {unit} {start}.": above and header,
        f"There is no header: {unit} {start + 1} is data.": not header,
        f"Skipped {counted(len(skipped), 'blank or comment line')} in the table.": skipped,
        f"Skipped {counted(len(kinds) - len(rows), f'empty {unit}')}.": len(rows) < len(kinds),
    }
    while len(rows) > 1 and len(words := np.flatnonzero(kinds[rows[-1]] == WORD)) == 1:
        word = (cells := columns[words[0]])[rows[-1]].as_py()
        if not _is_total(word.strip()) or cells.index(word).as_py() < rows[-1]:  # a label recurs
            break
        notes[
            f"Left out {unit} {lines[rows[-1]]}, {quoted(word)}, which sums up the other rows."
        ] = 1
        rows = rows[:-1]
    if not len(rows):
        raise InputError(NO_ROWS)
    if len(rows) < len(kinds):
        numbers, kinds, lines = numbers[rows], np.asfortranarray(kinds[rows]), lines[rows]
        columns = [column.take(rows) for column in columns]
    said = [note for note, applies in notes.items() if applies]
    return Table(
        header,
        numbers,
        kinds,
        columns.__getitem__,
        lambda row: f"{unit} {lines[row]}",
        decimal,
        (),
        said,
    )


def is_remark(row: Row) -> bool:
    """A comment, or the fence around a table that was pasted from Markdown."""
    return bool(row) and row[0].startswith(("#", "```"))


def ragged(number: int, row: Row, width: int, header: bool = True) -> InputError:
    return InputError(
        f"Line {number} ({quoted(row[0])}) has {counted(len(row), 'field')} where "
        f"{'the header has' if header else 'the other lines have'} {width}."
    )


def _mostly_measured(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(is_measured(cell)) for cell in cells) > sum(map(bool, cells))


def _uncommented(row: Row) -> Row:
    return [row[0].removeprefix("#").strip(), *row[1:]]  # NumPy writes "# " before a header


def _is_scale(values: Any) -> bool:
    """Many values in order, or a few at even steps."""
    steps = np.diff(values).round(9)
    ordered = (steps > 0).all() or (steps < 0).all()
    return bool(ordered and (len(values) >= 10 or (len(values) >= 4 and len(set(steps)) == 1)))
