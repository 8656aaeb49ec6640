"""Matrix Market files."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import scipy.io

from tsnemble.errors import InputError
from tsnemble.readers.arrays import bare_source
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import Source, parsing, quoted

_REAL = r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?|(?i:nan|inf|infinity))"
_VALUES = {"pattern": [], "integer": [r"[+-]?[0-9]+(\.0*)?"], "complex": [_REAL, _REAL]}


def read_matrix_market(path: Path, options: ReadOptions, limits: Limits) -> Source:
    # SciPy gets paths: given an open file, its parser can abort the process.
    with parsing("Matrix Market"), TemporaryDirectory() as folder:
        rows, columns, entries, form, field, _ = scipy.io.mminfo(str(path))
        limits.check_sparse((rows, columns), entries)
        fields = ["[0-9]+"] * 2 * (form == "coordinate") + _VALUES.get(field, [_REAL])
        checked = Path(folder) / "matrix.mtx"
        with path.open("rb") as file, checked.open("wb") as copy:
            _copy_checked(file, copy, "[ \t]*(" + "[ \t]+".join(fields) + ")?[ \t\r]*")
        source = bare_source(scipy.io.mmread(str(checked), spmatrix=False), options)
    if not options.transpose:
        source.notes.append("If the samples are the columns, as in 10x files, use --transpose.")
    return source


def _copy_checked(file: IO[bytes], copy: IO[bytes], entry: str) -> None:
    """SciPy reads 1,5 as 1, and crashes on stray text in a last line that has no end."""
    number = 0
    for line in file:
        copy.write(line)
        number += 1
        if line.strip() and not line.lstrip().startswith(b"%"):  # the line of sizes
            break
    while block := file.read(2**22):
        block += file.readline()
        block += b"" if block.endswith(b"\n") else b"\n"
        if not pc.match_substring_regex(pa.scalar(block), f"^({entry}\n)*$").as_py():
            lines = enumerate(block.decode("latin-1").split("\n"), number + 1)
            number, text = next(pair for pair in lines if not re.fullmatch(entry, pair[1]))
            raise InputError(f"Line {number}, {quoted(text)}, is not an entry of this matrix.")
        number += block.count(b"\n")
        copy.write(block)
