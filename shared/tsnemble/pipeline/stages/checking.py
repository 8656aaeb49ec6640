"""The stages that check the maps against each other and against the data."""

import numpy as np

from tsnemble.dataset.names import columns_in
from tsnemble.grouping import Grouping
from tsnemble.judging.causes import halves_of
from tsnemble.judging.clusters import find_clusters
from tsnemble.judging.judge import Measured, judge_columns
from tsnemble.judging.markers import Features
from tsnemble.numerics.arrays import Doubles
from tsnemble.numerics.measures import layouts
from tsnemble.numerics.measures.recall import faithfulness
from tsnemble.numerics.measures.stability import neighbour_overlap, neighbours_compared
from tsnemble.params import EnsembleParams
from tsnemble.pipeline.stages.distances import scales
from tsnemble.pipeline.workspace import Context, Stored, StoredSeries
from tsnemble.plan import counted_rows
from tsnemble.store.run import Output


def measures(context: Context, neighbours: Stored, repeats: StoredSeries, main: Stored) -> Output:
    """What is known of each row, and of the ensemble as a whole. Labels play no part."""
    params, threads, y = context.params, context.threads, main["map"]
    arrays = {"faithfulness": faithfulness(neighbours["nearest"], y, threads)}
    if not isinstance(params, EnsembleParams):
        return Output(arrays)

    maps, k = repeats.stacked("map"), neighbours_compared(len(y))
    counted, perplexities = counted_rows(repeats.stacked("sampled")), _perplexities(context)
    halves, higher = halves_of(perplexities), (perplexities > np.median(perplexities)).astype(int)
    overlap = neighbour_overlap(maps, counted, halves, higher, k, threads)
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


def clusters(context: Context, neighbours: Stored) -> Output:
    """The clusters in the data. Neither the labels nor the maps play a part."""
    found = find_clusters(neighbours["nearest"], context.threads)
    return Output({"cluster_levels": found.levels, "between": found.between})


def verdicts(
    context: Context,
    neighbours: Stored,
    repeats: StoredSeries,
    measures: Stored,
    summary: Stored,
    comparison: Stored | None,
    clusters: Stored,
    labels: Stored | None,
    features: Features | None,
) -> Output:
    """The last task of a revision, so it also waits for the `summary`."""
    run = Measured(
        neighbours["nearest"],
        clusters["cluster_levels"],
        repeats.stacked("map"),
        repeats.stacked("sampled"),
        _perplexities(context),
        None if comparison is None else comparison["map"],
        measures,
        measures.facts,
    )
    columns = {} if labels is None else columns_in(labels, labels.facts["names"], "labels")
    first = Grouping.of(next(iter(columns.values()), None))
    return judge_columns(first, columns, run, features, context.threads).as_output()


def _perplexities(context: Context) -> Doubles:
    return np.array([member.perplexity for member in context.plan.members])
