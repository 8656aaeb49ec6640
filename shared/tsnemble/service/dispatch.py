"""Which of a job's tasks to send, and how urgently."""

import math
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Protocol

from tsnemble.pipeline.tasks import ready
from tsnemble.service.leases import Attempt
from tsnemble.service.stored_job import StoredJob

PRIORITIES = range(10)  # 0 is the most urgent
# Work is counted in rows mapped once at the default settings: some 30,000 a second on one core.
_EXPRESS_WORK = 60_000
_USUAL_ITERATIONS = 500
_USUAL_PAIRS = 1_000  # for each row, as many exact pairs as the usual sums cost


@dataclass(frozen=True)
class Ticket:
    """A hint that an attempt is due. Losing or repeating one changes no result."""

    attempt: Attempt
    priority: int
    express: bool  # the job is short enough for the slot that long ones may not take


class Queue(Protocol):
    def send(self, tickets: Iterable[Ticket]) -> None:
        """Never raises: the sweep sends again what is lost."""

    def waiting(self) -> set[str]:
        """The names of the attempts that are sent and not yet taken."""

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
    unit = _work_of_one_map(job)
    left = unit * sum(task.weight for task in tasks if task.name not in done)
    priority = min(PRIORITIES[-1], int(math.log(1 + left / 10_000, 3)))
    express = unit * sum(task.weight for task in tasks) <= _EXPRESS_WORK
    tickets = []
    for task in ready(tasks, done):
        last = leased.get(task.name)
        if (last is None or last in dead) and (after is None or after in task.needs):
            attempt = Attempt(job.id, task.name, last.number + 1 if last else 0)
            tickets.append(Ticket(attempt, priority, express))
    return tickets


def _work_of_one_map(job: StoredJob) -> float:
    iterations = (job.params.max_iter or _USUAL_ITERATIONS) / _USUAL_ITERATIONS
    pairs = max(1, job.rows / _USUAL_PAIRS) if job.params.method == "exact" else 1
    return job.rows * iterations * pairs
