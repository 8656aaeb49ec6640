"""Matrix Market files, and the lists of barcodes and genes that 10x Genomics puts beside them."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.io

from tsnemble.errors import InputError
from tsnemble.readers.files import File, parsing
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import (
    Annotation,
    Source,
    ask_orientation,
    matrix_source,
    refuse_column_options,
)
from tsnemble.wording import quoted

_REAL = r"-?(([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?|(?i:nan|inf|infinity))"
_GENOME = 10_000  # about the fewest genes that an experiment counts


def read(file: File, options: ReadOptions) -> Source:
    refuse_column_options(options)
    matrix, head = _load(file)
    barcodes, genes = _beside(file.original, "barcodes"), _beside(file.original, "features|genes")
    transpose = options.transpose
    if transpose is None:
        transpose = _has_cells_in_columns(matrix, head, barcodes)
    rows, columns = matrix.shape[::-1] if transpose else matrix.shape
    names = genes if len(genes) == columns else []
    source = matrix_source(matrix, options.model_copy(update={"transpose": transpose}), names)
    if len(barcodes) == rows:
        source.ids = Annotation(barcodes, "the list of barcodes beside the matrix")
    elif options.transpose is None and not transpose:
        source.notes.append("If the samples are the file's columns, use --transpose.")
    return source


def _load(file: File) -> tuple[Any, bytes]:
    """Return the matrix and the lines above it. Given an open file, SciPy can abort the process."""
    with parsing("Matrix Market"), TemporaryDirectory() as folder:
        rows, columns, entries, form, field, _ = scipy.io.mminfo(str(file.path))
        file.limits.check_sparse((rows, columns), entries)
        values = {"pattern": 0, "complex": 2}.get(field, 1)
        fields = ["[0-9]+"] * 2 * (form == "coordinate") + [_REAL] * values
        checked = Path(folder) / "matrix.mtx"
        with file.path.open("rb") as stream, checked.open("wb") as copy:
            head = _copy_checked(stream, copy, "[ \t]*(" + "[ \t]+".join(fields) + ")?[ \t\r]*")
        return scipy.io.mmread(str(checked), spmatrix=False), head


def _copy_checked(stream: IO[bytes], copy: IO[bytes], entry: str) -> bytes:
    """SciPy reads 1,5 as 1, an integer 1e5 as 1, and crashes on a last line that is cut short."""
    head = [re.sub(rb"(?i)(unsigned-)?integer", b"real", stream.readline())]
    for line in stream:
        head.append(line)
        if line.strip() and not line.lstrip().startswith(b"%"):  # the line of sizes
            break
    copy.writelines(head)
    number = len(head)
    while block := stream.read(2**22):
        block += stream.readline()
        block += b"" if block.endswith(b"\n") else b"\n"
        if not pc.match_substring_regex(pa.scalar(block), f"^({entry}\n)*$").as_py():
            lines = enumerate(block.decode("latin-1").split("\n"), number + 1)
            number, text = next(pair for pair in lines if not re.fullmatch(entry, pair[1]))
            raise InputError(f"Line {number}, {quoted(text)}, is not an entry of this matrix.")
        number += block.count(b"\n")
        copy.write(block)
    return b"".join(head)


def _beside(matrix: Path, kinds: str) -> list[str]:
    """The names in `GSM1_barcodes.tsv.gz`, say, for `GSM1_matrix.mtx.gz`. Genes go by symbol."""
    prefix, found, _ = matrix.name.rpartition("matrix.mtx")
    for name in (f"{prefix}{kind}.tsv{end}" for kind in kinds.split("|") for end in ("", ".gz")):
        if found and (path := matrix.with_name(name)).is_file():
            with parsing(f"10x data, because of {quoted(name)}"):
                table = pd.read_csv(path, sep="\t", header=None, dtype=str, na_filter=False)
            return list(table.get(1, table[0]) if "genes" in kinds else table[0])
    return []


def _has_cells_in_columns(matrix: Any, head: bytes, barcodes: list[str]) -> bool:
    if barcodes:
        if len(barcodes) not in matrix.shape:
            raise ask_orientation(f"The {len(barcodes):,} barcodes beside it fit neither side")
        return bool(len(barcodes) == matrix.shape[1])
    if b"metadata_json" in head:  # Cell Ranger's mark, from version 3 on
        return True
    # Cell Ranger and R write one cell after another, where SciPy writes one row after another.
    by_column = hasattr(matrix, "col") and (matrix.col[1:] >= matrix.col[:-1]).all()
    if by_column and matrix.shape[0] >= _GENOME and (np.floor(matrix.data) == matrix.data).all():
        raise ask_orientation("The counts are laid out as in a 10x matrix")
    return False
