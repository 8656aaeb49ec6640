"""Uploaded data: read once, and kept as arrays that any worker can load."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.dataset import Columns, Genes, Matrix
from tsnemble.dataset.names import column_keys, columns_in
from tsnemble.dataset.schema import Schema
from tsnemble.errors import ConflictError, CorruptError, NotFoundError
from tsnemble.readers.options import ReadOptions
from tsnemble.service.catalogue import Catalogue, StoredDataset, open_store
from tsnemble.service.settings import Settings

_CSR = ("data", "indices", "indptr")


@dataclass(frozen=True)
class ReceivedFile:
    """A user's file, with what its sender said of it."""

    path: Path
    name: str
    options: ReadOptions = field(default_factory=ReadOptions)
    labels_file: Path | None = None
    reading: tuple[str, ...] = ()
    for_one_job: bool = False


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

    def delete(self) -> None:
        store, id = self._store, self.info.id
        for job in store.active_jobs():
            if (record := store.jobs.read(job)) and record.dataset == id:
                raise ConflictError(f"Job {job} still needs this dataset: wait, or cancel it.")
        remove_dataset(store, id)

    def _matrix(self, prefix: str, shape: tuple[int, int]) -> Matrix:
        if f"{prefix}features" in self.info.arrays:
            return self._array(f"{prefix}features")
        return scipy.sparse.csr_array(tuple(self._array(prefix + part) for part in _CSR), shape)

    def _columns(self, role: str, names: tuple[str, ...] | None) -> Columns:
        arrays = {key: self._array(key) for key in self.info.arrays if key.startswith(role)}
        return columns_in(arrays, names, role)

    def _array(self, name: str) -> NDArray[Any]:
        return np.asarray((self._store.data / self.info.id).read_array(name))


def ingest(settings: Settings, id: str, file: ReceivedFile) -> StoredDataset:
    """Read a user's file into the store. This holds the data in memory: call it in a `Child`."""
    from tsnemble.readers.read import read_dataset

    dataset = read_dataset(
        file.path,
        file.options,
        labels_file=file.labels_file,
        name=file.name,
        limits=settings.file_limits,
    )
    x = dataset.features
    matrix = _parts(x, "")
    arrays = matrix | ({} if dataset.ids is None else {"ids": dataset.ids})
    if dataset.feature_names:
        arrays["feature_names"] = np.array(dataset.feature_names, object)
    if (genes := dataset.load_genes and dataset.load_genes()) and genes.names:
        arrays |= _parts(genes.matrix, "gene_") | {"gene_names": np.array(genes.names, object)}
    for role, columns in (("labels", dataset.label_columns), ("shown", dataset.shown)):
        arrays.update(zip(column_keys(role, len(columns)), columns.values(), strict=True))
    # A client of release 0.1.0 sends its own reading with an array, which is mapped as it is given.
    objection = "" if file.reading else dataset.objection
    record = StoredDataset(
        id=id,
        name=file.name,
        created=datetime.now(UTC),
        rows=dataset.shape[0],
        features=dataset.shape[1],
        reading=file.reading or (*dataset.reading, *filter(None, [objection])),
        digest=dataset.digest,
        duplicate_rows=dataset.duplicate_rows,
        values=dataset.values,
        objection=objection,
        labels=tuple(dataset.label_columns),
        shown=tuple(dataset.shown),
        may_be=Schema.of(dataset).may_be,
        arrays=list(arrays),
        n_values=x.size,
        n_bytes=sum(part.nbytes for part in matrix.values()),
        for_one_job=file.for_one_job,
    )
    store = open_store(settings.store)
    store.check()
    (store.data / id).write_arrays(arrays)
    store.datasets.write(id, record)
    return record


def _parts(matrix: Matrix, prefix: str) -> dict[str, NDArray[Any]]:
    if isinstance(matrix, np.ndarray):
        return {f"{prefix}features": matrix}
    return {prefix + part: getattr(matrix, part) for part in _CSR}


def release_dataset(store: Catalogue, id: str) -> None:
    """A job on it is gone. Remove it if it was sent for that job, and no other needs it."""
    with suppress(NotFoundError, ConflictError, CorruptError):
        if (upload := Upload(store, id)).info.for_one_job:
            upload.delete()


def remove_dataset(store: Catalogue, id: str) -> None:
    """Remove a dataset, or as much of one as was written."""
    store.datasets.folder.remove(id)
    (store.data / id).remove_all()
