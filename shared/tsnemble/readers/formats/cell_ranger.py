"""Cell Ranger's .h5: one matrix from version 3 on, and before that one for each genome."""

from typing import Any

import h5py
import numpy as np
import scipy.sparse

from tsnemble.errors import InputError
from tsnemble.readers.choosing import find
from tsnemble.readers.files import parsing
from tsnemble.readers.formats.hdf5_chunks import read_array
from tsnemble.readers.formats.npz import checked_sparse
from tsnemble.readers.formats.tenx import sort_genes, tenx_source
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import Features, Source, refuse_transposing
from tsnemble.wording import quoted_list


def read(root: h5py.File, options: ReadOptions, limits: Limits) -> Source:
    refuse_transposing(options, "A 10x matrix")
    with parsing("a matrix of Cell Ranger's"):
        group = root[_group_name(root, options.use_rep)]

        def load(name: str, dtype: Any = None) -> Any:
            limits.check_bytes(group[name].nbytes)
            return read_array(group[name], dtype)

        def text(*names: str) -> list[str]:
            name = next(filter(group.__contains__, names), None)
            return [x.decode(errors="replace") for x in load(name).tolist()] if name else []

        genes, cells = load("shape").tolist()
        limits.check_sparse((cells, genes), entries := group["data"].size)
        index = np.int32 if max(entries, genes) < 2**31 else np.int64
        # Each of the file's columns is a cell, so what is CSC there is CSR here.
        parts = load("data", np.float32), load("indices", index), load("indptr", index)
        matrix = sort_genes(checked_sparse(scipy.sparse.csr_array(parts, (cells, genes))))
        names, ids = text("features/name", "gene_names"), text("features/id", "genes")
        types, barcodes = text("features/feature_type"), text("barcodes")
        if {len(names), len(ids), len(types) or genes} != {genes}:
            raise ValueError("its list of features does not fit the matrix")
    return tenx_source(Features(matrix, names, ids), types, barcodes, options)


def _group_name(root: h5py.File, wanted: str | None) -> str:
    names = [
        x for x, group in root.items() if isinstance(group, h5py.Group) and "barcodes" in group
    ]
    if wanted not in (None, "X"):
        return str(names[find(wanted or "", names, "genome")])
    if len(names) > 1:
        raise InputError(f"Choose a genome with --use-rep; the file has {quoted_list(names)}.")
    return str(names[0])
