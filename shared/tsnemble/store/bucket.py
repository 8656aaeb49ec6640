"""Objects in S3, where a write that was acknowledged is whole and durable."""

import html
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any, Self

import obstore
import tenacity
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from tsnemble.errors import StoreError

# For a server that is gone. By default obstore tries for three minutes, and so would /readyz.
_RETRIES: Any = {"max_retries": 5, "retry_timeout": timedelta(seconds=10)}
_CLIENT_OPTIONS = ("allow_http", "allow_invalid_certificates", "proxy_url", "timeout")
_THROTTLING = r"status code: (429|503)|SlowDown|RequestTimeout"


class _ThrottledError(StoreError):
    """The server is there, and asks us to come back."""


_patiently = tenacity.retry(
    retry=tenacity.retry_if_exception_type(_ThrottledError),
    wait=tenacity.wait_random_exponential(1, max=10),
    stop=tenacity.stop_after_delay(120),
    reraise=True,
)


class Bucket:
    concurrency = 16  # each request waits for some tens of milliseconds

    def __init__(self, url: str) -> None:
        # Its 30 seconds for a whole request suit a record, but not a chunk on a slow line. Given
        # one client option, it reads none from the environment.
        given = {name: os.environ.get(f"AWS_{name.upper()}") for name in _CLIENT_OPTIONS}
        patient: Any = {"timeout": "10m"} | {name: value for name, value in given.items() if value}
        with _naming_failures():
            self._s3 = S3Store.from_url(url, retry_config=_RETRIES)
            self._chunks = S3Store.from_url(url, retry_config=_RETRIES, client_options=patient)
        self._confirm = lru_cache(4096)(self._read_listed)

    def volatile(self) -> Self:
        return self

    @_patiently
    def read(self, key: str) -> bytes | None:
        with _naming_failures(), _unless_missing():
            return bytes(obstore.get(self._client_for(key), key).bytes())
        return None

    @_patiently
    def write(self, key: str, content: bytes | memoryview) -> None:
        # No object nears the 5 GB of one request, and a killed writer's parts would stay for good.
        with _naming_failures():
            obstore.put(self._client_for(key), key, content, use_multipart=False)

    @_patiently
    def create(self, key: str, content: bytes) -> bool:
        with _naming_failures(), suppress(AlreadyExistsError):
            obstore.put(self._s3, key, content, mode="create")
            return True
        return False

    @_patiently
    def remove(self, key: str) -> None:
        with _naming_failures(), _unless_missing():
            obstore.delete(self._s3, key)

    def remove_all(self, prefix: str) -> None:
        if keys := self.keys(prefix):
            self._remove_each([prefix + key for key in keys])

    def keys(self, prefix: str) -> list[str]:
        return list(self.versions(prefix))

    def versions(self, prefix: str) -> dict[str, object]:
        """Hidden objects are left out, as on disk, and so are the markers of folders."""
        entries = {entry["path"].removeprefix(prefix): entry for entry in self._list(prefix)}
        folders = {key[: slash.start()] for key in entries for slash in re.finditer("/", key)}
        return {
            key: entry["e_tag"]
            for key, entry in entries.items()
            if len(entry["path"]) > len(prefix)
            and key not in folders
            and "/." not in f"/{key}"
            and (entry["size"] or self._is_object(entry))
        }

    def flush(self, prefix: str) -> None:
        """Nothing is pending."""

    @_patiently
    def _list(self, prefix: str) -> list[Any]:
        with _naming_failures():
            return list(obstore.list(self._s3, prefix or None).collect())

    @_patiently
    def _remove_each(self, keys: list[str]) -> None:
        with _naming_failures():
            obstore.delete(self._s3, keys)

    def _is_object(self, entry: Any) -> bool:
        """obstore lists the marker `a/` as `a`, so only a read tells it from an empty object."""
        with suppress(KeyError):
            self._confirm(entry["path"], entry["last_modified"])
            return True
        return False

    def _read_listed(self, key: str, modified: object) -> None:
        if self.read(key) is None:
            raise KeyError(key)  # which is not cached, since the key may be written again

    def _client_for(self, key: str) -> S3Store:
        return self._chunks if "/c/" in key else self._s3  # zarr's name for an array's chunks


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        kind = _ThrottledError if re.search(_THROTTLING, str(error)) else StoreError
        raise kind(f"The store cannot be used: {_cause(str(error))}") from error


@contextmanager
def _unless_missing() -> Iterator[None]:
    """A missing object is no failure, but a missing bucket is, and both are a 404."""
    try:
        yield
    except FileNotFoundError as error:
        if "NoSuchBucket" in str(error):
            raise


def _cause(error: str) -> str:
    """obstore's first line, and what S3's XML says. The rest of that may hold the access key."""
    summary = re.split(r"[\n<]", error)[0].rstrip(": ")
    said = dict(re.findall(r"<(Code|Message)>([^<]*)<", error.partition("Debug source")[0]))
    return ": ".join([summary, *map(html.unescape, said.values())])
