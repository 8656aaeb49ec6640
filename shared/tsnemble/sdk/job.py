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
        last_status: the `JobStatus` as it was last fetched.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from tsnemble import Client
        >>> X, y = load_iris(return_X_y=True)
        >>> client = Client()
        >>> job = client.ensemble(X, y, n_repeats=3, random_state=0)
        >>> job.result().embedding.shape
        (150, 2)
    """

    def __init__(self, connection: Connection, status: JobStatus, verbose: bool = False) -> None:
        self.id, self.last_status = status.id, status
        self._connection, self._path, self._verbose = connection, f"/v1/jobs/{self.id}", verbose

    def status(self) -> JobStatus:
        """Ask the server how the job is doing.

        Returns:
            Its `state`, its progress by stage and any `error`.

        Example:
            >>> job.status().rows
            150
        """
        return self._update("GET", "")

    def cancel(self) -> JobStatus:
        """Stop the job, unless it has ended. One that had a result before goes back to it.

        Returns:
            Its status afterwards.

        Example:
            >>> status = job.extend(500).cancel()
            >>> status.state, status.result_repeats
            ('succeeded', 3)
        """
        return self._update("POST", "/cancel")

    def extend(self, n: int) -> Self:
        """Add repeats to an ensemble, finished or not. It keeps those that it has.

        Args:
            n: how many to add.

        Returns:
            This job. Its `result()` then waits for them.

        Example:
            >>> len(job.extend(1).result().repeats)
            4
        """
        self._update("POST", "/repeats", json=validated(MoreRepeats, {"n_repeats": n}).model_dump())
        return self

    def judge(self, labels: Any = None, compare: Any = None, show: Any = None) -> Self:
        """Judge other labels on the same maps. What is not given stays as it is.

        Args:
            labels: a column, a frame of several, or the name of a column that the job has.
            compare: another map of the same rows, to score beside the job's own.
            show: columns to carry into the report and the CSV, given as `labels` is.

        Returns:
            This job. Its `result()` then waits for the new verdicts.

        Example:
            >>> len(job.judge(y == 0).result().groups)
            2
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
        """Place new rows on the job's map. Columns are matched by name.

        Args:
            data: a matrix, a file, a folder or a list of files.
            wait: as for `result`.
            **options: the reader's, as for `Client.upload`.

        Returns:
            A frame with each row's `id`, its place on the map and its `novelty`.

        Example:
            >>> job.place(X[:5])[["x", "y", "novelty"]].shape
            (5, 3)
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
        """Stop the job, and remove it with its results. Only data from `Client.upload` stays.

        Example:
            >>> client.embed(X).delete()
        """
        self._connection.delete(self._path)

    def wait(self, timeout: float | None = None, progress: bool | None = None) -> JobStatus:
        """Wait for the job to end in any way.

        Args:
            timeout: the seconds after which to raise `TimeoutError`. The job goes on.
            progress: whether to show it. By default it is shown in a terminal or a notebook.

        Returns:
            The job's last status.

        Example:
            >>> job.wait(timeout=600).state
            'succeeded'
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
        """Wait for the job, and fetch its result.

        Args:
            timeout, progress: as for the method `wait`.
            wait: if false, take the newest finished result at once, even while added repeats
                run or after they have failed.

        Returns:
            A `Result`, like an estimator's `result_`.

        Raises:
            InputError, JobFailedError: the job failed, for its input or for another cause.
            Cancelled: it was cancelled before it had a result.
            ConflictError: `wait` is false, and it has no result yet.

        Example:
            >>> job.result(timeout=600).embedding.shape
            (150, 2)
        """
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
        """Wait for the job, and write its result as a folder that `open_result` reads.

        Args:
            folder: where to. One that holds another run is refused.
            timeout, progress, wait: as for `result`.

        Example:
            >>> job.download("iris")
        """
        query = self._result_query(wait, timeout, progress)
        from tsnemble.sdk.unpacking import unpack

        with TemporaryDirectory(prefix="tsnemble-") as scratch:
            packed = Path(scratch, "result.zip")
            self._connection.call("GET", f"{self._path}/result", into=packed, params=query)
            unpack(packed, Path(folder).expanduser())

    def repeat(self, index: int) -> "NDArray[Any]":
        """Fetch one finished repeat, even while others run.

        Args:
            index: its number, counted from 0.

        Returns:
            Its map, with a row for each of the data's.

        Example:
            >>> job.repeat(0).shape
            (150, 2)
        """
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
