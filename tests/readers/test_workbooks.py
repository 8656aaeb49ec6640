"""The size check of workbooks, on sheets that are written in unusual ways."""

import io
import zipfile

import openpyxl
import pandas as pd
import pytest

from tsnemble.errors import InputError
from tsnemble.readers.formats import xlsx_bound
from tsnemble.readers.options import Limits

LIMITS = Limits(max_bytes=2**20, max_rows=10_000, max_columns=500)
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
SHEET = "xl/worksheets/sheet1.xml"


def workbook(rows="", texts=()):
    """Eight rows of numbers, and then these rows of XML."""
    book = openpyxl.Workbook()
    for row in range(8):
        book.active.append([row + 0.5, row**2 + 0.5])
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts[SHEET] = parts[SHEET].replace("</sheetData>", f"{rows}</sheetData>")
    shared = "".join(f"<si><t>{text}</t></si>" for text in texts)
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{MAIN}">{shared}</sst>'
    with zipfile.ZipFile(changed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return changed.getvalue()


@pytest.mark.parametrize(
    "row",
    [
        '<row r="90000"><c r="B90000"><v>1</v></c></row>',
        '<row r="9"><c r="XFD9"><v>1</v></c></row>',
        '<row r="9"><c r="xfd9"><v>1</v></c></row>',
        '<row r="9"><c t="n" r="XFD9"><v>1</v></c></row>',
        "<row r='9'><c r='XFD9'><v>1</v></c></row>",
        '<row r="9"><c\nr = "XFD9"><v>1</v></c></row>',
        f'<row r="9"><x:c xmlns:x="{MAIN}" r="XFD9"><v>1</v></x:c></row>',
        '<row r="90000"><c><v>1</v></c></row>',
        '<row r="9">' + "<c><v>1</v></c>" * 20_000 + "</row>",
    ],
    ids=range(9),
)
def test_a_far_cell_is_noticed_however_it_is_written(read, row):
    with pytest.raises(InputError, match="the limit of"):
        read(workbook(row), limits=LIMITS)


def test_a_cell_with_two_places_is_refused(read):
    with pytest.raises(InputError, match="workbook"):
        read(workbook('<row r="9"><c r="A9" r="XFD9"><v>1</v></c></row>'), limits=LIMITS)


def test_a_far_cell_that_is_only_formatted_counts_for_nothing(read):
    book = workbook('<row r="90000"><c r="XFD90000" s="0"/></row>')
    assert read(book, limits=LIMITS).shape == (8, 2)


def test_a_long_text_counts_as_often_as_it_is_used(read):
    def using(text):
        row = '<row r="{0}"><c r="A{0}"><v>{0}.5</v></c><c r="B{0}"><v>1.5</v></c>'
        row += f'<c r="C{{0}}" t="s"><v>{text}</v></c></row>'
        return workbook("".join(map(row.format, range(9, 209))), ["short", "long" * 5000])

    assert read(using(0), limits=LIMITS, header="no").shape == (208, 2)
    with pytest.raises(InputError, match="the limit of"):
        read(using(1), limits=LIMITS)


@pytest.mark.parametrize("block", [7, 2**20])
def test_an_ordinary_sheet_needs_no_parsing(block, monkeypatch):
    monkeypatch.setattr(xlsx_bound, "_BLOCK", block)
    book = workbook('<row r="120"><c r="AB120" t="s"><v>0</v></c></row>')
    assert xlsx_bound.bound_of(zipfile.ZipFile(io.BytesIO(book)).read(SHEET)) == (120, 28, 1)


def test_long_numbers_keep_their_digits_as_ids(read):
    ids = [123_456_789_012_000 + 1000 * row**2 for row in range(8)]
    frame = pd.DataFrame({"id": ids, "a": [row / 4 for row in range(8)], "b": 0.5})
    assert read(lambda file: frame.to_excel(file, index=False)).ids.tolist() == ids
