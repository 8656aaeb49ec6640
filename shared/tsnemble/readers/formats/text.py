"""CSV, TSV and their relatives."""

import csv
import re
from contextlib import suppress
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tsnemble.errors import InputError
from tsnemble.readers.files import File, parsing
from tsnemble.readers.formats import json_lines, word_vectors
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import Source
from tsnemble.readers.tables.cells import VECTOR, Decimal, Table, decimal_mark, is_measured
from tsnemble.readers.tables.layout import (
    HEAD_ROWS,
    NO_ROWS,
    Head,
    Layout,
    Row,
    build_table,
    is_remark,
    ragged,
)

_SEPARATORS = "\t;,| "  # a tie goes to the first, the least likely to stand inside a field
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_BROKEN_VECTOR = re.compile(rb"\[[-+.,0-9e ]++[\r\n][-+.,0-9e\s]*+\]")
_BRACKETED = re.compile(r"[\[({][-+.,;0-9e ]{5,}([\])}]|$)")
_UNICODE = "utf-8", "utf-32le", "utf-32be", "utf-16le", "utf-16be"  # a longer mark comes first
_GLANCE = 4096  # the characters of a line that decide the separator


def read(file: File, options: ReadOptions) -> Source | Table:
    data, encoding = _as_utf8(file, options.encoding)
    if json_lines.is_json(data):
        with parsing("JSON"):
            return json_lines.read(data.decode(), options, file.limits)
    if word_vectors.width_of(data):
        return word_vectors.read(data, options, file.limits)
    if _BROKEN_VECTOR.search(data, 0, 2**20):  # NumPy prints a long array on many lines
        data = _BROKEN_VECTOR.sub(lambda vector: b" ".join(vector[0].split()), data)
    separator = _separator(_head_lines(data), options.decimal)
    line_count = _check_size(data, separator, file.limits)
    data = _without_padding(data, separator)

    lines = _head_lines(data)
    head, starts = _head_rows(lines, separator)
    layout = Head(head, "line").layout(options.header, spaced=separator == " ")
    body = memoryview(data)[sum(map(len, lines[: starts[layout.start]])) :]
    columns, skipped = _split(body, layout, separator, max(map(len, lines)), b'"' in data)
    if layout.start + len(columns[0]) + len(skipped) < line_count:
        _refuse_open_quote(columns, layout, separator)
    del data, body  # the matrix needs the room

    decimal = _decimal(columns, separator) if options.decimal == "auto" else options.decimal
    table = build_table(layout, columns, decimal, skipped)
    if decimal == "comma":
        table.notes.append("Numbers have decimal commas.")
    if not encoding.startswith("utf"):
        table.notes.append(f"The text was read as {encoding}; --encoding chooses another.")
    return table


def _as_utf8(file: File, named: str | None) -> tuple[bytes, str]:
    file.limits.check_bytes(file.path.stat().st_size)
    data = file.path.read_bytes()
    # A byte-order mark decides, or else the first of these that fits.
    marked = [name for name in _UNICODE if data.startswith("\ufeff".encode(name))]
    for encoding in marked[:1] or ([named.lower()] if named else ["utf-8", "windows-1252"]):
        with suppress(ValueError, LookupError):
            if "\0" not in (text := data.decode(encoding)):
                return text.removeprefix("\ufeff").encode(), encoding
    raise InputError(
        "The file is in none of the formats that tsnemble reads; "
        "if it is text, name the right encoding with --encoding."
    )


def _check_size(data: bytes, separator: str, limits: Limits) -> int:
    """Count the lines. Blank ones are padded, so a table can be far larger than its file."""
    count = max(data.count(end) if end in data else 0 for end in (b"\n", b"\r"))
    between = None if separator == " " else separator.encode()
    limits.check_table(count, max((len(x.split(between)) for x in _head_lines(data)), default=0))
    return count


def _head_lines(data: bytes) -> list[bytes]:
    """The first lines with their ends: fewer if they are long, but enough to reach the data."""
    lines: list[bytes] = []
    long_lines = 0
    for line in _LINE.finditer(data):
        lines.append(line[0])
        long_lines += len(line[0]) > _GLANCE
        if len(lines) == HEAD_ROWS or long_lines == 8:
            break
    return lines


def _head_rows(lines: list[bytes], separator: str) -> tuple[list[Row], list[int]]:
    """Return the rows, and the line at which each starts: a quoted cell may span several."""
    rows, starts = [], [0]
    with parsing("a table"):
        reader = csv.reader((line.decode() for line in lines), delimiter=separator)
        for row in reader:
            # NumPy's "# " before a header is no field, even between spaces.
            row = ["#" + row[1], *row[2:]] if separator == " " and row[:-1][:1] == ["#"] else row
            rows.append([cell.strip() for cell in row])
            starts.append(reader.line_num)
    return rows, starts


