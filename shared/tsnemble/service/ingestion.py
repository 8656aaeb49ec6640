"""A user's file, read into the store once however often it is sent."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from tsnemble.dataset import Matrix
from tsnemble.dataset.names import column_keys
from tsnemble.dataset.schema import Schema
from tsnemble.errors import CorruptError, InputError
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import DatasetInfo
from tsnemble.service.catalogue import Catalogue, StoredDataset, open_store
from tsnemble.service.datasets import CSR, KEY, remove_dataset
from tsnemble.service.settings import Settings
from tsnemble.store.records import Records


@dataclass(frozen=True)
class ReceivedFile:
    """A user's file, with what its sender said of it."""

    path: Path
    name: str
    options: ReadOptions = field(default_factory=ReadOptions)
    labels_file: Path | None = None
    reading: tuple[str, ...] = ()
    for_one_job: bool = False
    labels_name: str | None = None

    @property
    def choices(self) -> dict[str, Any]:
        named = {"labels_file": self.labels_name} if self.labels_name else {}
        return named | self.options.model_dump(exclude_defaults=True)


class _KeyRecord(BaseModel):
    dataset: str
    request: str


@dataclass(frozen=True)
class UploadKey:
    """An Idempotency-Key, with a digest of the upload that it came with."""

    name: str
    request: str

    @classmethod
    def of(cls, key: str, file: ReceivedFile) -> Self:
        request = hashlib.sha256(
            repr((file.name, file.choices, file.reading, file.for_one_job)).encode()
        )
        for path in filter(None, [file.path, file.labels_file]):
            with path.open("rb") as content:
                request.update(hashlib.file_digest(content, "sha256").digest())
        return cls(f"upload-{hashlib.sha256(key.encode()).hexdigest()}", request.hexdigest())

    def check_same(self, request: str) -> None:
        if request != self.request:
            raise InputError("This Idempotency-Key was already used for a different request.")

    def dataset(self, store: Catalogue) -> DatasetInfo | None:
        """The one that an earlier try has made, if any."""
        keys = Records(store.keys.folder, _KeyRecord)
        with suppress(CorruptError):
            if (earlier := keys.read(self.name)) is None:
                return None
            self.check_same(earlier.request)
            if found := store.datasets.read(earlier.dataset):
                return found
        keys.folder.remove(self.name)  # it stands for nothing that can be used
        return None

    def settle(self, store: Catalogue, ours: DatasetInfo) -> DatasetInfo:
        """Two servers may each have read a try. The first to finish keeps its dataset."""
        keys = Records(store.keys.folder, _KeyRecord)
        first = keys.write_once(self.name, _KeyRecord(dataset=ours.id, request=self.request))
        if first.dataset == ours.id:
            (store.data / ours.id).write(KEY, self.name.encode())
            return ours
        remove_dataset(store, ours.id)
        if (theirs := self.dataset(store)) is None:
            raise store.absent("dataset", first.dataset)
        return theirs


def ingest(settings: Settings, id: str, file: ReceivedFile) -> StoredDataset:
    """Read a user's file into the store. This holds the data in memory: call it in `Children`."""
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
        is_assay=dataset.is_assay,
        options=file.choices,
    )
    store = open_store(settings.store)
    store.check()
    (store.data / id).write_arrays(arrays)
    store.datasets.write(id, record)
    return record


def _parts(matrix: Matrix, prefix: str) -> dict[str, NDArray[Any]]:
    if isinstance(matrix, np.ndarray):
        return {f"{prefix}features": matrix}
    return {prefix + part: getattr(matrix, part) for part in CSR}
