"""How true a map's overall layout is: Spearman's correlation of its distances with the data's.

This is the CPD of Kobak and Berens (2019), on some 60,000 pairs, which give it to about 0.005.
"""

from typing import NamedTuple

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.neighbours.spaces import Space

_EVERY_PAIR_UP_TO = 350  # rows
_GROUPS, _GROUP_ROWS = 128, 32  # a space measures all pairs of a few rows at once


class RankedPairs(NamedTuple):
    pairs: Ints  # (2, P)
    ranks: Floats  # of their distances in the data

    @classmethod
    def of(cls, space: Space) -> "RankedPairs":
        n, rng = len(space), np.random.default_rng(1)
        groups = [np.arange(n)]
        if n > _EVERY_PAIR_UP_TO:
            groups = [rng.choice(n, _GROUP_ROWS, replace=False) for _ in range(_GROUPS)]
        upper = np.triu_indices(len(groups[0]), 1)
        squared = [space.squared(space.features[rows], rows)[upper] for rows in groups]
        pairs = np.hstack([rows[np.array(upper)] for rows in groups]).astype(np.int32)
        return cls(pairs, _ranks(np.concatenate(squared)).astype(np.float32))

    def correlation(self, y: Floats) -> float:
        """0 if either side's distances are all equal."""
        gaps = np.subtract(*y.take(self.pairs, axis=0), dtype=np.float64)
        ours, theirs = _ranks(np.einsum("ij,ij->i", gaps, gaps)), self.ranks.astype(np.float64)
        return float(ours @ theirs / (np.sqrt((ours @ ours) * (theirs @ theirs)) or 1))


def _ranks(values: Doubles) -> Doubles:
    """From their mean. Equal values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2 - len(values) / 2)[which])
