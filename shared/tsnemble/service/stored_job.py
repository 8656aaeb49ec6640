"""One job. Its state is not kept anywhere: it follows from what the store holds."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from tsnemble.errors import ConflictError, CorruptError, StoreError
from tsnemble.pipeline.opening import check_release, open_run
from tsnemble.pipeline.tasks import Task, progress_of, tasks_of
from tsnemble.progress import overall
from tsnemble.sdk.models import JobStatus, State
from tsnemble.service.catalogue import Catalogue
from tsnemble.service.datasets import release_dataset
from tsnemble.service.logs import log
from tsnemble.store.folder import Folder
from tsnemble.store.records import Records
from tsnemble.store.run import MANIFEST


class _Manifest(BaseModel):
    format_version: int
    data: dict[str, Any]


class StoredJob:
    """A job at the revision that it had when it was opened, or at an earlier one.

    Each revision ends once, in one atomic step. So of a cancel, a failure and the last task only
    the first counts, and a new revision makes a job unfinished again without undoing anything.
    """

    def __init__(self, store: Catalogue, id: str, revision: int | None = None) -> None:
        if (record := store.jobs.read(id)) is None:
            raise store.absent("job", id)
        self.store, self.id, self.record = store, id, record
        try:
            self.run = open_run(store.runs / id, revision)
            self.params, self.rows = self.run.params, self.run.shape[0]
        except (StoreError, LookupError, TypeError, ValueError) as error:
            if store.jobs.read(id) is None:  # deleted just now
                raise store.absent("job", id) from None
            if isinstance(error, StoreError) and _has_its_records(store.runs / id):
                raise
            raise CorruptError(f"The records of job {id} are damaged: delete it.") from None
        self.revision = self.run.plan.revision
        self._ends = Records(self.run.folder / "ends", JobStatus)
        self._marker = ""

    @cached_property
    def tasks(self) -> list[Task]:
        return tasks_of(self.run)

    def check_release(self) -> None:
        try:
            check_release(self.run.manifest)
        except StoreError as error:  # the store itself is sound, so trying again will not help
            raise ConflictError(str(error)) from None

    def latest(self) -> "StoredJob":
        """This job, or the same at a revision that has come since."""
        is_latest = self.run.revisions()[-1:] == [self.revision]
        return self if is_latest else StoredJob(self.store, self.id)

    def is_active(self) -> bool:
        """Whether this revision has neither ended nor been deleted, mostly by one store call."""
        if not self._marker or self.store.active.read(self._marker) is None:
            markers = self.store.markers(self.id)
            self._marker = next((name for name in markers if markers[name] == self.revision), "")
            if not self._marker:
                self.store.check()  # a lost store would pass for an empty one
        return bool(self._marker)

    def ending(self) -> JobStatus | None:
        return self._ends.read(str(self.revision))

    def finished(self) -> "StoredJob | None":
        """The newest revision up to this one that has succeeded."""
        for revision in sorted(map(int, self._ends.folder.listing()), reverse=True):
            ending = revision <= self.revision and self._ends.read(str(revision))
            if ending and ending.state == "succeeded":
                return StoredJob(self.store, self.id, revision)
        return None

    def standing(self) -> "StoredJob":
        """What users see: a cancel takes a job back to its last result, if it has one."""
        ending = self.ending()
        return (self.finished() if ending and ending.state == "cancelled" else None) or self

    def basis(self) -> "StoredJob":
        """The revision that further work builds on."""
        if (ending := self.ending()) is None or ending.state == "succeeded":
            return self
        if (finished := self.finished()) is None:
            raise ConflictError(f"The job's state is {ending.state}: submit it again instead.")
        return finished

    def status(self) -> JobStatus:
        status = self.ending() or self._progress()
        finished = self if status.state == "succeeded" else self.finished()
        if finished and status.state == "cancelled":
            return finished.status()
        facts = {"revision": self.revision}  # which format 1 did not store
        if finished:
            facts |= {
                "result_revision": finished.revision,
                "result_repeats": finished.params.n_maps,
            }
        return status.model_copy(update=facts)

    def end(self, state: State, error: str | None = None, bad_input: bool = False) -> None:
        facts = {"ended": datetime.now(UTC), "error": error, "bad_input": bad_input}
        status = self._described(state, self.run.done(), {}, **facts)
        if self._ends.write_once(str(self.revision), status) == status:
            log.info("job", job=self.id, state=state, error=error)
        self.retire()
        clear_if_deleted(self.store, self.id)

    def retire(self) -> None:
        """Take the job off the sweep's list, up to this revision."""
        for marker, revision in self.store.markers(self.id).items():
            if revision <= self.revision:
                self.store.active.remove(marker)

    def _progress(self) -> JobStatus:
        done, leases = self.run.done(), self.store.leases
        held = {task: leases.read(attempt.name) for task, attempt in leases.latest(self.id).items()}
        shares = {task: lease.share for task, lease in held.items() if lease}
        begun = held or any(task.name in done for task in self.tasks)
        return self._described("running" if begun else "queued", done, shares)

    def _label_names(self) -> list[str]:
        with suppress(CorruptError):  # a damaged job must still be able to end
            if labels := self.run.plan.labels:
                return list(self.run.marker(labels)["facts"].get("names", ()))
        return []

    def _described(
        self, state: State, done: set[str], shares: dict[str, float], **ending: Any
    ) -> JobStatus:
        stages = progress_of(self.tasks, done, shares)
        return JobStatus(
            id=self.id,
            kind=self.params.kind,
            dataset=self.record.dataset,
            name=self.record.name,
            options=self.record.options,
            labels=self._label_names(),
            rows=self.rows,
            features=self.run.shape[1],
            params=self.params.model_dump(),
            revision=self.revision,
            created=self.record.created,
            state=state,
            progress=round(overall(stages), 4),
            stages=stages,
            **ending,
        )


def _has_its_records(run: Folder) -> bool:
    """Tells a store that fails just now, which raises here too, from a run that is damaged."""
    return bool(Records(run, _Manifest).read(MANIFEST) and (run / "plans").listing())


def delete_job(store: Catalogue, id: str) -> None:
    """Remove a job in any state, even a damaged one. Its running tasks notice, and stop."""
    if store.jobs.folder.read(id) is None:
        raise store.absent("job", id)
    record = None
    with suppress(CorruptError):
        record = store.jobs.read(id)
    remove_job(store, id, record.key if record else None)
    if record:
        release_dataset(store, record.dataset)


def remove_job(store: Catalogue, id: str, key: str | None) -> None:
    """Remove a job, or as much of one as was written."""
    if key:
        store.keys.folder.remove(key)
    if store.jobs.folder.read(id) is not None:
        with suppress(StoreError):  # on a full disk, deleting must still work
            store.active.write(f"{id}.0", b"")  # should we die below, the sweep finishes this
        store.jobs.folder.remove(id)
    clear_if_deleted(store, id)


def clear_if_deleted(store: Catalogue, id: str) -> None:
    """Remove what is left of a job that does not exist, such as a late writer's files."""
    if store.jobs.folder.read(id) is None:
        (store.runs / id).remove_all()
        for marker in store.markers(id):
            store.active.remove(marker)
