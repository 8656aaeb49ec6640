"""Bare matrices: .npy, .npz and SciPy's sparse .npz."""

import math
from pathlib import Path
from typing import IO, Any, TypeAlias
from zipfile import ZipFile

import numpy as np
import scipy.sparse
from numpy.lib import format as npy
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import (
    Source,
    find,
    keep_features,
    label_rank,
    left_out,
    listed,
    names_ids,
    names_labels,
    parsing,
    quoted,
)

Header: TypeAlias = tuple[tuple[int, ...], np.dtype[Any]]  # an array's shape and type

_SPARSE_PARTS = (
    "format",
    "shape",
    "data",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
)
_PICKLED = "holds pickled objects, which are never loaded; save it as numbers or with .astype(str)"


def load_npy(path: Path, limits: Limits) -> NDArray[Any]:
    with parsing("a NumPy array"), path.open("rb") as file:
        shape, dtype = _header(file)
        if dtype.hasobject:
            raise InputError(f"The array {_PICKLED}.")
        limits.check_dense(shape, dtype.itemsize)
        return np.asarray(np.load(path, allow_pickle=False))


def read_npy(path: Path, options: ReadOptions, limits: Limits) -> Source:
    return bare_source(load_npy(path, limits), options)


def read_npz(path: Path, options: ReadOptions, limits: Limits) -> Source:
    with parsing("a NumPy archive"), ZipFile(path) as archive:
        headers = {
            member.removesuffix(".npy"): _header(archive.open(member))
            for member in archive.namelist()
        }
        limits.check_bytes(sum(math.prod(s) * max(t.itemsize, 1) for s, t in headers.values()))

        def load(name: str) -> NDArray[Any]:
            if headers[name][1].hasobject:
                raise InputError(f"The array {quoted(name)} {_PICKLED}.")
            return npy.read_array(archive.open(f"{name}.npy"), allow_pickle=False)

        names, notes = list(headers), []
        if {"format", "shape", "data"} <= set(names):
            limits.check_sparse(tuple(load("shape").tolist()), math.prod(headers["data"][0]))
            matrix = checked_sparse(scipy.sparse.load_npz(path))
            used = set(_SPARSE_PARTS)
        else:
            name = _matrix_name(headers, options.use_rep)
            limits.check_dense(headers[name][0], headers[name][1].itemsize)
            matrix, used = load(name), {name}
            notes.append(f"The matrix is the array {quoted(name)}.")
        source = bare_source(matrix, options.model_copy(update={"ids": None, "labels": None}))

        rows = source.matrix.shape[:1]
        lists = [n for n, (s, t) in headers.items() if s in (rows, (*rows, 1)) and not t.hasobject]
        ids = options.ids or next(filter(names_ids, lists), None)
        groups = [n for n in lists if n != ids and (names_labels(n) or n in ("y", "Y"))]
        labels = options.labels or min(groups, key=label_rank, default=None)
        for role, wanted in (("ids", ids), ("labels", labels)):
            if wanted:
                used.add(found := names[find(wanted, names, "array")])
                setattr(source, role, load(found))
                notes.append(f"The {role} are in the array {quoted(found)}.")
    pickled = [n for n in names if headers[n][1].hasobject]
    notes += left_out(pickled, "as pickled, which is never loaded")
    notes += left_out([n for n in names if n not in used and n not in pickled], "the other arrays")
    source.notes[:0] = notes
    return source


def _matrix_name(headers: dict[str, Header], wanted: str | None) -> str:
    names = list(headers)
    if wanted or "X" in names:
        return names[find(wanted or "X", names, "array")]
    matrices = [
        n for n, (shape, dtype) in headers.items() if len(shape) == 2 and dtype.kind in "biufc"
    ]
    if len(matrices) != 1:
        raise InputError(f"Choose the matrix with --use-rep; the file has {listed(names)}.")
    return matrices[0]


def checked_sparse(matrix: Any) -> Any:
    """SciPy trusts a matrix's indices, and a file's may point outside it."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this if there are no entries
            raise ValueError("indptr must not decrease")
    return matrix


def _header(file: IO[bytes]) -> Header:
    first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    return tuple(map(abs, shape)), dtype


def bare_source(matrix: Any, options: ReadOptions) -> Source:
    if wanted := options.ids or options.labels:
        raise InputError(
            f"The file holds only a matrix, with no column called {quoted(wanted)}; "
            "labels can come from a second file."
        )
    if options.transpose:
        transposed = Source(matrix.T, notes=["Transposed: each of the file's columns is a row."])
        return keep_features(transposed, options)
    return keep_features(Source(matrix), options)
