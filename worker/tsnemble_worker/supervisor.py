"""`tsnemble worker`: two Celery workers, so that long tasks can never fill every slot.

The standard worker takes any task. The express worker has one slot, and takes only short jobs'
tasks. Both fork from this process, and share the libraries that it has loaded.
"""

import multiprocessing
import signal
import time
from multiprocessing.process import BaseProcess
from typing import Any

from celery.platforms import set_pdeathsig

from tsnemble.service.broker import EXPRESS, STANDARD, CeleryQueue
from tsnemble.service.logs import configure_logging, log
from tsnemble.service.settings import Settings
from tsnemble_worker.app import consume

_FORK = multiprocessing.get_context("fork")
_SIGNALS = signal.SIGTERM, signal.SIGINT
_PARTING_SECONDS = 8  # Docker waits for ten


def work(settings: Settings) -> None:
    """Run until SIGTERM or Ctrl-C. Running tasks then stop, and go to other workers."""
    CeleryQueue(settings).close()  # refuses a wrong URL here rather than in each worker
    configure_logging()
    leaving = _FORK.RawValue("b")  # shared with every process below this one

    def leave(*_: Any) -> None:
        leaving.value = True

    def run_worker(queues: list[str], slots: int) -> None:
        set_pdeathsig("SIGKILL")
        consume(settings, queues, slots, lambda: bool(leaving.value))

    for number in _SIGNALS:
        signal.signal(number, leave)
    log.info("working", store=settings.store, slots=settings.slots)
    plans = [([EXPRESS, STANDARD], settings.slots), ([EXPRESS], 1)]
    workers: dict[int, BaseProcess] = {}
    while not leaving.value:
        for index, plan in enumerate(plans):
            if index not in workers or not workers[index].is_alive():
                workers[index] = _FORK.Process(target=run_worker, args=plan)
                workers[index].start()
        time.sleep(0.2)

    deadline = time.monotonic() + _PARTING_SECONDS
    for worker in workers.values():
        worker.terminate()
    for worker in workers.values():
        worker.join(max(0, deadline - time.monotonic()))
        worker.kill()
    log.info("stopped")
