"""Run one task: the step that the local executor and a worker have in common."""

from collections.abc import Callable

from tsnemble.numerics.threads import Threads
from tsnemble.pipeline import check_stages, map_stages, matrix_stages, summary_stage
from tsnemble.pipeline.tasks import Task
from tsnemble.pipeline.workspace import Workspace
from tsnemble.store.run import Output

_STAGES: dict[str, Callable[[Workspace, Task, Threads], Output]] = {
    stage.__name__: stage
    for stage in (
        map_stages.affinities,
        map_stages.embedding,
        map_stages.repeat,
        map_stages.spectral,
        map_stages.best_refined,
        map_stages.consensus,
        matrix_stages.median,
        matrix_stages.classical_mds,
        matrix_stages.metric_mds,
        check_stages.groups,
        check_stages.measures,
        summary_stage.summary,
    )
}


def execute(work: Workspace, task: Task, threads: Threads) -> None:
    """Compute the task and publish it. If `threads.watch` raises, nothing is published.

    A `CorruptError` names an earlier task whose output is damaged: retract that one, and go on.
    """
    output = _STAGES[task.stage](work, task, threads)
    threads.watch()
    if work.run.publish(task.name, output):
        work.remember(task.name, output)
