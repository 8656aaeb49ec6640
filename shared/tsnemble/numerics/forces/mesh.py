"""Repulsion on a plane, in linear time: a particle mesh, with the nearest pairs added (P³M).

Hockney and Eastwood (1988), "Computer Simulation Using Particles". Unit charges are spread onto
a grid with cubic B-splines and convolved once with the kernel, which gives the potential
φ(y) = Σ_j w(y − y_j). Z is Σ_i φ(y_i) less the points' own terms, and the push is −½ ∇φ(y_i),
which the splines' derivative yields with no further transform.

A grid that resolves the kernel's peak is too large once the map has spread. The mesh then carries
the kernel with its peak capped, and `NearPairs` adds the rest. So the work follows the number
of points, not the map's size.
"""

import math
from functools import partial
from typing import Self

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Points, as_points
from tsnemble.numerics.forces.convolution import Convolution
from tsnemble.numerics.forces.near_pairs import Cap, NearPairs
from tsnemble.numerics.forces.splines import add_push, crowding, spread
from tsnemble.numerics.forces.tail import log_weight
from tsnemble.numerics.geometry import bounds
from tsnemble.numerics.threads import Threads

_RESOLVED = 0.35  # the spacing that resolves the peak of t-SNE's kernel
_CUTOFF = 2.5  # in grid spacings
_FEWEST_NODES = 12  # along the longest axis

# Costs are counted in near pairs.
_NODE_COST = 150.0  # a node's share of the transforms
_POINT_COST = 60.0  # sorting a point for the near pairs
_POWER_COST = 1.8  # a near pair when α > 1, which mostly takes a logarithm and an exponential


class Mesh:
    """A grid fitted round a map, good for as long as it `suits` the map."""

    @classmethod
    def within(cls, budget: float, y: Floats, alpha: float) -> Self | None:
        """The cheapest mesh for this map, unless it costs more than `budget` near pairs."""
        origin, size, _ = _frame(y)
        (height, width), points = size.tolist(), as_points(y)
        spacing = max(height, width) / _FEWEST_NODES
        finest = min(_RESOLVED / math.sqrt(max(alpha, 1)), spacing)

        def grid_cost(spacing: float) -> float:
            return float(_NODE_COST * (height / spacing + 5) * (width / spacing + 5))

        best = grid_cost(finest), finest, 0.0
        while spacing > finest and grid_cost(spacing) < min(budget, best[0]):
            cutoff = _CUTOFF * spacing
            if grid_cost(spacing) > 8 * len(y):  # on coarser grids the near pairs would dominate
                cells = int(height / cutoff) + 1, int(width / cutoff) + 1
                pairs = 9 * crowding(points, origin, np.float32(1 / cutoff), *cells)
                near_cost = pairs * (1 if alpha <= 1 else _POWER_COST) + _POINT_COST * len(y)
                best = min(best, (grid_cost(spacing) + near_cost, spacing, cutoff))
            spacing /= 1.2
        return cls(y, alpha, *best[1:]) if best[0] < budget else None

    def __init__(self, y: Floats, alpha: float, spacing: float, cutoff: float) -> None:
        """With a `cutoff` of 0, the grid carries the whole kernel."""
        origin, size, self._least_extent = _frame(y)
        self._box = list(zip(origin.tolist(), (origin + size).tolist(), strict=True))
        n, self._alpha = len(y), alpha
        cap, shape = Cap.of(cutoff, alpha), (size / spacing).astype(np.int64) + 5
        self._near = NearPairs(n, origin, size, cap, alpha) if cutoff else None
        down, across = (np.arange(steps) * spacing for steps in Convolution.reach(shape))
        squared = np.add.outer(down**2, across**2)
        weights = np.exp(log_weight(squared, alpha))
        inside = squared < cap.squared_cutoff
        weights[inside] = cap.at(squared[inside])
        # On a small map w is nearly constant, and float32 would keep little of what varies.
        baseline = float(weights.min())
        self._convolution = Convolution(shape, weights - baseline)
        self._frame = origin, np.float32(1 / spacing), self._convolution.charges.shape[1]
        # What Z lacks: the baseline for every pair, less each point's term with itself.
        self._rest_of_z = n * n * baseline - n

    def suits(self, y: Floats, alpha: float) -> bool:
        extent = 0.0
        for low, high, (start, stop) in zip(*bounds(y).tolist(), self._box, strict=True):
            if not (start < low and high < stop):
                return False
            extent = max(extent, high - low)
        return alpha == self._alpha and extent >= self._least_extent

    def repel(self, y: Floats, threads: Threads, push: Floats) -> float:
        """Write each point's push and return Z."""
        points, out, near = as_points(y), as_points(push), self._near
        if near:
            near.sort(points)
            with threads.alongside(partial(near.push, out), near.split(threads)):
                potential, energy = self._potential(points, threads)
            energy += float(near.sums.sum())
        else:
            out.view(np.uint8).fill(0)
            potential, energy = self._potential(points, threads)
        threads.map(
            lambda start, stop: add_push(
                points[start:stop], *self._frame, potential, out[start:stop]
            ),
            threads.split(len(y), 8000),
        )
        return energy + self._rest_of_z

    def _potential(self, points: Points, threads: Threads) -> tuple[Floats, float]:
        spread(points, *self._frame, self._convolution.charges.ravel())
        return self._convolution(threads)


def _frame(y: Floats) -> tuple[Floats, Doubles, float]:
    """The corner and size of a box with room to grow, and the least extent worth a box so large."""
    low, high = bounds(y)
    extent = (high - low).max()
    # A small map changes fast, and its grid costs next to nothing.
    room = min(0.4 * extent, 2 + 0.04 * extent) + 1e-6 * np.abs([low, high]).max() + 1e-12
    return (low - room).astype(np.float32), high - low + 2 * room, extent - 1.5 * room
