"""What a workbook will take once loaded, which its size on disk does not tell.

A sheet is loaded as one rectangle, which a single far-off cell can make enormous, and every cell
that refers to a shared text gets a copy of it.
"""

import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from xml.parsers import expat
from zipfile import ZipFile

from tsnemble.errors import InputError
from tsnemble.readers.formats.xlsx_bound import Bound, bound_of
from tsnemble.readers.options import Limits


def check_size(path: Path, limits: Limits) -> None:
    """An upper bound is quick, and mostly enough. Only the exact measure may refuse a file."""
    try:
        _check(path, limits, exactly=False)
    except InputError:
        _check(path, limits, exactly=True)


def _check(path: Path, limits: Limits, exactly: bool) -> None:
    extent = _Extent()
    with ZipFile(path) as archive:
        for member in archive.infolist():
            data = archive.read(member)
            if b"sheetData" in data or re.search(rb"[<:]sst\b", data):
                if not exactly and (bound := bound_of(data)):
                    extent.include(bound)
                else:
                    extent.measure(data)
    limits.check_table(extent.rows, extent.columns)
    limits.check_bytes(32 * extent.rows * extent.columns + extent.shared_bytes())


@lru_cache(maxsize=2**14)
def _column_number(letters: str) -> int:
    return sum(26**i * (ord(letter) - 64) for i, letter in enumerate(letters.upper()[:-9:-1]))


class _Extent:
    """How far the cells that hold a value reach, and how much shared text they repeat."""

    def __init__(self) -> None:
        self.rows = self.columns = self._unknown_uses = 0
        self._lengths: list[int] = []
        self._uses: Counter[int] = Counter()

    def measure(self, xml: bytes) -> None:
        self._row = self._column = 0
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.Parse(xml, True)

    def include(self, bound: Bound) -> None:
        self.rows, self.columns = max(self.rows, bound.rows), max(self.columns, bound.columns)
        self._unknown_uses += bound.shared

    def shared_bytes(self) -> int:
        known = sum(length * self._uses[i] for i, length in enumerate(self._lengths))
        return known + self._unknown_uses * max(self._lengths, default=0)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._column += 1
            self._parser.CharacterDataHandler = self._use if attributes.get("t") == "s" else None
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self._row, self._column = int(place[len(letters) :]), _column_number(letters)
        elif tag in ("v", "is"):
            if self._row > self.rows or self._column > self.columns:
                self.rows, self.columns = max(self.rows, self._row), max(self.columns, self._column)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "si":
            self._parser.CharacterDataHandler = self._lengthen
            self._lengths.append(0)

    def _lengthen(self, text: str) -> None:
        self._lengths[-1] += len(text)

    def _use(self, text: str) -> None:
        if text.strip().isdigit():
            self._uses[int(text)] += 1
