"""JSON Lines, or one JSON list: a record or a vector for each row."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from tsnemble.errors import InputError
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.tables.cells import Table, parse_columns
from tsnemble.readers.tables.layout import NO_ROWS
from tsnemble.readers.vectors import VECTORS

_REMARK = r"(?:#|//|```)[^\r\n]*+"  # a comment, or the fence round text pasted from Markdown
_GAP = re.compile(rf"(?:[\s,]|{_REMARK})*+")
_LIST = re.compile(r"\[(?=\s*[\[{])")
_RECORD = r'\[?\s*\{\s*"|\[\s*\[|\[\s*-?[0-9][0-9.e+-]*\s*,[^\]"]*\]\s*?[\r\n]'
_STARTS = re.compile(rf'{_GAP.pattern}({_RECORD})|([^"\r\n]*+[\r\n]++){{1,9}}\{{"'.encode())


def is_json(data: bytes) -> bool:
    """Also below a title, which is then refused by its line, and not read with the rest as CSV."""
    return bool(_STARTS.match(data))


def read(text: str, options: ReadOptions, limits: Limits) -> Table:
    lines: list[int] = []
    cells: dict[str, dict[int, Any]] = {}
    for line, record in _records(text):
        for name, value in _fields(record if isinstance(record, dict) else {VECTORS: record}):
            cells.setdefault(name, {})[len(lines)] = value
        lines.append(line)
        if len(lines) % 1000 == 1:
            limits.check_table(len(lines), len(cells))
    limits.check_table(len(lines), len(cells))
    if not cells:
        raise InputError(NO_ROWS)
    columns = [_column([held.get(row) for row in range(len(lines))]) for held in cells.values()]
    one_line = lines[0] == lines[-1]
    return Table(
        [name.strip() for name in cells],
        *parse_columns(columns, options.decimal),
        cells=columns.__getitem__,
        place=lambda row: f"record {row + 1}" if one_line else f"line {lines[row]}",
        decimal=options.decimal,
    )


def _records(text: str) -> Iterator[tuple[int, Any]]:
    """Each record and its line. Records may span lines, and may stand in one list."""
    decode, line, counted, at = json.JSONDecoder().raw_decode, 1, 0, 0
    in_list = False
    while (gap := _GAP.match(text, at)) and (at := gap.end()) < len(text):
        if text[at] == "]" if in_list else _LIST.match(text, at):
            in_list, at = not in_list, at + 1
            continue
        line, counted = line + text.count("\n", counted, at), at
        try:
            record, at = decode(text, at)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "it is too large").removesuffix(" at")
            raise InputError(f"The record in line {line} is not JSON ({reason}).") from None
        yield line, record
    if in_list:
        raise InputError("The list of records is not closed: the file is cut short.")


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record within a record gives columns such as `metadata.source`."""
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 8:
            yield from _fields(value, f"{prefix}{key}.")
        elif isinstance(value, list) and set(map(type, value)) <= {int, float, type(None)}:
            yield prefix + key, np.array(value, float)  # a quarter of the list's memory
        else:
            yield prefix + key, value


def _column(values: list[Any]) -> pa.ChunkedArray:
    """Vectors, or else text, which is parsed as the cells of any table are."""
    if any(isinstance(value, np.ndarray) and value.size for value in values):
        vectors = [value if isinstance(value, np.ndarray) else None for value in values]
        return pa.chunked_array([vectors], pa.large_list(pa.float64()))
    return pa.chunked_array([list(map(_as_text, values))], pa.string())


def _as_text(value: Any) -> str | None:
    if isinstance(value, list):  # such as numbers that were saved in quotes
        return f"[{', '.join(map(str, value))}]"
    return None if value is None else str(value).encode(errors="replace").decode()
