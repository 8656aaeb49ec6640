"""CSV, TSV and their relatives."""

import csv
import re
from itertools import chain

import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from tsnemble.errors import InputError
from tsnemble.readers.cells import Decimal, Table, decimal_mark
from tsnemble.readers.layout import (
    HEAD_ROWS,
    Layout,
    Row,
    build_table,
    find_layout,
    is_measured,
    is_remark,
    ragged,
)
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import parsing, quoted

# A table has too few words to tell more code pages apart: the others have to be named.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SEPARATORS = "\t;,| "  # a tie goes to the first, the least likely to stand inside a field
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")
_GLANCE = 4096  # the characters of a line that decide the separator


def read_text(data: bytes, options: ReadOptions, limits: Limits) -> Table:
    data, notes = _as_utf8(data, options.encoding)
    if not data.endswith(b"\n"):
        data += b"\n"
    lines = _head_lines(data)
    separator = _separator([line[:_GLANCE].decode(errors="ignore") for line in lines])
    # Short lines are padded to the table's width, so its size can far exceed the file's.
    fields = max(line.count(separator.encode()) for line in lines)
    rows = max(data.count(b"\n"), data.count(b"\r"))
    if separator == " ":
        fields = max(len(line.split()) for line in lines)
    limits.check_table(rows, fields)

    data = _without_padding(data, separator)
    lines = _head_lines(data)
    with parsing("a table"):
        reader = csv.reader((line.decode() for line in lines), delimiter=separator)
        head, ends = [], [0]
        for row in reader:
            # NumPy's "# " before a header is no field, even between spaces.
            row = ["#" + row[1], *row[2:]] if separator == " " and row[:-1][:1] == ["#"] else row
            head.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    layout = find_layout(head, "line", options, spaced=separator == " ")
    body = memoryview(data)[sum(map(len, lines[: ends[layout.start]])) :]
    columns, skipped = _split(body, layout, separator, max(map(len, lines)))

    decimal = options.decimal
    if decimal == "auto":
        decimal = _decimal(columns, separator)
    if decimal == "comma":
        notes.append("Numbers have decimal commas.")
    table = build_table(layout, columns, decimal, skipped)
    table.notes[:0] = notes
    return table


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    if encoding:
        with parsing(quoted(encoding)):
            return data.decode(encoding).removeprefix("\ufeff").encode(), []
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            "The file is not CSV, TSV, xlsx, Parquet, .npy, .npz, Matrix Market or .h5ad; "
            "if it is text in an unusual encoding, name that with --encoding."
        )
    note = "The text was read as cp1252; if letters look wrong, name another --encoding."
    return text.encode(), [note] if match.encoding == "cp1252" else []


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


def _separator(lines: list[str]) -> str:
    """The separator that splits most of the lower lines, and sets the most numbers free."""
    lines = [line.strip("\r\n") for line in lines if re.search(r"\w", line)]
    lines = [line for line in lines if not is_remark([line])] or lines
    lines = lines[len(lines) // 2 :][:30]
    numbers = {}
    for separator in _SEPARATORS:
        rows = [next(csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in lines]
        count = sum(bool(is_measured(cell.strip())) for cell in chain(*rows))
        # One column of labels, such as "Cluster 1", is not a table.
        phrases = separator == " " and count <= len(rows) > len({row[0] for row in rows})
        if 2 * sum(len(row) > 1 for row in rows) > len(rows) and not phrases:
            numbers[separator] = count
    return max(numbers, key=numbers.__getitem__, default=",")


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
    body: memoryview, layout: Layout, separator: str, longest_line: int
) -> tuple[list[pa.ChunkedArray], list[int]]:
    """Return the columns as text, and the numbers of the blank and comment lines."""
    if not body:
        raise InputError("The file has a header but no rows of data.")
    skipped: list[int] = []
    errors: list[InputError] = []

    def on_other_width(line: pyarrow.csv.InvalidRow) -> str:
        number = line.number + layout.start
        row: Row = [cell.strip('" \t\x1a') for cell in line.text.split(separator)]
        if not any(row) or (is_remark(row) and not is_measured(row[-1])):
            skipped.append(number)
            return "skip"
        row = (row + [""] * line.actual_columns)[: line.actual_columns]
        errors.append(ragged(number, row, layout.width, layout.names is not None))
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
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_other_width,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            raise (errors[0] if errors else error) from None
    return table.columns, skipped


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
