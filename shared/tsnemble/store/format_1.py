"""Runs that release 0.1.0 stored, read as if they were in today's format. Nothing is rewritten.

Format 1 has no plans: each number of repeats under `sizes/` stands for a revision of that number.
It also stored only the evidence on each group, and drew verdicts from it at every reading. So that
release's rules and sentences are frozen here, and must not follow the criteria in `judging`.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import as_text
from tsnemble.grouping import Grouping
from tsnemble.params import MapParams
from tsnemble.plan import Member, Plan
from tsnemble.store.folder import Arrays
from tsnemble.store.run import INPUTS, Output, Run
from tsnemble.wording import counted, listed, percent

# The values of later parameters that give what that release did.
_AS_THEN: dict[str, Any] = {"vary": "seed", "layout_weight": 0.0, "preprocess": "none"}
_OF_A_SINGLE_MAP = {
    "repeat-0": "embedding",
    **{f"{stage}-1": stage for stage in ("summary", "measures", "groups")},
}

Partners = list[tuple[str, int]]


class Format1Run(Run):
    @property
    def params(self) -> MapParams:
        params = super().params
        return params.model_copy(update={k: v for k, v in _AS_THEN.items() if hasattr(params, k)})

    def revisions(self) -> list[int]:
        later = map(int, (self.folder / "sizes").listing())
        return sorted({self.manifest["params"].get("n_repeats", 1), *later})

    def plan_at(self, revision: int) -> Plan:
        params = self.manifest["params"]
        seeds, init = [params["random_state"]], params["init"]
        if revision > 1:
            sequences = np.random.SeedSequence(seeds[0]).spawn(revision)
            seeds, init = [int(sequence.generate_state(1)[0]) for sequence in sequences], "random"
        shared = {"perplexity": params["perplexity"], "rows": self.shape[0], "init": init}
        return Plan(
            revision=revision,
            members=[Member(seed=seed, **shared) for seed in seeds],
            labels=INPUTS,
            reading=self.manifest["data"]["reading"],
        )

    def done(self) -> set[str]:
        return {task.replace("summary", "verdicts") for task in self._renamed} | self._renamed

    def has(self, task: str) -> bool:
        return task in self.done()

    def marker(self, task: str) -> dict[str, Any]:
        marker = super().marker(self._stored_name(task))
        return marker | {"arrays": ["neighbours"]} if task == "affinities" else marker

    def output(self, task: str) -> Output:
        if task == "neighbours":  # a download of that release came without them
            kept = (self.folder / self.marker("affinities")["folder"]).listing()
            return Output({"nearest": self.array("affinities", "neighbours")} if kept else {})
        if task.startswith("verdicts"):
            size = self.plan.size
            labels = self.output(INPUTS).arrays.get("labels")
            evidence, measures = self.output(f"groups-{size}"), self.output(f"measures-{size}")
            return Output(facts=_judgement(Grouping.of(labels), evidence.arrays, measures))
        output = super().output(task)
        if task.startswith("summary"):
            return Output(output.arrays, {**output.facts, "layout_weight": 0.0})
        if task.startswith("repeat"):
            return Output({**output.arrays, "sampled": np.ones(self.shape[0], bool)}, output.facts)
        return output

    def result_keys(self, tasks: Iterable[str]) -> list[str]:
        sizes = [size for size in self.revisions() if size <= self.plan.size]
        wanted = {*tasks, f"groups-{self.plan.size}"} & self._renamed
        records = ["run.json", "zarr.json", *(f"sizes/{size}" for size in sizes[1:])]
        return [*records, *self._keys_of(sorted(map(self._stored_name, wanted)))]

    @cached_property
    def _renamed(self) -> set[str]:
        """The finished tasks, by today's names."""
        names = {old: new for new, old in _OF_A_SINGLE_MAP.items()}
        return {names.get(task, task) for task in super().done()}

    def _stored_name(self, task: str) -> str:
        return _OF_A_SINGLE_MAP.get(task, task) if self.manifest["kind"] == "embedding" else task


def _judgement(grouping: Grouping, evidence: Arrays, measures: Output) -> dict[str, Any]:
    table = pd.DataFrame(columns=["label", "rows", "one_piece", "apart", "verdict", "sentence"])
    unsettled = []
    if grouping.names:
        table = _group_table(grouping, evidence, measures.arrays)
    if grouping.names and measures.facts:
        sizes = np.bincount(grouping.codes)
        even, odd = (_verdicts(sizes, evidence, slice(first, None, 2)) for first in (0, 1))
        unsettled = [name for name, a, b in zip(grouping.names, even, odd, strict=False) if a != b]
    return {
        "criteria": 1,
        "columns": table.to_dict("list"),
        "types": table.dtypes.astype(str).to_dict(),
        "agreement": _agreement(dict(measures.facts), unsettled) if measures.facts else None,
    }


def _agreement(facts: dict[str, Any], unsettled: list[Any]) -> dict[str, Any]:
    table = pd.DataFrame({name: facts.pop(name) for name in ("neighbours", "layout")})
    below = table.median() - table
    limits = np.maximum(3.5 * below.abs().median() / 0.6745, [0.03, 0.1])
    table["outlier"] = (below > limits).any(axis=1) & (len(table) >= 4)
    doubts = ["the overall layout"] * (facts["halves_layout"] < 0.9)
    doubts += ["the rows’ stability"] * ((facts["halves_stability"] or 0) > 0.1)
    doubts += [counted(len(unsettled), "verdict")] * bool(unsettled)
    enough = len(table) >= 4 and not doubts
    concluded = {"unsettled_groups": unsettled, "doubts": doubts, "enough_repeats": enough}
    return facts | concluded | {"repeats": table.to_dict("list")}


def _group_table(grouping: Grouping, evidence: Arrays, per_row: Arrays) -> pd.DataFrame:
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
            "apart": evidence["apart_in_data"] & (evidence["apart"].mean(axis=0) >= 0.8),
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
            **{name: evidence[name] for name in evidence if name.endswith("_in_compare")},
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
    return (
        table.assign(sentence=sentences)
        .set_axis(pd.Index(grouping.names, name="label"))
        .reset_index()
    )


def _verdicts(sizes: NDArray[Any], evidence: Arrays, repeats: slice) -> NDArray[Any]:
    broken = evidence["one_piece"][repeats].mean(axis=0) <= 0.5
    apart, in_data = evidence["apart"][repeats].mean(axis=0), evidence["apart_in_data"]
    by_chance = (sizes - 1) / (sizes.sum() - 1)
    mixed = evidence["own_share_in_data"] < by_chance + 0.25 * (1 - by_chance)
    first_that_holds = {
        "too small": ~evidence["judged"],
        "mixed": ((mixed & (apart <= 0.5)) | (broken & ~evidence["cut"])) & (len(sizes) > 1),
        "split": broken & ~evidence["whole_in_data"],
        "torn": broken,
        "only group": np.full(len(sizes), len(sizes) == 1),
        "apart": in_data & (apart >= 0.8),
        "understated": in_data,
        "overstated": apart > 0.5,
    }
    verdicts = np.select(list(first_that_holds.values()), list(first_that_holds), "touching")
    clear = np.isin(verdicts, ["apart", "mixed", "only group"])
    return np.where(clear | (sizes >= 10), verdicts, "too small")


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
