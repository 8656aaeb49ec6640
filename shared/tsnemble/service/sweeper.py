"""Recovery from every fault: send again what is ready, is in no queue, and has no live lease."""

import math
import threading
import time
from collections.abc import Iterator, Set
from contextlib import contextmanager

from tsnemble.errors import CorruptError, NotFoundError, TsnembleError
from tsnemble.service.catalogue import Catalogue, job_of
from tsnemble.service.dispatch import Queue, advance
from tsnemble.service.leases import Attempt, Stillness
from tsnemble.service.logs import log
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob, clear_if_deleted

_ABANDONED_SECONDS = 600  # a request that began to create, extend or delete a job has died


class Sweeper:
    """Any number of these may sweep one store."""

    def __init__(self, store: Catalogue, queue: Queue, settings: Settings) -> None:
        self._store, self._queue, self._settings = store, queue, settings
        self._leases = Stillness(settings.lease_seconds)
        self._markers = Stillness(_ABANDONED_SECONDS)
        self._complained = self._resting_until = -math.inf

    @contextmanager
    def running(self) -> Iterator[None]:
        stopped = threading.Event()

        def keep_sweeping() -> None:
            while not stopped.wait(self._settings.beat_seconds / 2):
                if time.monotonic() > self._resting_until:
                    with self._surviving():
                        self.sweep()

        threading.Thread(target=keep_sweeping, name="sweeper", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def wake(self) -> None:
        self._resting_until = -math.inf

    def sweep(self) -> None:
        store = self._store
        dead = set(map(Attempt.named, self._leases.among(store.leases.folder.versions())))
        markers = store.active.versions()
        active, old = set(map(job_of, markers)), self._markers.among(markers)
        waiting = self._queue.waiting() if active else set()
        # A job with a message in the queue is on its way, which keeps a long queue cheap to sweep.
        stalled = (active - set(map(job_of, waiting))) | {attempt.job for attempt in dead}
        for id in sorted(stalled & active):
            with self._surviving(job=id):
                self._push(id, dead, waiting, {marker for marker in old if job_of(marker) == id})
        for attempt in dead:
            if attempt.job not in active:
                store.leases.release(attempt)
                clear_if_deleted(store, attempt.job)
        if not active:  # there is no hurry, and S3 charges for each listing
            self._resting_until = time.monotonic() + self._settings.lease_seconds / 2

    def _push(self, id: str, dead: Set[Attempt], waiting: Set[str], old_markers: Set[str]) -> None:
        try:
            job = StoredJob(self._store, id)
        except NotFoundError:
            if old_markers:
                clear_if_deleted(self._store, id)
            return
        except CorruptError:  # it will never run, so it gives up its place in the queue
            for marker in old_markers:
                self._store.active.remove(marker)
            raise
        if old_markers and job.ending():
            for marker in old_markers:
                self._store.active.remove(marker)
        tickets = advance(job, dead)
        for attempt in (ticket.attempt for ticket in tickets):
            if attempt.number >= self._settings.max_attempts:
                job.end("failed", self._cause(attempt))
                return
        self._queue.send(ticket for ticket in tickets if ticket.attempt.name not in waiting)

    def _cause(self, due: Attempt) -> str:
        lease = self._store.leases.read(Attempt(due.job, due.task, due.number - 1).name)
        cause = (lease and lease.error) or "Its worker died, perhaps for lack of memory."
        return f"The task {due.task} was tried {due.number} times. {cause}"

    @contextmanager
    def _surviving(self, **about: str) -> Iterator[None]:
        """Go on after a fault. A lasting one is not logged at every sweep."""
        try:
            yield
        except Exception as error:
            if time.monotonic() - self._complained > 10:
                self._complained = time.monotonic()
                unforeseen = not isinstance(error, TsnembleError)
                log.error("sweep", error=str(error), exc_info=unforeseen, **about)
