"""Run a plan's tasks on this machine's threads."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import Any, TypeVar

from tsnemble.errors import Cancelled, CorruptError
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.execute import execute
from tsnemble.pipeline.limits import tasks_that_fit
from tsnemble.pipeline.tasks import Task, progress_of, ready, tasks_of
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import Listener
from tsnemble.store.run import Run

_T = TypeVar("_T")
_MOST_REPAIRS = 3  # of one task; more than that, and the disk is at fault
_STOPPING_SECONDS = 1.0  # for tasks to stop before the folder is let go


def run_tasks(
    start: Callable[[], Run],
    read: Callable[[Run], _T],
    workspace: Workspace,
    threads: Threads,
    listener: Listener,
) -> _T:
    """Run what is not done, and `read` the result. Whatever is found damaged is made again.

    `start` opens the run, and publishes what came with the request if that is missing. On an error
    or Ctrl-C, the running tasks stop at their next block.
    """
    assert threads.pool, "they are from open_threads"
    run = start()
    tasks, done = tasks_of(run), run.done()
    slots = min(threads.size, tasks_that_fit(run.params, run.shape[0]))
    running: dict[Future[None], str] = {}
    seen: dict[str, dict[str, Any]] = {}  # what was done when each running task began
    shares: dict[str, float] = {}
    repairs: Counter[str] = Counter()
    stopped = threading.Event()

    def attempt(task: Task) -> None:
        def watch(share: float | None = None) -> None:
            if stopped.is_set():
                raise Cancelled("The run was stopped.")
            if share is not None:
                shares[task.name] = share

        execute(run, task, workspace, replace(threads, watch=watch))

    def repair(error: CorruptError, before: dict[str, Any]) -> set[str]:
        if error.task is None:
            raise error
        repairs[error.task] += run.retract_if_unchanged(error.task, before)
        if repairs[error.task] > _MOST_REPAIRS:
            raise error
        return start().done()

    try:
        while True:
            waiting = [task for task in ready(tasks, done) if task.name not in running.values()]
            for task in waiting[: slots - len(running)]:
                seen[task.name] = run.done_versions()
                running[threads.pool.submit(attempt, task)] = task.name
            listener(progress_of(tasks, done, shares))
            if not running:
                try:
                    return read(run)
                except CorruptError as error:
                    done = repair(error, run.done_versions())
            for future in wait(running, 0.2, FIRST_COMPLETED).done:
                name = running.pop(future)
                before = seen.pop(name)
                try:
                    future.result()
                    done.add(name)
                except CorruptError as error:
                    done = repair(error, before)
    finally:
        stopped.set()
        wait(running, _STOPPING_SECONDS)
