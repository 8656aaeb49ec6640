"""The Celery application: its settings, and one thin task."""

from collections.abc import Callable
from typing import Any

from celery import signals
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from tsnemble.service.broker import TASK, CeleryQueue
from tsnemble.service.leases import Attempt
from tsnemble.service.logs import log
from tsnemble.service.runner import perform
from tsnemble.service.settings import Settings


class _EagerConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, connection: Any) -> Any:
        """Look for a lost Redis every few seconds. Celery's own pauses grow to 30."""
        return connection.ensure_connection(
            lambda error, _: log.warning("broker", error=str(error)),
            interval_start=0.5,
            interval_step=0.5,
            interval_max=3,
            callback=maybe_shutdown,
        )


def consume(settings: Settings, queues: list[str], slots: int, leaving: Callable[[], bool]) -> None:
    """Be a Celery worker until SIGTERM."""
    queue = CeleryQueue(settings)
    queue.app.conf.update(
        worker_disable_prefetch=True,  # a message waits in Redis, where any worker can take it
        worker_enable_remote_control=False,  # with it, losing Redis ends the worker
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_lost_wait=1,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )

    @queue.app.task(name=TASK)  # type: ignore[untyped-decorator]
    def perform_and_pass_on(attempt: str) -> None:
        queue.send(perform(settings, Attempt.named(attempt), leaving))

    signals.setup_logging.connect(_keep_our_logging)
    queue.app.Worker(
        queues=queues,
        concurrency=slots,
        pool="prefork",
        consumer_cls=_EagerConsumer,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def _keep_our_logging(**_: Any) -> None:
    """Celery sets up its own unless something answers this signal."""
