"""Run a graph's tasks on this machine's threads."""

import threading
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from tsnemble.errors import Cancelled, CorruptError
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.execute import execute
from tsnemble.pipeline.limits import tasks_that_fit
from tsnemble.pipeline.tasks import Task, progress_of, ready, tasks_of
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import Listener, ignore_progress
from tsnemble.store.run import INPUTS

_MOST_REPAIRS = 3  # of one task; more than that, and the disk is at fault


def run_locally(work: Workspace, threads: Threads, listener: Listener = ignore_progress) -> None:
    """Run what is not done. On an error or Ctrl-C, the running tasks stop at their next block."""
    assert threads.pool, "they are from open_threads"
    run, params = work.run, work.run.params()
    tasks, done = tasks_of(params, run.shape[0]), run.done()
    slots = min(threads.size, tasks_that_fit(params, run.shape[0]))
    running: dict[Future[None], str] = {}
    seen: dict[str, dict[str, str | None]] = {}  # what was done when each running task began
    shares: dict[str, float] = {}
    repairs: Counter[str] = Counter()
    stopped = threading.Event()

    def attempt(task: Task) -> None:
        def watch(share: float | None = None) -> None:
            if stopped.is_set():
                raise Cancelled("The run was stopped.")
            if share is not None:
                shares[task.name] = share

        execute(work, task, replace(threads, watch=watch))

    try:
        while running or ready(tasks, done):
            waiting = [task for task in ready(tasks, done) if task.name not in running.values()]
            for task in waiting[: slots - len(running)]:
                seen[task.name] = run.done_versions()
                running[threads.pool.submit(attempt, task)] = task.name
            listener(progress_of(tasks, done, shares))
            for future in wait(running, 0.2, FIRST_COMPLETED).done:
                name = running.pop(future)
                before = seen.pop(name)
                try:
                    future.result()
                    done.add(name)
                except CorruptError as error:
                    if (damaged := error.task) is None or damaged == INPUTS:
                        raise
                    repairs[damaged] += run.retract_if_unchanged(damaged, before)
                    if repairs[damaged] > _MOST_REPAIRS:
                        raise
                    done = run.done()
        listener(progress_of(tasks, done, shares))
    finally:
        stopped.set()
