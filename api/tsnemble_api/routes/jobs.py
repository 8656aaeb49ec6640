"""Submitting, following, extending and removing jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response

from tsnemble.sdk.models import JobPage, JobRequest, JobStatus, MoreRepeats
from tsnemble.service import admission
from tsnemble.service.stored_job import StoredJob, delete_job
from tsnemble_api.backend import TheBackend
from tsnemble_api.problems import documented
from tsnemble_api.routes.common import IdempotencyKey, IdInPath, JobPaging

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


@router.post("/{job}/cancel", responses=documented(404))
def cancel_job(job: IdInPath, backend: TheBackend) -> JobStatus:
    """Stop a job. One that has ended already stays as it is."""
    found = StoredJob(backend.store, job)
    found.end("cancelled")
    return found.status()


@router.delete("/{job}", status_code=204, responses=documented(404))
def remove_job(job: IdInPath, backend: TheBackend) -> None:
    """Stop a job, and remove it with its results. Its dataset stays, unless `for_one_job`."""
    delete_job(backend.store, job)
