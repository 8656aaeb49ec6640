"""Where an ensemble's time and memory go, stage by stage.

    python -m benchmarks.tasks --rows 70000
    python -m benchmarks.tasks --data rows.npy --as-if 50

The tasks run one after another on one core, after a warm-up. The longest chain is the least time
that any number of workers could take. With --as-if, a repeat or a survey takes the mean of those
that ran, a stage that reads every repeat grows in proportion to their number, and the others stay.
With --alone each task starts with nothing in memory and reads its inputs from the store, as on a
worker that has not seen the job. Its memory can then be set beside the estimate that admits it.
"""

import argparse
import ctypes
import gc
import heapq
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.data import fashion
from tsnemble.dataset import as_dataset
from tsnemble.numerics.threads import open_threads
from tsnemble.params import EnsembleParams
from tsnemble.pipeline import limits
from tsnemble.pipeline.execute import execute
from tsnemble.pipeline.opening import start_run
from tsnemble.pipeline.tasks import ready, tasks_of
from tsnemble.pipeline.workspace import Workspace
from tsnemble.store.folder import Folder
from tsnemble.store.scratch import ScratchRun

GROWING = "placing", "median", "overlap", "measures", "verdicts"


@contextmanager
def watching_memory():
    """Yields a list that holds the highest resident size so far, without the libraries' files."""

    def resident():
        return (info := psutil.Process().memory_info()).rss - getattr(info, "shared", 0)

    over, peak = threading.Event(), [resident()]

    def watch():
        while not over.wait(0.005):
            peak[0] = max(peak[0], resident())

    (thread := threading.Thread(target=watch)).start()
    try:
        yield peak
    finally:
        over.set()
        thread.join()


def begun(folder, X, repeats):
    params = EnsembleParams(n_repeats=repeats, random_state=0)
    return start_run(Folder.at(folder).volatile(), params, as_dataset(X, None), {}, extend=True)


def measured(run, X, alone):
    """For each stage, its tasks' CPU seconds, peak memory and estimated memory."""
    found, workspace = defaultdict(list), Workspace(lambda: X, room=limits.local_room())
    if not alone:
        run = ScratchRun(run, {}, limits.is_roomy(run.params, len(X), limits.local_room()))
    with open_threads(1) as threads:
        for task in tasks_of(run):
            if alone:
                workspace = Workspace(lambda: X)
                gc.collect()
                getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # glibc keeps what was freed
            with watching_memory() as peak:
                began = time.thread_time()
                execute(run, task, workspace, threads)
                seconds = time.thread_time() - began
            estimate = limits.task_bytes(run.params, X.shape, X.size, 0, task) + X.nbytes
            found[task.stage].append((seconds, peak[0], estimate))
    return {stage: np.array(rows) for stage, rows in found.items()}


def finishing_time(tasks, seconds, workers):
    """Each idle worker takes the most urgent task that is ready."""
    now, done, begun, running = 0.0, set(), set(), []
    while len(done) < len(tasks):
        waiting = [task.name for task in ready(tasks, done) if task.name not in begun]
        for name in waiting[: workers - len(running)]:
            begun.add(name)
            heapq.heappush(running, (now + seconds[name], name))
        now, name = heapq.heappop(running)
        done.add(name)
    return now


def report_chain(tasks, stages, growth):
    def took(task):
        seconds = stages[task.stage][:, 0]
        own = seconds[task.index] if task.index < len(seconds) else seconds.mean()
        return own * (growth if task.stage in GROWING else 1)

    seconds = {task.name: took(task) for task in tasks}
    whole, chain = sum(seconds.values()), finishing_time(tasks, seconds, len(tasks))
    gain = whole / finishing_time(tasks, seconds, 2)
    print(
        f"{len(tasks)} tasks: {whole:.1f} s in all; the longest chain {chain:.1f} s "
        f"({chain / whole:.1%}); two workers would be {gain:.2f} "
        "times as fast as one"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=70_000, help="of Fashion-MNIST")
    parser.add_argument("--data", help="an .npy file to use instead")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--as-if", type=int, help="also extrapolate to this many repeats")
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    X = np.load(options.data) if options.data else fashion(options.rows)
    with TemporaryDirectory() as folder:
        measured(begun(folder, X[:11_000], 2), X[:11_000], options.alone)
    with TemporaryDirectory() as folder:
        stages = measured(run := begun(folder, X, options.repeats), X, options.alone)
        print(f"{'stage':14} tasks   CPU s  longest  peak GiB" + "  estimate" * options.alone)
        for stage, rows in stages.items():
            longest, peak, estimate = rows.max(axis=0) / [1, 2**30, 2**30]
            line = f"{stage:14} {len(rows):5} {rows[:, 0].sum():7.2f} {longest:8.2f} {peak:9.2f}"
            print(line + f" {estimate:9.2f}" * options.alone)
        report_chain(tasks_of(run), stages, 1)
        if options.as_if:
            tasks = tasks_of(begun(folder, X, options.as_if))
            report_chain(tasks, stages, options.as_if / options.repeats)


if __name__ == "__main__":
    main()
