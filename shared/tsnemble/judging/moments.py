"""The means and variances of each group's features, and the effect sizes that follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from tsnemble.dataset.values import Indexable
from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.threads import Threads, blocks, blocks_holding

_BLOCK_VALUES = 2**19
_LEAST_VARIANCE = 1e-4  # of the squared difference, so that a perfect marker's effect is 100


@dataclass(frozen=True)
class Moments:
    """Sums over the rows of each of G groups, for each of F features."""

    rows: Doubles  # (G, 1)
    sums: Doubles  # (G, F), of the values less `origin`
    squares: Doubles  # (G, F), likewise
    nonzero: Doubles  # (G, F)
    origin: Doubles  # (F,): it keeps a large offset from swamping the variance

    @classmethod
    def of(cls, matrix: Indexable, codes: Ints, threads: Threads) -> "Moments":
        n, count, dense = len(codes), int(codes.max()) + 1, isinstance(matrix, np.ndarray)
        origin = np.float64(matrix[0]) if dense else np.zeros(matrix.shape[1])
        # In group order a block holds few groups, so its sums are small however many there are.
        order, totals = np.argsort(codes, kind="stable"), np.zeros((3, count, matrix.shape[1]))

        def add_up(start: int, stop: int) -> tuple[Ints, Doubles]:
            rows = order[start:stop]
            groups, places = np.unique(codes[rows], return_inverse=True)
            members = scipy.sparse.csr_array((np.ones(len(rows)), (places, np.arange(len(rows)))))
            block = matrix[rows].astype(np.float64)
            values = block - origin if dense else block
            sums = [members @ terms for terms in (values, values * values, block != 0)]
            return groups, np.stack([terms if dense else terms.toarray() for terms in sums])

        parts = blocks_holding(_BLOCK_VALUES, n, matrix.size)
        for start, stop in blocks(len(parts), threads.size):
            for groups, sums in threads.map(add_up, parts[start:stop]):
                totals[:, groups] += sums
        sizes = np.bincount(codes)[:, None].astype(np.float64)
        return cls(sizes, totals[0], totals[1], totals[2], np.asarray(origin))

    def of_groups(self, groups: Ints) -> "Moments":
        rows, sums, squares, nonzero = (terms[groups] for terms in self._terms())
        return Moments(rows, sums, squares, nonzero, self.origin)

    def of_all_but(self, groups: Ints) -> "Moments":
        """For each of these groups, the sums over all other rows."""
        pairs = zip(self._totals, self._terms(), strict=True)
        rows, sums, squares, nonzero = (total - terms[groups] for total, terms in pairs)
        return Moments(rows, sums, squares, nonzero, self.origin)

    @cached_property
    def _totals(self) -> list[Doubles]:
        return [terms.sum(axis=0) for terms in self._terms()]

    @property
    def means(self) -> Doubles:
        return self.sums / self.rows + self.origin

    @property
    def variances(self) -> Doubles:
        deviations = np.maximum(self.squares - self.sums**2 / self.rows, 0)
        return np.asarray(deviations / np.maximum(self.rows - 1, 1))

    def _terms(self) -> tuple[Doubles, ...]:
        return self.rows, self.sums, self.squares, self.nonzero


def effect_sizes(ours: Moments, theirs: Moments) -> Doubles:
    """Cohen's d, (G, F), with the two variances weighted alike whatever the groups' sizes.

    d = (mean_ours − mean_theirs) / sqrt((variance_ours + variance_theirs) / 2)
    """
    difference = ours.sums / ours.rows - theirs.sums / theirs.rows
    variance = np.maximum((ours.variances + theirs.variances) / 2, _LEAST_VARIANCE * difference**2)
    return np.asarray(difference / np.sqrt(np.maximum(variance, 1e-300)))
