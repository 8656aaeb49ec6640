"""How well an ensemble's repeats agree, which is an outlier, and whether they are enough."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsnemble.wording import counted

LEAST_REPEATS = 4  # to tell an outlier, or to compare halves
_LAYOUT_SETTLED, _STABILITY_SETTLED = 0.9, 0.1
_OUTLIER_DEVIATIONS = 3.5  # Iglewicz and Hoaglin's limit on the modified z-score
_OUTLIER_GAPS = {"neighbours": 0.03, "layout": 0.1}  # less is not worth a reader's attention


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
    """

    k: int
    repeats: pd.DataFrame
    halves_layout: float
    halves_stability: float | None
    unsettled_groups: list[Any]

    @classmethod
    def of(cls, facts: Mapping[str, Any], unsettled_groups: list[Any]) -> "Agreement":
        table = pd.DataFrame({name: facts[name] for name in _OUTLIER_GAPS}).rename_axis("repeat")
        below = table.median() - table
        deviation = below.abs().median() / 0.6745
        limits = np.maximum(_OUTLIER_DEVIATIONS * deviation, pd.Series(_OUTLIER_GAPS))
        table["outlier"] = (below > limits).any(axis=1) & (len(table) >= LEAST_REPEATS)
        halves = facts["halves_layout"], facts["halves_stability"]
        return cls(facts["k"], table, *halves, unsettled_groups)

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

    @property
    def doubts(self) -> list[str]:
        """What one half of the repeats and the other disagree on, in words."""
        doubted = {
            "the overall layout": self.halves_layout < _LAYOUT_SETTLED,
            "the rows’ stability": (self.halves_stability or 0) > _STABILITY_SETTLED,
            counted(len(self.unsettled_groups), "verdict"): bool(self.unsettled_groups),
        }
        return [what for what, in_doubt in doubted.items() if in_doubt]

    @property
    def enough_repeats(self) -> bool:
        """Whether half of the repeats already give the answer of the other half."""
        return len(self.repeats) >= LEAST_REPEATS and not self.doubts
