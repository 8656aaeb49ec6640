"""A place for objects and zarr arrays, on disk or in S3."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import obstore
import zarr
from numpy.typing import NDArray
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore, S3Store
from zarr.codecs import Crc32cCodec
from zarr.core.buffer import Buffer

from tsnemble.errors import CorruptError, StoreError

_CHUNK_BYTES = 2**24
# By default zarr skips a chunk that holds only the fill value, and reads a lost one as such.
_WRITE_EVERY_CHUNK: Any = {"write_empty_chunks": True}
# By default obstore tries for three minutes, and so would a request to the service.
_S3_RETRIES: Any = {"max_retries": 5, "retry_timeout": timedelta(seconds=10)}


class _NoGaps(zarr.storage.ObjectStore):  # type: ignore[type-arg]
    async def get(self, key: str, *args: Any, **kwargs: Any) -> Buffer:
        if (value := await super().get(key, *args, **kwargs)) is None:
            raise CorruptError(f"{key} is missing")
        return value


@dataclass(frozen=True)
class Folder:
    """Everything under `prefix` in `bucket`. Each object appears whole or not at all."""

    bucket: LocalStore | S3Store
    prefix: str = ""

    @classmethod
    def at(cls, location: str | Path, create: bool = False) -> "Folder":
        """A directory, or an `s3://` URL that the usual AWS variables give access to."""
        if str(location).startswith("s3://"):
            return cls(S3Store.from_url(str(location), retry_config=_S3_RETRIES))
        path = Path(location).expanduser().resolve()
        if not create and not path.is_dir():
            raise StoreError(f"There is no folder {location}.")
        with _naming_failures():
            path.mkdir(parents=True, exist_ok=True)
            return cls(LocalStore(path))

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.bucket, f"{self.prefix}{name}/")

    @property
    def path(self) -> Path | None:
        """Where this is on disk, if it is."""
        local = isinstance(self.bucket, LocalStore)
        return Path(str(self.bucket.prefix), self.prefix) if local else None

    def read(self, key: str) -> bytes | None:
        with _naming_failures(), suppress(FileNotFoundError):
            return bytes(obstore.get(self.bucket, self.prefix + key).bytes())
        return None

    def write(self, key: str, content: bytes) -> None:
        with _naming_failures():
            obstore.put(self.bucket, self.prefix + key, content)

    def write_once(self, key: str, content: bytes) -> bool:
        """Write unless the object exists, in one atomic step. Say whether this call wrote it."""
        with _naming_failures(), suppress(AlreadyExistsError):
            obstore.put(self.bucket, self.prefix + key, content, mode="create")
            return True
        return False

    def remove(self, key: str) -> None:
        with _naming_failures(), suppress(FileNotFoundError):
            obstore.delete(self.bucket, self.prefix + key)

    def listing(self) -> list[str]:
        """Every object under this folder, at any depth."""
        return list(self.versions())

    def versions(self) -> dict[str, str | None]:
        """The listing, each object with a tag that changes when its content does."""
        with _naming_failures():
            pages = obstore.list(self.bucket, self.prefix or None, chunk_size=1000)
            entries = [entry for page in pages for entry in page]
        return {entry["path"].removeprefix(self.prefix): entry["e_tag"] for entry in entries}

    def remove_all(self) -> None:
        if path := self.path:
            shutil.rmtree(path, ignore_errors=True)  # obstore would leave the directories
        elif keys := self.listing():
            with _naming_failures():
                obstore.delete(self.bucket, [self.prefix + key for key in keys])

    def mark_as_group(self) -> None:
        """Let zarr's own tools walk this folder."""
        self.write("zarr.json", b'{"zarr_format": 3, "node_type": "group", "attributes": {}}')

    def write_array(self, name: str, values: NDArray[Any]) -> None:
        pieces = 1 + values.nbytes // _CHUNK_BYTES
        array = self.declare_array(name, values.shape, values.dtype, -(-len(values) // pieces))
        with _naming_failures():
            array[...] = values

    def declare_array(
        self, name: str, shape: tuple[int, ...], dtype: np.dtype[Any], chunk_rows: int
    ) -> Any:
        """Open an array for writing. Writers may share one, if each writes only whole chunks."""
        array = zarr.create_array(
            {},  # made in memory, since making it in place would clash with another writer
            shape=shape,
            dtype=str if dtype.kind in "OUT" else dtype,
            chunks=(max(chunk_rows, 1), *(max(length, 1) for length in shape[1:])),
            fill_value=np.nan if dtype.kind == "f" else None,
            compressors=[Crc32cCodec()],
        )
        prototype = zarr.core.buffer.default_buffer_prototype()
        self.write(
            f"{name}/zarr.json", array.metadata.to_buffer_dict(prototype)["zarr.json"].to_bytes()
        )
        place = zarr.storage.StorePath(zarr.storage.ObjectStore(self.bucket), self.prefix + name)
        return zarr.Array(zarr.AsyncArray(array.metadata, place, _WRITE_EVERY_CHUNK))

    def write_rows(self, array: Any, start: int, values: NDArray[Any]) -> None:
        with _naming_failures():
            array[start : start + len(values)] = values

    def read_array(self, name: str, rows: slice = slice(None), task: str | None = None) -> Any:
        """Read and verify. `task` is the one to blame, and to run again, for any damage."""
        store = _NoGaps(self.bucket, read_only=True)
        with _naming_failures():
            try:
                array = zarr.open_array(store, path=self.prefix + name, mode="r", zarr_format=3)
                values = np.asarray(array[rows])
            except (CorruptError, ValueError, KeyError) as error:
                message = f"The stored array {self.prefix}{name} is damaged: {error}"
                raise CorruptError(message, task) from None
        return values.astype(object) if values.dtype.kind == "T" else values


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise StoreError(f"The store cannot be used: {cause}") from error
