"""Excel workbooks."""

from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from tsnemble.readers.choosing import find
from tsnemble.readers.files import File, parsing
from tsnemble.readers.formats.xlsx_size import check_size
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import left_out
from tsnemble.readers.tables.cells import Table, decimal_mark, is_measured
from tsnemble.readers.tables.layout import HEAD_ROWS, Head, build_table
from tsnemble.wording import quoted


def read(file: File, options: ReadOptions) -> Table:
    with parsing("a workbook"), file.path.open("rb") as stream:
        check_size(file.path, file.limits)
        book = CalamineWorkbook.from_filelike(stream)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        names = [sheet.name for sheet in sheets]
        wanted = [names[find(options.use_rep, names, "sheet")]] if options.use_rep else names
        name, cells = _first_with_numbers(book, wanted)

    head = [list(map(_as_text, row)) for row in cells[:HEAD_ROWS]]
    layout = Head(head, "row").layout(options.header)
    body = np.array(cells, object)[layout.start :].T
    columns, fractions = zip(*map(_column, body), strict=True)
    decimal = options.decimal
    if any(fractions) or any(map(_is_fraction, chain(*cells[: layout.start]))):
        decimal = "auto"  # true numbers are given a point, whatever the sheet shows
    elif decimal == "auto":
        decimal = decimal_mark(map(_as_text, body[:, :HEAD_ROWS].flat))
    table = build_table(layout, columns, decimal)
    if others := [other for other in names if other != name]:
        table.notes.append(f"Read sheet {quoted(name)}; --use-rep chooses another.")
        table.notes.extend(left_out(others, "the other sheets"))
    return table


def _first_with_numbers(book: CalamineWorkbook, names: list[str]) -> tuple[str, list[list[Any]]]:
    """The first sheet that has several rows of numbers, or else the first of all."""
    for name in names:
        cells = _cells(book, name)
        if sum(any(is_measured(_as_text(cell)) for cell in row) for row in cells[:HEAD_ROWS]) > 3:
            return name, cells
    return names[0], _cells(book, names[0])


def _cells(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)


def _column(cells: NDArray[Any]) -> tuple[pa.ChunkedArray, bool]:
    """With whether it holds a true number that is not whole. Numbers alone stay numbers."""
    if not set(map(type, values := cells.tolist())) <= {float, NoneType}:
        texts = [_as_text(cell) or None for cell in values]
        return pa.chunked_array([texts], pa.string()), any(map(_is_fraction, values))
    numbers = pa.chunked_array([values], pa.float64())
    try:
        return numbers.cast(pa.int64()), False  # or a long id would be written with an exponent
    except pa.ArrowInvalid:
        return numbers, any(map(_is_fraction, values))


def _is_fraction(cell: Any) -> bool:
    return isinstance(cell, float) and not cell.is_integer()


def _as_text(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.value if isinstance(cell, CellError) else str(cell).strip()
