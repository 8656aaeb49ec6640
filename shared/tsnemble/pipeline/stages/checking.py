"""The stages that check the maps against each other and against the data."""

import numpy as np

from tsnemble.judging.judge import Measured, judge
from tsnemble.numerics.measures import layouts
from tsnemble.numerics.measures.recall import faithfulness
from tsnemble.numerics.measures.stability import neighbour_overlap, neighbours_compared
from tsnemble.params import EnsembleParams
from tsnemble.pipeline.stages.distances import scales
from tsnemble.pipeline.workspace import Context, Stored, StoredSeries
from tsnemble.store.run import Output


def measures(context: Context, neighbours: Stored, repeats: StoredSeries, main: Stored) -> Output:
    """What is known of each row, and of the ensemble as a whole. Labels play no part."""
    params, threads, y = context.params, context.threads, main["map"]
    arrays = {"faithfulness": faithfulness(neighbours["nearest"], y, threads)}
    if not isinstance(params, EnsembleParams):
        return Output(arrays)

    maps, k = repeats.stacked("map"), neighbours_compared(len(y))
    overlap = neighbour_overlap(maps, k, threads)
    turns = np.stack(threads.map(lambda repeat: layouts.turn_onto(repeat, y), zip(maps)))
    distances = np.stack([layouts.pair_distances(repeat) for repeat in maps])
    alike = layouts.correlations(distances)
    np.fill_diagonal(alike, 0)
    scaled = distances * scales(params, repeats)[:, None]
    between = float(np.ptp(overlap.by_half, axis=0).mean(dtype=np.float64))
    facts = {
        "k": k,
        "repeats": {
            "neighbours": overlap.by_repeat.tolist(),
            "layout": (alike.sum(axis=1) / (len(maps) - 1)).tolist(),
        },
        "halves_layout": layouts.between_halves(scaled, params.statistic),
        "halves_stability": None if np.isnan(between) else between,
    }
    arrays |= {"stability": overlap.by_point, "wander": layouts.wander(maps, turns)}
    return Output({**arrays, "turns": turns}, facts)


def verdicts(
    context: Context,
    neighbours: Stored,
    repeats: StoredSeries,
    measures: Stored,
    summary: Stored,
    comparison: Stored | None,
    labels: Stored | None,
) -> Output:
    """The last task of a revision, so it also waits for the `summary`."""
    compare = None if comparison is None else comparison["map"]
    run = Measured(neighbours["nearest"], repeats.stacked("map"), compare, measures, measures.facts)
    judgement = judge(None if labels is None else labels["labels"], run, context.threads)
    return Output(facts=judgement.as_facts())
