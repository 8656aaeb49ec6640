"""The queue of a server that has no broker: a list in memory, and a process for each slot."""

import threading
from collections.abc import Iterable
from contextlib import suppress

from tsnemble.errors import StoreError
from tsnemble.service.catalogue import open_store
from tsnemble.service.child import Child, ChildLost
from tsnemble.service.dispatch import Ticket
from tsnemble.service.leases import Attempt
from tsnemble.service.settings import Settings

RUNNER = "tsnemble.service.runner"


class EmbeddedQueue:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tickets: dict[str, Ticket] = {}  # in the order that they came
        self._unanswered: set[Attempt] = set()
        self._changed = threading.Condition()
        self._closed = False
        self._children = [Child() for _ in range(1 + settings.slots)]
        for index, child in enumerate(self._children):
            threading.Thread(target=self._work, args=[child, index == 0], daemon=True).start()

    def send(self, tickets: Iterable[Ticket]) -> None:
        with self._changed:
            self._tickets |= {ticket.attempt.name: ticket for ticket in tickets}
            self._changed.notify_all()

    def waiting(self) -> set[str]:
        with self._changed:
            return set(self._tickets)

    def check(self) -> None:
        """It is always within reach."""

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for child in self._children:
            child.stop()
        with suppress(StoreError):  # given back, they are taken up at once after a restart
            for attempt in self._unanswered.copy():
                open_store(self._settings.store).leases.release(attempt)

    def _work(self, child: Child, express: bool) -> None:
        while ticket := self._take(express):
            self._unanswered.add(ticket.attempt)
            with suppress(ChildLost, OSError):  # its lease runs out, and the sweep sends it again
                self.send(child.call(_perform, self._settings, ticket.attempt))
                self._unanswered.discard(ticket.attempt)

    def _take(self, express: bool) -> Ticket | None:
        with self._changed:
            while not self._closed:
                mine = (t for t in self._tickets.values() if t.express or not express)
                if first := min(mine, key=lambda ticket: ticket.priority, default=None):
                    return self._tickets.pop(first.attempt.name)
                self._changed.wait()
        return None


def _perform(settings: Settings, attempt: Attempt) -> list[Ticket]:
    from tsnemble.service.runner import perform  # numba is for the children alone

    return perform(settings, attempt)
