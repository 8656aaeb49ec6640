"""The attractive half of the cost and its gradient: sums over the affinities p_ij."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.sparse

from tsnemble.numerics.arrays import Doubles, Floats, Ints, Points, as_points, kernel
from tsnemble.numerics.forces.tail import log2_weight
from tsnemble.numerics.simd import (
    WIDTH,
    gather,
    load,
    padded,
    repeat,
    squared_norm,
    store,
    total,
    zeros_like,
)
from tsnemble.numerics.threads import Block, Threads, blocks

_LINKS_PER_BLOCK = 200_000


@dataclass(frozen=True)
class Links:
    """A matrix, cut into slices of 16 rows so that each row has a lane to itself.

    This is sliced ELLPACK (Kreutzer et al. 2014). Slice s owns `starts[s]:starts[s + 1]` of the
    other arrays: the first entry of each of its rows, then the second of each, and so on, with
    zeros where a row has run out. A dense matrix needs no `targets`, and has none.
    """

    starts: Ints
    targets: Ints
    weights: Floats

    @classmethod
    def from_sparse(cls, matrix: scipy.sparse.csr_array, order: Ints, threads: Threads) -> "Links":
        """Lay out `matrix[order][:, order]`."""
        lengths = np.zeros(padded(len(order)), np.int64)
        lengths[: len(order)] = np.diff(matrix.indptr)[order]
        starts = np.r_[0, np.cumsum(lengths.reshape(-1, WIDTH).max(axis=1) * WIDTH)]
        links = cls(starts, np.zeros(starts[-1], np.int32), np.zeros(starts[-1], np.float32))
        source = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
        renaming = order, np.argsort(order).astype(np.int32)
        threads.map(
            lambda *rows: _lay_out(*source, matrix.data, *renaming, *rows, *links.arrays),
            blocks(len(order), 256 * WIDTH),
        )
        return links

    @classmethod
    def from_dense(cls, matrix: Floats) -> "Links":
        n = len(matrix)
        weights = np.zeros((padded(n) // WIDTH, n, WIDTH), np.float32)
        for index, (start, stop) in enumerate(blocks(n, WIDTH)):
            weights[index, :, : stop - start] = matrix[start:stop].T
        return cls(np.arange(len(weights) + 1) * n * WIDTH, np.empty(0, np.int32), weights.ravel())

    @property
    def arrays(self) -> tuple[Ints, Ints, Floats]:
        return self.starts, self.targets, self.weights

    def split(self, threads: Threads) -> list[Block]:
        """Ranges of slices that are each worth a thread's while."""
        pieces = threads.split(len(self.weights), _LINKS_PER_BLOCK)
        cuts = np.searchsorted(self.starts, [start for start, _ in pieces]).tolist()
        return list(pairwise([*cuts, len(self.starts) - 1]))

    def attract(
        self, y: Floats, alpha: float, pull: Floats, stiffness: Floats, start: int, stop: int
    ) -> None:
        """For the rows of these slices, with d_ij = |y_i − y_j|, write

        pull_i = Σ_j p_ij (y_i − y_j) / (1 + α d_ij²)      stiffness_i = Σ_j p_ij / (1 + α d_ij²)
        """
        points, out = as_points(y), as_points(pull)
        _attract(*self.arrays, points, np.float32(alpha), start, stop, out, stiffness)

    def energy(self, y: Floats, alpha: float, threads: Threads) -> float:
        """−Σ_ij p_ij ln w_ij."""
        sums, points = np.empty(len(self.starts) - 1), as_points(y)
        threads.map(
            lambda *slices: _log2_weights(*self.arrays, points, np.float32(alpha), *slices, sums),
            self.split(threads),
        )
        return float(-np.log(2) * sums.sum())


@kernel
def _lay_out(
    indptr: Ints,
    indices: Ints,
    data: Floats,
    order: Ints,
    places: Ints,
    start: int,
    stop: int,
    starts: Ints,
    targets: Ints,
    weights: Floats,
) -> None:
    for place in range(start, stop):
        slot = starts[place // WIDTH] + place % WIDTH
        for entry in range(indptr[order[place]], indptr[order[place] + 1]):
            targets[slot], weights[slot] = places[indices[entry]], data[entry]
            slot += WIDTH


@kernel
def _attract(
    starts: Ints,
    targets: Ints,
    weights: Floats,
    y: Points,
    alpha: np.float32,
    start: int,
    stop: int,
    pull: Points,
    stiffness: Floats,
) -> None:
    for index in range(start, stop):
        here, force, springs = load(y, index * WIDTH), zeros_like(y), zeros_like(stiffness)
        for column, slot in enumerate(range(starts[index], starts[index + 1], WIDTH)):
            gap = here - (gather(y, targets, slot) if len(targets) else repeat(y, column))
            spring = load(weights, slot) / (1.0 + alpha * squared_norm(gap))
            force += spring * gap
            springs += spring
        store(pull, index * WIDTH, force)
        store(stiffness, index * WIDTH, springs)


@kernel
def _log2_weights(
    starts: Ints,
    targets: Ints,
    weights: Floats,
    y: Points,
    alpha: np.float32,
    start: int,
    stop: int,
    sums: Doubles,
) -> None:
    for index in range(start, stop):
        here, terms = load(y, index * WIDTH), zeros_like(weights)
        for column, slot in enumerate(range(starts[index], starts[index + 1], WIDTH)):
            gap = here - (gather(y, targets, slot) if len(targets) else repeat(y, column))
            terms += load(weights, slot) * log2_weight(squared_norm(gap), alpha)
        sums[index] = total(terms)
