"""How far a sheet's cells can reach, found in a fraction of the time that parsing its XML takes.

Spreadsheet programs begin every cell as `<c r="AB12"`. A sheet gets a bound only if it has no
other way to place a cell, so whatever a parser makes of the rest, the bound holds.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_BLOCK = 2**20  # bytes, which stay in the cache
_REFERENCE = 11  # bytes of the longest, XFD1048576, and its closing quote


class Bound(NamedTuple):
    rows: int
    columns: int
    shared: int  # cells that may refer to a shared text


def bound_of(xml: bytes) -> Bound | None:
    """None if the sheet is written in any other way."""
    first, end = xml.find(b'<c r="'), xml.rfind(b"</sheetData>")
    if not 0 < first < end:
        return None
    text = np.frombuffer(xml, np.uint8)
    words = np.ndarray(len(xml) - 7, "<u8", xml, strides=(1,))  # eight bytes from each place on
    bounds = []
    for start in range(0, len(xml), _BLOCK):
        block = text[start : start + _BLOCK]
        # Tags of cells or of shared texts, with or without a namespace.
        marks = start + np.flatnonzero((block == ord("<")) | (block == ord(":")))
        seconds, thirds = (text.take(marks + step, mode="clip") for step in (1, 2))
        cells = marks[(seconds == ord("c")) & (thirds < ord("A"))]
        if ((seconds == ord("s")) & (thirds == ord("i"))).any() or (cells >= end).any():
            return None
        signs = start + np.flatnonzero(block == ord("="))
        signs = signs[(first < signs) & (signs < end)]
        before = text[signs - 1]
        placing = signs[(before == ord("r")) | (before <= ord(" "))]
        if not (
            _begin_with(words[cells], b'<c r="').all()
            and (
                _begin_with(words[placing - 4], b"<c r=")
                | _begin_with(words[placing - 6], b"<row r=")
            ).all()
            and (reach := _reach(text, cells + len(b'<c r="')))
        ):
            return None
        shared = (text[signs + 1] <= ord(" ")) | (text[signs + 2] == ord("s"))
        bounds.append((*reach, np.count_nonzero(shared)))
    rows, columns, uses = zip(*bounds, strict=True)
    return Bound(max(rows), max(columns), int(sum(uses)))


def _begin_with(words: NDArray[Any], start: bytes) -> NDArray[np.bool_]:
    return np.asarray(words & (256 ** len(start) - 1) == int.from_bytes(start, "little"))


def _reach(text: NDArray[np.uint8], places: NDArray[Any]) -> tuple[int, int] | None:
    """The last row and column that the references at these places name, if all are well formed."""
    rows, columns = np.zeros((2, len(places)), np.int64)
    for _ in range(_REFERENCE):
        signs = text[places]
        digits, letters = signs - ord("0") < 10, signs - ord("A") < 26  # bytes wrap round below 0
        if not (unfinished := digits | letters).any():
            well_formed = (signs == ord('"')) & (rows > 0) & (columns > 0)
            return (
                (int(rows.max(initial=0)), int(columns.max(initial=0)))
                if well_formed.all()
                else None
            )
        if (letters & (rows > 0)).any():
            return None
        rows = np.where(digits, 10 * rows + (signs - ord("0")), rows)
        columns = np.where(letters, 26 * columns + (signs - ord("@")), columns)
        places = places + unfinished
    return None
