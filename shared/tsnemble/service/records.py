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
        if (content := self.folder.read(name)) is None:
            return None
        try:
            return self.model.model_validate_json(content)
        except ValidationError:
            raise CorruptError(f"The record {self.folder.prefix}{name} is damaged.") from None

    def write(self, name: str, record: _Record) -> None:
        self.folder.write(name, record.model_dump_json().encode())

    def write_once(self, name: str, record: _Record) -> bool:
        return self.folder.write_once(name, record.model_dump_json().encode())
