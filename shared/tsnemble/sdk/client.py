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
        url: by default TSNEMBLE_SERVER, or else the one that `tsnemble serve` starts.
        token: by default TSNEMBLE_TOKEN.
        timeout: the seconds to wait for an answer. The server reads an upload before it answers.
        patience: the seconds to keep trying a server that has gone away.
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
        """Start what `EnsembleTSNE(**params).fit(X, y)` does. `X` may also be an `upload`."""
        return self.submit("ensemble", X, y, **params)

    def embed(self, X: Any, y: Any = None, **params: Any) -> Job:
        """Start what `TSNE(**params).fit(X)` does. `X` may also be an `upload`."""
        return self.submit("embedding", X, y, **params)

    def submit(
        self, kind: Kind, X: Any, y: Any = None, *, name: str | None = None, **params: Any
    ) -> Job:
        """Check the request here, upload what it needs, and start the job.

        `name` is what the server's lists call the data.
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
        """Send data for any number of jobs to use.

        `data` is a matrix; or a file, a folder or a list of files, with the reader's `options`.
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
        response = self._connection.call("GET", f"/v1/jobs/{quote(id, safe='')}")
        return Job(self._connection, JobStatus.model_validate_json(response.content))

    def jobs(self, limit: int | None = None, unfinished: bool = False) -> list[Job]:
        """The server's jobs, the newest first: all of them, or at most `limit`."""
        items = self._items("/v1/jobs", limit, unfinished=unfinished)
        return [Job(self._connection, JobStatus(**item)) for item in islice(items, limit)]

    def datasets(self) -> list[DatasetInfo]:
        return [DatasetInfo(**item) for item in self._items("/v1/datasets", None)]

    def delete_dataset(self, id: str) -> None:
        """Refused while a job on it is unfinished. Finished jobs keep their results."""
        self._connection.delete(f"/v1/datasets/{quote(id, safe='')}")

    def about(self) -> ServiceInfo:
        return ServiceInfo.model_validate_json(self._connection.call("GET", "/v1/service").content)

    def close(self) -> None:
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
