"""`tsnemble worker`: one Celery worker, with one thin task."""

from functools import cache
from typing import Any

from celery import Task, shared_task, signals
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from tsnemble.service.broker import TASK, CeleryQueue, ticket_from
from tsnemble.service.logs import configure_logging, log
from tsnemble.service.runner import perform
from tsnemble.service.settings import Settings
from tsnemble_worker.intake import Intake

_queue_of = cache(CeleryQueue)


@shared_task(name=TASK, bind=True)  # type: ignore[untyped-decorator]
def perform_and_pass_on(task: Task, ticket: dict[str, Any]) -> None:
    settings = task.app.conf.tsnemble
    _queue_of(settings).send(perform(settings, ticket_from(ticket)))


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _log_our_way(**_: Any) -> None:
    configure_logging()


class _EagerConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, connection: Any) -> Any:
        """Look for a lost Redis every few seconds, for ever. Celery's own pauses grow to 30."""
        return connection.ensure_connection(
            lambda error, _: log.warning("broker", error=str(error)),
            interval_start=0.5,
            interval_step=0.5,
            interval_max=3,
            callback=maybe_shutdown,
        )


def work(settings: Settings) -> None:
    """Run until SIGTERM or Ctrl-C. Running tasks then stop, and go to other workers."""
    queue = _queue_of(settings)
    queue.refuse_unfit()
    queue.app.conf.update(
        tsnemble=settings,
        include=[__name__],  # a process that is spawned, as on macOS, inherits no task
        worker_proc_alive_timeout=120,  # and must load the libraries first
        worker_enable_remote_control=False,  # with it, losing Redis ends the worker
        worker_lost_wait=1,
    )
    queue.app.steps["consumer"].add(Intake)
    worker = queue.app.Worker(
        exclude_queues=[queue.app.conf.task_default_queue],  # `Intake` does all the consuming
        concurrency=settings.slots + 1,
        pool="prefork",
        consumer_cls=_EagerConsumer,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    log.info("working", store=settings.store, slots=settings.slots)
    worker.start()
    log.info("stopped")
