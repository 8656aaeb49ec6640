"""Where a service keeps what.

    service.json                   marks the store, so that a lost one does not pass for empty
    datasets/<id>                  a dataset exists: what was read
    data/<id>/                     its arrays
    jobs/<id>                      a job exists: what was asked
    runs/<id>/                     its run, as the command line would write it
    runs/<id>/ends/<revision>      how that revision of its plan ended
    active/<id>.<revision>.<token> that revision has a place in the queue, and is swept
    leases/<id>.<task>.<attempt>   somebody is, or was, running this task
    keys/<digest>                  the job that an Idempotency-Key stands for

A record is written after what it describes and removed before it, so only whole things exist.
"""

from datetime import datetime
from functools import cache
from typing import Any

from pydantic import BaseModel

from tsnemble.errors import NotFoundError, StoreError, TsnembleError
from tsnemble.sdk.models import DatasetInfo
from tsnemble.service.leases import Leases
from tsnemble.store.folder import Folder
from tsnemble.store.records import Records, new_id
from tsnemble.store.run import FORMAT_VERSION, check_format

_MARK = "service.json"


class _Mark(BaseModel):
    format_version: int = FORMAT_VERSION
    id: str = ""


class StoredDataset(DatasetInfo):
    arrays: list[str]
    n_values: int = 0  # of the matrix; of a sparse one, those that are stored
    n_bytes: int = 0
    for_one_job: bool = False
    is_assay: bool = False
    may_be: tuple[str, ...] = ()  # see `Schema`


class JobRecord(BaseModel):
    dataset: str
    name: str
    created: datetime
    key: str | None
    options: dict[str, Any] = {}
    n_values: int = 0  # as in its dataset, which it may outlast
    data_bytes: int = 0  # of memory, to load that dataset


class KeyRecord(BaseModel):
    job: str
    request: str


class Catalogue:
    def __init__(self, root: Folder) -> None:
        self.root = root
        self.datasets, self.data = Records(root / "datasets", StoredDataset), root / "data"
        self.jobs, self.runs = Records(root / "jobs", JobRecord), root / "runs"
        self.keys = Records(root / "keys", KeyRecord)
        self.active = root / "active"
        self.leases = Leases(root / "leases")

    def mark(self) -> None:
        """Take a new store or an old one into use, if it is fit for that."""
        marks = Records(self.root, _Mark)
        first, second = (marks.write_once(_MARK, _Mark(id=new_id())) for _ in range(2))
        if first != second:
            raise StoreError(
                "This S3 server ignores If-None-Match, so two workers could both take one task: "
                "use a newer one, or a folder."
            )
        check_format("store", first.format_version)

    def check(self) -> None:
        if self.root.read(_MARK) is None:
            raise StoreError(f"The store has lost its {_MARK}: is it still mounted?")

    def absent(self, kind: str, id: str) -> TsnembleError:
        self.check()
        return NotFoundError(f"There is no {kind} {id}.")

    def active_jobs(self) -> set[str]:
        return {job_of(marker) for marker in self.active.listing()}

    def markers(self, job: str) -> dict[str, int]:
        """The job's markers in `active`, each with its revision."""
        names = (name for name in self.active.listing() if job_of(name) == job)
        return {name: int(name.split(".")[1]) for name in names}


def job_of(name: str) -> str:
    """The job's id in the name of a marker, a lease or a message."""
    return name.partition(".")[0]


@cache
def open_store(location: str) -> Catalogue:
    """A new folder is closed to other users. One that exists keeps its permissions."""
    return Catalogue(Folder.at(location, create=True, mode=0o700))
