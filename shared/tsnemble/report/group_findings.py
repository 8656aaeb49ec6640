"""The findings on the groups and the clusters: each a headline, and its detail in lines."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from tsnemble.dataset import as_text
from tsnemble.grouping import as_noun
from tsnemble.judging import criteria
from tsnemble.report.result_data import ResultData, shows_clusters, tables_shown
from tsnemble.wording import counted, listed, shortened

_MOST_SETS = 4  # lines of one kind
_REMARKS = {
    "understated": "Apart in the data, but not reliably on the maps",
    "overstated": "Drawn clear on the maps, with no evidence of a border in the data",
    "split": "In separate pieces, in the data too",
    "torn": "In pieces on the maps, but one population in the data",
    "mixed": "Mixed with other groups",
    "only group": "With no other group to compare",
    "too small": "Too small to judge",
}


def group_findings(result: ResultData) -> Iterator[tuple[str, str]]:
    groups = tables_shown(result).groups.sort_values("rows", ascending=False, kind="stable")
    if shows_clusters(result):
        yield _of_clusters(result, groups)
    elif len(groups):
        yield _headline(groups), "\n".join(_by_verdict(groups))
        if "cluster" in groups:
            yield _of_labels_against_clusters(result, groups)
    yield from _doubts_on_the_test(result)


def _doubts_on_the_test(result: ResultData) -> Iterator[tuple[str, str]]:
    if result.clusters is None or result.neighbours is None:
        return
    (rows, k), copies = result.neighbours.shape, result.manifest["data"]["duplicate_rows"]
    sizes = np.bincount(result.clusters + 1)[1:]
    # However small their share of the data, the copies of one row are a cluster by themselves.
    if copies > criteria.MANY_COPIES * rows or (len(sizes) > 1 and 2 * copies >= sizes.min()):
        yield (
            f"{copies:,} of the {rows:,} rows are copies of others.",
            "The test counts each as new evidence, so it may find false borders. If the copies "
            "are not separate observations, remove them.",
        )
    if criteria.is_thin(k, rows):
        yield (
            f"The graph has only {counted(k, 'neighbour')} for each row.",
            "The test then asks more of a border, and may miss some. Pieces that no link joins "
            "still count as clusters, though chance can part them. Give 30 neighbours if you can.",
        )


def names(labels: Iterable[Any]) -> str:
    texts = [shortened(as_text(name), 70) for name in labels]
    return listed(texts, 10 if max(map(len, texts)) < 30 else 4)


def _headline(groups: pd.DataFrame) -> str:
    count, apart = len(groups), int(groups["apart"].sum())
    stand = "stands" if apart < 2 else "stand"
    if count == 1:
        return "There is one labelled group."
    if apart == count:
        return f"All {count:,} groups stand apart, and the data agrees."
    if "distinct" not in groups:  # judged by release 0.1.0
        return (
            f"{apart or 'None'} of {count:,} groups {stand} apart both on the map and in the data."
        )
    if not (distinct := int(groups["distinct"].sum())):
        return f"None of {count:,} groups is distinct in the data."
    some = "All" if distinct == count else f"{distinct:,} of"
    which = f"{apart:,} of them" if apart < distinct else "they" if apart > 1 else "it"
    also = f", and {which} {stand} apart"
    verb = "is" if distinct == 1 else "are"
    return f"{some} {count:,} groups {verb} distinct in the data{also * bool(apart)}."


def _by_verdict(groups: pd.DataFrame) -> Iterator[str]:
    """The first two lines name exactly the groups that the headline counts."""
    apart = groups["apart"]
    distinct, verdicts = groups.get("distinct", apart), groups["verdict"]
    chosen = {
        "Apart from all others, in the data and on the maps": apart,
        f"{'Also distinct' if apart.any() else 'Distinct'} in the data": distinct & ~apart,
    }
    yield from _lines(groups, chosen)
    rest = groups[~distinct & (verdicts != "too small")]
    sets = _sets(rest, "continuum")[:_MOST_SETS]
    yield from (f"Running into one another: {names(labels)}." for labels in sets)
    unlisted = ~groups.index.isin([label for labels in sets for label in labels])
    chosen = {"With no detectable border to some other group": (verdicts == "touching") & unlisted}
    yield from _lines(groups, chosen | {text: verdicts == key for key, text in _REMARKS.items()})


def _of_clusters(result: ResultData, clusters: pd.DataFrame) -> tuple[str, str]:
    if len(clusters) < 2:
        return "No clusters were found in the data.", (
            "No valley or gap was detected at this number of rows. Any islands or clumps on the "
            "map may come from the mapping."
        )
    apart = clusters["apart"]
    chosen = {
        "Clusters that stand apart, in the data and on the maps": apart,
        "Clusters that lie close to another, in the data or on the maps": ~apart,
        "Clusters that the maps break into pieces": clusters["verdict"] == "torn",
    }
    lines = [
        "A valley or a gap in the data parts each from all the others. They were chosen by that "
        "test, so passing it does not confirm them.",
        *_lines(clusters, chosen),
        *([] if result.labels_are_clusters else _levels(result)),
    ]
    return f"{len(clusters):,} clusters were found in the data.", "\n".join(lines)


def _of_labels_against_clusters(result: ResultData, groups: pd.DataFrame) -> tuple[str, str]:
    assert result.clusters is not None
    if (count := int(result.clusters.max()) + 1) < 2:
        detail = "No valley or gap was detected at this number of rows."
        return "Without the labels, no clusters are found in the data.", detail
    groups = groups[groups["verdict"] != "too small"]
    several = groups["n_clusters"][groups["n_clusters"] > 1]
    shared = _sets(groups[groups["cluster"] >= 0], "cluster")
    lines = [
        f"Labels that slice cluster {groups['cluster'][labels[0]]}: {names(labels)}."
        for labels in shared[:_MOST_SETS]
    ]
    if more := len(shared[_MOST_SETS:]):
        lines.append(f"Labels also slice {counted(more, 'other cluster')}.")
    if len(several):
        held = names(f"{as_text(label)} ({n} clusters)" for label, n in several.items())
        lines.insert(0, f"Labels that hold more than one cluster: {held}.")
    lines = lines or ["No label holds two clusters, and no cluster is sliced by several labels."]
    headline = f"Without the labels, {count:,} clusters are found in the data."
    return headline, "\n".join([*lines, *_levels(result)])


def _levels(result: ResultData) -> Iterator[str]:
    assert result.cluster_levels is not None
    if counts := [f"{count:,}" for count in np.max(result.cluster_levels[1:], axis=1) + 1]:
        yield f"Joining the closest leaves {', then '.join(counts)} coarser clusters."


def _lines(groups: pd.DataFrame, chosen: dict[str, pd.Series]) -> Iterator[str]:
    return (f"{text}: {names(groups.index[rows])}." for text, rows in chosen.items() if rows.any())


def _sets(groups: pd.DataFrame, column: str) -> list[pd.Index]:
    """The labels that share a value of `column`, wherever several do."""
    several = groups[groups[column].duplicated(keep=False)]
    return list(several.groupby(column, sort=False).groups.values())


def faults_of_compared(result: ResultData) -> list[str]:
    """Where the user's own map departs from the data."""
    groups = tables_shown(result).groups
    if "apart_in_compare" not in groups:
        return []
    kind = "Clusters" if shows_clusters(result) else "Groups"
    unfounded = groups["apart_in_compare"] & ~groups.get("distinct", groups["apart_in_data"])
    chosen = {f"{kind} that it sets apart, with no evidence of a border in the data": unfounded}
    if "torn_in_compare" not in groups:  # judged by release 0.1.0
        return list(_lines(groups, chosen))
    chosen[f"{kind} that it cuts in pieces, though the data does not"] = groups["torn_in_compare"]
    lines = list(_lines(groups, chosen))
    partners = groups.sort_values("rows", kind="stable")["joined_in_compare"]
    joins: dict[frozenset[str], str] = {}
    for label, other in partners[partners != ""].items():
        noun = as_noun(label, shows_clusters(result))
        joins.setdefault(
            frozenset([noun, other]), f"{shortened(noun, 70)} with {shortened(other, 70)}"
        )
    if joins:
        lines.append(f"It joins what the data parts: {listed(list(joins.values()))}.")
    return lines or ["It parts, joins and cuts no group against the evidence of the data."]
