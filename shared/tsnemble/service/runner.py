"""Run one attempt at a task, in a process that does nothing else. Both set-ups call `perform`."""

import math
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from tsnemble.errors import (
    Cancelled,
    CorruptError,
    InputError,
    NotFoundError,
    StoreError,
    TsnembleError,
)
from tsnemble.numerics.threads import open_threads
from tsnemble.pipeline.execute import execute
from tsnemble.pipeline.tasks import Task, ready, supplied_outputs
from tsnemble.pipeline.workspace import Workspace
from tsnemble.service.catalogue import open_store
from tsnemble.service.datasets import Upload
from tsnemble.service.dispatch import Ticket, advance
from tsnemble.service.leases import Lease
from tsnemble.service.logs import log
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob, clear_if_deleted

_GRACE_SECONDS = 1.0  # for a task to stop by itself


def perform(settings: Settings, ticket: Ticket) -> list[Ticket]:
    """Run the attempt if it is still due, and return the tickets that follow from it."""
    attempt = ticket.attempt
    began, outcome, error, tickets = time.monotonic(), "skipped", None, []
    try:
        if (job := StoredJob(open_store(settings.store), attempt.job)).ending() is None:
            outcome = _Holder(job, settings, ticket).run()
        if outcome == "done":
            tickets = advance(job.latest(), after=attempt.task)
    except Cancelled as reason:
        outcome, error = "stopped", str(reason)
    except NotFoundError as reason:
        error = str(reason)
    except Exception as reason:  # the worker lives on, and the sweep decides what comes next
        outcome, error = "error", _sentence(reason)
        if not isinstance(reason, TsnembleError | MemoryError):
            log.exception("fault", job=attempt.job)
    about = {"job": attempt.job, "task": attempt.task, "attempt": attempt.number}
    seconds = round(time.monotonic() - began, 3)
    log.info("task", **about, outcome=outcome, error=error, seconds=seconds, pid=os.getpid())
    return tickets


class _Holder:
    """Holds an attempt's lease while its task runs, and stops the task once it is not wanted."""

    def __init__(self, job: StoredJob, settings: Settings, ticket: Ticket) -> None:
        self._job, self._store, self._settings = job, job.store, settings
        self._attempt, self._memory = ticket.attempt, ticket.need.memory
        self._lease = Lease(host=socket.gethostname(), pid=os.getpid())
        self._finished = threading.Event()
        self._stop_reason: str | None = None

    def run(self) -> str:
        if self._store.leases.write_once(self._attempt.name, self._lease) != self._lease:
            return "skipped"
        keeper = threading.Thread(target=self._keep, name="lease", daemon=True)
        keeper.start()
        try:
            return self._work()
        except (StoreError, MemoryError) as error:
            # These may pass. The lease is left to run out, so that this attempt counts.
            self._lease.error = _sentence(error)
            raise
        finally:
            self._finished.set()
            keeper.join()
            self._let_go()

    def _work(self) -> str:
        job = self._job
        seen = job.run.done_versions()
        due = {task.name: task for task in ready(job.tasks, seen.keys())}
        if (task := due.get(self._attempt.task)) is None:
            return "skipped"
        try:
            job.check_release()
            self._execute(task, len(due))
        except CorruptError as error:
            if error.task in (None, *supplied_outputs(job.run.plan)):  # no task can write it again
                job.end("failed", str(error))
            else:
                job.run.retract_if_unchanged(str(error.task), seen)
            raise
        except (Cancelled, StoreError, MemoryError):
            raise
        except Exception as error:  # it would only happen again
            job.end("failed", _sentence(error), isinstance(error, InputError))
            raise
        return "done"

    def _execute(self, task: Task, n_ready: int) -> None:
        settings = self._settings
        room = settings.max_memory_bytes // max(1, self._memory)  # for so many tasks like this
        # A task that has few beside it, such as the first, gets the cores that they would use.
        n_threads = math.ceil(settings.n_jobs / min(n_ready, settings.slots, max(1, room)))
        with (
            open_threads(n_threads) as threads,
            _RECENT.workspace(self._job, keep=room > settings.slots) as workspace,
        ):
            execute(self._job.run, task, workspace, replace(threads, watch=self._watch))

    def _watch(self, share: float | None = None) -> None:
        if self._stop_reason:
            raise Cancelled(self._stop_reason)
        if share is not None:
            self._lease.share = share

    def _keep(self) -> None:
        """Two store calls at each beat: one to see that the task is wanted, and one to renew."""
        renewed = time.monotonic()
        while not self._finished.wait(self._settings.beat_seconds):
            with suppress(StoreError):  # work on: the store may be back in time
                if not self._job.is_active():
                    return self._stop("The job has ended.")
                has_lapsed = time.monotonic() - renewed > self._settings.lease_seconds
                if has_lapsed and self._job.run.has(self._attempt.task):
                    return self._stop("Another attempt was quicker.")
                self._lease.beat += 1
                self._store.leases.write(self._attempt.name, self._lease)
                renewed = renewed if has_lapsed else time.monotonic()  # a rival may still win
        return None

    def _stop(self, reason: str) -> None:
        self._stop_reason = reason
        if not self._finished.wait(_GRACE_SECONDS):
            # It is inside a long library call. The store is safe at any moment, and the pool
            # replaces this process.
            attempt = self._attempt
            log.info("task", job=attempt.job, task=attempt.task, outcome="ended", error=reason)
            with suppress(StoreError):
                self._let_go()
            os._exit(1)

    def _let_go(self) -> None:
        if self._lease.error:
            self._store.leases.write(self._attempt.name, self._lease)
        else:
            self._store.leases.release(self._attempt)
        clear_if_deleted(self._store, self._attempt.job)


class _RecentWorkspace:
    """Keeps the last job's affinities for its next task, and frees them when none comes."""

    _IDLE_SECONDS = 5  # an idle process's memory is in no estimate

    def __init__(self) -> None:
        self._kept: dict[tuple[str, int], Workspace] = {}
        self._timer = threading.Timer(0, self._kept.clear)

    @contextmanager
    def workspace(self, job: StoredJob, keep: bool) -> Iterator[Workspace]:
        self._timer.cancel()
        upload = partial(Upload, job.store, job.record.dataset)
        fresh = Workspace(lambda: upload().features, load_genes=lambda: upload().genes)
        # A new revision reads the stored arrays again, and so finds any that were damaged.
        key = job.id, job.revision
        work = self._kept.get(key, fresh)
        self._kept.clear()
        yield work
        if keep:
            self._kept[key] = work
            self._timer = threading.Timer(self._IDLE_SECONDS, self._kept.clear)
            self._timer.daemon = True
            self._timer.start()


_RECENT = _RecentWorkspace()


def _sentence(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The worker ran out of memory."
    if isinstance(error, TsnembleError):
        return str(error)
    return f"A fault in tsnemble, which the worker's log traces: {error!r}."
