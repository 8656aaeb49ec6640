"""A job's results, written to a file for download. These take memory: call them in a `Child`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic_core import to_json

from tsnemble.csv_export import write_csv
from tsnemble.errors import ConflictError, CorruptError, InputError, NotFoundError, StoreError
from tsnemble.pipeline.tasks import task_name
from tsnemble.result import Result
from tsnemble.service.catalogue import open_store
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob
from tsnemble.store.run import INPUTS

Format = Literal["json", "csv", "npy"]
_MOST_DISTANCES = {"json": 2**22, "csv": 2**22, "npy": 2**26}  # in one answer
_USUAL_DISTANCES = 2**20


def export(
    settings: Settings, id: str, size: int | None, write: Callable[..., None], *arguments: Any
) -> None:
    """Call one of the writers below on the job, at its latest size or an earlier one."""
    store = open_store(settings.store)
    job = StoredJob(store, id, size)
    if size not in (None, job.size):
        raise NotFoundError(f"This job never had {size} repeats.")
    try:
        write(job, *arguments)
    except StoreError:
        StoredJob(store, id)  # if it was deleted meanwhile, say that instead
        raise


def _require_success(job: StoredJob) -> None:
    if (status := job.status()).state != "succeeded":
        raise ConflictError(f"There is no result: the job's state is {status.state}.")


def _result(job: StoredJob) -> Result:
    _require_success(job)
    result = Result.read(job.run)
    if len(result.repeats) != job.size:
        raise CorruptError("The job's last task has gone from the store.")
    return result


def write_map(job: StoredJob, target: Path, name: str, format: Format) -> None:
    _require_success(job)
    summary = job.tasks[-1].name
    if name not in (names := job.run.array_names(summary)):
        raise NotFoundError(f"This job's maps are {', '.join(names)}.")
    if format == "csv":  # as the command line writes it, with each row's measures
        write_csv(_result(job).to_frame(name), target)
    else:
        _write_points(job, job.run.array(summary, name), target, format)


def write_repeat(job: StoredJob, target: Path, repeat: int, format: Format) -> None:
    if job.size == 1 or repeat >= job.size:
        raise NotFoundError(f"This job has no repeat {repeat}; they count from 0.")
    if not job.run.has(task := task_name("repeat", repeat)):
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
    rows = _result(job).distances[start:stop]
    if format == "json":
        _write_json({"start": start, "stop": stop, "distances": rows.tolist()}, target)
    elif format == "csv":
        np.savetxt(target, rows, "%.9g", ",")
    else:
        _write_npy(rows, target)


def write_report(job: StoredJob, target: Path) -> None:
    target.write_text(_result(job).report_html(), "utf-8")


def write_archive(job: StoredJob, target: Path) -> None:
    """The run as a zip, without the affinities and the distance matrix, which no result reads."""
    _require_success(job)
    tasks = {INPUTS, *(task.name for task in job.tasks)}
    with ZipFile(target, "w") as archive:
        for key, content in job.run.objects(tasks, bare={"affinities"}):
            archive.writestr(key, content)


def _write_points(job: StoredJob, points: NDArray[Any], target: Path, format: Format) -> None:
    if format == "npy":
        _write_npy(points, target)
        return
    inputs = job.run.output(INPUTS).arrays
    ids, labels = inputs.get("ids", np.arange(job.rows)), inputs.get("labels")
    if format == "json":
        listed = None if labels is None else labels.tolist()
        _write_json({"ids": ids.tolist(), "labels": listed, "points": points.tolist()}, target)
    else:
        table = pd.DataFrame({"id": ids, **dict(zip("xyz", points.T, strict=False))})
        write_csv(table if labels is None else table.assign(label=labels), target)


def _write_json(answer: dict[str, Any], target: Path) -> None:
    """The routes declare the models. Validating one would take longer than writing it."""
    target.write_bytes(to_json(answer))


def _write_npy(values: NDArray[Any], target: Path) -> None:
    with target.open("wb") as file:
        np.save(file, np.ascontiguousarray(values))
