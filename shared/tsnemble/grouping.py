"""Whether labels name groups or measure something, and the order that people expect them in."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import UNLABELLED, as_text

FEW_VALUES = 50  # up to this many distinct numbers may well be names, such as doses or clusters


@dataclass(frozen=True)
class Grouping:
    """Row i is in the group `names[codes[i]]`. Unlabelled rows have the code after the last name.

    Labels that measure something, such as pseudotime, give `values` and no names.
    """

    names: list[Any] = field(default_factory=list)
    codes: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    values: NDArray[np.float64] | None = None
    found: bool = False  # the groups are clusters that tsnemble found

    @classmethod
    def of_clusters(cls, clusters: NDArray[Any]) -> "Grouping":
        """They are numbered from 0, and −1 is none."""
        count = int(clusters.max()) + 1
        codes = np.where(clusters < 0, count, clusters).astype(np.int32)
        return cls(list(range(count)), codes, found=True)

    @classmethod
    def of(cls, labels: NDArray[Any] | None) -> "Grouping":
        if labels is None:
            return cls()
        codes, distinct = pd.factorize(labels)
        named = np.flatnonzero(distinct.astype(object) != UNLABELLED)
        numbers = np.asarray(pd.to_numeric(distinct, errors="coerce"), np.float64)
        if len(named) and not np.isnan(numbers[named]).any():
            rows = np.bincount(codes)[named].sum()
            whole = (numbers[named] == np.round(numbers[named])).all()
            unrepeated = 2 * len(named) > rows
            many = len(named) > FEW_VALUES
            if (many and unrepeated) if whole else (many or unrepeated):
                return cls(values=np.where(np.isfinite(numbers), numbers, np.nan)[codes])
            named = named[np.argsort(numbers[named], kind="stable")]
        else:
            named = np.array(sorted(named, key=lambda code: _natural(distinct[code])), np.int64)
        ranks = np.full(len(distinct), len(named), np.int32)
        ranks[named] = np.arange(len(named))
        return cls(distinct[named].tolist(), ranks[codes])

    @cached_property
    def nouns(self) -> list[str]:
        """What each code is called in a sentence."""
        rest = "the rows in no cluster" if self.found else "the unlabelled rows"
        return [*(as_noun(name, self.found) for name in self.names), rest]


def as_noun(name: Any, found: bool = False) -> str:
    """A bare number would get lost among the counts in a sentence."""
    text = as_text(name)
    return text if any(map(str.isalpha, text)) else f"{'cluster' if found else 'group'} {text}"


def _natural(name: str) -> tuple[str, str]:
    """Puts c2 before c10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
