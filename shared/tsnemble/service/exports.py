"""A job's results, written to a file for download. These take memory: call them in `Children`."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic_core import to_json

from tsnemble.csv_export import write_csv
from tsnemble.errors import ConflictError, CorruptError, InputError, NotFoundError, StoreError
from tsnemble.pipeline.opening import stored_columns
from tsnemble.pipeline.tasks import last_task, repeat_name, supplied_outputs
from tsnemble.result import Result
from tsnemble.service.catalogue import open_store
from tsnemble.service.datasets import Upload
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob
from tsnemble.stored_result import ids_of

Format = Literal["json", "csv", "npy"]
_MOST_DISTANCES = {"json": 2**22, "csv": 2**22, "npy": 2**26}  # in one answer
_USUAL_DISTANCES = 2**20


def export(
    settings: Settings,
    id: str,
    revision: int | None,
    size: int | None,
    write: Callable[..., None],
    *arguments: Any,
) -> str:
    """Call one of the writers below on the job: as it is, or at that revision or size.

    Return the name of the job's file.
    """
    store = open_store(settings.store)
    job = StoredJob(store, id)
    job = _earlier(job, revision, size) if revision or size else job.standing()
    try:
        write(job, *arguments)
    except StoreError:
        StoredJob(store, id)  # if it was deleted meanwhile, say that instead
        raise
    return job.record.name


def _earlier(job: StoredJob, revision: int | None, size: int | None) -> StoredJob:
    """Of several revisions of one size, the latest that has a result."""
    plans = [plan for plan in job.run.plans() if revision in (None, plan.revision)]
    if not (numbers := [plan.revision for plan in plans if size in (None, plan.size)]):
        wanted = f"revision {revision}" if not plans else f"{size} repeats"
        raise NotFoundError(f"This job never had {wanted}.")
    finished = [number for number in numbers if job.run.has(last_task(number))]
    return StoredJob(job.store, job.id, (finished or numbers)[-1])


def _require_success(job: StoredJob) -> None:
    if (status := job.status()).state != "succeeded":
        earlier = status.result_revision
        advice = f" Its earlier result is at ?revision={earlier}." if earlier else ""
        raise ConflictError(f"There is no result: the job's state is {status.state}.{advice}")


def finished_result(job: StoredJob) -> Result:
    _require_success(job)
    if not job.run.has(last_task(job.revision)):
        raise CorruptError("The job's last task has gone from the store.")
    return Result.read(job.run)


def write_map(job: StoredJob, target: Path, name: str, format: Format) -> None:
    if name not in (result := finished_result(job)).maps:
        raise NotFoundError(f"This job's maps are {', '.join(result.maps)}.")
    if format == "csv":  # as the command line writes it, with each row's measures
        write_csv(result.to_frame(name), target)
    else:
        _write_points(job, result.maps[name], target, format)


def write_repeat(job: StoredJob, target: Path, repeat: int, format: Format) -> None:
    if repeat >= job.run.plan.size:
        raise NotFoundError(f"This job has no repeat {repeat}; they count from 0.")
    if not job.run.has(task := repeat_name(repeat)):
        raise ConflictError(f"Repeat {repeat} is not finished.")
    _write_points(job, job.run.array(task, "map"), target, format)


def write_distances(
    job: StoredJob, target: Path, start: int, stop: int | None, format: Format
) -> None:
    stop = min(job.rows, start + max(1, _USUAL_DISTANCES // job.rows) if stop is None else stop)
    if start >= stop:
        raise InputError(f"start must be less than stop and than the {job.rows:,} rows.")
    if stop - start > (most := max(1, _MOST_DISTANCES[format] // job.rows)):
        raise InputError(f"As {format}, ask for at most {most:,} rows at a time.")
    rows = finished_result(job).distances[start:stop]
    if format == "json":
        write_json({"start": start, "stop": stop, "distances": rows.tolist()}, target)
    elif format == "csv":
        np.savetxt(target, rows, "%.9g", ",")
    else:
        _write_npy(rows, target)


def write_report(job: StoredJob, target: Path) -> None:
    """With the values of the marker genes, for as long as the job's dataset is there."""
    from tsnemble.features import with_features
    from tsnemble.numerics.threads import open_threads

    result = finished_result(job)
    with suppress(NotFoundError, CorruptError), open_threads(1) as threads:
        upload = Upload(job.store, job.record.dataset)
        result = with_features(result, upload, upload.genes, threads)
    target.write_text(result.report_html(), "utf-8")


def write_archive(job: StoredJob, target: Path) -> None:
    """The run as a zip, without the working arrays and the distance matrix."""
    _require_success(job)
    tasks = [*supplied_outputs(job.run.plan), *(task.name for task in job.tasks)]
    with ZipFile(target, "w") as archive:
        for key, content in job.run.contents(job.run.result_keys(tasks)):
            archive.writestr(key, content)


def _write_points(job: StoredJob, points: NDArray[Any], target: Path, format: Format) -> None:
    if format == "npy":
        _write_npy(points, target)
        return
    ids, labels = ids_of(job.run), next(iter(stored_columns(job.run, "labels").values()), None)
    if format == "json":
        listed = None if labels is None else labels.tolist()
        write_json({"ids": ids.tolist(), "labels": listed, "points": points.tolist()}, target)
    else:
        table = pd.DataFrame({"id": ids, **dict(zip("xyz", points.T, strict=False))})
        write_csv(table if labels is None else table.assign(label=labels), target)


def write_json(answer: dict[str, Any], target: Path) -> None:
    """The routes declare the models. Validating one would take longer than writing it."""
    target.write_bytes(to_json(answer))


def _write_npy(values: NDArray[Any], target: Path) -> None:
    with target.open("wb") as file:
        np.save(file, np.ascontiguousarray(values))
