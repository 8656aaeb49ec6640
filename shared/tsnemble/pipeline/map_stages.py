"""The stages that link the rows and run t-SNE."""

import numpy as np

from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.geometry import radius
from tsnemble.numerics.measures.recall import recall
from tsnemble.numerics.optimiser.cost import cost_at_best_scale
from tsnemble.numerics.optimiser.descent import descend
from tsnemble.numerics.optimiser.schedule import Schedule, plan
from tsnemble.numerics.threads import Threads
from tsnemble.params import EnsembleParams
from tsnemble.pipeline import preparation
from tsnemble.pipeline.seeds import repeat_seed
from tsnemble.pipeline.tasks import Task, task_name
from tsnemble.pipeline.workspace import Workspace, affinities_as_output
from tsnemble.store.run import INPUTS, Output


def affinities(work: Workspace, task: Task, threads: Threads) -> Output:
    """The one stage that reads the data, so a single map's start is made here too."""
    params, features = work.run.params(), work.load_features()
    data = work.prepared or preparation.prepare(features, params, threads)
    linked = preparation.affinities_of(data, params, threads)
    output, start = affinities_as_output(linked), {}
    if params.kind == "embedding" and params.init != "supplied":
        start = {"init": preparation.start_of(params, linked, data, threads)}
    warnings = {"warnings": preparation.warnings_about(features, params)}
    return Output({**output.arrays, **start}, {**output.facts, **warnings})


def embedding(work: Workspace, task: Task, threads: Threads) -> Output:
    params = work.run.params()
    start = work.run.array(INPUTS if params.init == "supplied" else "affinities", "init")
    return _optimised(work, start, plan(params), threads)


def repeat(work: Workspace, task: Task, threads: Threads) -> Output:
    params = work.run.params()
    seed = repeat_seed(params, task.index or 0)
    return _from_scratch(work, {"init": "random", "random_state": seed}, threads)


def spectral(work: Workspace, task: Task, threads: Threads) -> Output:
    return _from_scratch(work, {"init": "spectral"}, threads)


def best_refined(work: Workspace, task: Task, threads: Threads) -> Output:
    params = work.ensemble(task.size)
    best = best_repeat(work, params)
    schedule = plan(params, "map", work.run.facts(best)["alpha"])
    return _optimised(work, work.run.array(best, "map"), schedule, threads)


def consensus(work: Workspace, task: Task, threads: Threads) -> Output:
    params = work.ensemble(task.size)
    start = work.run.array(task_name("metric_mds", task.size), "map")
    return _optimised(work, start, plan(params, "layout", median_alpha(work, params)), threads)


def best_repeat(work: Workspace, params: EnsembleParams) -> str:
    return task_name("repeat", int(work.of_repeats(params, "cost").argmin()))


def median_alpha(work: Workspace, params: EnsembleParams) -> float:
    """Of two middle values the lower, so that a learned α stays a whole number of tenths."""
    return float(np.quantile(work.of_repeats(params, "alpha"), 0.5, method="lower"))


def scores(work: Workspace, y: Floats, alpha: float, threads: Threads) -> dict[str, float]:
    linked = work.affinities
    with threads.alongside(recall, [(linked.neighbours, y, threads)]) as recalls:
        cost = cost_at_best_scale(linked, y, alpha, threads)
    return {"cost": cost, "recall": recalls[0], "alpha": alpha}


def _from_scratch(work: Workspace, changes: dict[str, object], threads: Threads) -> Output:
    params = work.run.params().model_copy(update=changes)
    start = preparation.start_of(params, work.affinities, None, threads)
    return _optimised(work, start, plan(params), threads)


def _optimised(work: Workspace, start: Floats, schedule: Schedule, threads: Threads) -> Output:
    descent = descend(work.affinities, start, schedule, threads)
    y = descent.embedding
    facts: dict[str, object] = {"radius": radius(y), "history": descent.history.tolist()}
    if descent.rate != schedule.rate:
        facts["lowered_rate"] = descent.rate
    return Output({"map": y}, {**scores(work, y, descent.alpha, threads), **facts})
