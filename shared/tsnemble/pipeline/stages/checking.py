"""The stages that find the clusters and judge the groups, and their parts."""

from tsnemble.dataset import Columns
from tsnemble.dataset.names import columns_in
from tsnemble.grouping import Grouping
from tsnemble.judging.borders.graph import BorderGraph
from tsnemble.judging.clusters import clusters_in
from tsnemble.judging.evidence import InData, Look
from tsnemble.judging.judge import Measured, judge_columns, judged_groupings
from tsnemble.judging.markers import Features
from tsnemble.pipeline.workspace import Context, Part, Stored, StoredSeries
from tsnemble.store.run import Output


def borders(context: Context, neighbours: Stored) -> BorderGraph:
    return BorderGraph.of(neighbours["nearest"], context.threads)


def clusters(context: Context, borders: Part[BorderGraph]) -> Output:
    """The clusters in the data. Neither the labels nor the maps play a part."""
    found = clusters_in(borders(), context.threads)
    return Output({"cluster_levels": found.levels, "between": found.between})


def relations(
    context: Context,
    neighbours: Stored,
    clusters: Stored,
    labels: Stored | None,
    borders: Part[BorderGraph],
) -> list[InData]:
    """What the data shows of each grouping."""
    graph, nearest = borders(), neighbours["nearest"]
    return [InData.of(x.codes, nearest, graph) for x in _groupings(labels, clusters)]


def survey(
    context: Context, neighbours: Stored, clusters: Stored, labels: Stored | None, repeat: Stored
) -> list[Look]:
    """What one repeat shows of each grouping."""
    y, sampled, known = (
        repeat["map"],
        repeat["sampled"],
        (neighbours["nearest"], clusters["cluster_levels"]),
    )
    return [
        Look.at(y, sampled, x.codes, *known, context.threads) for x in _groupings(labels, clusters)
    ]


def verdicts(
    context: Context,
    neighbours: Stored,
    repeats: StoredSeries,
    measures: Stored,
    summary: Stored,
    comparison: Stored | None,
    clusters: Stored,
    labels: Stored | None,
    relations: Part[list[InData]],
    surveys: list[Part[list[Look]]],
    features: Features | None,
) -> Output:
    """The last task of a revision, so it also waits for the `summary`."""
    run = Measured(
        neighbours["nearest"],
        clusters["cluster_levels"],
        [repeat["map"] for repeat in repeats.outputs],
        [repeat["sampled"] for repeat in repeats.outputs],
        context.plan.perplexities,
        None if comparison is None else comparison["map"],
        measures,
        measures.facts,
    )
    in_data, *looks = context.threads.map(lambda part: part(), zip([relations, *surveys]))
    seen = list(zip(in_data, zip(*looks, strict=True), strict=True))
    return judge_columns(*_columns(labels), run, features, context.threads, seen).as_output()


def _columns(labels: Stored | None) -> tuple[Grouping, Columns]:
    """How the first column of labels groups the rows, and all the columns."""
    columns = {} if labels is None else columns_in(labels, labels.facts["names"], "labels")
    return Grouping.of(next(iter(columns.values()), None)), columns


def _groupings(labels: Stored | None, clusters: Stored) -> list[Grouping]:
    every = judged_groupings(*_columns(labels), clusters["cluster_levels"])
    return [grouping for grouping in every.values() if grouping.names]
