"""Loom: a dense matrix of genes by cells in HDF5, with attributes for each. It is read sparse."""

import html
from typing import Any

import h5py
import numpy as np
import pandas as pd
import scipy.sparse

from tsnemble.readers.choosing import find
from tsnemble.readers.files import parsing
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import (
    Column,
    Features,
    Source,
    matrix_source,
    metadata,
    refuse_transposing,
)
from tsnemble.wording import quoted, quoted_list

_VALUES_AT_ONCE = 2**24
# As loompy, Seurat and scanpy name them.
_CELL_IDS = "CellID", "obs_names", "cell_names"
_GENE_NAMES = "Gene", "var_names", "gene_names", "Accession"


def read(root: h5py.File, options: ReadOptions, limits: Limits) -> Source:
    refuse_transposing(options, "A loom file")
    with parsing("loom"):
        matrices = {"X": root["matrix"], **root.get("layers", {})}
        keys = list(matrices)
        key = keys[find(options.use_rep or "X", keys, "layer")]
        matrix = _cells_by_genes(matrices[key], limits)
        cells = _attributes(root["col_attrs"], matrix.shape[0], limits)
        genes = _attributes(root.get("row_attrs", {}), matrix.shape[1], limits)
    names = [list(map(str, genes[name])) for name in _GENE_NAMES if name in genes]
    source = matrix_source(Features(matrix, *names[:2]), options)
    source.mark_as_genes()
    if others := [other for other in keys if other != key]:
        source.notes.append(f"--use-rep chooses another layer: {quoted_list(others)}.")
    if name := next((name for name in _CELL_IDS if name in cells), None):
        ids = cells.pop(name)
        source.ids = Column(name, f"column attribute {quoted(name)}", lambda: ids)
    source.columns = [metadata(name, values, "column attribute") for name, values in cells.items()]
    return source


def _cells_by_genes(stored: h5py.Dataset, limits: Limits) -> Any:
    genes, cells = stored.shape
    limits.check_dense((cells, genes), stored.dtype.itemsize, on_disk=True)
    chunk = stored.chunks[1] if stored.chunks else 1  # whole chunks, so that none is unpacked twice
    step = chunk * max(1, _VALUES_AT_ONCE // (chunk * genes))
    limits.check_bytes(8 * genes * min(step, cells))
    blocks, entries = [], 0
    for start in range(0, cells, step):
        block = stored[:, start : start + step]
        blocks.append(scipy.sparse.csr_array(block.T, dtype=np.result_type(block, np.float32)))
        limits.check_sparse((cells, genes), entries := entries + blocks[-1].nnz)
    return scipy.sparse.vstack(blocks, "csr")


def _attributes(group: Any, count: int, limits: Limits) -> dict[str, pd.Series]:
    """Those with one value for each cell or gene."""
    stored = {name: x for name, x in group.items() if x.shape in ((count,), (count, 1))}
    limits.check_bytes(sum(x.nbytes for x in stored.values()))
    attributes = {name: pd.Series(x[()].ravel().tolist()) for name, x in stored.items()}
    # Loom 2 writes text as ASCII, with XML's entities for other characters.
    return {
        name: x.map(lambda text: html.unescape(text.decode(errors="replace")))
        if x.dtype == object
        else x
        for name, x in attributes.items()
    }
