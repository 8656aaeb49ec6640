"""AnnData, in HDF5 or zarr. Only the chosen matrix and its annotations are loaded."""

import math
from importlib.metadata import version
from typing import Any

import h5py
import pandas as pd
import scipy.sparse
from anndata.experimental import read_dispatched
from anndata.io import read_elem

from tsnemble.dataset import as_matrix
from tsnemble.errors import InputError
from tsnemble.readers.choosing import find
from tsnemble.readers.files import parsing
from tsnemble.readers.formats.hdf5_chunks import read_array
from tsnemble.readers.formats.npz import checked_sparse
from tsnemble.readers.formats.tenx import other_feature_types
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

INDEXED_FRAME = "0.3.0"  # the encoding of a frame in the layout that anndata 0.14 brought


def read(root: Any, options: ReadOptions, limits: Limits) -> Source:
    refuse_transposing(options, "AnnData")
    with parsing("AnnData"):
        _check_version(root["obs"])
        matrices = _matrices(root)
        keys = sorted(matrices)
        default = next((key for key in ("X_pca", "X") if key in matrices), None)
        if not (wanted := options.use_rep or default):
            raise InputError(f"The file has no X; choose from {quoted_list(keys)} with --use-rep.")
        place, element = matrices[key := keys[find(wanted, keys, "matrix")]]
        limits.check_bytes(_size(root["obs"]) + _size(element))
        features, var = _load(root, place, element, limits)
        obs = read_elem(root["obs"])

    source = source_of(features, place, obs, var, options)
    # A graph is seldom what is meant, so it is offered only in the docs.
    if others := [x for x in keys if x != key and not matrices[x][0].startswith("obsp/")]:
        source.notes.append(f"--use-rep chooses another matrix: {quoted_list(others)}.")
    if place.startswith(("obsm/", "obsp/")) and (genes := matrices.get("raw") or matrices.get("X")):
        source.measured = lambda: _load(root, *genes, limits)[0]
        source.genes_key = "raw" if "raw" in matrices else "X"
    return source


def source_of(
    features: Features, place: str, obs: pd.DataFrame, var: pd.DataFrame, options: ReadOptions
) -> Source:
    """The matrix's `place` in the AnnData says what its values are."""
    source = matrix_source(features, options, other_feature_types(var.get("feature_types", ())))
    source.summary = f"The matrix is {quoted(place)}."
    if place.startswith("obsp/"):
        if "connectivities" in place:
            raise InputError(f"{quoted(place)} holds similarities: choose the graph's distances.")
        source.values = "distances"
    elif place.startswith("obsm/"):
        source.is_embedding = True
    else:
        source.mark_as_genes()
    name = str(obs.index.name or "")
    source.ids = Column(name, "the obs index" + f" {quoted(name)}" * bool(name), lambda: obs.index)
    source.columns = [metadata(str(name), column, "obs column") for name, column in obs.items()]
    return source


def _check_version(obs: Any) -> None:
    if hasattr(obs, "dtype"):
        raise InputError("The file is from before AnnData 0.7; load it and save it again.")
    installed = tuple(map(int, version("anndata").split(".")[:2]))
    if obs.attrs.get("encoding-version") == INDEXED_FRAME and installed < (0, 14):
        raise InputError(
            f"The file is in the layout of anndata 0.14, but {version('anndata')} is installed; "
            "upgrade anndata, which needs Python 3.13, or save the file without compat='0.14'."
        )


def _matrices(root: Any) -> dict[str, tuple[str, Any]]:
    """Each matrix and its place, under its key, or under that place where the key is taken."""
    matrices = {
        key: (place, root[place])
        for key, place in (("X", "X"), ("raw", "raw/X"))
        if place in root and root[place].attrs.get("encoding-type") != "null"  # a None
    }
    for group in ("obsm", "layers", "obsp"):
        for key, element in _unread_items(root[group]).items() if group in root else ():
            place = f"{group}/{key}"
            matrices[place if key in matrices else key] = place, element
    return matrices


def _unread_items(group: Any) -> dict[str, Any]:
    """anndata finds the keys, which its newest layout keeps apart from the elements' names."""

    def top_only(read: Any, name: str, element: Any, iospec: Any) -> Any:
        return read(element) if element is group else element

    return dict(read_dispatched(group, top_only))


def _load(root: Any, place: str, element: Any, limits: Limits) -> tuple[Features, pd.DataFrame]:
    with parsing("AnnData"):
        limits.check_bytes(_size(element))
        if hasattr(element, "dtype"):
            limits.check_dense(element.shape, element.dtype.itemsize)
        elif (shape := element.attrs.get("shape", element.attrs.get("h5sparse_shape"))) is not None:
            limits.check_sparse(tuple(map(int, shape)), element["data"].size)
        matrix, var = checked_sparse(_read_matrix(element)), pd.DataFrame()
        genes = "raw/var" if place == "raw/X" else "var"
        if not place.startswith(("obsm/", "obsp/")) and genes in root:
            limits.check_bytes(_size(root[genes]))
            var = read_elem(root[genes])
    if isinstance(matrix, pd.DataFrame):
        return Features(as_matrix(matrix), list(map(str, matrix.columns))), var
    if not hasattr(matrix, "shape"):
        raise InputError(f"{quoted(place)} is not a matrix.")
    return features_of(matrix, var), var


def _read_matrix(element: Any) -> Any:
    if not isinstance(element, h5py.Group) or element.attrs.get("encoding-type") != "csr_matrix":
        return read_elem(element)
    parts = tuple(read_array(element[x]) for x in ("data", "indices", "indptr"))
    return scipy.sparse.csr_array(parts, tuple(element.attrs["shape"].tolist()))


def features_of(matrix: Any, var: pd.DataFrame) -> Features:
    """Genes go by the index, or by the column in which scanpy or CELLxGENE has other names."""
    alias = next((x for x in ("gene_ids", "gene_symbols", "feature_name") if x in var), None)
    if len(var) and matrix.shape[1:] != (len(var),):
        raise InputError(f"The matrix's shape is {matrix.shape}, but var has {len(var):,} rows.")
    return Features(matrix, list(map(str, var.index)), list(map(str, var[alias])) if alias else ())


def _size(element: Any) -> int:
    """The bytes that an element declares, whatever it takes in the file."""
    if not hasattr(element, "dtype"):
        return sum(_size(element[key]) for key in element)
    values = max(math.prod(element.shape or ()), math.prod(element.chunks or ()))
    return int(values * element.dtype.itemsize)
