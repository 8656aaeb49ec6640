"""From the evidence on each group to a verdict, and to a sentence fit for a paper."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import as_text
from tsnemble.grouping import Grouping
from tsnemble.judging import criteria
from tsnemble.wording import listed, percent

Arrays = Mapping[str, NDArray[Any]]
Partners = list[tuple[str, int]]

VERDICTS = {
    "apart": "A gap sets it off from every other group, in the data and on the maps.",
    "touching": "It has a region of its own, but no clear gap parts it from some other group.",
    "overstated": "The maps show a gap round it, but the data has no clear one.",
    "understated": "The data has a gap round it, which the maps do not reliably show.",
    "split": "It is in several pieces, on the maps and in the data.",
    "torn": "The maps break it into pieces that are linked in the data.",
    "mixed": "Its rows lie among those of other groups.",
    "only group": "There is no other group to compare it with.",
    "too small": "It has under 5 rows, or under 10 and no clear answer.",
}
_COLUMNS = ["rows", "one_piece", "apart", "verdict", "sentence"]


def group_table(grouping: Grouping, evidence: Arrays, per_row: Arrays) -> pd.DataFrame:
    """One row for each label. `evidence` is from `surveys.evidence`."""
    if not grouping.names:
        return pd.DataFrame(columns=_COLUMNS).rename_axis("label")
    sizes, size = np.bincount(grouping.codes), len(evidence["apart"])
    names = [*map(_as_noun, grouping.names), "the unlabelled rows"]
    next_to = _partners(evidence["next_to"], names)
    linked = _partners(evidence["linked"][:, :3], names)
    # A small group may lean on a large one that, for its size, still stands apart.
    touches = (evidence["linked"][:, 3] > 0) & ~evidence["apart_in_data"][evidence["linked"][:, 1]]
    touching = _partners(evidence["linked"][touches, :3], names)
    every = range(len(sizes))
    table = pd.DataFrame(
        {
            "rows": sizes,
            "one_piece": evidence["one_piece"].sum(axis=0),
            "apart": evidence["apart_in_data"]
            & (evidence["apart"].mean(axis=0) >= criteria.RELIABLY),
            "apart_in_repeats": evidence["apart"].sum(axis=0),
            "next_to": [
                "; ".join(f"{n} ({c})" if size > 1 else n for n, c in next_to[g][:3]) for g in every
            ],
            "apart_in_data": evidence["apart_in_data"],
            "whole_in_data": evidence["whole_in_data"],
            "closest_in_data": [linked[g][0][0] if linked[g] else "" for g in every],
            "continuum": evidence["continuum"],
            "openness_in_data": evidence["openness_in_data"],
            "own_share_in_data": evidence["own_share_in_data"],
            "own_share_on_maps": evidence["own_share_on_maps"],
            **{
                name: evidence[name] for name in evidence if name.endswith(("_in_compare", "_with"))
            },
            **{
                name: np.bincount(grouping.codes, per_row[name]) / sizes
                for name in ("stability", "faithfulness", "wander")
                if name in per_row
            },
            "verdict": _verdicts(sizes, evidence, slice(None)),
        }
    ).iloc[: len(grouping.names)]
    sentences = [
        _sentence(as_text(name), row, size, next_to[g], touching[g] or linked[g][:1])
        for g, (name, row) in enumerate(zip(grouping.names, table.itertuples(), strict=True))
    ]
    return table.assign(sentence=sentences).set_axis(pd.Index(grouping.names, name="label"))


def unsettled_groups(grouping: Grouping, evidence: Arrays, halves: NDArray[Any]) -> list[Any]:
    """The labels on which the two `halves` of the repeats come to different verdicts."""
    if not grouping.names or len(evidence["apart"]) < 2:
        return []
    sizes = np.bincount(grouping.codes)
    one, other = (_verdicts(sizes, evidence, halves == half) for half in (0, 1))
    return [name for name, differs in zip(grouping.names, one != other, strict=False) if differs]


def _verdicts(sizes: NDArray[Any], evidence: Arrays, repeats: slice | NDArray[Any]) -> NDArray[Any]:
    broken = evidence["one_piece"][repeats].mean(axis=0) <= 0.5
    apart, in_data = evidence["apart"][repeats].mean(axis=0), evidence["apart_in_data"]
    by_chance = (sizes - 1) / (sizes.sum() - 1)
    mixed = evidence["own_share_in_data"] < by_chance + criteria.MIXED_BELOW * (1 - by_chance)
    first_that_holds = {
        "too small": ~evidence["judged"],
        "mixed": ((mixed & (apart <= 0.5)) | (broken & ~evidence["cut"])) & (len(sizes) > 1),
        "split": broken & ~evidence["whole_in_data"],
        "torn": broken,
        "only group": np.full(len(sizes), len(sizes) == 1),
        "apart": in_data & (apart >= criteria.RELIABLY),
        "understated": in_data,
        "overstated": apart > 0.5,
    }
    verdicts = np.select(list(first_that_holds.values()), list(first_that_holds), "touching")
    clear = np.isin(verdicts, ["apart", "mixed", "only group"])
    return np.where(clear | (sizes >= criteria.FEW_ROWS), verdicts, "too small")


def _as_noun(name: Any) -> str:
    """A bare number would get lost among the counts of repeats."""
    text = as_text(name)
    return text if any(map(str.isalpha, text)) else f"group {text}"


def _partners(rows: NDArray[Any], names: list[str]) -> dict[int, Partners]:
    """From rows of (group, other, count): each group's others, the highest count first."""
    rows = rows[np.lexsort((-rows[:, 2], rows[:, 0]))]
    partners = defaultdict(list)
    for group, other, count in rows.tolist():
        partners[group].append((names[other], count))
    return partners


