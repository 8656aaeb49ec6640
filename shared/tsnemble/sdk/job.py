"""A handle on a job."""

import io
import math
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from tsnemble.errors import Cancelled, ConflictError, InputError, JobFailedError, ServiceError
from tsnemble.params import validated
from tsnemble.progress import show_progress
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.connection import Connection
from tsnemble.sdk.models import JobStatus, MoreRepeats
from tsnemble.sdk.sending import as_paths, sending

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from tsnemble.result import Result

_EARLIER_RESULT = (
    " The job's earlier result is still there: use `wait=False`, or `jobs fetch --no-wait`."
)


class Job:
    """A job on a server. It goes on there whatever becomes of this object.

    Attributes:
        id: finds it again, through `Client.job`.
        last_status: the status as it was last fetched.
    """

    def __init__(self, connection: Connection, status: JobStatus, verbose: bool = False) -> None:
        self.id, self.last_status = status.id, status
        self._connection, self._path, self._verbose = connection, f"/v1/jobs/{self.id}", verbose

    def status(self) -> JobStatus:
        """Fetch the job's `state`, its progress by stage and any `error`."""
        return self._update("GET", "")

    def cancel(self) -> JobStatus:
        """Stop the job, unless it has ended."""
        return self._update("POST", "/cancel")

    def extend(self, n: int) -> Self:
        """Add `n` repeats to an ensemble, finished or not. `result()` then waits for them."""
        self._update("POST", "/repeats", json=validated(MoreRepeats, {"n_repeats": n}).model_dump())
        return self

    def judge(self, labels: Any = None, compare: Any = None, show: Any = None) -> Self:
        """Have other labels judged, another map compared or other columns shown, on the same maps.

        `labels` and `show` are a column, a frame of several, or the name of one that the job has.
        What is not given stays as it is. `result()` then waits for the new verdicts.
        """
        from tsnemble.sdk.packing import packed_columns, packed_map

        given = {"labels": labels, "show": show}
        names = {field: value for field, value in given.items() if isinstance(value, str)}
        columns, files = [None if field in names else given[field] for field in given], {}
        if any(column is not None for column in columns):
            files["labels_file"] = "columns.npz", packed_columns(*columns)
        if compare is not None:
            files["compare_file"] = "compare.npy", packed_map(compare, self.last_status.rows)
        if not (files or names):
            raise InputError("Give labels to judge, a map to compare or columns to show.")
        self._update("POST", "/judge", data=names, files=files)
        return self

    def place(self, data: Any, *, wait: bool = True, **options: Any) -> "pd.DataFrame":
        """Wait for the job, and place new rows on its map: their `id`, axes and `novelty`.

        `data` and `options` are as for `Client.upload`. Columns are matched by name.
        """
        import pandas as pd

        from tsnemble.dataset import Dataset, as_rows

        fields = validated(ReadOptions, options).model_dump(exclude_defaults=True)
        rows = data if as_paths(data) or isinstance(data, Dataset) else as_rows(data)
        query = self._result_query(wait)
        with sending(rows, None, self._connection) as file:
            answer = self._connection.call(
                "POST", f"{self._path}/place", params=query, data=fields, files={"file": file}
            )
        placed = pd.DataFrame(answer.json()["columns"])
        axes = "xyz"[: self.last_status.params["n_components"]]
        return placed.astype(dict.fromkeys(axes, "float32"))

    def delete(self) -> None:
        """Stop the job, and remove it with its results. Only data from `Client.upload` stays."""
        self._connection.delete(self._path)

    def wait(self, timeout: float | None = None, progress: bool | None = None) -> JobStatus:
        """Wait for the job to end in any way, or raise `TimeoutError` after `timeout` seconds.

        By default, progress is shown in a terminal or a notebook.
        """
        began = time.monotonic()
        deadline = began + (math.inf if timeout is None else timeout)
        if progress is None:
            progress = self._verbose or sys.stderr.isatty() or "ipykernel" in sys.modules
        with show_progress(progress) as listener:
            while True:
                try:
                    status = self._update("GET", "", deadline=deadline)
                except ServiceError as error:
                    if time.monotonic() < deadline:
                        raise
                    raise TimeoutError(f"After {timeout:g} s: {error}") from error
                listener(status.stages)
                if status.has_ended:
                    return status
                if (now := time.monotonic()) >= deadline:
                    raise TimeoutError(
                        f"Job {self.id} is still {status.state} after {timeout:g} s."
                    )
                time.sleep(min(0.015 + (now - began) / 30, 1, deadline - now))

    def result(
        self, timeout: float | None = None, progress: bool | None = None, *, wait: bool = True
    ) -> "Result":
        """Wait as `wait` does, and return the result, or raise why there is none."""
        from tsnemble.result import open_result  # loaded while the server works

        with TemporaryDirectory(prefix="tsnemble-") as folder:
            self.download(folder, timeout, progress, wait=wait)
            return open_result(folder)

    def download(
        self,
        folder: str | Path,
        timeout: float | None = None,
        progress: bool | None = None,
        *,
        wait: bool = True,
    ) -> None:
        """Wait as `result` does, and write the result as a folder that `open_result` reads.

        A folder that holds another run is refused.
        """
        query = self._result_query(wait, timeout, progress)
        from tsnemble.sdk.unpacking import unpack

        with TemporaryDirectory(prefix="tsnemble-") as scratch:
            packed = Path(scratch, "result.zip")
            self._connection.call("GET", f"{self._path}/result", into=packed, params=query)
            unpack(packed, Path(folder).expanduser())

    def repeat(self, index: int) -> "NDArray[Any]":
        """One finished repeat's map, counted from 0, even while others run."""
        import numpy as np

        path = f"{self._path}/repeats/{index:d}"
        response = self._connection.call("GET", path, params={"format": "npy"})
        return np.asarray(np.load(io.BytesIO(response.content), allow_pickle=False))

    def __repr__(self) -> str:
        status = self.last_status
        return f"<tsnemble.Job {self.id}: {status.kind} of {status.rows:,} rows, {status.state}>"

    def _result_query(
        self, wait: bool, timeout: float | None = None, progress: bool | None = None
    ) -> dict[str, int]:
        """Name the revision to ask for, since somebody may extend the job just now."""
        awaited = self.last_status.revision
        status = self.wait(timeout, progress) if wait else self.status()
        if status.result_revision and not wait:
            return {"revision": status.result_revision}
        if status.state == "cancelled":
            raise Cancelled(f"Job {self.id} was cancelled.")
        if status.state == "failed":
            advice = _EARLIER_RESULT if status.result_revision else ""
            raise (InputError if status.bad_input else JobFailedError)(f"{status.error}{advice}")
        if not status.has_ended:
            raise ConflictError(f"Job {self.id} has no result yet: it is {status.state}.")
        if status.revision < awaited:
            message = f"The later work on job {self.id} was cancelled: this is its earlier result."
            warnings.warn(message, stacklevel=3)
        return {"revision": status.revision}

    def _update(self, method: str, path: str, **request: Any) -> JobStatus:
        response = self._connection.call(method, self._path + path, **request)
        self.last_status = JobStatus.model_validate_json(response.content)
        return self.last_status
