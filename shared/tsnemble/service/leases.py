"""Who is running which task.

Attempts at a task are numbered, and creating an attempt's lease is atomic, so a message that is
delivered twice runs once. A lease that is given back does not count as an attempt; one that was
left behind does. A lease is dead once it has stood still for a while.
"""

import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, Field

from tsnemble.errors import CorruptError
from tsnemble.store.folder import Folder
from tsnemble.store.records import Records


@dataclass(frozen=True, order=True)
class Attempt:
    job: str
    task: str
    number: int = 0

    @classmethod
    def named(cls, name: str) -> Self:
        job, task, number = name.split(".")
        return cls(job, task, int(number))

    @property
    def name(self) -> str:
        return f"{self.job}.{self.task}.{self.number}"


class Lease(BaseModel):
    host: str
    pid: int
    token: str = Field(default_factory=secrets.token_hex)  # containers may share both of those
    beat: int = 0  # changes at every renewal
    share: float = 0  # of the task that is done
    error: str | None = None  # why its holder gave up


class Stillness:
    """Finds what has not changed for a while, by this process's own clock.

    No two machines' clocks are compared, so none has to be right.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._since: dict[tuple[str, object], float] = {}

    def among(self, versions: Mapping[str, object]) -> set[str]:
        now = time.monotonic()
        self._since = {item: self._since.get(item, now) for item in versions.items()}
        return {name for (name, _), since in self._since.items() if now - since >= self._seconds}


class Leases(Records[Lease]):
    def __init__(self, folder: Folder) -> None:
        super().__init__(folder.volatile(), Lease)

    def read(self, name: str) -> Lease | None:
        with suppress(CorruptError):  # as a power cut leaves it: it runs out like any other
            return super().read(name)
        return None

    def latest(self, job: str) -> dict[str, Attempt]:
        """The last attempt at each of the job's tasks that has a lease."""
        names = (name for name in self.folder.listing() if name.startswith(f"{job}."))
        return {attempt.task: attempt for attempt in sorted(map(Attempt.named, names))}

    def release(self, attempt: Attempt) -> None:
        self.folder.remove(attempt.name)
