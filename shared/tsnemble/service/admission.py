"""Taking work on: what is refused, and how a repeated request is known for one."""

import hashlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.errors import ConflictError, InputError, NotFoundError, StoreError
from tsnemble.params import MapParams
from tsnemble.pipeline import limits
from tsnemble.pipeline.opening import (
    annotations,
    members_for,
    publish_missing,
    revise,
    start_run,
    stored_columns,
)
from tsnemble.pipeline.validation import SuppliedMaps, as_map, in_order_of, parse_request
from tsnemble.plan import RELABELLED
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.models import JobRequest
from tsnemble.service.catalogue import Catalogue, JobRecord, KeyRecord, open_store
from tsnemble.service.datasets import Upload
from tsnemble.service.queue_limit import place_in_queue
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob, clear_if_deleted, remove_job
from tsnemble.store.records import new_id
from tsnemble.store.run import INPUTS

if TYPE_CHECKING:
    from tsnemble.readers.source import Source


def submit(store: Catalogue, settings: Settings, request: JobRequest, key: str | None) -> StoredJob:
    """Create a job, or return the one that an earlier request with this `key` created."""
    asked = KeyRecord(job=new_id(), request=_digest(request.model_dump_json()))
    key = key and _digest(key)
    if key and (earlier := store.keys.read(key)):
        with suppress(NotFoundError):  # that request did not get to its end
            return StoredJob(store, _same_request(earlier, asked))

    upload = Upload(store, request.dataset)
    params, maps = _parse(store, request, upload)
    resolved = params.suited_to(upload).resolve(*upload.shape)
    rows, info = upload.shape[0], upload.info
    memory = limits.task_bytes(resolved, upload.shape, info.n_values, upload.resident_bytes, None)
    _check_limits(store, settings, resolved, rows, memory)
    id = _same_request(store.keys.write_once(key, asked), asked) if key else asked.job
    record = JobRecord(
        dataset=request.dataset,
        name=info.name,
        created=datetime.now(UTC),
        key=key,
        options=info.options,
        n_values=info.n_values,
        data_bytes=upload.resident_bytes,
    )
    try:
        with place_in_queue(store, settings, id, revision=1):
            start_run(store.runs / id, params, upload, maps)
            store.jobs.write_once(id, record)
            upload.claim()
    except Exception:
        with suppress(StoreError):
            # The same request, sent twice, may have got further or be still at it.
            if (held := store.jobs.read(id)) == record or not (held or store.markers(id)):
                remove_job(store, id, key)
        raise
    return StoredJob(store, id)


def extend(store: Catalogue, settings: Settings, id: str, count: int, key: str | None) -> StoredJob:
    """Add repeats to an ensemble that is unfinished or has a result."""

    def more_members(job: StoredJob) -> dict[str, Any]:
        if job.params.kind != "ensemble":
            raise ConflictError("This job is a single map, which has no repeats.")
        larger = job.params.model_copy(update={"n_repeats": job.run.plan.size + count})
        data = job.run.shape, job.record.n_values, job.record.data_bytes
        _check_limits(store, settings, larger, job.rows, limits.task_bytes(larger, *data, None))
        return {"members": members_for(larger, job.run.manifest)}

    return _revise(store, settings, id, key, f"{count} repeats", more_members)


def judge(
    settings: Settings,
    id: str,
    options: ReadOptions,
    columns: Path | None,
    compare: Path | None,
    key: str | None,
) -> None:
    """Give a job other labels, columns to show or a map to compare. Call it in `Children`.

    `options` name columns of the file `columns` or, without one, of the job's dataset.
    """
    from tsnemble.readers.labels_file import read_columns
    from tsnemble.readers.read import read_dataset

    store, file_limits = open_store(settings.store), settings.file_limits
    latest = StoredJob(store, id).standing()
    job = latest.basis()
    ids = job.run.output(INPUTS).arrays.get("ids")
    labels, shown = read_columns(columns, options, _stored_rows(job, ids), file_limits)
    points = None
    if compare:
        theirs = read_dataset(compare, ReadOptions(transpose=False), limits=file_limits)
        points = as_map(in_order_of(ids, theirs.features, theirs.ids), "compare", job.rows)
    names, outputs = annotations(labels, shown, points)

    def annotate(job: StoredJob) -> dict[str, Any]:
        publish_missing(job.run, outputs)
        reading = dict.fromkeys([*job.run.plan.reading, *[RELABELLED] * bool(labels)])
        return names | {"reading": tuple(reading)}

    if job is not latest or any(getattr(job.run.plan, role) != names[role] for role in names):
        _revise(store, settings, id, key, repr(names), annotate)


