"""Uploaded data, kept as arrays that any worker can load.

Beside its arrays in data/<id>/, a dataset may have three small objects:

    used        a job has been submitted on it
    deleting    a request to delete it is under way
    key         the name of the record of the Idempotency-Key that it was uploaded with
"""

import json
import math
from contextlib import suppress
from pathlib import PureWindowsPath
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.dataset import Columns, Genes, Matrix
from tsnemble.dataset.names import columns_in
from tsnemble.dataset.schema import Schema
from tsnemble.errors import ConflictError, CorruptError, NotFoundError, StoreError
from tsnemble.service.catalogue import Catalogue

CSR = ("data", "indices", "indptr")
USED, DELETING, KEY = "used", "deleting", "key"
_MOST_HELD_BYTES = 2**26  # of one array


class Upload:
    """A stored dataset. Its arrays are read only when they are asked for."""

    def __init__(self, store: Catalogue, id: str) -> None:
        if (record := store.datasets.read(id)) is None:
            raise store.absent("dataset", id)
        self.info, self._store = record, store
        self.shape, self.values, self.objection = (
            (record.rows, record.features),
            record.values,
            record.objection,
        )
        self.reading = tuple(sentence for sentence in record.reading if sentence != self.objection)
        self.digest, self.duplicate_rows = record.digest, record.duplicate_rows
        self.is_assay = record.is_assay
        # A sender may give a path, and the client calls whatever is in memory an array.
        self.name = "" if record.name == "array" else PureWindowsPath(record.name).name

    @property
    def ids(self) -> NDArray[Any] | None:
        return self._array("ids") if "ids" in self.info.arrays else None

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self._array("feature_names")) if "feature_names" in self.info.arrays else ()

    @property
    def label_columns(self) -> Columns:
        return self._columns("labels", self.info.labels)

    @property
    def shown(self) -> Columns:
        return self._columns("shown", self.info.shown)

    @property
    def schema(self) -> Schema:
        info = self.info
        names = tuple(self.label_columns), info.shown
        return Schema(info.features, self.feature_names, info.values, info.may_be, *names)

    @property
    def features(self) -> Matrix:
        return self._matrix("", self.shape)

    @property
    def genes(self) -> Genes | None:
        if "gene_names" not in self.info.arrays:
            return None
        names = tuple(self._array("gene_names"))
        return Genes(self._matrix("gene_", (self.shape[0], len(names))), names)

    @property
    def fewest_entries(self) -> int | None:
        return int(np.diff(self._array("indptr")).min()) if "indptr" in self.info.arrays else None

    @property
    def resident_bytes(self) -> int:
        """The memory that `features` takes. A sparse matrix has two large arrays."""
        return min(self.info.n_bytes, 2 * _MOST_HELD_BYTES)

    def claim(self) -> None:
        """Keep the dataset for a job whose record has been written, or raise if it is too late.

        A job and a deletion each announce themselves before they look for the other, so at least
        one of them gives way.
        """
        store, id = self._store, self.info.id
        (folder := store.data / id).write(USED, b"")
        if folder.read(DELETING) is not None:
            raise ConflictError(f"Dataset {id} is being deleted.")
        if store.datasets.folder.read(id) is None:
            folder.remove_all()
            raise store.absent("dataset", id)

    def _matrix(self, prefix: str, shape: tuple[int, int]) -> Matrix:
        if f"{prefix}features" in self.info.arrays:
            return self._mapped(f"{prefix}features")
        return scipy.sparse.csr_array(tuple(self._mapped(prefix + part) for part in CSR), shape)

    def _mapped(self, name: str) -> NDArray[Any]:
        """A large array goes chunk by chunk into a scratch file, which is then memory-mapped.

        The system can drop its pages when memory is short, and frees the file with the last view.
        """
        dtype = self._array(name, slice(0)).dtype  # this also finds the array's metadata sound
        metadata = json.loads((self._store.data / self.info.id / name).read("zarr.json") or "{}")
        if dtype.itemsize * math.prod(shape := metadata.get("shape", ())) <= _MOST_HELD_BYTES:
            return self._array(name)
        step = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
        try:
            with TemporaryFile(prefix="tsnemble-") as scratch:
                for start in range(0, shape[0], step):  # through the map, a full disk would crash
                    scratch.write(self._array(name, slice(start, start + step)).data)
                scratch.flush()
                # Writable, since numba compiles a kernel anew for a read-only array.
                return np.asarray(np.memmap(scratch, dtype, shape=tuple(shape)))
        except OSError as error:
            raise StoreError(f"The data cannot be copied to TMPDIR: {error}.") from error

    def _columns(self, role: str, names: tuple[str, ...] | None) -> Columns:
        arrays = {key: self._array(key) for key in self.info.arrays if key.startswith(role)}
        return columns_in(arrays, names, role)

    def _array(self, name: str, rows: slice = slice(None)) -> NDArray[Any]:
        store, id = self._store, self.info.id
        try:
            return np.asarray((store.data / id).read_array(name, rows))
        except CorruptError:
            if store.datasets.folder.read(id) is None:  # deleted just now
                raise store.absent("dataset", id) from None
            raise


def delete_dataset(store: Catalogue, id: str, if_unused: bool = False) -> None:
    """Remove a dataset, even a damaged one, unless an unfinished job needs it."""
    if store.datasets.folder.read(id) is None:
        raise store.absent("dataset", id)
    folder = store.data / id
    _check_unneeded(store, id, if_unused)  # so that a refusal turns no job away
    with suppress(StoreError):  # on a full disk, deleting must still work
        folder.write(DELETING, b"")
    try:
        _check_unneeded(store, id, if_unused)
    except (ConflictError, StoreError):
        folder.remove(DELETING)
        raise
    remove_dataset(store, id)


def _check_unneeded(store: Catalogue, id: str, if_unused: bool) -> None:
    for job in store.active_jobs():
        with suppress(CorruptError):  # such a job will never run
            if (record := store.jobs.read(job)) and record.dataset == id:
                raise ConflictError(f"Job {job} still needs this dataset: wait, or cancel it.")
    if if_unused and (store.data / id).read(USED) is not None:
        raise ConflictError("A job has been run on this dataset.")


def release_dataset(store: Catalogue, id: str) -> None:
    """A job on it is gone. Remove it if it was sent for that job, and no other needs it."""
    with suppress(NotFoundError, ConflictError, CorruptError):
        if Upload(store, id).info.for_one_job:
            delete_dataset(store, id)


def remove_dataset(store: Catalogue, id: str) -> None:
    """Remove a dataset, or as much of one as was written."""
    with suppress(StoreError):  # a key that is left behind stands for nothing
        if key := (store.data / id).read(KEY):
            store.keys.folder.remove(key.decode())
    store.datasets.folder.remove(id)
    (store.data / id).remove_all()