def _separator(head: list[bytes], decimal: Decimal) -> str:
    """The separator that splits most of the lower lines, and sets the most numbers free."""
    lines = [line[:_GLANCE].decode(errors="ignore") for line in head]
    lines = [_BRACKETED.sub("0", line.strip("\r\n")) for line in lines if re.search(r"\w", line)]
    lines = [line for line in lines if not is_remark([line])] or lines
    lines = lines[len(lines) // 2 :][:30]
    one_number_each = all(re.fullmatch(r"-?[0-9]+(,[0-9]+)?", line) for line in lines)
    if one_number_each and (decimal == "comma" or any(re.search("^-0,|,0.", x) for x in lines)):
        return ";"  # a single column with decimal commas
    numbers = {}
    for separator in _SEPARATORS:
        rows = [next(csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in lines]
        count = sum(_numbers_in(cell.strip(), separator) for cell in chain(*rows))
        # One column of labels, such as "Cluster 1", is not a table.
        phrases = separator == " " and count <= len(rows) > len({row[0] for row in rows})
        if 2 * sum(len(row) > 1 for row in rows) > len(rows) and not phrases:
            numbers[separator] = count
    return max(numbers, key=numbers.__getitem__, default=",")


def _numbers_in(cell: str, separator: str) -> int:
    """A cell may be a vector such as 0.1;0.2;0.3, unless tabs and spaces both part the fields."""
    if not re.fullmatch(VECTOR, cell):
        return int(bool(is_measured(cell)))
    return 0 if separator == "\t" and " " in cell else len(re.split("[,; ]+", cell))


def _without_padding(data: bytes, separator: str) -> bytes:
    """Remove the spaces that would count as fields, or hide an opening quote."""
    if separator == " ":
        padding = (b"  ", b"\t", b"\n ", b"\r ", b" \n", b" \r")
        if data.startswith(b" ") or any(pair in data for pair in padding):
            data = re.sub(rb"(?:\A|(?<=[\r\n]))[ \t]+|(?<![ \t])[ \t]+(?=[\r\n])", b"", data)
            return re.sub(rb'("[^"\r\n]*")?[ \t]+|("[^"\r\n]*")', _one_space, data)
    elif b'"' in data and (mark := separator.encode()) + b' "' in data:
        return re.sub(rb'("[^"]*")|(?<=[%b]) +' % mark, rb"\1", data)
    return data


def _one_space(match: re.Match[bytes]) -> bytes:
    return match[2] or (match[1] or b"") + b" "


def _split(
    body: memoryview, layout: Layout, separator: str, longest_line: int, has_quotes: bool
) -> tuple[list[pa.ChunkedArray], list[int]]:
    """Return the columns as text, and the numbers of the blank and comment lines."""
    if not body:
        raise InputError(NO_ROWS)
    skipped: list[int] = []
    errors: list[InputError] = []

    def on_other_width(line: pyarrow.csv.InvalidRow) -> str:
        number = line.number + layout.start
        row: Row = [cell.strip('" \t\x1a') for cell in line.text.split(separator)]
        if not any(row) or (is_remark(row) and not is_measured(row[-1])):
            skipped.append(number)
            return "skip"
        row = (row + [""] * line.actual_columns)[: line.actual_columns]
        errors.append(ragged(number, row, layout.width, bool(layout.header)))
        return "error"

    names = [str(i) for i in range(layout.width)]
    block = min(max(2**24, 4000 * longest_line), 2**29)  # many rows each, however wide
    with parsing("a table"):
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                # Only on one thread does Arrow number the lines.
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_other_width,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,  # it has just been encoded
                ),
            )
        except pa.ArrowInvalid as error:
            raise (errors[0] if errors else error) from None
    return table.columns, skipped


def _refuse_open_quote(columns: list[pa.ChunkedArray], layout: Layout, separator: str) -> None:
    """A quote that is never closed swallows the rows below it into one cell."""
    whole_row = rf"[\r\n]([^\r\n{separator}]*[{separator}]){{{min(layout.width - 1, 100)}}}"
    for column in columns:
        if (row := pc.index(pc.match_substring_regex(column, whole_row), True).as_py()) >= 0:
            raise InputError(f"A quote in line {layout.start + row + 1} is not closed.")


def _decimal(columns: list[pa.ChunkedArray], separator: str) -> Decimal:
    """Judge the decimal mark by cells from all over the table."""
    columns = columns[:: len(columns) // 100 + 1]
    rows = pa.array(range(0, len(columns[0]), len(columns[0]) // 200 + 1), pa.int64())
    cells = [c.strip() for column in columns for c in column.take(rows).drop_null().to_pylist()]
    mark = decimal_mark(cells)
    dotted = [cell for cell in cells if re.fullmatch(r"[0-9]+\.[0-9]{3}", cell)]
    # Semicolons come from places where 1.234 is a thousand and more.
    if mark == "auto" and separator == ";" and dotted and any(map(str.isdigit, cells)):
        raise InputError(
            f"{dotted[0]} may have a decimal point or a point between thousands; "
            "say which with --decimal point or --decimal comma."
        )
    return mark
