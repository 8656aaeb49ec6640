"""Excel workbooks."""

import re
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any
from xml.parsers import expat
from zipfile import ZipFile

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum

from tsnemble.readers.cells import Table, decimal_mark
from tsnemble.readers.layout import HEAD_ROWS, build_table, find_layout, is_measured
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import find, left_out, parsing, quoted


def read_workbook(path: Path, options: ReadOptions, limits: Limits) -> Table:
    """Read the sheet that is named, or else the first that is a table of numbers."""
    with parsing("a workbook"), path.open("rb") as file:
        _check_size(path, limits)
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if options.use_rep:
            name = names[find(options.use_rep, names, "sheet")]
        else:
            name = next((name for name in names if _has_numbers(book, name)), names[0])
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )

    rows = [[_as_text(cell) for cell in row] for row in cells]
    layout = find_layout(rows[:HEAD_ROWS], "row", options, spaced=False)
    body = rows[layout.start :]
    columns = [
        pa.chunked_array([[row[i] or None for row in body]], pa.string())
        for i in range(layout.width)
    ]
    decimal = options.decimal
    if any(isinstance(cell, float) and cell % 1 for cell in chain(*cells)):
        decimal = "auto"  # true numbers were given a point above, whatever the sheet shows
    elif decimal == "auto":
        decimal = decimal_mark(chain(*body[:HEAD_ROWS]))
    table = build_table(layout, columns, decimal)
    if others := [other for other in names if other != name]:
        table.notes.append(f"Read sheet {quoted(name)}; --use-rep chooses another.")
        table.notes.extend(left_out(others, "the other sheets"))
    return table


def _as_text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _has_numbers(book: CalamineWorkbook, name: str) -> bool:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEAD_ROWS)
    return sum(any(is_measured(_as_text(cell)) for cell in row) for row in rows) > 3


def _check_size(path: Path, limits: Limits) -> None:
    """A sheet is loaded as one rectangle, which a single far-off cell can make enormous."""
    extent = _Extent()
    with ZipFile(path) as archive:
        for member in archive.infolist():
            data = archive.read(member)
            if re.search(rb"sheetData|[<:]sst\b", data):
                extent.measure(data)
    limits.check_table(extent.rows, extent.columns)
    limits.check_bytes(32 * extent.rows * extent.columns + extent.shared_bytes())


class _Extent:
    """How far the cells that hold a value reach, and how much shared text they repeat."""

    def __init__(self) -> None:
        self.rows = self.columns = 0
        self._lengths: list[int] = []
        self._uses: Counter[str] = Counter()

    def measure(self, xml: bytes) -> None:
        self._row = self._column = 0
        self._shared = self._in_string = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.Parse(xml, True)

    def shared_bytes(self) -> int:
        return sum(length * self._uses[str(i)] for i, length in enumerate(self._lengths))

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "c":
            self._column += 1
            self._shared = attributes.get("t") == "s"
            if place := attributes.get("r", "").upper():
                letters = place.rstrip("0123456789")
                self._row = int(place[len(letters) :])
                self._column = sum(26**i * (ord(c) - 64) for i, c in enumerate(letters[:-9:-1]))
        elif tag in ("v", "is"):
            self.rows, self.columns = max(self.rows, self._row), max(self.columns, self._column)
        elif tag == "si":
            self._in_string = True
            self._lengths.append(0)

    def _text(self, text: str) -> None:
        if self._in_string:
            self._lengths[-1] += len(text)
        elif self._shared and text.strip().isdigit():
            self._uses[str(int(text))] += 1
