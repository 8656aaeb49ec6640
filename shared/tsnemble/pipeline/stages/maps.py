"""The stages that run t-SNE."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.geometry import centred, radius
from tsnemble.numerics.measures.recall import recall
from tsnemble.numerics.optimiser.cost import cost_at_best_scale
from tsnemble.numerics.optimiser.descent import Descent, descend
from tsnemble.numerics.optimiser.placing import with_the_rest
from tsnemble.numerics.optimiser.schedule import Schedule, schedule_of
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.mapping import affinities_of, start_of
from tsnemble.pipeline.preparation import Prepared
from tsnemble.pipeline.stages.graph import as_packed
from tsnemble.pipeline.stages.linking import as_layout, as_neighbours, as_ranked_pairs
from tsnemble.pipeline.workspace import Context, Stored, StoredSeries
from tsnemble.plan import Member, sampled_rows
from tsnemble.store.run import Output


class Graph:
    """All the rows at the given perplexity, which every map is scored against."""

    def __init__(self, neighbours: Stored, affinities: Stored, threads: Threads) -> None:
        self.neighbours, self.threads = neighbours, threads
        self.affinities: PackedAffinities = as_packed(affinities, threads)

    def scores(self, y: Floats, alpha: float) -> dict[str, float | None]:
        threads = self.threads
        with threads.alongside(recall, [(self.neighbours["nearest"], y, threads)]) as recalls:
            cost = cost_at_best_scale(self.affinities, y, alpha, threads)
        pairs = as_ranked_pairs(self.neighbours)
        layout = pairs.correlation(y) if pairs else None
        return {"cost": cost, "recall": recalls[0], "layout": layout, "alpha": alpha}

    def refined(self, start: Floats, schedule: Schedule) -> Output:
        layout = as_layout(self.neighbours)
        term = layout.term(self.affinities) if layout else None
        return self.scored(
            descend(self.affinities, start, schedule, self.threads, term), schedule, []
        )

    def scored(self, descent: Descent, schedule: Schedule, notes: Sequence[str]) -> Output:
        y, notes = descent.embedding, list(notes)
        if descent.rate != schedule.rate:
            notes.append(
                f"The learning rate diverged on so few rows, and was lowered to {descent.rate:.2g}."
            )
        facts = {"radius": radius(y), "history": descent.history.tolist(), "notes": notes}
        return Output({"map": y}, {**self.scores(y, descent.alpha), **facts})


def repeat(
    context: Context,
    neighbours: Stored,
    affinities: Stored,
    start: Stored | None,
    data: Prepared | None = None,
) -> Output:
    """A member's map. It is optimised on the member's own rows, and the others are then placed."""
    member, threads = context.plan.members[context.index], context.threads
    params = context.params.model_copy(
        update={"init": member.init, "perplexity": member.perplexity}
    )
    sampled = sampled_rows(params, context.index, member, context.n_rows)
    graph, layout = Graph(neighbours, affinities, threads), as_layout(neighbours)
    own, layout = graph.affinities, layout and layout.among(sampled)
    if not sampled.all() or member.perplexity != context.params.perplexity:
        lists = as_neighbours(neighbours)
        own = PackedAffinities.of(affinities_of(lists, data, params, threads, sampled), threads)
    schedule, notes = schedule_of(params, with_term=bool(layout)), list[str]()
    if start is not None:
        points = start["init"]
    elif layout and context.plan.size > 1:
        points, schedule = layout.start(member.seed), schedule_of(params, "patches")
    else:
        points, notes = start_of(own, member, params, threads)
    descent = descend(own, points, schedule, threads, layout.term(own) if layout else None)
    if not sampled.all():
        placing = sampled, as_neighbours(neighbours), member.perplexity, descent.alpha
        descent = replace(
            descent, embedding=centred(with_the_rest(descent.embedding, *placing, threads))
        )
    output = graph.scored(descent, schedule, notes)
    return replace(output, arrays={**output.arrays, "sampled": sampled})


def spectral(context: Context, neighbours: Stored, affinities: Stored) -> Output:
    """One plain t-SNE map, without the layout term, to set beside the consensus."""
    params, threads = context.params.model_copy(update={"init": "spectral"}), context.threads
    graph, member = Graph(neighbours, affinities, threads), Member.alone(params, context.n_rows)
    start, notes = start_of(graph.affinities, member, params, threads)
    schedule = schedule_of(params)
    return graph.scored(descend(graph.affinities, start, schedule, threads), schedule, notes)


def best(context: Context, repeats: StoredSeries) -> Output:
    """The repeat of lowest cost."""
    chosen = repeats.outputs[int(repeats.fact("cost").argmin())]
    return Output({"map": chosen["map"]}, chosen.facts)


def best_refined(context: Context, neighbours: Stored, affinities: Stored, start: Stored) -> Output:
    schedule = schedule_of(context.params, "map", start.facts["alpha"])
    return Graph(neighbours, affinities, context.threads).refined(start["map"], schedule)


def consensus(
    context: Context, neighbours: Stored, affinities: Stored, repeats: StoredSeries, start: Stored
) -> Output:
    # Of two middle values the lower, so that a learned α stays a whole number of tenths.
    alpha = float(np.quantile(repeats.fact("alpha"), 0.5, method="lower"))
    schedule = schedule_of(context.params, "layout", alpha)
    return Graph(neighbours, affinities, context.threads).refined(start["map"], schedule)
