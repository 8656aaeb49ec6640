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
from tsnemble.pipeline.limits import bytes_for_tasks, stage_bytes
from tsnemble.pipeline.tasks import Task, progress_of, ready, tasks_of
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import Listener
from tsnemble.store.run import Run

_T = TypeVar("_T")
_ROWS_PER_TASK = 600  # more maps at once than this allows would mostly pass the GIL around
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
    slots = min(threads.size, 1 + run.shape[0] // _ROWS_PER_TASK)
    sizes = stage_bytes(run.params, run.shape[0])
    room = bytes_for_tasks(run.params, run.shape[0], workspace.room, threads.size)
    running: dict[Future[None], Task] = {}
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

    def fits(task: Task) -> bool:
        together = sum(sizes[each.stage] for each in [task, *running.values()])
        return not running or (len(running) < slots and together <= room)

    def repair(error: CorruptError, before: dict[str, Any]) -> set[str]:
        if error.task is None:
            raise error
        repairs[error.task] += run.retract_if_unchanged(error.task, before)
        if repairs[error.task] > _MOST_REPAIRS:
            raise error
        return start().done()

    try:
        while True:
            for task in ready(tasks, done):
                if task not in running.values() and fits(task):
                    seen[task.name] = run.done_versions()
                    running[threads.pool.submit(attempt, task)] = task
            listener(progress_of(tasks, done, shares))
            if not running:
                try:
                    return read(run)
                except CorruptError as error:
                    done = repair(error, run.done_versions())
            for future in wait(running, 0.2, FIRST_COMPLETED).done:
                name = running.pop(future).name
                before = seen.pop(name)
                try:
                    future.result()
                    done.add(name)
                except CorruptError as error:
                    done = repair(error, before)
    finally:
        stopped.set()
        wait(running, _STOPPING_SECONDS)
