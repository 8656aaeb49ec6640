"""Uploading, listing and removing data."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from tsnemble.errors import InputError, StoreError
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import DatasetInfo, DatasetPage
from tsnemble.service.child import ChildLost
from tsnemble.service.datasets import ReceivedFile, Upload, ingest, remove_dataset
from tsnemble.store.records import new_id
from tsnemble_api.backend import Scratch, TheBackend
from tsnemble_api.problems import documented
from tsnemble_api.routes.common import IdInPath, Paged, options_in, saved

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


class UploadForm(ReadOptions):
    file: UploadFile = Field(
        description="the data, in any format that the command line reads; a folder as a zip"
    )
    labels_file: UploadFile | None = Field(None, description="take the labels from this table")
    reading: list[Annotated[str, Field(max_length=4000)]] = Field(
        [],
        max_length=100,
        description="from a client that has read the user's file itself: what it found",
    )
    for_one_job: bool = Field(False, description="remove the dataset when its job is deleted")


@router.post("", status_code=201, responses=documented(400, 413, 507))
async def upload_dataset(
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")],
    backend: TheBackend,
    scratch: Scratch,
    request: Request,
    response: Response,
) -> DatasetInfo:
    """Read a file into the store, and say what was read."""
    name = (form.file.filename or "upload")[:200]
    options = options_in(form)
    path = await saved(form.file, scratch / "data")
    labels = await saved(form.labels_file, scratch / "labels_file") if form.labels_file else None
    file = ReceivedFile(path, name, options, labels, tuple(form.reading), form.for_one_job)
    id = new_id()
    try:
        dataset = await backend.readers.call(ingest, backend.settings, id, file)
    except (ChildLost, StoreError) as error:
        await run_in_threadpool(backend.store.check)  # a lost store is worth another try
        await run_in_threadpool(remove_dataset, backend.store, id)
        if isinstance(error, ChildLost):
            raise InputError(f"The file cannot be read. {error}") from None
        raise HTTPException(507, str(error)) from None
    request.state.dataset = id
    response.headers["Location"] = f"{router.prefix}/{id}"
    return dataset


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
def delete_dataset(dataset: IdInPath, backend: TheBackend) -> None:
    """Refused while a job on it is unfinished. Finished jobs keep their results."""
    Upload(backend.store, dataset).delete()
