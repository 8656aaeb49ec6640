"""Each group's verdict in sentences fit for a paper: one claim each, with its evidence."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsnemble.dataset import as_text
from tsnemble.grouping import Grouping
from tsnemble.judging import criteria
from tsnemble.judging.evidence import Evidence
from tsnemble.wording import listed, p_value, percent

_CLEAR = "drawn clear of all others"  # "apart" is kept for what the data bears out
_MOST_NAMED = 3  # other groups in a sentence


class _Border(NamedTuple):
    other: str
    relation: str
    p_value: float


def sentences(grouping: Grouping, table: pd.DataFrame, evidence: Evidence) -> list[str]:
    """`table` has a row for each named group, in the order of the codes."""
    size, chance = len(evidence.surveys), evidence.by_chance
    title, texts = "Cluster" if grouping.found else "Group", []
    for name, row, borders in zip(
        grouping.names, table.itertuples(), _borders(grouping, evidence), strict=False
    ):
        # Found clusters pass the test by construction, so their p-values confirm nothing.
        in_data = _in_data(row, borders, chance[row.Index], tested=not grouping.found)
        parts = [f"{title} {as_text(name)} {in_data}.", *_on_maps(row, size, grouping.found)]
        texts.append(" ".join(parts))
    return texts


def _borders(grouping: Grouping, evidence: Evidence) -> Iterator[list[_Border]]:
    """Each group's borders of its most open kind, the most linked first."""
    data, nouns = evidence.data, grouping.nouns
    group, other = np.r_[data.a, data.b], np.r_[data.b, data.a]
    relation, p_value, links = (np.tile(x, 2) for x in (data.relation, data.p_value, data.links))
    relation = np.minimum(relation, criteria.RELATIONS.index("continuum"))  # mixed reads the same
    kept = np.flatnonzero(evidence.sizes[other] >= criteria.LEAST_ROWS)
    kept = kept[np.argsort(group[kept], kind="stable")]
    for pairs in np.split(kept, np.searchsorted(group[kept], np.arange(1, len(evidence.sizes)))):
        pairs = pairs[relation[pairs] == relation[pairs].max(initial=0)]
        pairs = pairs[np.argsort(-links[pairs], kind="stable")[:_MOST_NAMED]]
        yield [_Border(nouns[other[p]], criteria.RELATIONS[relation[p]], p_value[p]) for p in pairs]


def _in_data(row: Any, borders: list[_Border], chance: float, tested: bool) -> str:
    if row.verdict == "too small":
        return f"has too few rows to judge ({row.rows})"
    if row.verdict == "mixed":
        return (
            f"is mixed with other groups in the data: {percent(row.own_share_in_data)} of its "
            f"rows’ nearest neighbours are its own, against {percent(chance)} by chance"
        )
    if not borders:
        if row.distinct:
            return "is parted from all others by a gap in the data, which no link crosses"
        return "has no neighbouring group that is large enough to compare it with"
    others, p_values = listed([b.other for b in borders]), [b.p_value for b in borders]
    if not row.distinct:
        if borders[0].relation in ("gap", "valley"):
            return "shares its place in the data with groups that are too small to judge"
        proof = _p(min(p_values), len(borders), "≥") * tested
        return f"has no detectable border with {others} in the data{proof}"
    proof = _p(max(p_values), len(borders), "≤") * tested
    if row.apart_in_data:
        return f"is parted from all others by a gap in the data{proof}"
    how = "a valley parts it from" if borders[0].relation == "valley" else "its closest are"
    return f"is distinct from all others in the data, where {how} {others}{proof}"


def _p(p: float, count: int, bound: str) -> str:
    """`bound` is the sign for the most telling of several."""
    text = p_value(p)
    sign = "" if "<" in text else f"{bound} " if count > 1 and p < 1 else "= "
    return f" (adjusted p {sign}{text})"


def _on_maps(row: Any, size: int, found: bool) -> Iterator[str]:
    if row.verdict in ("too small", "mixed"):
        return

    def claim(verb: str, denied: str, count: int) -> str:
        if size > 1:
            return f"It {verb} in {count or 'none'} of {size} repeats"
        return f"On this one map it {verb if count else denied}"

    verbs = ("stands apart", "") if row.apart else (f"is {_CLEAR}", f"is not {_CLEAR}")
    apart = claim(*verbs, row.apart_in_repeats)
    if row.verdict == "overstated":
        yield f"{apart}, so the mapping overstates its separation."
    elif row.verdict == "understated":
        yield f"{apart}, so the mapping understates its separation."
    elif row.distinct:
        yield f"{apart}."

    broken = claim("is in several pieces", "", size - row.one_piece)
    if row.verdict == "split":
        yield f"{broken}, and the pieces are separate in the data too."
    elif row.verdict == "torn":
        yield f"{broken}, though it is one population in the data."
    else:
        yield f"{claim('is one piece', 'is not one piece', row.one_piece)}."
    if row.n_clusters > 1 and row.verdict != "split" and not found:
        kind = "has {} sub-clusters" if row.distinct else "spans {} of the found clusters"
        yield f"It {kind.format(row.n_clusters)}."
