"""A place for objects and zarr arrays, on disk or in S3."""

import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec

from tsnemble.errors import CorruptError, StoreError
from tsnemble.store.disk import Disk, naming_failures
from tsnemble.store.objects import ObjectStore, ZarrView

Arrays = Mapping[str, NDArray[Any]]
_T = TypeVar("_T")
_R = TypeVar("_R")

_CHUNK_BYTES = 2**24
# By default zarr skips a chunk that holds only the fill value, and reads a lost one as such.
_WRITE_EVERY_CHUNK: Any = {"write_empty_chunks": True}
_GROUP = b'{"zarr_format": 3, "node_type": "group", "attributes": {}}'


@dataclass(frozen=True)
class Folder:
    """Everything under `prefix`. An object appears whole, and then outlasts a power cut."""

    objects: ObjectStore
    prefix: str = ""

    @classmethod
    def at(cls, location: str | Path, create: bool = False, mode: int = 0o777) -> "Folder":
        """A directory, which is created with `mode`, or an `s3://` URL."""
        if str(location).startswith("s3://"):
            from tsnemble.store.bucket import Bucket

            return cls(Bucket(str(location)))
        if "://" in str(location):
            raise StoreError(f"A store is a folder or an s3:// URL, and {location} is neither.")
        path = Path(location).expanduser().resolve()
        if not create and not path.is_dir():
            raise StoreError(f"There is no folder {location}.")
        with naming_failures():
            path.mkdir(mode, parents=True, exist_ok=True)
        return cls(Disk(path))

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.objects, f"{self.prefix}{name}/")

    @property
    def path(self) -> Path | None:
        """Where this is on disk, if it is."""
        return self.objects.root / self.prefix if isinstance(self.objects, Disk) else None

    @property
    def temporary(self) -> bool:
        """Whether all of it is volatile."""
        return isinstance(self.objects, Disk) and not self.objects.durable

    def volatile(self) -> "Folder":
        """This folder, for what a power cut may take. Writing to it never waits for the disk."""
        return Folder(self.objects.volatile(), self.prefix)

    def each(self, function: Callable[[_T], _R], items: Iterable[_T]) -> Iterable[_R]:
        """`map`, for a function that mostly waits for this folder."""
        if self.objects.concurrency == 1:
            return map(function, items)
        with ThreadPoolExecutor(self.objects.concurrency) as pool:
            return list(pool.map(function, items))

    def read(self, key: str) -> bytes | None:
        return self.objects.read(self.prefix + key)

    def write(self, key: str, content: bytes) -> None:
        self.objects.write(self.prefix + key, content)

    def write_once(self, key: str, content: bytes) -> bytes:
        """Write unless the object exists, in one atomic step. Return the content that stands.

        A refusal proves nothing. S3 also refuses the retry of a write that went through, and a
        write that overlaps another request for the same key.
        """
        for pause in (0, 0.1, 0.3, 1, 3):
            time.sleep(pause)
            if self.objects.create(self.prefix + key, content):
                return content
            if (held := self.read(key)) is not None:
                return held
        raise StoreError(f"The store cannot be used: it keeps refusing {self.prefix}{key}.")

    def remove(self, key: str) -> None:
        self.objects.remove(self.prefix + key)

    def remove_all(self) -> None:
        self.objects.remove_all(self.prefix)

    def listing(self) -> list[str]:
        """Every object under this folder, at any depth and in any order."""
        return self.objects.keys(self.prefix)

    def versions(self) -> dict[str, object]:
        """The listing, each object with a tag that changes when its content does."""
        return self.objects.versions(self.prefix)

    def mark_as_group(self) -> None:
        """Let zarr's own tools walk this folder."""
        self.write("zarr.json", _GROUP)

    def write_arrays(self, arrays: Arrays) -> None:
        """Fill this new folder with a group of arrays, or leave nothing of it."""

        def write(name: str) -> None:
            values = arrays[name]
            chunk_rows = -(-len(values) // (1 + values.nbytes // _CHUNK_BYTES))
            self.declare_array(name, values.shape, values.dtype, chunk_rows)[...] = values

        try:
            self.volatile().mark_as_group()
            list(self.each(write, arrays))
            self.objects.flush(self.prefix)
        except StoreError:
            self.remove_all()  # on a full disk, the room is needed
            raise

    def declare_array(
        self, name: str, shape: tuple[int, ...], dtype: np.dtype[Any], chunk_rows: int
    ) -> Any:
        """Open a volatile array. Writers may share one, if each writes only whole chunks."""
        metadata = zarr.create_array(
            {},  # made in memory, since making it in place would clash with another writer
            shape=shape,
            dtype=str if dtype.kind in "OUT" else dtype,
            chunks=(max(chunk_rows, 1), *(max(length, 1) for length in shape[1:])),
            fill_value=np.nan if dtype.kind == "f" else None,
            compressors=[Crc32cCodec()],
        ).metadata
        place = (self / name).volatile()
        document = metadata.to_buffer_dict(zarr.core.buffer.default_buffer_prototype())
        place.write("zarr.json", document["zarr.json"].to_bytes())
        path = zarr.storage.StorePath(ZarrView(place.objects, read_only=False), place.prefix)
        return zarr.Array(zarr.AsyncArray(metadata, path, _WRITE_EVERY_CHUNK))

    def read_array(self, name: str, rows: slice = slice(None), task: str | None = None) -> Any:
        """Read and verify. `task` is the one to blame, and to run again, for any damage."""
        store = ZarrView(self.objects, read_only=True)
        try:
            array = zarr.open_array(store, path=self.prefix + name, mode="r", zarr_format=3)
            values = np.asarray(array[rows])
        except (CorruptError, ValueError, KeyError) as error:
            message = f"The stored array {self.prefix}{name} is damaged: {error}"
            raise CorruptError(message, task) from None
        return values.astype(object) if values.dtype.kind == "T" else values
