"""AnnData files. Only the chosen matrix and its annotations are loaded."""

import math
from pathlib import Path
from typing import Any

import h5py
import pandas as pd
from anndata.io import read_elem

from tsnemble.errors import InputError
from tsnemble.readers.arrays import checked_sparse
from tsnemble.readers.hdf5 import vet
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import (
    Source,
    find,
    keep_features,
    label_rank,
    left_out,
    listed,
    names_labels,
    parsing,
    quoted,
)


def read_h5ad(path: Path, options: ReadOptions, limits: Limits) -> Source:
    if options.transpose:
        raise InputError(
            "The rows of an .h5ad file are its samples, so --transpose does not apply."
        )
    vet(path, limits.max_bytes)
    with parsing("AnnData"), h5py.File(path, "r", locking=False) as file:
        places = {
            key: f"{group}/{key}" for group in ("layers", "obsm") for key in file.get(group, ())
        }
        places |= {"X": "X"} if "X" in file else {}
        if not isinstance(file.get("obs"), h5py.Group) or not places:
            raise InputError("The file is HDF5, but not an .h5ad from AnnData 0.7 or later.")
        keys = sorted(places)
        key = keys[find(options.use_rep or ("X_pca" if "X_pca" in keys else "X"), keys, "matrix")]
        element = file[places[key]]
        by_gene = (options.features or options.drop) and not places[key].startswith("obsm")
        loaded = [element, file["obs"], *([file["var"]] if by_gene else [])]
        limits.check_bytes(sum(map(_size, loaded)))
        if isinstance(element, h5py.Dataset):
            limits.check_dense(element.shape, element.dtype.itemsize)
        elif "shape" in element.attrs:
            limits.check_sparse(tuple(element.attrs["shape"].tolist()), element["data"].size)

        matrix, obs = read_elem(element), read_elem(file["obs"])
        matrix = matrix.to_numpy() if isinstance(matrix, pd.DataFrame) else checked_sparse(matrix)
        if not hasattr(matrix, "ndim"):
            raise InputError(f"{quoted(places[key])} is not a matrix.")
        genes = list(map(str, read_elem(file["var"]).index)) if by_gene else []
        source = keep_features(Source(matrix, obs.index), options, genes)
        notes = [f"The matrix is {quoted(places[key])}."]
        if others := [other for other in keys if other != key]:
            notes.append(f"--use-rep chooses another: {listed(others)}.")
        source.notes[:0] = notes + _annotate(source, obs, options)
    return source


def _annotate(source: Source, obs: pd.DataFrame, options: ReadOptions) -> list[str]:
    names = list(map(str, obs.columns))
    ids = labels = None
    if options.ids and options.ids != obs.index.name:
        ids = names[find(options.ids, names, "obs column")]
        source.ids = obs[ids]
    groups = [
        name
        for name, dtype in zip(names, obs.dtypes, strict=True)
        if name != ids and (dtype == "category" or (names_labels(name) and dtype.kind != "f"))
    ]
    index = f"the obs index {quoted(obs.index.name)}" if obs.index.name else "the obs index"
    notes = [f"The ids are in {f'obs column {quoted(ids)}' if ids else index}."]
    if wanted := options.labels or min(groups, key=label_rank, default=None):
        labels = names[find(wanted, names, "obs column")]
        source.labels = obs[labels]
        notes.append(f"The labels are in obs column {quoted(labels)}.")
    return notes + left_out([x for x in names if x not in (ids, labels)], "the other obs columns")


def _size(element: Any) -> int:
    """The bytes that an element declares, whatever it takes in the file."""
    if isinstance(element, h5py.Group):
        return sum(map(_size, element.values()))
    values = max(math.prod(element.shape or ()), math.prod(element.chunks or ()))
    return int(values * element.dtype.itemsize)
