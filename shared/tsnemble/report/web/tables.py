"""What the page's lists of groups, pairs and clusters hold."""

from typing import Any

import numpy as np
import pandas as pd

from tsnemble.dataset import as_text
from tsnemble.judging import criteria
from tsnemble.judging.judgement import Tables
from tsnemble.report.result_data import ResultData, label_grouping
from tsnemble.wording import percent, shortened

_MOST_ROWS = 200
_MOST_PAIRS = 60
_MOST_HIGHER, _MOST_LOWER, _LEAST_EFFECT = 5, 2, 0.5  # marker features
_LEAST_SHARE = 0.1  # of a cluster's rows, for a label to be named


def group_lists(tables: Tables) -> dict[str, Any]:
    """For `templates/groups.html`."""
    groups = tables.groups.reset_index()  # so each row's index is its code
    largest = groups.sort_values("rows", ascending=False, kind="stable")[:_MOST_ROWS].sort_index()
    badges = [_badges(group) for group in largest.itertuples()]
    shown = {badge for some in badges for badge in some}
    markers = _markers(tables.markers, largest["label"])
    return {
        "groups": list(zip(largest.itertuples(), badges, markers, strict=True)),
        "verdicts": {name: text for name, text in criteria.VERDICTS.items() if name in shown},
        "pairs": _pairs(tables.pairs, tables.groups),
    }


def _badges(group: Any) -> list[str]:
    """A group in pieces may be distinct or apart all the same, and reads as both."""
    if group.verdict in ("split", "torn") and getattr(group, "distinct", group.apart):
        return ["apart" if group.apart else "distinct", group.verdict]
    return [group.verdict]


def _markers(markers: pd.DataFrame | None, labels: pd.Series) -> list[dict[str, str]]:
    """For each label, a line of features for each comparison."""
    lines: dict[Any, dict[str, str]] = {label: {} for label in labels}
    if markers is not None:
        strong = markers[markers["label"].isin(labels) & (markers["effect"].abs() >= _LEAST_EFFECT)]
        for (label, other), rows in strong.groupby(["label", "other"], sort=False):
            ranked = list(zip(rows["feature"], rows["effect"], strict=True))
            higher = [pair for pair in ranked if pair[1] > 0][:_MOST_HIGHER]
            lower = [pair for pair in reversed(ranked) if pair[1] < 0][:_MOST_LOWER]
            texts = (f"{shortened(name, 40)} ({effect:+.1f})" for name, effect in higher + lower)
            lines[label][other] = ", ".join(texts).replace("(-", "(−")
    return list(lines.values())


def _pairs(pairs: pd.DataFrame | None, groups: pd.DataFrame) -> list[Any]:
    """The pairs that no gap parts, the largest groups first."""
    if pairs is None:
        return []
    pairs = pairs.assign(**{f"{end}_code": groups.index.get_indexer(pairs[end]) for end in "ab"})
    smaller = np.minimum(*(groups["rows"].to_numpy()[pairs[f"{end}_code"]] for end in "ab"))
    kept = np.flatnonzero((pairs["relation"] != "gap") & (smaller >= criteria.LEAST_ROWS))
    kept = np.sort(kept[np.argsort(-smaller[kept], kind="stable")[:_MOST_PAIRS]])
    ranks = pd.Index(criteria.RELATIONS).get_indexer(pairs["relation"].iloc[kept])
    return list(pairs.iloc[kept[np.argsort(ranks, kind="stable")]].itertuples())


def cluster_list(result: ResultData) -> list[dict[str, Any]]:
    """The largest found clusters in the order of their hierarchy, with the labels in each."""
    levels, labels = result.cluster_levels, label_grouping(result)
    named = [] if labels.found else labels.names
    if levels is None or levels.max() < 1 or not (named or len(levels) > 1):
        return []
    numbers, firsts, sizes = np.unique(levels[0], return_index=True, return_counts=True)
    rows = []
    for number, first, size in zip(numbers, firsts, sizes, strict=True):
        if 0 <= number < _MOST_ROWS:
            shares = np.bincount(labels.codes[levels[0] == number]) / size if named else np.empty(0)
            top = np.argsort(-shares[: len(named)], kind="stable")[:3]
            held = [
                f"{shortened(as_text(named[code]), 70)} ({percent(shares[code])})"
                for code in top
                if shares[code] >= _LEAST_SHARE
            ]
            rows.append({"path": levels[::-1, first].tolist(), "rows": size, "labels": held})
    return sorted(rows, key=lambda row: row["path"])
