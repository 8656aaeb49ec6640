"""NumPy's .npz, and SciPy's sparse matrices, which are stored in one."""

import math
from functools import partial
from typing import Any
from zipfile import ZipFile

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.choosing import find
from tsnemble.readers.files import File, parsing
from tsnemble.readers.formats.npy import PICKLED, Header
from tsnemble.readers.names import names_labels, names_rows
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import Column, Source, array_source, left_out
from tsnemble.wording import quoted, quoted_list

_SPARSE = {"format", "shape", "data"}
_SPARSE_INDICES = {"indices", "indptr", "row", "col", "coords", "offsets", "_is_array"}


def read(file: File, options: ReadOptions) -> Source:
    headers = checked_headers(file)

    def load(name: str) -> NDArray[Any]:
        if headers[name].dtype.hasobject:
            raise InputError(f"The array {quoted(name)} {PICKLED}.")
        with parsing("a NumPy archive"), ZipFile(file.path) as archive:
            return np.lib.format.read_array(archive.open(f"{name}.npy"), allow_pickle=False)

    if _SPARSE.issubset(headers):
        with parsing("a sparse matrix"):
            entries, used = math.prod(headers["data"].shape), _SPARSE | _SPARSE_INDICES
            file.limits.check_sparse(tuple(load("shape").tolist()), entries)
            source = array_source(checked_sparse(scipy.sparse.load_npz(file.path)), options)
    else:
        used = {name := _matrix_name(headers, options.use_rep)}
        file.limits.check_dense(headers[name].shape, headers[name].dtype.itemsize)
        source = array_source(load(name), options)
        source.summary = f"The matrix is the array {quoted(name)}."

    rows, others = source.matrix.shape[0], []
    for name, header in headers.items():
        pickled = header.dtype.hasobject
        if name not in used and header.shape in ((rows,), (rows, 1)):
            named = not pickled and (names_rows(name) or names_labels(name))
            aside = "as pickled, which is never loaded" if pickled else "the other arrays"
            title = f"the array {quoted(name)}"
            source.columns.append(Column(name, title, partial(load, name), aside, named))
        elif name not in used:
            others.append(name)
    source.notes += left_out(others, "the other arrays")
    return source


def checked_headers(file: File) -> dict[str, Header]:
    with parsing("a NumPy archive"), ZipFile(file.path) as archive:
        headers = {x.removesuffix(".npy"): Header.read(archive.open(x)) for x in archive.namelist()}
    file.limits.check_bytes(
        sum(math.prod(h.shape) * max(h.dtype.itemsize, 1) for h in headers.values())
    )
    return headers


def checked_sparse(matrix: Any) -> Any:
    """SciPy trusts a matrix's indices, and a file's may point outside it."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this if there are no entries
            raise ValueError("indptr must not decrease")
    return matrix


def _matrix_name(headers: dict[str, Header], wanted: str | None) -> str:
    names = list(headers)
    if wanted or "X" in names:
        return names[find(wanted or "X", names, "array")]
    matrices = [x for x, h in headers.items() if len(h.shape) == 2 and h.dtype.kind in "biufc"]
    matrices = [name for name in matrices if headers[name].shape[1] > 1] or matrices
    if len(matrices) != 1:
        raise InputError(f"Choose the matrix with --use-rep; the file has {quoted_list(names)}.")
    return matrices[0]
