"""The rows to draw when there are too many: a stratified sample, which loses no rare group."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tsnemble.grouping import Grouping

_KEPT_WHOLE = 500  # a group of up to this many rows, as far as half of the sample allows


@dataclass(frozen=True)
class Sample:
    rows: NDArray[np.int64]  # in their own order
    weights: NDArray[np.float64]  # how many rows each stands for; they add up to all

    @classmethod
    def of(cls, n_rows: int, most: int, groupings: Iterable[Grouping]) -> Self:
        """Each stratum gets a quota, and the same share of what it has beyond that."""
        if n_rows <= most:
            return cls(np.arange(n_rows), np.ones(n_rows))
        strata = _strata(n_rows, groupings, most // 2)
        sizes = np.bincount(strata)
        quotas = np.minimum(sizes, np.clip(most // 2 // len(sizes), 1, _KEPT_WHOLE))
        share = (most - quotas.sum()) / (n_rows - quotas.sum())
        taken = quotas + ((sizes - quotas) * share).astype(np.int64)

        shuffled = np.random.default_rng(0).permutation(n_rows)
        by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
        places = np.arange(n_rows) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        rows = np.sort(by_stratum[places < np.repeat(taken, sizes)])
        return cls(rows, (sizes / taken)[strata[rows]])


def _strata(n_rows: int, groupings: Iterable[Grouping], most: int) -> NDArray[np.intp]:
    """A row's stratum is the smallest group that it is in.

    Groupings count while their groups are no more than `most`, since each needs a row.
    """
    strata, smallest, count = np.zeros(n_rows, np.int64), np.full(n_rows, n_rows), 1
    for grouping in sorted(groupings, key=lambda grouping: len(grouping.names)):
        sizes = np.bincount(grouping.codes)
        if count + len(sizes) > most:
            break
        smaller = sizes[grouping.codes] < smallest
        strata[smaller] = count + grouping.codes[smaller]
        smallest = np.minimum(smallest, sizes[grouping.codes])
        count += len(sizes)
    return np.unique(strata, return_inverse=True)[1]