def _stored_rows(job: StoredJob, ids: NDArray[Any] | None) -> "Source":
    """The job's rows as a reader sees them: with its own columns, and its dataset's features."""
    from tsnemble.readers.source import Column, Features, Source

    def measured() -> Features:
        with suppress(NotFoundError):
            upload = Upload(job.store, job.record.dataset)
            return Features(*upload.genes or (upload.features, upload.feature_names))
        return Features(None)

    held = {**stored_columns(job.run, "shown"), **stored_columns(job.run, "labels")}
    with suppress(NotFoundError):
        upload = Upload(job.store, job.record.dataset)
        held = {**upload.shown, **upload.label_columns, **held}
    columns = [Column(name, "", partial(held.__getitem__, name), "as asked") for name in held]
    key = None if ids is None else Column("id", "", lambda: ids)
    return Source(np.empty((job.rows, 0)), columns=columns, ids=key, measured=measured)


def _revise(
    store: Catalogue,
    settings: Settings,
    id: str,
    key: str | None,
    body: str,
    changes_to: Callable[[StoredJob], dict[str, Any]],
) -> StoredJob:
    """Each revision has one successor, so requests that overlap take turns, and all count."""
    key = _digest(key or secrets.token_hex())
    request = f"{key} {_digest(body)}"
    while True:
        job = StoredJob(store, id)
        for plan in job.run.plans():
            if plan.request.startswith(key):
                _check_same(plan.request, request)
                return job
        basis = job.basis()
        job.check_release()
        changes = dict(basis.run.plan) | changes_to(basis)
        with place_in_queue(store, settings, id, job.revision + 1):
            revise(job.run, changes | {"request": request})
        clear_if_deleted(store, id)


def _parse(store: Catalogue, request: JobRequest, upload: Upload) -> tuple[MapParams, SuppliedMaps]:
    values = request.params.model_dump()
    for name in ("init", "compare"):
        if values[name] not in (None, "pca", "random", "spectral"):
            other = Upload(store, values[name])
            if other.shape[1] > 3:  # before a large matrix is loaded
                raise InputError(f"{name} must have 1 to 3 columns, but has {other.shape[1]:,}.")
            values[name] = in_order_of(upload.ids, other.features, other.ids)
    return parse_request(request.kind, values, upload.shape[0])


def _check_limits(
    store: Catalogue, settings: Settings, params: MapParams, rows: int, memory: int
) -> None:
    def check(setting: str, need: int, words: str, advice: str = "") -> None:
        if need > (limit := int(getattr(settings, setting))):
            raise InputError(
                f"{words.format(f'{need:,}')}, over this server's limit of {limit:,} "
                f"(TSNEMBLE_{setting.upper()}){advice}."
            )

    check("max_repeats", params.n_maps, "n_repeats is {}")
    check("max_iter", params.max_iter or 0, "max_iter is {}")
    matrix, advice = limits.matrix_bytes(params, rows), ": use consensus='landmark'"
    check("max_matrix_bytes", matrix, "The distance matrix takes {} bytes", advice)
    check("max_memory_bytes", memory, "The job needs {} bytes of memory")
    if folder := store.root.path:
        limits.check_disk(params, rows, folder)


def _same_request(earlier: KeyRecord, asked: KeyRecord) -> str:
    _check_same(earlier.request, asked.request)
    return earlier.job


def _check_same(earlier: str, request: str) -> None:
    if earlier != request:
        raise InputError("This Idempotency-Key was already used for a different request.")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
