"""Uploading, listing and removing data."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from tsnemble.errors import InputError, StoreError
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import DatasetInfo, DatasetPage
from tsnemble.service import datasets
from tsnemble.service.child import ChildLost
from tsnemble.service.datasets import Upload
from tsnemble.service.ingestion import ReceivedFile, UploadKey, ingest
from tsnemble.store.records import new_id
from tsnemble_api.backend import Backend, Scratch, TheBackend
from tsnemble_api.problems import documented
from tsnemble_api.routes.common import (
    BlankForm,
    IdempotencyKey,
    IdInPath,
    Paged,
    name_of,
    options_in,
    saved,
)

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_BEING_READ: dict[str, tuple[UploadKey, asyncio.Task[DatasetInfo]]] = {}


class UploadForm(BlankForm, ReadOptions):
    file: UploadFile = Field(
        description="the data, in any format that the command line reads; a folder as a zip"
    )
    labels_file: UploadFile | None = Field(None, description="take the labels from this table")
    for_one_job: bool = Field(False, description="remove the dataset when its job is deleted")
    # What a client of release 0.1.0 found, having read the user's file itself.
    reading: SkipJsonSchema[list[Annotated[str, Field(max_length=4000)]]] = Field(
        [], max_length=100
    )


@router.post("", status_code=201, responses=documented(400, 413, 507))
async def upload_dataset(
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")],
    backend: TheBackend,
    scratch: Scratch,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> DatasetInfo:
    """Read a file into the store, and say what was read."""
    path = await saved(form.file, scratch / "data")
    labels = await saved(form.labels_file, scratch / "labels_file") if form.labels_file else None
    file = ReceivedFile(
        path,
        name_of(form.file),
        options_in(form),
        labels,
        reading=tuple(filter(None, form.reading)),
        for_one_job=form.for_one_job,
        labels_name=name_of(form.labels_file) if form.labels_file else None,
    )
    if idempotency_key:
        key = await run_in_threadpool(UploadKey.of, idempotency_key, file)
        dataset = await _read_once(backend, file, key)
    else:
        dataset = await _read(backend, file)
    request.state.dataset = dataset.id
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


async def _read_once(backend: Backend, file: ReceivedFile, key: UploadKey) -> DatasetInfo:
    """A retry waits for the try that is being read. Its own reading would be cut off as well."""

    async def read() -> DatasetInfo:
        try:
            if earlier := await run_in_threadpool(key.dataset, backend.store):
                return earlier
            return await run_in_threadpool(key.settle, backend.store, await _read(backend, file))
        finally:
            del _BEING_READ[key.name]

    if key.name not in _BEING_READ:
        _BEING_READ[key.name] = key, asyncio.create_task(read())
    first, reading = _BEING_READ[key.name]
    key.check_same(first.request)
    return await reading


async def _read(backend: Backend, file: ReceivedFile) -> DatasetInfo:
    id = new_id()
    try:
        return await backend.readers.call(ingest, backend.settings, id, file)
    except (ChildLost, StoreError) as error:
        await run_in_threadpool(backend.store.check)  # a lost store is worth another try
        await run_in_threadpool(datasets.remove_dataset, backend.store, id)
        if isinstance(error, ChildLost):
            raise InputError(f"The file cannot be read. {error}") from None
        raise HTTPException(507, str(error)) from None


@router.get("")
def list_datasets(paging: Paged, backend: TheBackend) -> DatasetPage:
    """The newest first."""
    store = backend.store
    page = paging.page(store, store.datasets.folder.listing(), lambda id: Upload(store, id).info)
    return DatasetPage(**page)


@router.get("/{dataset}", responses=documented(404))
def get_dataset(dataset: IdInPath, backend: TheBackend) -> DatasetInfo:
    return Upload(backend.store, dataset).info


@router.delete("/{dataset}", status_code=204, responses=documented(404, 409))
def delete_dataset(
    dataset: IdInPath,
    backend: TheBackend,
    if_unused: Annotated[bool, Query(description="Refuse if any job has been run on it.")] = False,
) -> None:
    """Refused while a job on it is unfinished. Finished jobs keep their results."""
    datasets.delete_dataset(backend.store, dataset, if_unused)
