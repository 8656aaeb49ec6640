"""Small typed records in a folder, each named by an id that sorts by age."""

import secrets
import time
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from tsnemble.errors import CorruptError
from tsnemble.store.folder import Folder

_Record = TypeVar("_Record", bound=BaseModel)


def new_id() -> str:
    return f"{time.time_ns() // 10**6:011x}{secrets.randbits(36):09x}"


@dataclass(frozen=True)
class Records(Generic[_Record]):
    folder: Folder
    model: type[_Record]

    def read(self, name: str) -> _Record | None:
        content = self.folder.read(name)
        return None if content is None else self._parse(name, content)

    def write(self, name: str, record: _Record) -> None:
        self.folder.write(name, record.model_dump_json().encode())

    def write_once(self, name: str, record: _Record) -> _Record:
        """Return the record that stands: this one, or one that was written first."""
        return self._parse(name, self.folder.write_once(name, record.model_dump_json().encode()))

    def _parse(self, name: str, content: bytes) -> _Record:
        try:
            return self.model.model_validate_json(content)
        except ValidationError:
            raise CorruptError(f"The record {self.folder.prefix}{name} is damaged.") from None
