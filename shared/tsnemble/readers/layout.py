"""Where a table starts among the rows of a text file or a sheet, and what is not part of it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from tsnemble.dataset import counted
from tsnemble.errors import InputError
from tsnemble.readers.cells import (
    MEASURED,
    MISSING,
    Decimal,
    Kind,
    Table,
    parse_columns,
    trimmed,
)
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import names_features, names_ids, names_labels, quoted

Row: TypeAlias = list[str]  # cells without the spaces around them

NO_ROWS = "The file has no rows of data."
HEAD_ROWS = 500  # the most rows that are looked at to find the header
is_measured = re.compile(MEASURED).fullmatch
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
    above = [i for i in range(first) if any(head[i])]
    header = None if options.header == "no" else _header_row(head, above, body)
    if header is None:
        # A first row that is damaged must not pass for a title.
        first = next((i for i in above if body.nearly_fits(head[i])), first)
        first = head.index(body.rows[0]) if first == len(head) else first
        for row in head[:first]:
            like_header = sum(map(bool, row)) > max(2, body.used / 2) and not is_remark(row)
            if like_header and not spaced and len(row) != width:
                raise ragged(first + 1, head[first], len(row))
        if options.header == "no" or not (
            options.header == "yes" or _numbers_are_names(head[first], body, f"{unit} {first + 1}")
        ):
            return Layout(unit, width, first, None)
        header = first

    names = _uncommented(head[header])
    # R leaves out the name of the row names; a separator at the end of each row looks the same.
    row_names = len(names) < width and any(body.columns[-1])
    if row_names and 0 in body.numeric and not _could_name_rows(body.columns[0]):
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
        text=lambda column: trimmed(columns[column]),
        place=lambda row: f"{unit} {lines[row]}",
        row_names=layout.row_names,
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


def _could_name_rows(cells: Sequence[str]) -> bool:
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _uncommented(row: Row) -> Row:
    """NumPy writes "# " before a header."""
    return [row[0].removeprefix("#").strip(), *row[1:]]


def _header_row(head: Sequence[Row], above: list[int], body: _Body) -> int | None:
    """The row nearest to the data that names most columns, or the top one of several such."""
    width, used = body.width, body.used
    for i in reversed(above):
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


def _numbers_are_names(row: Row, body: _Body, place: str) -> bool:
    """Whether a first row of numbers is a header, such as pandas' 0, 1, 2 or wavelengths."""
    others = body.others(row)[-100:]
    if not others or len(row) != body.width:
        return False
    for i, cell in enumerate(row):
        telling = (
            names_ids(cell) or names_labels(cell) or names_features(cell) or (i, cell) == (0, "")
        )
        if telling and not any(other[i] == cell for other in others):
            # An empty corner above fractions is a missing value instead.
            return bool(cell) or 0 not in body.numeric or _could_name_rows([o[0] for o in others])

    numeric = [i for i in body.numeric if is_measured(row[i])]

    def is_whole(cells: Row) -> bool:
        return all(cells[i].lstrip("-").isdigit() for i in numeric)

    def steps(cells: Row) -> set[float]:
        digits = [cells[i].replace(",", ".") for i in numeric]
        plain = all(re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", cell) for cell in digits)
        return set(np.diff(np.array(digits, float)).round(9)) if plain else {0.0}

    def is_scale(cells: Row) -> bool:
        gaps = steps(cells) or {0.0}
        ordered = min(gaps) > 0 or max(gaps) < 0
        return ordered and (len(numeric) >= 10 or (len(gaps) == 1 and len(numeric) >= 4))

    counts = [row[i] for i in numeric] in (
        [str(i + s) for i in range(len(numeric))] for s in (0, 1)
    )
    whole = sum(map(is_whole, others))
    if counts and (whole < len(others) or len(numeric) >= 8) and steps(others[-1]) != {1.0}:
        return bool(numeric)
    # Such as years above fractions.
    codes = (
        is_whole(row)
        and not whole
        and len(others) > 5
        and len({row[i] for i in numeric}) == len(numeric) > 1
    )
    scale = is_scale(row) and not any(map(is_scale, others))
    if codes or scale or (counts and row[0] == "0" and len(numeric) > 1):
        raise InputError(
            f"The numbers in {place} are unlike the rest, so they may be column names or data; "
            "say which with --header yes or --header no."
        )
    return False
