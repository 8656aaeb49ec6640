"""The queue of a server that has no broker: a list in memory, and a process for each task."""

import threading
from collections.abc import Iterable

from tsnemble.errors import TsnembleError
from tsnemble.service.child import Children
from tsnemble.service.dispatch import Ticket, hand_back
from tsnemble.service.logs import log
from tsnemble.service.resources import fit_together
from tsnemble.service.settings import Settings

RUNNER = "tsnemble.service.runner"


class EmbeddedQueue:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._children = settings, Children()
        self._waiting: dict[str, Ticket] = {}  # in the order that they came
        self._running: list[Ticket] = []
        self._lock = threading.RLock()
        self._closed = False

    def send(self, tickets: Iterable[Ticket]) -> None:
        settings, full = self._settings, set[bool]()
        with self._lock:
            self._waiting |= {ticket.attempt.name: ticket for ticket in tickets}
            for ticket in sorted(self._waiting.values(), key=lambda ticket: ticket.priority):
                if self._closed or ticket.need.is_small in full:
                    continue
                needs = [each.need for each in (*self._running, ticket)]
                if fit_together(needs, settings.slots, settings.max_memory_bytes):
                    self._running.append(self._waiting.pop(ticket.attempt.name))
                    threading.Thread(target=self._run, args=[ticket], daemon=True).start()
                else:  # if others of its kind passed it, a large task would wait for ever
                    full.add(ticket.need.is_small)

    def waiting(self) -> set[str]:
        with self._lock:
            return {*self._waiting, *(ticket.attempt.name for ticket in self._running)}

    def check(self) -> None:
        """It is always within reach."""

    def close(self) -> None:
        with self._lock:
            self._closed, running = True, list(self._running)
        self._children.close()
        hand_back(self._settings, running)

    def _run(self, ticket: Ticket) -> None:
        following = []
        try:
            following = self._children.call(_perform, self._settings, ticket)
        except TsnembleError as error:  # its lease runs out, and the sweep sends it again
            if not self._closed:
                attempt = ticket.attempt
                log.warning("lost", job=attempt.job, task=attempt.task, error=str(error))
        finally:
            with self._lock:
                self._running.remove(ticket)
                self.send(following)


def _perform(settings: Settings, ticket: Ticket) -> list[Ticket]:
    from tsnemble.service.runner import perform  # numba is for the children alone

    return perform(settings, ticket)
