"""Judge labels against a run's maps. The pipeline and `Result.judge` both come here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset import Columns
from tsnemble.grouping import Grouping
from tsnemble.judging import criteria
from tsnemble.judging.agreement import Agreement
from tsnemble.judging.causes import halves_of, varies_with
from tsnemble.judging.columns import compared_columns, group_table, pairs_of
from tsnemble.judging.evidence import Evidence, Seen, gather
from tsnemble.judging.judgement import Judgement, Tables
from tsnemble.judging.markers import Features, marker_table
from tsnemble.judging.verdicts import verdicts
from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints
from tsnemble.numerics.threads import Threads


@dataclass(frozen=True)
class Measured:
    """All that judging needs of a run. None of it depends on the labels."""

    neighbours: Ints  # (N, k): each row's nearest in the data, nearest first
    cluster_levels: Ints  # (L, N)
    repeats: Floats | Sequence[Floats]  # (R, N, d)
    sampled: Flags | Sequence[Flags]  # (R, N): the rows that each was optimised on
    perplexities: Doubles  # (R,)
    compare: Floats | None
    per_row: Mapping[str, NDArray[Any]]  # faithfulness, and an ensemble's stability and wander
    agreement: Mapping[str, Any] | None


def judged_groupings(first: Grouping, labels: Columns, levels: Ints) -> dict[str | None, Grouping]:
    """`first` is how the first of the `labels` groups the rows. It gets None for its name.

    If it names no groups, the found clusters are judged in its place.
    """
    others = {name: Grouping.of(values) for name, values in list(labels.items())[1:]}
    main = first if first.names else Grouping.of_clusters(levels[0])
    return {None: main} | {name: grouping for name, grouping in others.items() if grouping.names}


def judge_columns(
    first: Grouping,
    labels: Columns,
    run: Measured,
    features: Features | None,
    threads: Threads,
    seen: Iterable[Seen] = (),
) -> Judgement:
    """Each column is judged by itself. Pass what is `seen` of those with groups, if it is known."""
    known = iter(seen)
    judged = {
        name: judge(grouping, run, features, threads, next(known, None) if grouping.names else None)
        for name, grouping in judged_groupings(first, labels, run.cluster_levels).items()
    }
    further = {name: found.tables for name, found in judged.items() if name is not None}
    return replace(judged[None], further=further)


def judge(
    grouping: Grouping,
    run: Measured,
    features: Features | None,
    threads: Threads,
    seen: Seen | None = None,
) -> Judgement:
    tables, unsettled = Tables.empty(), []
    if grouping.names:
        maps, levels = list(zip(run.repeats, run.sampled, strict=True)), run.cluster_levels
        seen = seen or gather(grouping.codes, run.neighbours, levels, maps, threads)
        evidence = Evidence.of(grouping.codes, levels, *seen)
        groups = group_table(grouping, evidence, _more_columns(grouping, evidence, run, threads))
        markers = features and marker_table(features, grouping, run.neighbours, threads)
        tables = Tables(groups, pairs_of(groups.index, evidence), markers)
        if run.agreement and not grouping.found:
            halves = halves_of(run.perplexities)
            differ = verdicts(evidence, halves == 0) != verdicts(evidence, halves == 1)
            unsettled = [name for name, yes in zip(grouping.names, differ, strict=False) if yes]
    agreement = Agreement.judged(run.agreement, unsettled) if run.agreement else None
    return Judgement(criteria.VERSION, tables, grouping.found, agreement)


def _more_columns(
    grouping: Grouping, evidence: Evidence, run: Measured, threads: Threads
) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    if run.agreement:
        held = evidence.on_maps("apart") & evidence.on_maps("one_piece")
        columns["varies_with"] = varies_with(held, run.perplexities)
    if run.compare is not None:
        known = run.neighbours, run.cluster_levels
        columns |= compared_columns(run.compare, grouping, evidence, *known, threads)
    for name in ("stability", "faithfulness", "wander"):
        if name in run.per_row:
            columns[name] = np.bincount(grouping.codes, run.per_row[name]) / evidence.sizes
    return columns
