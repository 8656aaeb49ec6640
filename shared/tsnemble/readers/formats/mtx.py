"""Matrix Market files, and the lists of barcodes and genes that 10x Genomics puts beside them."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.dataset.values import are_counts
from tsnemble.errors import InputError
from tsnemble.readers.files import File, opened, parsing, unpacking
from tsnemble.readers.folders import beside
from tsnemble.readers.formats.mtx_entries import Head, read_entries
from tsnemble.readers.formats.tenx import sort_genes, tenx_source
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import (
    MAY_NEED_TRANSPOSING,
    Features,
    Source,
    array_source,
    ask_orientation,
)
from tsnemble.wording import quoted

_GENOME = 10_000  # about the fewest genes that an experiment counts


def read(file: File, options: ReadOptions) -> Source:
    barcodes = list(_beside(file, "barcodes").get(0, ()))
    with parsing("Matrix Market"), unpacking(file.path) as stream:
        head = Head.read(stream, file.limits)
        is_10x = bool(barcodes) or b"metadata_json" in head.comments  # Cell Ranger 3's mark
        dtype = np.float32 if is_10x and head.field == "integer" else np.float64  # as in its .h5
        rows, columns, values = read_entries(stream, head, dtype, file.limits)
    if (transpose := options.transpose) is None:
        transpose = _has_cells_in_columns(head, columns, values, is_10x, barcodes)
    cells, width = head.shape[::-1] if transpose else head.shape
    if not is_10x or len(barcodes) not in (0, cells) or not (barcodes or transpose):
        matrix = scipy.sparse.coo_array((values, (rows, columns)), head.shape)
        turned = options.model_copy(update={"transpose": transpose})
        source = array_source(matrix if head.is_sparse else matrix.toarray(), turned)
        source.notes += [MAY_NEED_TRANSPOSING] * (options.transpose is None and not transpose)
        return source

    genes = _beside(file, "features", "genes")
    if len(genes) not in (0, width):
        raise InputError(f"The matrix has {width:,} genes, and the list beside it {len(genes):,}.")
    ids, types = list(genes.get(0, ())), list(genes.get(2, ()))
    matrix = _by_cell(*((columns, rows) if transpose else (rows, columns)), values, (cells, width))
    del rows, columns, values
    source = tenx_source(Features(matrix, list(genes.get(1, ids)), ids), types, barcodes, options)
    if not len(genes):
        source.notes.append("There is no list of features beside the matrix, so all are mapped.")
    return source


def _by_cell(
    cells: NDArray[Any], genes: NDArray[Any], values: NDArray[Any], shape: tuple[int, int]
) -> Any:
    """Entries that come one cell after another need no copy."""
    if not _is_sorted(cells):
        return scipy.sparse.csr_array((values, (cells, genes)), shape)
    starts = np.searchsorted(cells, np.arange(shape[0] + 1, dtype=cells.dtype)).astype(cells.dtype)
    return sort_genes(scipy.sparse.csr_array((values, genes, starts), shape))


def _beside(matrix: File, *kinds: str) -> pd.DataFrame:
    if not (path := beside(matrix.original, *kinds)):
        return pd.DataFrame()
    with opened(path, matrix.limits) as file, parsing(f"10x data, because of {quoted(path.name)}"):
        return pd.read_csv(file.path, sep="\t", header=None, dtype=str, na_filter=False)


def _has_cells_in_columns(
    head: Head, columns: NDArray[Any], values: NDArray[Any], is_10x: bool, barcodes: list[str]
) -> bool:
    if barcodes and len(barcodes) not in head.shape:
        raise ask_orientation(f"The {len(barcodes):,} barcodes beside it fit neither side")
    if is_10x:
        return not barcodes or len(barcodes) == head.shape[1]
    # Cell Ranger and R write one cell after another, where SciPy writes one row after another.
    if head.is_sparse and head.shape[0] >= _GENOME and _is_sorted(columns) and are_counts(values):
        raise ask_orientation("The counts are laid out as in a 10x matrix")
    return False


def _is_sorted(places: NDArray[Any]) -> bool:
    return bool((places[1:] >= places[:-1]).all())
