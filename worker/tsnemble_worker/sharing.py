"""Workers on one machine share its cores and memory, even from containers of their own."""

import os
import secrets
import time
from contextlib import suppress

import psutil
from pydantic import BaseModel

from tsnemble.errors import ServiceError
from tsnemble.machine import machine_id
from tsnemble.service.broker import CeleryQueue
from tsnemble.service.dispatch import Ticket
from tsnemble.service.resources import Need, fit_together
from tsnemble.service.settings import Settings


class _Notice(BaseModel):
    needs: dict[str, Need] = {}  # of the attempts that a worker runs or holds
    written: float = 0  # by the clock that they all share


class SharedMachine:
    """Each worker keeps a notice in Redis. A task gives way to those that were there before it."""

    def __init__(self, queue: CeleryQueue, settings: Settings) -> None:
        self._queue, self._settings = queue, settings
        self._key, self._name = f"tsnemble-machine:{machine_id()}", secrets.token_hex(8)
        self._slots = max(settings.slots, os.cpu_count() or 1)
        self._memory = max(settings.max_memory_bytes, psutil.virtual_memory().total)
        self._notice = _Notice()
        self._ahead: dict[Ticket, dict[tuple[bytes, str], Need]] = {}

    def announce(self, running: list[Ticket], held: list[Ticket]) -> None:
        needs, now = {each.attempt.name: each.need for each in (*running, *held)}, time.time()
        is_due = needs and now - self._notice.written > self._settings.beat_seconds
        if held or is_due or needs != self._notice.needs:
            self._notice = _Notice(needs=needs, written=now)
            others, earlier = self._exchange(), self._ahead
            self._ahead = {
                ticket: {key: others[key] for key in others.keys() & earlier.get(ticket, others)}
                for ticket in held
            }

    def has_room(self, held: Ticket, running: list[Ticket]) -> bool:
        needs = [*self._ahead[held].values(), *(each.need for each in (*running, held))]
        return fit_together(needs, self._slots, self._memory)

    def _exchange(self) -> dict[tuple[bytes, str], Need]:
        """Write and read in one transaction, so that of two workers one sees the other."""
        others: dict[tuple[bytes, str], Need] = {}
        with suppress(ServiceError), self._queue.redis() as redis, redis.pipeline() as both:
            both.hset(self._key, self._name, self._notice.model_dump_json()).hgetall(self._key)
            for worker, text in both.execute()[-1].items():
                notice = _Notice.model_validate_json(text)
                if self._notice.written - notice.written > self._settings.lease_seconds:
                    redis.hdel(self._key, worker)  # it is idle, dead or hung
                elif worker.decode() != self._name:
                    others |= {(worker, name): need for name, need in notice.needs.items()}
        return others
