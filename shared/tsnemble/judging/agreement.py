"""How well an ensemble's repeats agree, which is an outlier, and whether they are enough."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsnemble.judging import criteria
from tsnemble.wording import counted


@dataclass(frozen=True, eq=False)
class Agreement:
    """What is known of an ensemble as a whole.

    Attributes:
        k: how many of a row's nearest on the map count as its neighbours here.
        repeats: each repeat's mean agreement with the others on `neighbours` (the share in common)
            and on `layout` (the correlation of pair distances), and whether it is an `outlier`.
        halves_layout: the correlation of the combined distances of two halves of the repeats.
        halves_stability: by how much a row's stability differs between two halves, on average.
        unsettled_groups: the labels on which two halves come to different verdicts.
        doubts: what the two halves disagree on, in words.
        enough_repeats: whether half of the repeats already give the answer of the other half.
        by_perplexity: the share of neighbours in common between repeats on the same side of the
            median perplexity, and between those on opposite sides; if it was varied.
    """

    k: int
    repeats: pd.DataFrame
    halves_layout: float
    halves_stability: float | None
    unsettled_groups: list[Any]
    doubts: list[str]
    enough_repeats: bool
    by_perplexity: list[float] | None = None

    @classmethod
    def judged(cls, measured: Mapping[str, Any], unsettled_groups: list[Any]) -> "Agreement":
        """Apply the criteria to what was `measured`, which may be an earlier `as_facts()`."""
        table = pd.DataFrame(measured["repeats"])[list(criteria.OUTLIER_GAPS)]
        below, several = table.median() - table, len(table) >= criteria.LEAST_REPEATS
        deviations = criteria.OUTLIER_DEVIATIONS * below.abs().median() / 0.6745
        limits = np.maximum(deviations, pd.Series(criteria.OUTLIER_GAPS))
        table["outlier"] = (below > limits).any(axis=1) & several
        doubted = {
            "the overall layout": measured["halves_layout"] < criteria.LAYOUT_SETTLED,
            "the rows’ stability": (measured["halves_stability"] or 0) > criteria.STABILITY_SETTLED,
            counted(len(unsettled_groups), "verdict"): bool(unsettled_groups),
        }
        doubts = [what for what, in_doubt in doubted.items() if in_doubt]
        concluded = {
            "repeats": table,
            "unsettled_groups": unsettled_groups,
            "doubts": doubts,
            "enough_repeats": several and not doubts,
        }
        return cls.from_facts({**measured, **concluded})

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> "Agreement":
        return cls(**{**facts, "repeats": pd.DataFrame(facts["repeats"]).rename_axis("repeat")})

    def as_facts(self) -> dict[str, Any]:
        return vars(self) | {"repeats": self.repeats.to_dict("list")}

    @property
    def neighbours(self) -> float:
        """The share of a row's map neighbours that two repeats have in common: mean stability."""
        return float(self.repeats["neighbours"].mean())

    @property
    def layout(self) -> float:
        """The mean correlation between two repeats' pair distances."""
        return float(self.repeats["layout"].mean())

    @property
    def outliers(self) -> list[int]:
        return [int(repeat) for repeat in self.repeats.index[self.repeats["outlier"]]]
