"""Run one task: the step that the local executor and a worker have in common."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tsnemble.errors import NotFoundError
from tsnemble.judging.markers import Features
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.distance_matrix import DistanceMatrix
from tsnemble.pipeline.opening import stored_feature_names
from tsnemble.pipeline.preparation import comparable, prepare
from tsnemble.pipeline.stages import checking, distances, graph, linking, maps, summary
from tsnemble.pipeline.tasks import Input, Task
from tsnemble.pipeline.workspace import Context, Stored, StoredSeries, Workspace
from tsnemble.store.run import Output, Run

_STAGES: list[Callable[..., Output]] = [
    *(linking.neighbours, graph.affinities),
    *(maps.repeat, maps.spectral, maps.best, maps.best_refined, maps.consensus),
    *(distances.median, distances.classical_mds, distances.metric_mds),
    *(summary.summary, summary.comparison),
    *(checking.measures, checking.clusters, checking.verdicts),
]


def execute(run: Run, task: Task, workspace: Workspace, threads: Threads) -> None:
    """Compute the task and publish it. If `threads.watch` raises, nothing is published.

    A `CorruptError` names an earlier task whose output is damaged: retract that one, and go on.
    """

    def stored(source: Input) -> Any:
        if isinstance(source, list):
            return StoredSeries(run, list(map(stored, source)))
        name = source.name if isinstance(source, Task) else source
        return name and Stored(run, name, workspace)

    arguments = {name: stored(source) for name, source in task.inputs.items()}
    if "data" in task.uses:
        arguments["data"] = workspace.prepared or prepare(
            workspace.load_features(), run.params, threads
        )
    if "features" in task.uses:
        arguments["features"] = _marker_features(run, workspace, threads)
    if "matrix" in task.uses:
        arguments["matrix"] = DistanceMatrix(run, workspace.tiles)
    stage = next(stage for stage in _STAGES if stage.__name__ == task.stage)
    output = stage(Context(run.params, run.plan, run.shape[0], task.index, threads), **arguments)
    threads.watch()
    if run.publish(task.name, output):
        workspace.remember(task.name, output)


def _marker_features(run: Run, workspace: Workspace, threads: Threads) -> Features | None:
    """Distances describe no row, and a service's dataset may have been deleted since its job."""
    with suppress(NotFoundError):
        if genes := workspace.load_genes and workspace.load_genes():
            return Features(*genes)
        if run.params.metric != "precomputed":
            matrix = comparable(workspace.load_features(), run.params, threads)
            return Features(matrix, stored_feature_names(run))
    return None
