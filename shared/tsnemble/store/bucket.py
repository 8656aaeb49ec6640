"""Objects in S3, where a write that was acknowledged is whole and durable."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, Self

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from tsnemble.errors import StoreError

# By default obstore tries for three minutes, and so would a request to the service.
_RETRIES: Any = {"max_retries": 5, "retry_timeout": timedelta(seconds=10)}
_CLIENT_OPTIONS = ("allow_http", "allow_invalid_certificates", "proxy_url", "timeout")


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

    def volatile(self) -> Self:
        return self

    def read(self, key: str) -> bytes | None:
        with _naming_failures(), suppress(FileNotFoundError):
            return bytes(obstore.get(self._client_for(key), key).bytes())
        return None

    def write(self, key: str, content: bytes | memoryview) -> None:
        # No object nears the 5 GB of one request, and a killed writer's parts would stay for good.
        with _naming_failures():
            obstore.put(self._client_for(key), key, content, use_multipart=False)

    def create(self, key: str, content: bytes) -> bool:
        with _naming_failures(), suppress(AlreadyExistsError):
            obstore.put(self._s3, key, content, mode="create")
            return True
        return False

    def remove(self, key: str) -> None:
        with _naming_failures(), suppress(FileNotFoundError):
            obstore.delete(self._s3, key)

    def remove_all(self, prefix: str) -> None:
        if keys := self.keys(prefix):
            with _naming_failures():
                obstore.delete(self._s3, [prefix + key for key in keys])

    def keys(self, prefix: str) -> list[str]:
        return list(self.versions(prefix))

    def versions(self, prefix: str) -> dict[str, object]:
        with _naming_failures():
            entries = obstore.list(self._s3, prefix or None).collect()
        return {entry["path"].removeprefix(prefix): entry["e_tag"] for entry in entries}

    def flush(self, prefix: str) -> None:
        """Nothing is pending."""

    def _client_for(self, key: str) -> S3Store:
        return self._chunks if "/c/" in key else self._s3  # zarr's name for an array's chunks


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise StoreError(f"The store cannot be used: {cause}") from error
