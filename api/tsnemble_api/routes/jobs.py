"""Submitting, following, extending and removing jobs."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from tsnemble.errors import InputError
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import JobPage, JobRequest, JobStatus, MoreRepeats
from tsnemble.service import admission
from tsnemble.service.stored_job import StoredJob, delete_job
from tsnemble_api.backend import Scratch, TheBackend
from tsnemble_api.problems import documented
from tsnemble_api.routes.common import BlankForm, IdempotencyKey, IdInPath, JobPaging, saved

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_EXAMPLES: dict[str, Any] = {
    kind: {"value": {"kind": kind, "dataset": "01a2b3c4d5e6f708192a", "params": params}}
    for kind, params in [
        ("ensemble", {"n_repeats": 10, "random_state": 0}),
        ("embedding", {"perplexity": 30, "metric": "cosine"}),
    ]
}


@router.post("", status_code=201, responses=documented(400, 404, 413, 429))
def submit_job(
    body: Annotated[JobRequest, Body(discriminator="kind", openapi_examples=_EXAMPLES)],
    backend: TheBackend,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> JobStatus:
    """Queue one map or an ensemble. A job that cannot work is refused, with the reason."""
    job = admission.submit(backend.store, backend.settings, body, idempotency_key)
    request.state.job = job.id
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    status = job.status()
    backend.dispatch(job)
    return status


@router.get("")
def list_jobs(paging: Annotated[JobPaging, Query()], backend: TheBackend) -> JobPage:
    """The newest first."""
    store = backend.store
    ids = store.active_jobs() if paging.unfinished else store.jobs.folder.listing()
    return JobPage(**paging.page(store, ids, lambda id: StoredJob(store, id).status()))


@router.get("/{job}", responses=documented(404))
def get_job(job: IdInPath, backend: TheBackend) -> JobStatus:
    return StoredJob(backend.store, job).status()


@router.post("/{job}/repeats", responses=documented(400, 404, 409, 413, 429))
def add_repeats(
    job: IdInPath, body: MoreRepeats, backend: TheBackend, idempotency_key: IdempotencyKey = None
) -> JobStatus:
    """Add repeats to an ensemble, finished or not. It keeps those that it has."""
    larger = admission.extend(backend.store, backend.settings, job, body.n_repeats, idempotency_key)
    backend.dispatch(larger)
    return larger.status()


class JudgeForm(BlankForm):
    labels_file: UploadFile | None = Field(
        None, description="a file with labels for the job's rows"
    )
    labels: list[str] = Field(
        [], description="the columns to judge: of that file, or else of the job's dataset"
    )
    show: str | None = Field(None, description="columns or features to show, as in an upload")
    compare_file: UploadFile | None = Field(None, description="another map of the same rows")


@router.post("/{job}/judge", responses=documented(400, 404, 409, 413, 429))
async def judge_job(
    job: IdInPath,
    form: Annotated[JudgeForm, Form(media_type="multipart/form-data")],
    backend: TheBackend,
    scratch: Scratch,
    idempotency_key: IdempotencyKey = None,
) -> JobStatus:
    """Judge other labels, show other columns or compare another map. What is not sent stays."""

    async def received(upload: UploadFile | None, name: str) -> Path | None:
        return await saved(upload, scratch / name) if upload else None

    def dispatch() -> JobStatus:
        backend.dispatch(revised := StoredJob(backend.store, job))
        return revised.status()

    options = ReadOptions(labels=form.labels, show=form.show)
    if not (form.labels_file or form.compare_file or options.labels or options.show):
        raise InputError(
            "Send a labels_file, a compare_file, or the names of labels or columns to show."
        )
    columns = await received(form.labels_file, "labels_file")
    compare = await received(form.compare_file, "compare_file")
    request = job, options, columns, compare, idempotency_key
    await backend.readers.call(admission.judge, backend.settings, *request)
    return await run_in_threadpool(dispatch)


@router.post("/{job}/cancel", responses=documented(404))
def cancel_job(job: IdInPath, backend: TheBackend) -> JobStatus:
    """Stop a job. One that has ended stays as it is, and one that had a result goes back to it."""
    found = StoredJob(backend.store, job)
    found.end("cancelled")
    return found.status()


@router.delete("/{job}", status_code=204, responses=documented(404))
def remove_job(job: IdInPath, backend: TheBackend) -> None:
    """Stop a job, and remove it with its results. Its dataset stays, unless `for_one_job`."""
    delete_job(backend.store, job)
