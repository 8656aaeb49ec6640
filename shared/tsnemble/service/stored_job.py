"""One job. Its state is not kept anywhere: it follows from what the store holds."""

from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from tsnemble.errors import ConflictError, CorruptError, StoreError
from tsnemble.params import EnsembleParams, MapParams
from tsnemble.pipeline.tasks import Task, progress_of, tasks_of
from tsnemble.progress import overall
from tsnemble.sdk.models import JobStatus, State
from tsnemble.service.catalogue import Catalogue, job_of
from tsnemble.service.datasets import release_dataset
from tsnemble.service.logs import log
from tsnemble.service.records import Records
from tsnemble.store.run import INPUTS, Run

_RELEASE = version("tsnemble")


def size_of(params: MapParams) -> int:
    return params.n_repeats if isinstance(params, EnsembleParams) else 1


class StoredJob:
    """A job at the size that it had when it was opened, or at an earlier `size`.

    Each size ends once, in one atomic step. So of a cancel, a failure and the last task only the
    first counts, and adding repeats makes a job unfinished again without undoing anything.
    """

    def __init__(self, store: Catalogue, id: str, size: int | None = None) -> None:
        if (record := store.jobs.read(id)) is None:
            raise store.absent("job", id)
        self.store, self.id, self.record = store, id, record
        try:
            self.run = Run(store.runs / id, size)
        except StoreError:
            if store.jobs.read(id) is None:  # deleted just now
                raise store.absent("job", id) from None
            raise
        self.params, self.rows = self.run.params(), self.run.shape[0]
        self.size = size_of(self.params)
        self._ends = Records(self.run.folder / "ends", JobStatus)

    @property
    def tasks(self) -> list[Task]:
        return tasks_of(self.params, self.rows)

    def check_release(self) -> None:
        """Maps from two releases' arithmetic could be made again by neither."""
        if (first := self.run.manifest["versions"]["tsnemble"]) != _RELEASE:
            raise ConflictError(
                f"This job was begun by tsnemble {first}, and {_RELEASE} cannot go on with it: "
                "give every server and worker one release, and submit it again."
            )

    def ending(self) -> JobStatus | None:
        return self._ends.read(str(self.size))

    def status(self) -> JobStatus:
        if ending := self.ending():
            return ending
        done, leases = self.run.done(), self.store.leases
        held = {task: leases.read(attempt.name) for task, attempt in leases.latest(self.id).items()}
        shares = {task: lease.share for task, lease in held.items() if lease}
        return self._described("running" if held or done - {INPUTS} else "queued", done, shares)

    def end(self, state: State, error: str | None = None, bad_input: bool = False) -> None:
        facts = {"ended": datetime.now(UTC), "error": error, "bad_input": bad_input}
        status = self._described(state, self.run.done(), {}, **facts)
        if self._ends.write_once(str(self.size), status) == status:
            log.info("job", job=self.id, state=state, error=error)
        self.retire()
        clear_if_deleted(self.store, self.id)

    def retire(self) -> None:
        """Take the job off the sweep's list, up to this size."""
        sizes = self.run.sizes() if self.size > 1 else [1]
        for size in sizes:
            if size <= self.size:
                self.store.active.remove(f"{self.id}.{size}")

    def _described(
        self, state: State, done: set[str], shares: dict[str, float], **ending: Any
    ) -> JobStatus:
        stages = progress_of(self.tasks, done, shares)
        return JobStatus(
            id=self.id,
            kind=self.params.kind,
            dataset=self.record.dataset,
            name=self.record.name,
            rows=self.rows,
            params=self.params.model_dump(),
            created=self.record.created,
            state=state,
            progress=round(overall(stages), 4),
            stages=stages,
            **ending,
        )


def delete_job(store: Catalogue, id: str) -> None:
    """Remove a job in any state, even a damaged one. Its running tasks notice, and stop."""
    if store.jobs.folder.read(id) is None:
        raise store.absent("job", id)
    record = None
    with suppress(CorruptError):
        record = store.jobs.read(id)
    if record and record.key:
        store.keys.folder.remove(record.key)
    with suppress(StoreError):  # on a full disk, deleting must still work
        store.active.write(f"{id}.0", b"")  # should we die below, the sweep finishes this
    store.jobs.folder.remove(id)
    clear_if_deleted(store, id)
    if record:
        release_dataset(store, record.dataset)


def clear_if_deleted(store: Catalogue, id: str) -> None:
    """Remove what is left of a job that does not exist, such as a late writer's files."""
    if store.jobs.folder.read(id) is None:
        (store.runs / id).remove_all()
        for marker in store.active.listing():
            if job_of(marker) == id:
                store.active.remove(marker)
