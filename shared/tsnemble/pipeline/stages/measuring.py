"""The stage that measures the maps against each other and against the data, and its parts."""

import numpy as np

from tsnemble.judging.causes import halves_of
from tsnemble.numerics.measures import layouts
from tsnemble.numerics.measures.recall import faithfulness
from tsnemble.numerics.measures.stability import Comparison, Counts, Overlap, neighbours_compared
from tsnemble.params import EnsembleParams
from tsnemble.pipeline.shares import shares_of
from tsnemble.pipeline.stages.distances import scales
from tsnemble.pipeline.workspace import Context, Part, Stored, StoredSeries
from tsnemble.plan import counted_rows
from tsnemble.store.run import Output


def overlap(context: Context, repeats: StoredSeries) -> Counts:
    """For one share of the rows. Any row may be among their neighbours on a map."""

    def compare() -> Comparison:
        perplexities, k = context.plan.perplexities, neighbours_compared(context.n_rows)
        kinds = halves_of(perplexities), (perplexities > np.median(perplexities)).astype(int)
        counted = counted_rows(repeats.stacked("sampled"))
        return Comparison(repeats.stacked("map"), counted, *kinds, k, context.threads)

    comparison = context.workspace.shared(f"overlap-{context.plan.size}", compare)
    return comparison.count(shares_of(context.n_rows)[context.index], context.threads)


def measures(
    context: Context,
    neighbours: Stored,
    repeats: StoredSeries,
    main: Stored,
    shares: list[Part[Counts]],
) -> Output:
    """What is known of each row, and of the ensemble as a whole. Labels play no part."""
    params, threads, y = context.params, context.threads, main["map"]
    arrays = {"faithfulness": faithfulness(neighbours["nearest"], y, threads)}
    if not isinstance(params, EnsembleParams):
        return Output(arrays)

    maps, k = repeats.stacked("map"), neighbours_compared(len(y))
    counted, overlap = counted_rows(repeats.stacked("sampled")), Overlap.of([x() for x in shares])
    turns = np.stack(threads.map(lambda repeat: layouts.turn_onto(repeat, y), zip(maps)))
    distances, counted_pairs = layouts.pair_distances(maps, counted)
    alike = layouts.correlations(distances, counted_pairs)
    np.fill_diagonal(alike, 0)
    scaled = distances * scales(params, repeats)[:, None]
    between = np.ptp(overlap.by_half, axis=0).astype(np.float64)
    between = between[~np.isnan(between)]
    facts = {
        "k": k,
        "repeats": {
            "neighbours": overlap.by_repeat.tolist(),
            "layout": (alike.sum(axis=1) / (len(maps) - 1)).tolist(),
        },
        "halves_layout": layouts.between_halves(scaled, params.statistic),
        "halves_stability": float(between.mean()) if len(between) else None,
        "by_perplexity": None if np.isnan(overlap.by_kind).any() else overlap.by_kind.tolist(),
    }
    arrays |= {"stability": overlap.by_point, "wander": layouts.wander(maps, counted, turns)}
    return Output({**arrays, "turns": turns}, facts)
