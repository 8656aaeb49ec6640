"""What the store asks of a disk or a bucket, and the same as zarr asks for it."""

import asyncio
from typing import Any, Protocol

from zarr.abc.store import Store
from zarr.core.buffer import Buffer, BufferPrototype

from tsnemble.errors import CorruptError


class ObjectStore(Protocol):
    """Objects by key. Each appears whole or not at all, and a failure is a `StoreError`."""

    @property
    def concurrency(self) -> int:
        """How many requests are worth making at once."""

    def volatile(self) -> "ObjectStore":
        """The same objects, written without waiting until they would outlast a power cut."""

    def flush(self, prefix: str) -> None:
        """Do that waiting for everything under `prefix`."""

    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, content: bytes | memoryview) -> None: ...

    def create(self, key: str, content: bytes) -> bool:
        """Write unless the object exists, in one atomic step. Say whether this surely wrote it."""

    def remove(self, key: str) -> None: ...

    def remove_all(self, prefix: str) -> None: ...

    def keys(self, prefix: str) -> list[str]:
        """What follows `prefix` in each key that has it, in any order."""

    def versions(self, prefix: str) -> dict[str, object]:
        """The same, each with a tag that changes when its content does."""


class ZarrView(Store):
    """Whole objects only. To a reader a missing one is an error, where zarr would fill the gap."""

    supports_writes, supports_deletes, supports_listing = True, False, False

    def __init__(self, objects: ObjectStore, read_only: bool) -> None:
        super().__init__(read_only=read_only)
        self._medium = objects

    def __eq__(self, other: object) -> bool:
        return self is other

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: object = None
    ) -> Buffer | None:
        assert byte_range is None, "only sharded arrays are read in parts"
        if (content := await asyncio.to_thread(self._medium.read, key)) is not None:
            return prototype.buffer.from_bytes(content)
        if self.read_only:
            raise CorruptError(f"{key} is missing")
        return None

    async def set(self, key: str, value: Buffer) -> None:
        await asyncio.to_thread(self._medium.write, key, value.as_numpy_array().data)

    def _unused(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError

    get_partial_values = exists = delete = list = list_prefix = list_dir = _unused
