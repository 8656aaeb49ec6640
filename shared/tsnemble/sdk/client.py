"""Submitting and finding jobs."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any, Self
from urllib.parse import quote

from tsnemble.errors import InputError, QueueFullError
from tsnemble.params import Kind, validated
from tsnemble.readers.options import ReadOptions
from tsnemble.sdk.connection import Connection
from tsnemble.sdk.job import Job
from tsnemble.sdk.models import DatasetInfo, JobStatus, ServiceInfo
from tsnemble.sdk.sending import as_paths, sending

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A tsnemble server. Safe to share among threads.

    Args:
        url: the server's address, with any path that a proxy puts it under. By default it is
            TSNEMBLE_SERVER, or else the one that `tsnemble serve` starts.
        token: by default TSNEMBLE_TOKEN, or else the one that your own `tsnemble serve` made.
        timeout: the seconds to wait for an answer. The server reads an upload before it answers.
        patience: the seconds to keep trying a server that has gone away. A request that is
            tried again acts only once.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from tsnemble import Client
        >>> X, y = load_iris(return_X_y=True)
        >>> client = Client()
        >>> job = client.ensemble(X, y, n_repeats=3, random_state=0)
        >>> job.result(timeout=600).embedding.shape
        (150, 2)
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 900,
        patience: float = 120,
    ) -> None:
        url = url or os.environ.get("TSNEMBLE_SERVER") or DEFAULT_URL
        token = token or os.environ.get("TSNEMBLE_TOKEN")
        self._connection = Connection(url, token, timeout, patience)

    def ensemble(self, X: Any, y: Any = None, **params: Any) -> Job:
        """Start what `EnsembleTSNE(**params).fit(X, y)` does.

        Args:
            X: a matrix or a frame with a row for each sample, or what `upload` returned.
            y: a label for each row, or a frame of several. An upload has its own already.
            **params: those of `EnsembleTSNE`, and the `name` that `submit` takes.

        Returns:
            The job, at once. Its `result()` waits for the consensus map and the verdicts.

        Example:
            >>> len(client.ensemble(X, y, n_repeats=2).result().repeats)
            2
        """
        return self.submit("ensemble", X, y, **params)

    def embed(self, X: Any, y: Any = None, **params: Any) -> Job:
        """Start what `TSNE(**params).fit(X)` does.

        Args:
            X: a matrix or a frame with a row for each sample, or what `upload` returned.
            y: a label for each row, or a frame of several. An upload has its own already.
            **params: those of `TSNE`, and the `name` that `submit` takes.

        Returns:
            The job, at once. Its `result()` waits for the single map.

        Example:
            >>> client.embed(X, perplexity=10).result().embedding.shape
            (150, 2)
        """
        return self.submit("embedding", X, y, **params)

    def submit(
        self, kind: Kind, X: Any, y: Any = None, *, name: str | None = None, **params: Any
    ) -> Job:
        """Check the request here, upload what it needs, and start the job.

        Args:
            kind: "ensemble", or "embedding" for a single map.
            X, y: as for `ensemble`. A matrix is sent for this job alone, and deleted with it.
            name: what the server's lists call the data.
            **params: those of `EnsembleTSNE` or of `TSNE`. The server chooses `n_jobs`.

        Returns:
            The job, which is queued or running.

        Raises:
            InputError: the data or a parameter cannot work, or is over the server's limits.
            QueueFullError: the server has too many unfinished jobs.

        Example:
            >>> client.submit("embedding", X, name="iris").wait().name
            'iris'
        """
        from tsnemble.pipeline.validation import parse_request

        verbose, _ = params.pop("verbose", 0), params.pop("n_jobs", None)
        if as_paths(X):
            raise InputError("Give a file to `upload` first, and pass what that returns.")
        if isinstance(X, DatasetInfo):
            if y is not None:
                raise InputError("An upload has its labels already, so y must be None.")
            parsed, maps = parse_request(kind, params, X.rows)  # the server knows its values
        else:
            X = _as_dataset(X, y)
            parsed, maps = parse_request(kind, params, X.shape[0])
            parsed.suited_to(X).resolve(*X.shape)

        uploads = {role: self.upload(points, name=role).id for role, points in maps.items()}
        data = X if isinstance(X, DatasetInfo) else self._upload(X, None, name, for_one_job=True)
        request = {"kind": kind, "dataset": data.id, "params": parsed.model_dump() | uploads}
        try:
            response = self._connection.call("POST", "/v1/jobs", json=request)
        except (InputError, QueueFullError):
            if data is not X:
                self.delete_dataset(data.id)
            raise
        finally:
            for id in uploads.values():  # a job keeps its own copy of these
                self.delete_dataset(id)
        return Job(self._connection, JobStatus.model_validate_json(response.content), bool(verbose))

    def upload(
        self, data: Any, y: Any = None, *, name: str | None = None, **options: Any
    ) -> DatasetInfo:
        """Send data for any number of jobs to use. It stays until it is deleted.

        Args:
            data: a matrix or a frame; or the path of a file or a folder, or a list of paths.
            y: labels for data in memory. Name a file's own column in `labels=` instead.
            name: what the server's lists call it; by default the file's name.
            **options: how to read a file, as for `tsnemble.read`.

        Returns:
            Its `id`, `rows` and `features`, and in `reading` what was read and what was left out.
            Pass it to `ensemble` or `embed` in the data's place.

        Example:
            >>> data = client.upload(X, y, name="iris")
            >>> [client.embed(data, perplexity=p).wait().state for p in (10, 30)]
            ['succeeded', 'succeeded']
        """
        fields = validated(ReadOptions, options).model_dump(exclude_defaults=True)
        return self._upload(data, y, name, **fields)

    def _upload(self, data: Any, y: Any, name: str | None, **fields: Any) -> DatasetInfo:
        if not as_paths(data):
            if unused := fields.keys() & ReadOptions.model_fields.keys():
                raise InputError(
                    f"{min(unused)} is an option for a file, but the data is in memory."
                )
            data = _as_dataset(data, y)
        elif y is not None:
            raise InputError("A file's labels are one of its columns: name it in labels=.")
        with sending(data, name, self._connection) as file:
            response = self._connection.call(
                "POST", "/v1/datasets", data=fields, files={"file": file}
            )
        return DatasetInfo.model_validate_json(response.content)

    def job(self, id: str) -> Job:
        """Find a job again, whoever started it.

        Args:
            id: the job's `id`, as the jobs page and `tsnemble jobs list` show it.

        Returns:
            The job. If there is none, it raises `NotFoundError`.

        Example:
            >>> client.job(job.id).status().state
            'succeeded'
        """
        response = self._connection.call("GET", f"/v1/jobs/{quote(id, safe='')}")
        return Job(self._connection, JobStatus.model_validate_json(response.content))

    def jobs(self, limit: int | None = None, unfinished: bool = False) -> list[Job]:
        """The server's jobs.

        Args:
            limit: the most to list; by default all.
            unfinished: list only those that are queued or running.

        Returns:
            The jobs, the newest first.

        Example:
            >>> job.id in [listed.id for listed in client.jobs()]
            True
        """
        items = self._items("/v1/jobs", limit, unfinished=unfinished)
        return [Job(self._connection, JobStatus(**item)) for item in islice(items, limit)]

    def delete_job(self, id: str) -> None:
        """Stop a job and remove it with its results, even if its record is damaged.

        Args:
            id: the job's `id`. It is no error if the job is gone already.

        Example:
            >>> client.delete_job(client.embed(X).id)
        """
        self._connection.delete(f"/v1/jobs/{quote(id, safe='')}")

    def datasets(self) -> list[DatasetInfo]:
        """The data that the server holds.

        Returns:
            What `upload` returned for each, the newest first.

        Example:
            >>> job.last_status.dataset in [data.id for data in client.datasets()]
            True
        """
        return [DatasetInfo(**item) for item in self._items("/v1/datasets", None)]

    def delete_dataset(self, id: str) -> None:
        """Remove an upload. Finished jobs keep their results.

        Args:
            id: the upload's `id`. While a job on it is unfinished, it raises `ConflictError`.

        Example:
            >>> client.delete_dataset(client.upload(X).id)
        """
        self._connection.delete(f"/v1/datasets/{quote(id, safe='')}")

    def about(self) -> ServiceInfo:
        """Ask the server about itself. This needs no token.

        Returns:
            Its `version`, whether it `needs_token`, and its `max_upload_bytes`.

        Example:
            >>> client.about().max_upload_bytes // 2**30
            8
        """
        return ServiceInfo.model_validate_json(self._connection.call("GET", "/v1/service").content)

    def close(self) -> None:
        """Close the connections, as the end of a `with` block does. Jobs go on.

        Example:
            >>> Client().close()
        """
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tsnemble.Client of {self._connection.url}>"

    def _items(self, path: str, limit: int | None, **query: Any) -> Iterator[dict[str, Any]]:
        query["limit"] = min(limit or 1000, 1000)
        while True:
            page = self._connection.call("GET", path, params=query).json()
            yield from page["items"]
            if not page["next"]:
                return
            query["before"] = page["next"]


def _as_dataset(X: Any, y: Any) -> Any:
    from tsnemble.dataset import as_dataset  # pandas is slow to load

    return as_dataset(X, y)
