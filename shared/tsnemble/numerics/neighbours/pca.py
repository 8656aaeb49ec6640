"""Principal components, fitted on a sample of the rows and applied block by block.

Subspace iteration (Halko et al. 2011), as in scikit-learn's randomized PCA. That one needs the
whole sample in memory, and gives the same bits only on one thread; this one needs neither.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from tsnemble.dataset import Matrix
from tsnemble.dataset.scales import far_rows
from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.threads import Block, Threads, blocks, blocks_holding

_VALUES_PER_BLOCK = 2**19
_SPARE_AXES = 10


def largest(features: Matrix) -> float:
    return max(float(features.max()), -float(features.min()))


def unit_scale(features: Matrix) -> float:
    """The power of two that brings the largest value near 1. Multiplying by it rounds nothing."""
    return float(np.ldexp(1.0, -max(int(np.frexp(largest(features))[1]), -990)))


@dataclass(frozen=True)
class Projection:
    """x ↦ (scale · x − centre) · axes."""

    scale: float
    centre: Doubles
    axes: Doubles

    @classmethod
    def fit(
        cls, features: Matrix, count: int, threads: Threads, rough: bool = False, seed: int = 0
    ) -> "Projection":
        """Find `count` axes; those that the data has no room for are zero.

        `rough` ones are good enough for a start or a sketch.
        """
        (n, width), rng = features.shape, np.random.default_rng(seed)
        most_rows, passes = (5_000, 3) if rough else (100_000, 8)
        sample = np.sort(rng.permutation(n)[:most_rows])
        if not rough:  # a fill value would take an axis, and round the other rows' places away
            sample = np.setdiff1d(sample, far_rows(features)[0])
        parts = [(sample[start:stop],) for start, stop in _blocks(features, len(sample))]
        scale = unit_scale(features)
        centre = threads.sum(lambda rows: _scaled(features[rows], scale).sum(axis=0), parts)
        guess = rng.normal(size=(width, min(count + _SPARE_AXES, width, len(sample))))
        found = cls(scale, centre / len(sample), guess)
        del guess

        def spread(rows: Ints) -> Doubles:
            block, offset = found._centred(features[rows])
            scores = block @ found.axes - offset @ found.axes
            product = np.asarray(block.T @ scores)
            for start, stop in blocks(width, 2**14):  # with no second array of its size
                product[start:stop] -= np.outer(offset[start:stop], scores.sum(axis=0))
            return product

        for _ in range(passes):
            found = replace(found, axes=np.asfortranarray(threads.sum(spread, parts)))
            basis = scipy.linalg.qr(found.axes, overwrite_a=True, mode="economic")[0]
            found = replace(found, axes=np.ascontiguousarray(basis))
            del basis  # in very wide data, each such array is larger than the data
        # Not by the scores' covariance, whose squares lose the other axes if one row is far away.
        scores = np.concatenate(threads.map(lambda rows: found._project(features[rows]), parts))
        axes = found.axes @ np.linalg.svd(np.linalg.qr(scores, "r"))[2][:count].T
        axes *= np.sign(axes[abs(axes).argmax(axis=0), range(axes.shape[1])])
        return replace(found, axes=np.pad(axes, [(0, 0), (0, count - axes.shape[1])]))

    def apply(self, features: Matrix, threads: Threads) -> Doubles:
        projected = np.empty((features.shape[0], self.axes.shape[1]))

        def project(start: int, stop: int) -> None:
            projected[start:stop] = self._project(features[start:stop])

        threads.map(project, _blocks(features, len(projected)))
        return projected

    def leftovers(self, features: Matrix, projected: Doubles, threads: Threads) -> Doubles:
        """How far each row is from the span of the axes, given what `apply` made of it."""

        def squared_lengths(start: int, stop: int) -> Doubles:
            block, offset = self._centred(features[start:stop])
            return np.asarray((block * block).sum(axis=1) - 2 * block @ offset + offset @ offset)

        whole = np.concatenate(threads.map(squared_lengths, _blocks(features, len(projected))))
        rest = whole - np.vecdot(projected, projected)
        return np.sqrt(np.where(rest > 1e-10 * whole, rest, 0))  # less is rounding

    def _project(self, rows: Matrix) -> Doubles:
        block, offset = self._centred(rows)
        return np.asarray(block @ self.axes - offset @ self.axes)

    def _centred(self, rows: Matrix) -> tuple[Matrix, Doubles]:
        """The rows, and what has yet to be subtracted from each: sparse ones would fill in."""
        block = _scaled(rows, self.scale)
        if not isinstance(block, np.ndarray):
            return block, self.centre
        block -= self.centre
        return block, np.zeros_like(self.centre)


def _scaled(rows: Matrix, scale: float) -> Matrix:
    block = rows.astype(np.float64)
    block *= scale
    return block


def _blocks(features: Matrix, count: int) -> list[Block]:
    return blocks_holding(_VALUES_PER_BLOCK, count, features.size * count // features.shape[0], 256)