def _sentence(name: str, row: Any, size: int, next_to: Partners, touching: Partners) -> str:
    if row.verdict == "too small":
        return f"Group {name} has too few rows to judge ({row.rows})."
    # Among mixed rows, the nearest group is only the commonest one.
    often = [pair for pair in next_to[:2] if 2 * pair[1] >= size]
    near = [] if row.verdict == "mixed" else often or next_to[:1]
    if size > 1:
        shape = f"Group {name} is one piece in {row.one_piece} of {size} repeats"
        places = " and to ".join(f"{other} in {count}" for other, count in near)
        count = row.apart_in_repeats
        on_maps = f"It stands apart in {count or 'none'} of them"
    else:
        shape = f"On this one map, group {name} is {'' if row.one_piece else 'not '}one piece"
        places = " and to ".join(other for other, _ in near)
        on_maps = f"It {'stands' if row.apart_in_repeats else 'does not stand'} apart"
    parts = [f"{shape} and lies next to {places}." if places else f"{shape}."]

    own = f"{percent(row.own_share_in_data)} of its rows’ nearest neighbours are its own"
    others = listed([other for other, _ in touching], 3) or "other groups"
    if row.verdict == "split":
        parts.append("The pieces are separate in the data too.")
    elif row.verdict == "torn":
        parts.append("In the data the pieces are linked, so the break may come from the mapping.")
    if row.verdict == "mixed":
        parts.append(f"In the data it is mixed with other groups: {own}.")
    elif next_to or touching or row.apart_in_data:  # there are other groups
        agrees = (2 * row.apart_in_repeats > size) == row.apart_in_data
        found = (
            "a gap parts it from all others"
            if row.apart_in_data
            else f"no clear gap parts it from {others}"
        )
        link = "and the data agrees:" if agrees else "but in the data"
        parts.append(f"{on_maps}, {link} {found} ({own}).")
    if places and not touching:
        parts.append("No neighbour links it to another group, so its place may be chance.")
    return " ".join(parts)
