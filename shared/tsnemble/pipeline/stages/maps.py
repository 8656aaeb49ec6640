"""The stages that run t-SNE."""

from collections.abc import Sequence

import numpy as np

from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.geometry import radius
from tsnemble.numerics.measures.recall import recall
from tsnemble.numerics.optimiser.cost import cost_at_best_scale
from tsnemble.numerics.optimiser.descent import descend
from tsnemble.numerics.optimiser.schedule import Schedule, schedule_of
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.preparation import start_of
from tsnemble.pipeline.stages.graph import as_packed
from tsnemble.pipeline.workspace import Context, Stored, StoredSeries
from tsnemble.plan import Member
from tsnemble.store.run import Output


class Graph:
    """All the rows at the given perplexity, which every map is scored against."""

    def __init__(self, neighbours: Stored, affinities: Stored, threads: Threads) -> None:
        self.neighbours, self.threads = neighbours, threads
        self.affinities: PackedAffinities = as_packed(affinities, threads)

    def scores(self, y: Floats, alpha: float) -> dict[str, float]:
        threads = self.threads
        with threads.alongside(recall, [(self.neighbours["nearest"], y, threads)]) as recalls:
            cost = cost_at_best_scale(self.affinities, y, alpha, threads)
        return {"cost": cost, "recall": recalls[0], "alpha": alpha}

    def optimised(self, start: Floats, schedule: Schedule, notes: Sequence[str] = ()) -> Output:
        descent = descend(self.affinities, start, schedule, self.threads)
        y, notes = descent.embedding, list(notes)
        if descent.rate != schedule.rate:
            notes.append(
                f"The learning rate diverged on so few rows, and was lowered to {descent.rate:.3g}."
            )
        facts = {"radius": radius(y), "history": descent.history.tolist(), "notes": notes}
        return Output({"map": y}, self.scores(y, descent.alpha) | facts)


def repeat(
    context: Context, neighbours: Stored, affinities: Stored, start: Stored | None
) -> Output:
    member, graph = (
        context.plan.members[context.index],
        Graph(neighbours, affinities, context.threads),
    )
    return _from_scratch(context, member, graph, None if start is None else start["init"])


def spectral(context: Context, neighbours: Stored, affinities: Stored) -> Output:
    member = Member.alone(context.params, context.n_rows).model_copy(update={"init": "spectral"})
    return _from_scratch(context, member, Graph(neighbours, affinities, context.threads), None)


def best(context: Context, repeats: StoredSeries) -> Output:
    """The repeat of lowest cost."""
    chosen = repeats.outputs[int(repeats.fact("cost").argmin())]
    return Output({"map": chosen["map"]}, chosen.facts)


def best_refined(context: Context, neighbours: Stored, affinities: Stored, start: Stored) -> Output:
    schedule = schedule_of(context.params, "map", start.facts["alpha"])
    return Graph(neighbours, affinities, context.threads).optimised(start["map"], schedule)


def consensus(
    context: Context, neighbours: Stored, affinities: Stored, repeats: StoredSeries, start: Stored
) -> Output:
    # Of two middle values the lower, so that a learned α stays a whole number of tenths.
    alpha = float(np.quantile(repeats.fact("alpha"), 0.5, method="lower"))
    schedule = schedule_of(context.params, "layout", alpha)
    return Graph(neighbours, affinities, context.threads).optimised(start["map"], schedule)


def _from_scratch(context: Context, member: Member, graph: Graph, start: Floats | None) -> Output:
    params, notes = context.params.model_copy(update={"init": member.init}), list[str]()
    if start is None:
        start, notes = start_of(graph.affinities, member, params, context.threads)
    return graph.optimised(start, schedule_of(params), notes)
