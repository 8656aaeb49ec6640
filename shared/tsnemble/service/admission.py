"""Taking work on: what is refused, and how a repeated request is known for one."""

import hashlib
import secrets
from contextlib import suppress
from datetime import UTC, datetime

from tsnemble.errors import ConflictError, InputError, NotFoundError, QueueFullError
from tsnemble.params import MapParams
from tsnemble.pipeline import limits
from tsnemble.pipeline.given import in_order_of
from tsnemble.pipeline.validation import Given, parse_request
from tsnemble.sdk.models import JobRequest
from tsnemble.service.catalogue import Catalogue, Extension, JobRecord, KeyRecord
from tsnemble.service.datasets import Upload
from tsnemble.service.records import Records, new_id
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob, size_of
from tsnemble.store.run import Run


def submit(store: Catalogue, settings: Settings, request: JobRequest, key: str | None) -> StoredJob:
    """Create a job, or return the one that an earlier request with this `key` created."""
    asked = KeyRecord(job=new_id(), request=_digest(request.model_dump_json()))
    key = key and _digest(key)
    if key and (earlier := store.keys.read(key)):
        with suppress(NotFoundError):  # that request did not get to its end
            return StoredJob(store, _same_request(earlier, asked))

    upload = Upload(store, request.dataset)
    params, given = _parse(store, request, upload)
    resolved = params.resolve(*upload.shape)
    rows, info = upload.shape[0], upload.info
    data_bytes = info.n_bytes + limits.search_bytes(resolved, rows, info.n_values)
    _check_limits(store, settings, resolved, rows, asked.job, data_bytes)
    id = _same_request(store.keys.write_once(key, asked), asked) if key else asked.job
    store.active.write(f"{id}.{size_of(resolved)}", b"")
    Run.start(store.runs / id, params, upload, given)
    now = datetime.now(UTC)
    record = JobRecord(dataset=request.dataset, name=upload.info.name, created=now, key=key)
    store.jobs.write_once(id, record)
    return StoredJob(store, id)


def extend(store: Catalogue, settings: Settings, id: str, count: int, key: str | None) -> StoredJob:
    """Add repeats to an ensemble that is queued, running or has succeeded.

    Each size has one successor, so requests that overlap take turns and all of them count.
    """
    request = _digest(f"{count} {key or secrets.token_hex()}")
    while True:
        job = StoredJob(store, id)
        if job.params.kind != "ensemble":
            raise ConflictError("This job is a single map, which has no repeats.")
        successors = Records(job.run.folder / "extensions", Extension)
        earlier = (successors.read(str(size)) for size in job.run.sizes() if size < job.size)
        if any(extension and extension.request == request for extension in earlier):
            return job
        if (ending := job.ending()) and ending.state != "succeeded":
            raise ConflictError(f"The job's state is {ending.state}: submit it again instead.")
        job.check_release()
        mine = Extension(size=job.size + count, request=request)
        _check_limits(store, settings, job.run.params(mine.size), job.rows, id)
        size = successors.write_once(str(job.size), mine).size
        store.active.write(f"{id}.{size}", b"")
        job.run.extend(size)


def _parse(store: Catalogue, request: JobRequest, upload: Upload) -> tuple[MapParams, Given]:
    values = request.params.model_dump()
    for name in ("init", "compare"):
        if values[name] not in (None, "pca", "random", "spectral"):
            other = Upload(store, values[name])
            if other.shape[1] > 3:  # before a large matrix is loaded
                raise InputError(f"{name} must have 1 to 3 columns, but has {other.shape[1]:,}.")
            values[name] = in_order_of(upload.ids, other.features, other.ids)
    return parse_request(request.kind, values, upload.shape[0])


def _check_limits(
    store: Catalogue, settings: Settings, params: MapParams, rows: int, id: str, data_bytes: int = 0
) -> None:
    def check(setting: str, need: int, words: str, advice: str = "") -> None:
        if need > (limit := int(getattr(settings, setting))):
            raise InputError(
                f"{words.format(f'{need:,}')}, over this server's limit of {limit:,} "
                f"(TSNEMBLE_{setting.upper()}){advice}."
            )

    check("max_repeats", size_of(params), "n_repeats is {}")
    check("max_iter", params.max_iter or 0, "max_iter is {}")
    matrix, advice = limits.matrix_bytes(params, rows), ": use consensus='landmark'"
    check("max_matrix_bytes", matrix, "The distance matrix takes {} bytes", advice)
    memory = limits.peak_bytes(params, rows) + data_bytes
    check("max_memory_bytes", memory, "The job needs {} bytes of memory")
    if folder := store.root.path:
        limits.check_disk(params, rows, folder)
    if len(store.active_jobs() - {id}) >= settings.max_queued_jobs:
        raise QueueFullError(
            f"The server holds {settings.max_queued_jobs:,} unfinished jobs, which is its limit "
            "(TSNEMBLE_MAX_QUEUED_JOBS): try again later."
        )


def _same_request(earlier: KeyRecord, asked: KeyRecord) -> str:
    if earlier.request != asked.request:
        raise InputError("This Idempotency-Key was already used for a different request.")
    return earlier.job


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
