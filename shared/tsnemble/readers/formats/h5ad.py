"""AnnData files. Only the chosen matrix and its annotations are loaded."""

import math
from typing import Any

import h5py
import pandas as pd
from anndata.io import read_elem

from tsnemble.dataset import as_matrix
from tsnemble.errors import InputError
from tsnemble.readers.choosing import find
from tsnemble.readers.files import File, parsing
from tsnemble.readers.formats.hdf5 import vet
from tsnemble.readers.formats.npz import checked_sparse
from tsnemble.readers.names import label_rank, names_labels
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import Annotation, Source, left_out, matrix_source
from tsnemble.wording import quoted, quoted_list


def read(file: File, options: ReadOptions) -> Source:
    if options.transpose:
        raise InputError("The rows of an .h5ad are its samples, so --transpose does not apply.")
    vet(file.path, min(file.limits.max_bytes, file.limits.max_memory))
    with parsing("AnnData"), h5py.File(file.path, "r", locking=False) as root:
        places = _matrices(root)
        keys = sorted(places)
        default = next((key for key in ("X_pca", "X") if key in places), None)
        if not (wanted := options.use_rep or default):
            raise InputError(f"The file has no X; choose from {quoted_list(keys)} with --use-rep.")
        key = keys[find(wanted, keys, "matrix")]
        source = _read_matrix(root, places[key], options, file.limits)
        if others := [other for other in keys if other != key]:
            source.notes.append(f"--use-rep chooses another matrix: {quoted_list(others)}.")
        _annotate(source, read_elem(root["obs"]), options)
    return source


def _matrices(root: h5py.File) -> dict[str, str]:
    """Where each matrix is, under its key, or under its path where the key is taken."""
    if isinstance(root.get("obs"), h5py.Dataset):
        raise InputError("The file is from before AnnData 0.7; load it and save it again.")
    if "obs" not in root:
        raise InputError(
            "The file is HDF5, but not an .h5ad; scanpy converts Cell Ranger's .h5 and .loom."
        )
    places = {
        key: place
        for key, place in (("X", "X"), ("raw", "raw/X"))
        if place in root and root[place].attrs.get("encoding-type") != "null"  # a None
    }
    for group in ("obsm", "layers"):
        for key in root.get(group, ()):
            places[f"{group}/{key}" if key in places else key] = f"{group}/{key}"
    return places


def _read_matrix(root: h5py.File, place: str, options: ReadOptions, limits: Limits) -> Source:
    element, genes = root[place], None
    if (options.features or options.drop) and not place.startswith("obsm/"):
        genes = root["raw/var" if place == "raw/X" else "var"]
    limits.check_bytes(sum(_size(x) for x in (element, root["obs"], genes) if x is not None))
    if isinstance(element, h5py.Dataset):
        limits.check_dense(element.shape, element.dtype.itemsize)
    elif (shape := element.attrs.get("shape", element.attrs.get("h5sparse_shape"))) is not None:
        limits.check_sparse(tuple(shape.tolist()), element["data"].size)

    matrix = checked_sparse(read_elem(element))
    names = [] if genes is None else read_elem(genes).index
    if isinstance(matrix, pd.DataFrame):
        names, matrix = matrix.columns, as_matrix(matrix)
    if not hasattr(matrix, "shape"):
        raise InputError(f"{quoted(place)} is not a matrix.")
    source = matrix_source(matrix, options, list(map(str, names)))
    source.summary = f"The matrix is {quoted(place)}."
    return source


def _annotate(source: Source, obs: pd.DataFrame, options: ReadOptions) -> None:
    names, index, taken = list(obs.columns), obs.index, []

    def take(wanted: str) -> Annotation:
        taken.append(name := names[find(wanted, names, "obs column")])
        return Annotation(obs[name], f"obs column {quoted(name)}")

    source.ids = Annotation(
        index, "the obs index" + (f" {quoted(index.name)}" if index.name else "")
    )
    if options.ids and options.ids != index.name:
        source.ids = take(options.ids)
    groups = [name for name in names if name not in taken and _holds_groups(obs[name])]
    if wanted := options.labels or min(groups, key=label_rank, default=None):
        source.labels = take(wanted)
    source.notes += left_out([x for x in names if x not in taken], "the other obs columns")


def _holds_groups(column: pd.Series) -> bool:
    coded = column.dtype == "category" or (names_labels(column.name) and column.dtype.kind != "f")
    return coded and bool(1 < column.nunique(dropna=False) < len(column))


def _size(element: Any) -> int:
    """The bytes that an element declares, whatever it takes in the file."""
    if isinstance(element, h5py.Group):
        return sum(map(_size, element.values()))
    values = max(math.prod(element.shape or ()), math.prod(element.chunks or ()))
    return int(values * element.dtype.itemsize)
