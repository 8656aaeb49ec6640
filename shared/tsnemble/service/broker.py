"""The queue of a cluster: Celery on Redis, as those who send to it see it."""

import json
import os
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from tsnemble.errors import InputError, ServiceError
from tsnemble.service.dispatch import PRIORITIES, Ticket
from tsnemble.service.logs import log
from tsnemble.service.settings import Settings

TASK = "tsnemble.perform"
EXPRESS, STANDARD = "tsnemble-express", "tsnemble"
_SEPARATOR = ":"  # kombu keeps a list for each priority, named queue:priority
# By default kombu takes any certificate. A URL's own ssl_ options replace these.
_VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


class CeleryQueue:
    def __init__(self, settings: Settings) -> None:
        url = settings.broker_url.get_secret_value() if settings.broker_url else ""
        if not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise InputError("TSNEMBLE_BROKER_URL must name a Redis, as in redis://host:6379/0.")
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]  # another application's, and they would overrule ours
        self.app = Celery("tsnemble", broker=url)
        self.app.conf.update(
            broker_use_ssl=_VERIFIED if url.startswith("rediss://") else False,
            accept_content=["json"],
            task_serializer="json",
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
                name, queue = ticket.attempt.name, EXPRESS if ticket.express else STANDARD
                self.app.send_task(
                    TASK, [name], task_id=name, queue=queue, priority=ticket.priority
                )
        except (KombuError, RedisError, OSError) as error:
            log.warning("broker", error=str(error))

    def waiting(self) -> set[str]:
        with self._redis() as redis, redis.pipeline() as lists:
            for queue in (EXPRESS, STANDARD):
                for priority in PRIORITIES:
                    lists.lrange(f"{queue}{_SEPARATOR}{priority}" if priority else queue, 0, -1)
            return {json.loads(body)["headers"]["id"] for part in lists.execute() for body in part}

    def check(self) -> None:
        with self._redis() as redis:
            redis.ping()

    def close(self) -> None:
        self.app.close()

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        try:
            with self.app.pool.acquire(block=True) as connection:
                yield connection.default_channel.client
        except (KombuError, RedisError, OSError) as error:
            raise ServiceError(f"The broker cannot be reached: {error}") from error
