"""The queue of a cluster: Celery on Redis, as those who send to it see it."""

import json
import os
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import product
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from pydantic import TypeAdapter
from redis import RedisError, ResponseError

from tsnemble.errors import InputError, ServiceError
from tsnemble.service.dispatch import PRIORITIES, Ticket
from tsnemble.service.logs import log
from tsnemble.service.resources import ResourceClass
from tsnemble.service.settings import Settings

TASK = "tsnemble.perform"
_SEPARATOR = ":"  # kombu keeps a list for each priority, named queue:priority
# By default kombu takes any certificate. A URL's own ssl_ options replace these.
_VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
ticket_from = TypeAdapter(Ticket).validate_python


def queue_name(resource_class: ResourceClass) -> str:
    return f"tsnemble-{resource_class}"


class CeleryQueue:
    def __init__(self, settings: Settings) -> None:
        url = settings.broker_url.get_secret_value() if settings.broker_url else ""
        if not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise InputError("TSNEMBLE_BROKER_URL must name a Redis, as in redis://host:6379/0.")
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]  # another application's, and they would overrule ours
        self.app = Celery("tsnemble", broker=url, set_as_current=False)
        self.app.conf.update(
            broker_use_ssl=_VERIFIED if url.startswith("rediss://") else False,
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
            broker_transport_options={
                "ack_emulation": False,  # leases stand in for acknowledgements
                "priority_steps": list(PRIORITIES),
                "sep": _SEPARATOR,
                "max_retries": 0,
                "socket_connect_timeout": 2,
                "socket_timeout": 5,
                "socket_keepalive": True,
            },
        )

    def send(self, tickets: Iterable[Ticket]) -> None:
        try:
            for ticket in tickets:
                name, queue = ticket.attempt.name, queue_name(ticket.need.resource_class)
                self.app.send_task(
                    TASK, [asdict(ticket)], task_id=name, queue=queue, priority=ticket.priority
                )
        except (KombuError, RedisError, OSError) as error:
            log.warning("broker", error=str(error))

    def waiting(self) -> set[str]:
        with self.redis() as redis, redis.pipeline() as lists:
            for queue, priority in product(map(queue_name, ResourceClass), PRIORITIES):
                lists.lrange(f"{queue}{_SEPARATOR}{priority}" if priority else queue, 0, -1)
            return {json.loads(body)["headers"]["id"] for part in lists.execute() for body in part}

    def check(self) -> None:
        with self.redis() as redis:
            # Celery writes to several keys at once, which a cluster or a replica refuses.
            redis.delete("tsnemble-probe-1", "tsnemble-probe-2")

    def refuse_unfit(self) -> None:
        """A Redis that is down may come back, but one that answers with a refusal will not do."""
        try:
            self.check()
        except ServiceError as error:
            if isinstance(error.__cause__, ResponseError):
                raise

    def close(self) -> None:
        self.app.close()

    @contextmanager
    def redis(self) -> Iterator[Any]:
        try:
            with self.app.pool.acquire(block=True) as connection:
                yield connection.default_channel.client
        except (KombuError, RedisError, OSError) as error:
            cause = error.__cause__ if isinstance(error.__cause__, ResponseError) else error
            if isinstance(cause, ResponseError):
                advice = "Celery needs one that it can write to, and not in cluster mode"
                raise ServiceError(f"This Redis will not do. {advice}. It says: {cause}") from cause
            raise ServiceError(f"The broker cannot be reached: {error}") from error
