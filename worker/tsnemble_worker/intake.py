"""Which of Celery's queues a worker listens to, as its slots and its memory fill and empty."""

from functools import partial
from typing import Any

from celery import bootsteps
from celery.worker.state import reserved_requests
from kombu import Consumer

from tsnemble.service.broker import CeleryQueue, queue_name, ticket_from
from tsnemble.service.dispatch import Ticket, hand_back
from tsnemble.service.resources import Need, ResourceClass, fit_together
from tsnemble.service.settings import Settings
from tsnemble_worker.sharing import SharedMachine

_LOOK_SECONDS = 0.05


class Intake(bootsteps.ConsumerStep):  # type: ignore[misc]
    """Small tasks come by one channel and the rest by another, each open while it has a slot.

    So messages wait in Redis, where any worker can take them. Only a task whose memory is not free
    yet is held here, which closes its channel: smaller ones cannot keep it out for ever.
    """

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, parent: Any, **options: Any) -> None:
        self._settings: Settings = parent.app.conf.tsnemble
        self._machine = SharedMachine(CeleryQueue(self._settings), self._settings)
        self._timer: Any = None

    def start(self, parent: Any) -> None:
        self._held: dict[bool, tuple[Ticket, Any]] = {}  # by whether it is small
        self._hand_to_pool = parent.create_task_handler()
        large = [ResourceClass.LARGE] * self._settings.large_tasks
        channels = [ResourceClass.SMALL], [ResourceClass.STANDARD, *large]
        self.consumers = [self._listen(parent, classes) for classes in channels]
        self._timer = parent.timer.call_repeatedly(_LOOK_SECONDS, self._start_what_fits)

    def stop(self, parent: Any) -> None:
        if self._timer:
            self._timer.cancel()
        super().stop(parent)

    def close(self, parent: Any) -> None:
        """The worker is shutting down. Celery would wait for its tasks, which may take hours."""
        running = _running()
        for request in reserved_requests.copy():
            request.terminate(parent.pool, "SIGKILL")  # the store is safe at any moment
        hand_back(self._settings, running)
        self._machine.announce([], [])

    def _listen(self, parent: Any, classes: list[ResourceClass]) -> Consumer:
        channel = parent.connection.channel()
        channel.do_restore = False  # what is held when it closes, the sweep sends again
        # Celery's own `worker_disable_prefetch` does the same, but for all queues at once.
        channel.qos.can_consume = partial(self._has_room, Need(classes[0]))
        queues = [parent.app.amqp.queues[queue_name(each)] for each in classes]
        consumer = Consumer(channel, queues, on_message=self._receive, accept=["json"])
        consumer.consume()
        return consumer

    def _has_room(self, need: Need) -> bool:
        return need.is_small not in self._held and self._fits(need)

    def _fits(self, need: Need) -> bool:
        needs = [need, *(ticket.need for ticket in _running())]
        return fit_together(needs, self._settings.slots, self._settings.max_memory_bytes)

    def _receive(self, message: Any) -> None:
        (fields,), *_ = message.decode()
        ticket = ticket_from(fields)
        self._held[ticket.need.is_small] = ticket, message
        self._start_what_fits()

    def _start_what_fits(self) -> None:
        self._machine.announce(_running(), [ticket for ticket, _ in self._held.values()])
        for small, (ticket, message) in list(self._held.items()):
            if self._fits(ticket.need) and self._machine.has_room(ticket, _running()):
                del self._held[small]
                self._hand_to_pool(message)


def _running() -> list[Ticket]:
    return [ticket_from(*request.args) for request in reserved_requests]
