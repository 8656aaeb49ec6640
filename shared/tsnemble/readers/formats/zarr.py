"""AnnData as a zarr store."""

import json

import zarr

from tsnemble.errors import InputError
from tsnemble.readers.files import File, parsing
from tsnemble.readers.formats import anndata
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import Source


def read(file: File, options: ReadOptions) -> Source:
    with parsing("a zarr store"):
        for name in (".zarray", "zarr.json"):
            for path in file.path.rglob(name):
                json.loads(path.read_bytes(), object_hook=_refuse_pickle)
        # Consolidated metadata could name other codecs than those that were just checked.
        root = zarr.open_group(zarr.storage.LocalStore(file.path), mode="r", use_consolidated=False)
        if "obs" not in root:
            raise InputError("The zarr store holds no AnnData.")
    return anndata.read(root, options, file.limits)


def _refuse_pickle(codec: dict[str, object]) -> None:
    if codec.get("id") == "pickle" or codec.get("name") in ("pickle", "numcodecs.pickle"):
        raise InputError("The store holds pickled objects, which are never loaded.")
