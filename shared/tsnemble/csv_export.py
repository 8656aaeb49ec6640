"""The one place that writes CSV, so that users' text stays text in a spreadsheet."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet runs a cell that starts with one of these, even after spaces or inside quotes.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"  # noqa: RUF001
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_NEEDS_QUOTES = r'[",;\t\r\n]'
_BLOCK_ROWS = 100_000


def with_columns(own: Mapping[str, Any], *users: Mapping[str, Any]) -> pd.DataFrame:
    """Our columns, and then the user's. One of theirs whose name is taken gets a _ after it."""
    columns = {name: values for name, values in own.items() if values is not None}
    for name, values in {name: x for theirs in users for name, x in theirs.items()}.items():
        while name in columns or name in own:
            name += "_"
        columns[name] = values
    return pd.DataFrame(columns)


def write_csv(frame: pd.DataFrame, target: Path | IO[bytes]) -> None:
    """Write the columns of `frame`, without its index, as UTF-8.

    Text that a spreadsheet would run gets an apostrophe in front. Floats get the fewest digits
    that read back to the same bits, and missing values are left empty.
    """
    if isinstance(target, Path):
        with target.open("wb") as file:
            write_csv(frame, file)
        return
    target.write(",".join(_fields(pd.Series(frame.columns)).to_pylist()).encode() + b"\n")
    for start in range(0, len(frame), _BLOCK_ROWS):
        columns = (_fields(column) for _, column in frame.iloc[start : start + _BLOCK_ROWS].items())
        # Arrow's own writer would put quotes around every text, needed or not.
        lines = pc.binary_join_element_wise(*columns, ",")
        target.write("\n".join(lines.to_pylist()).encode() + b"\n")


def _fields(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column).cast(pa.string()).fill_null("")
    text = pa.array(column.astype("string")).cast(pa.string()).fill_null("")
    runs = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER)
    )
    # Where the list separator is a semicolon or a tab, a cell also starts after each of them.
    text = pc.replace_substring_regex(text, r'([;\t\r\n])([ "]*[=+\-@])', r"\1'\2")
    text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), quoted, text)
