"""HDF5 files, which are told apart by their groups: AnnData, loom, or Cell Ranger's matrix."""

from importlib import import_module
from pathlib import Path

import h5py

from tsnemble.errors import InputError
from tsnemble.readers.files import File, parsing
from tsnemble.readers.formats.hdf5 import vet
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import Source


def read(file: File, options: ReadOptions) -> Source:
    vet(file.path, min(file.limits.max_bytes, file.limits.max_memory))
    with parsing("HDF5"):
        # It stays open, since a column or a gene is loaded only if it turns out to be wanted.
        root = file.closing.enter_context(h5py.File(file.path, "r", locking=False))
        module = import_module(f"{__package__}.{layout_of(root)}")
    source: Source = module.read(root, options, file.limits)
    return source


def is_anndata(path: Path) -> bool:
    with h5py.File(path, "r", locking=False) as root:
        return layout_of(root) == "anndata"


def layout_of(root: h5py.File) -> str:
    if "obs" in root:
        return "anndata"
    if "matrix" in root and "col_attrs" in root:
        return "loom"
    if any(isinstance(group, h5py.Group) and "barcodes" in group for group in root.values()):
        return "cell_ranger"
    raise InputError("The file is HDF5, but is no .h5ad, .loom or matrix of Cell Ranger's.")
