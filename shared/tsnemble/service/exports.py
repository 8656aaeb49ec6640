"""A job's results, written to a file for download. These take memory: call them in a `Child`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.errors import ConflictError, CorruptError, InputError, NotFoundError, StoreError
from tsnemble.pipeline.graph import task_name
from tsnemble.result import Result
from tsnemble.sdk.models import DistanceRows, MapPoints
from tsnemble.service.job import Job
from tsnemble.service.settings import Settings
from tsnemble.service.store import open_store
from tsnemble.store.run import INPUTS
from tsnemble.tables import write_csv

Format = Literal["json", "csv", "npy"]
_MOST_DISTANCES = {"json": 2**22, "csv": 2**22, "npy": 2**26}  # in one answer
_USUAL_DISTANCES = 2**20


def export(
    settings: Settings, id: str, size: int | None, write: Callable[..., None], *arguments: Any
) -> None:
    """Call one of the writers below on the job, at its latest size or an earlier one."""
    store = open_store(settings.store)
    job = Job(store, id, size)
    if size not in (None, job.size):
        raise NotFoundError(f"This job never had {size} repeats.")
    try:
        write(job, *arguments)
    except StoreError:
        Job(store, id)  # if it was deleted meanwhile, say that instead
        raise


def _require_success(job: Job) -> None:
    if (status := job.status()).state != "succeeded":
        raise ConflictError(f"There is no result: the job's state is {status.state}.")


def _result(job: Job) -> Result:
    _require_success(job)
    result = Result.read(job.run)
    if len(result.repeats) != job.size:
        raise CorruptError("The job's last task has gone from the store.")
    return result


def write_map(job: Job, target: Path, name: str, format: Format) -> None:
    result = _result(job)
    if name not in result.maps:
        raise NotFoundError(f"This job's maps are {', '.join(result.maps)}.")
    _write_points(result.to_frame(name), target, format)


def write_repeat(job: Job, target: Path, repeat: int, format: Format) -> None:
    if job.size == 1 or repeat >= job.size:
        raise NotFoundError(f"This job has no repeat {repeat}; they count from 0.")
    if not job.run.has(task := task_name("repeat", repeat)):
        raise ConflictError(f"Repeat {repeat} is not finished.")
    inputs, points = job.run.output(INPUTS).arrays, job.run.array(task, "map")
    columns = {"id": inputs.get("ids", np.arange(job.rows))}
    columns |= dict(zip("xyz", points.T, strict=False))
    columns |= {"label": inputs["labels"]} if "labels" in inputs else {}
    _write_points(pd.DataFrame(columns), target, format)


def write_distances(job: Job, target: Path, start: int, stop: int | None, format: Format) -> None:
    stop = min(job.rows, start + max(1, _USUAL_DISTANCES // job.rows) if stop is None else stop)
    if start >= stop:
        raise InputError(f"start must be less than stop and than the {job.rows:,} rows.")
    if stop - start > (most := max(1, _MOST_DISTANCES[format] // job.rows)):
        raise InputError(f"As {format}, ask for at most {most:,} rows at a time.")
    rows = _result(job).distances[start:stop]
    if format == "json":
        target.write_text(
            DistanceRows(start=start, stop=stop, distances=rows.tolist()).model_dump_json()
        )
    elif format == "csv":
        np.savetxt(target, rows, "%.9g", ",")
    else:
        _write_npy(rows, target)


def write_report(job: Job, target: Path) -> None:
    target.write_text(_result(job).report_html(), "utf-8")


def write_archive(job: Job, target: Path) -> None:
    """The run as a zip, without the affinities and the distance matrix, which no result reads."""
    _require_success(job)
    tasks = {INPUTS, *(task.name for task in job.tasks)}
    with ZipFile(target, "w") as archive:
        for key, content in job.run.objects(tasks, bare={"affinities"}):
            archive.writestr(key, content)


def _write_points(table: pd.DataFrame, target: Path, format: Format) -> None:
    points = table.filter(list("xyz")).to_numpy()
    if format == "json":
        labels = table["label"].tolist() if "label" in table else None
        answer = MapPoints(ids=table["id"].tolist(), labels=labels, points=points.tolist())
        target.write_text(answer.model_dump_json(), "utf-8")
    elif format == "csv":
        write_csv(table, target)
    else:
        _write_npy(points, target)


def _write_npy(values: NDArray[Any], target: Path) -> None:
    with target.open("wb") as file:
        np.save(file, np.ascontiguousarray(values))
