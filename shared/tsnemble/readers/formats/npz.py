"""NumPy's .npz, and SciPy's sparse matrices, which are stored in one."""

import math
from typing import Any
from zipfile import ZipFile

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.choosing import find
from tsnemble.readers.files import File, parsing
from tsnemble.readers.formats.npy import PICKLED, Header
from tsnemble.readers.names import label_rank, names_ids, names_labels
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import Annotation, Source, left_out, matrix_source
from tsnemble.wording import quoted, quoted_list

_SPARSE = {"format", "shape", "data"}
_SPARSE_INDICES = {"indices", "indptr", "row", "col", "coords", "offsets", "_is_array"}


def read(file: File, options: ReadOptions) -> Source:
    with parsing("a NumPy archive"), ZipFile(file.path) as archive:
        headers = {x.removesuffix(".npy"): Header.read(archive.open(x)) for x in archive.namelist()}
        names, used = list(headers), set()
        file.limits.check_bytes(
            sum(math.prod(h.shape) * max(h.dtype.itemsize, 1) for h in headers.values())
        )

        def load(name: str) -> NDArray[Any]:
            if headers[name].dtype.hasobject:
                raise InputError(f"The array {quoted(name)} {PICKLED}.")
            used.add(name)
            return np.lib.format.read_array(archive.open(f"{name}.npy"), allow_pickle=False)

        def annotation(wanted: str | None) -> Annotation | None:
            name = names[find(wanted, names, "array")] if wanted else None
            return Annotation(load(name), f"the array {quoted(name)}") if name else None

        if _SPARSE.issubset(names):
            entries = math.prod(headers["data"].shape)
            file.limits.check_sparse(tuple(load("shape").tolist()), entries)
            source = matrix_source(checked_sparse(scipy.sparse.load_npz(file.path)), options)
            used |= _SPARSE | _SPARSE_INDICES
        else:
            name = _matrix_name(headers, options.use_rep)
            file.limits.check_dense(headers[name].shape, headers[name].dtype.itemsize)
            source = matrix_source(load(name), options)
            source.summary = f"The matrix is the array {quoted(name)}."

        pickled = [name for name in names if headers[name].dtype.hasobject]
        rows = source.matrix.shape[:1]
        lists = [x for x in names if headers[x].shape in (rows, (*rows, 1)) and x not in pickled]
        source.ids = annotation(options.ids or next(filter(names_ids, lists), None))
        groups = [name for name in lists if name not in used and names_labels(name)]
        source.labels = annotation(options.labels or min(groups, key=label_rank, default=None))
    source.notes += left_out(pickled, "as pickled, which is never loaded")
    source.notes += left_out([x for x in names if x not in {*used, *pickled}], "the other arrays")
    return source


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
