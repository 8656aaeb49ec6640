"""Which of a job's tasks to send, and how urgently."""

import math
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from tsnemble.errors import StoreError
from tsnemble.pipeline.tasks import ready
from tsnemble.service.catalogue import open_store
from tsnemble.service.leases import Attempt
from tsnemble.service.resources import Need, need_of, work_of
from tsnemble.service.settings import Settings
from tsnemble.service.stored_job import StoredJob

PRIORITIES = range(10)  # 0 is the most urgent


@dataclass(frozen=True)
class Ticket:
    """A hint that an attempt is due. Losing or repeating one changes no result."""

    attempt: Attempt
    priority: int
    need: Need


class Queue(Protocol):
    def send(self, tickets: Iterable[Ticket]) -> None:
        """Never raises: the sweep sends again what is lost."""

    def waiting(self) -> set[str]:
        """The names of the attempts that are sent, and need not be sent again."""

    def check(self) -> None:
        """Raise `ServiceError` if the queue cannot be reached."""

    def close(self) -> None: ...


def advance(
    job: StoredJob, dead: Set[Attempt] = frozenset(), after: str | None = None
) -> list[Ticket]:
    """End the job if it is done, or else return tickets for what is ready and has nobody on it.

    `dead` are the attempts whose leases have run out. With `after`, only the tasks that waited for
    that one are returned: the others have been sent before.
    """
    if job.ending():
        job.retire()
        return []
    # Leases first: a task publishes before it lets go, so it shows in one listing or the other.
    leased, tasks, done = job.store.leases.latest(job.id), job.tasks, job.run.done()
    if tasks[-1].name in done:
        job.end("succeeded")
        return []
    # The job with the least work left goes first, so short jobs pass and begun ones finish.
    work, whole = work_of(job), sum(task.weight for task in tasks)
    left = work * sum(task.weight for task in tasks if task.name not in done) / whole
    priority = min(PRIORITIES[-1], int(math.log(1 + left / 10_000, 3)))
    tickets = []
    for task in ready(tasks, done):
        last = leased.get(task.name)
        if (last is None or last in dead) and (after is None or after in task.needs):
            attempt = Attempt(job.id, task.name, last.number + 1 if last else 0)
            tickets.append(Ticket(attempt, priority, need_of(job, task, work)))
    return tickets


def hand_back(settings: Settings, stopped: Iterable[Ticket]) -> None:
    """Give up their leases, so that they are sent again at once and count as no attempt."""
    with suppress(StoreError):
        for ticket in stopped:
            open_store(settings.store).leases.release(ticket.attempt)
