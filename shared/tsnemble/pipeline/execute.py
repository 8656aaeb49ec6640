"""Run one task: the step that the local executor and a worker have in common."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from tsnemble.errors import NotFoundError
from tsnemble.judging.borders.graph import BorderGraph
from tsnemble.judging.borders.relations import Relations
from tsnemble.judging.evidence import InData, Look
from tsnemble.judging.markers import Features
from tsnemble.judging.surveys import Survey
from tsnemble.numerics.affinities.building import Calibrated
from tsnemble.numerics.affinities.joint import Directed
from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.measures.distance_ranks import RankedPairs
from tsnemble.numerics.measures.stability import Counts
from tsnemble.numerics.neighbours.cells import Cells
from tsnemble.numerics.neighbours.lists import Share
from tsnemble.numerics.neighbours.search import Index
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.distance_matrix import DistanceMatrix
from tsnemble.pipeline.layout import Layout
from tsnemble.pipeline.opening import stored_feature_names
from tsnemble.pipeline.parts import as_output, from_output
from tsnemble.pipeline.preparation import Prepared, comparable, prepare
from tsnemble.pipeline.stages import checking, distances, graph, maps, measuring, searching, summary
from tsnemble.pipeline.tasks import Input, Task
from tsnemble.pipeline.workspace import Context, Stored, StoredSeries, Workspace
from tsnemble.store.run import Run

_STAGES: list[Callable[..., Any]] = [
    *(searching.index, searching.pilot, searching.search, searching.neighbours),
    *(graph.calibration, graph.affinities),
    *(maps.repeat, maps.spectral, maps.best, maps.best_refined, maps.consensus),
    *(distances.median, distances.placing, distances.classical_mds, distances.metric_mds),
    *(summary.summary, summary.comparison, measuring.overlap, measuring.measures),
    *(checking.borders, checking.clusters, checking.relations, checking.survey, checking.verdicts),
]
_SHARING = "index", "pilot", "search", "neighbours", "placing", "overlap"  # see `Workspace.shared`
# All that a part's result may consist of.
_RECORDS = [
    *(searching.Indexed, searching.Sampled, Index, Cells, Share, Layout, Patches, RankedPairs),
    *(Calibrated, Directed, distances.Placed, Counts),
    *(BorderGraph, InData, Relations, Look, Survey),
]


def execute(run: Run, task: Task, workspace: Workspace, threads: Threads) -> None:
    """Compute the task and publish it. If `threads.watch` raises, nothing is published.

    A `CorruptError` names an earlier task whose output is damaged: retract that one, and go on.
    """
    inlined = Workspace(workspace.load_features)  # holds what inline parts gave, for this task only

    def handed(source: Input) -> Any:
        if isinstance(source, list):
            each = list(map(handed, source))
            return each if all(task.part for task in source) else StoredSeries(run, each)
        if not isinstance(source, Task):
            return source and Stored(run, source, workspace)
        stored = Stored(run, source.name, workspace)
        if source.inline:
            return partial(inlined.once, source.name, None, partial(compute, source))
        return partial(from_output, stored.streamed(), _RECORDS) if source.part else stored

    def load_data() -> Prepared:
        return workspace.prepared or prepare(workspace.load_features(), run.params, threads)

    def compute(task: Task) -> Any:
        arguments = {name: handed(source) for name, source in task.inputs.items()}
        arguments |= {use: makers[use]() for use in task.uses}
        stage = next(stage for stage in _STAGES if stage.__name__ == task.stage)
        context = Context(run.params, run.plan, run.shape[0], task.index, threads, workspace)
        return stage(context, **arguments)

    makers: dict[str, Callable[[], Any]] = {
        "data": load_data,
        "load_data": lambda: load_data,
        "features": lambda: _marker_features(run, workspace, threads),
        "matrix": lambda: DistanceMatrix(run, workspace.tiles),
    }
    if task.stage not in _SHARING:
        workspace.release()
    try:
        output = as_output(compute(task)) if task.part else compute(task)
    finally:
        inlined.clear()  # now, since these closures refer to each other and wait for the collector
        if not task.part:
            workspace.release()
    threads.watch()
    if run.publish(task.name, output):
        workspace.remember(run, task.name, output)


def _marker_features(run: Run, workspace: Workspace, threads: Threads) -> Features | None:
    """Distances describe no row, and a service's dataset may have been deleted since its job."""
    with suppress(NotFoundError):
        if genes := workspace.load_genes and workspace.load_genes():
            return Features(*genes)
        if run.params.metric != "precomputed":
            matrix = comparable(workspace.load_features(), run.params, threads)
            return Features(matrix, stored_feature_names(run))
    return None
