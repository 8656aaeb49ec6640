"""Bare matrices: .npy, .npz, SciPy's sparse .npz and Matrix Market."""

import math
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import scipy.io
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

_PICKLED = "holds pickled objects, which are never loaded; save it as numbers or with .astype(str)"


def load_npy(path: Path, limits: Limits) -> NDArray[Any]:
    with parsing("a NumPy array"), path.open("rb") as file:
        shape, dtype = _header(file)
        if dtype.hasobject:
            raise InputError(f"The array {_PICKLED}.")
        limits.check_dense(shape, dtype.itemsize)
        return np.asarray(np.load(path, allow_pickle=False))


def read_npy(path: Path, options: ReadOptions, limits: Limits) -> Source:
    return _bare(load_npy(path, limits), options)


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

        if {"format", "shape", "data"} <= headers.keys():
            limits.check_sparse(tuple(load("shape").tolist()), math.prod(headers["data"][0]))
            return _bare(checked_sparse(scipy.sparse.load_npz(path)), options)

        names = list(headers)
        matrices = [n for n, (s, t) in headers.items() if len(s) == 2 and t.kind in "biufc"]
        if options.use_rep or "X" in names:
            name = names[find(options.use_rep or "X", names, "array")]
        elif len(matrices) == 1:
            name = matrices[0]
        else:
            raise InputError(f"Choose the matrix with --use-rep; the file has {listed(names)}.")
        limits.check_dense(headers[name][0], headers[name][1].itemsize)
        source = _bare(load(name), options.model_copy(update={"ids": None, "labels": None}))

        rows = source.matrix.shape[:1]
        lists = [n for n, (s, t) in headers.items() if s in (rows, (*rows, 1)) and not t.hasobject]
        ids = options.ids or next(filter(names_ids, lists), None)
        groups = [n for n in lists if n not in (name, ids) and (names_labels(n) or n in "yY")]
        labels = options.labels or min(groups, key=label_rank, default=None)
        notes, used = [f"The matrix is the array {quoted(name)}."], {name}
        for role, wanted in (("ids", ids), ("labels", labels)):
            if wanted:
                used.add(found := names[find(wanted, names, "array")])
                setattr(source, role, load(found))
                notes.append(f"The {role} are the array {quoted(found)}.")
    pickled = [n for n in names if headers[n][1].hasobject]
    notes += left_out(pickled, "as pickled, which is never loaded")
    notes += left_out([n for n in names if n not in used and n not in pickled], "the other arrays")
    source.notes[:0] = notes
    return source


def read_matrix_market(path: Path, options: ReadOptions, limits: Limits) -> Source:
    with parsing("Matrix Market"):
        # By path: given an open file, SciPy's parser can abort the process.
        rows, columns, entries, *_ = scipy.io.mminfo(str(path))
        limits.check_sparse((rows, columns), entries)
        source = _bare(scipy.io.mmread(str(path), spmatrix=False), options)
    if not options.transpose:
        source.notes.append("If the samples are the columns, as in 10x files, use --transpose.")
    return source


def checked_sparse(matrix: Any) -> Any:
    """SciPy trusts a matrix's indices, and a file's may point outside it."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    return tuple(map(abs, shape)), dtype


def _bare(matrix: Any, options: ReadOptions) -> Source:
    if wanted := options.ids or options.labels:
        raise InputError(
            f"The file holds only a matrix, with no column called {quoted(wanted)}; "
            "labels can come from a second file."
        )
    if options.transpose:
        transposed = Source(matrix.T, notes=["Transposed: each of the file's columns is a row."])
        return keep_features(transposed, options)
    return keep_features(Source(matrix), options)
