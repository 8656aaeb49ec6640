"""Repulsion in time linear in N: a particle mesh, with the nearest pairs added exactly (P³M).

Hockney and Eastwood (1988), "Computer Simulation Using Particles". Unit charges are spread onto
a grid with cubic B-splines and convolved once with the kernel, which gives the potential
φ(y) = Σ_j w(y − y_j). Z is Σ_i φ(y_i) less the points' own terms, and the push is −½ ∇φ(y_i),
which the splines' derivative yields with no further transform.

A grid that resolves the kernel's peak is too large once the map has spread. The mesh then carries
the kernel with its peak capped, and `pairs.NearPairs` adds the rest. So the work follows the number
of points, not the map's size.
"""

from functools import partial, reduce

import numpy as np

from tsnemble.errors import DivergedError
from tsnemble.numerics.arrays import Doubles, Floats, Points, as_points
from tsnemble.numerics.convolution import Convolution
from tsnemble.numerics.geometry import bounds
from tsnemble.numerics.pairs import Cap, NearPairs
from tsnemble.numerics.splines import add_push, crowding, spread
from tsnemble.numerics.tail import log_weight
from tsnemble.numerics.team import Team

FLEW_APART = (
    "The points flew apart instead of forming a map: lower learning_rate or early_exaggeration, "
    "or leave them at 'auto'."
)

_RESOLVED = 0.35  # the spacing that resolves the peak of t-SNE's kernel
_CUTOFF = 2.5  # in grid spacings
_NODE_COST = {2: 150.0, 3: 1200.0}  # a node's share of the transforms, in near pairs
_POWER_COST = 1.8  # a near pair when α > 1, which mostly takes a logarithm and an exponential
_POINT_COST = 60.0  # sorting a point for the near pairs, likewise
_MOST_NODES_PER_POINT = 64
_FEWEST_NODES = 12  # along the longest axis


class Mesh:
    """A grid fitted round a map, good for as long as it `suits` the map."""

    def __init__(self, y: Floats, alpha: float) -> None:
        low, high = bounds(y)
        if not (extent := (high - low).max()) < 1e15:  # also NaN; more would overflow when squared
            raise DivergedError(FLEW_APART)
        # Room to grow on each side. A small map changes fast, and its grid costs next to nothing.
        room = min(0.4 * extent, 1 + 0.04 * extent) + 1e-6 * np.abs([low, high]).max() + 1e-12
        origin, size = (low - room).astype(np.float32), high - low + 2 * room
        self._box = list(zip(origin.tolist(), (origin + size).tolist(), strict=True))
        self._least_extent, self._alpha = extent - 1.5 * room, alpha

        spacing, cutoff = _cheapest_spacing(y, origin, size, alpha)
        cap, self.shape = Cap.of(cutoff, alpha), (size / spacing).astype(np.int64) + 5
        self._near = NearPairs(y.shape, origin, size, cap, alpha) if cutoff else None
        steps = np.ix_(*map(np.arange, Convolution.reach(self.shape)))
        squared = reduce(np.add, [(step * spacing) ** 2 for step in steps])
        weights = np.exp(log_weight(squared, alpha))
        inside = squared < cap.squared_cutoff
        weights[inside] = cap.at(squared[inside])
        # On a small map w is nearly constant, and float32 would keep little of what varies.
        n, baseline = len(y), float(weights.min())
        self._convolution = Convolution(self.shape, weights - baseline)
        self._frame = origin, np.float32(1 / spacing), np.array(self._convolution.charges.shape)
        # What Z lacks: the baseline for every pair, less each point's term with itself.
        self._rest_of_z = n * n * baseline - n

    def suits(self, y: Floats, alpha: float) -> bool:
        extent = 0.0
        for low, high, (start, stop) in zip(*bounds(y).tolist(), self._box, strict=True):
            if not (start < low and high < stop):
                return False
            extent = max(extent, high - low)
        return alpha == self._alpha and extent >= self._least_extent

    def repel(self, y: Floats, team: Team, push: Floats) -> float:
        """Write each point's push and return Z."""
        points, out, near = as_points(y), as_points(push), self._near
        if near:
            near.sort(points)
            with team.alongside(partial(near.push, out), near.split(team)):
                potential, energy = self._potential(points, team)
            energy += float(near.sums.sum())
        else:
            out.view(np.uint8).fill(0)
            potential, energy = self._potential(points, team)
        team.map(
            lambda start, stop: add_push(
                points[start:stop], *self._frame, potential, out[start:stop]
            ),
            team.split(len(y), 8000),
        )
        return energy + self._rest_of_z

    def _potential(self, points: Points, team: Team) -> tuple[Floats, float]:
        spread(points, *self._frame, self._convolution.charges.ravel())
        return self._convolution(team)


def _cheapest_spacing(y: Floats, low: Floats, size: Doubles, alpha: float) -> tuple[float, float]:
    """The grid spacing and near-pair cutoff with the least work; the cutoff is 0 if not needed."""
    n, dims = y.shape
    finest = min(_RESOLVED / np.sqrt(max(alpha, 1)), size.max() / _FEWEST_NODES)

    def mesh_cost(spacing: float) -> float:
        return float(_NODE_COST[dims] * np.prod(size / spacing + 5))

    dearest = _NODE_COST[dims] * _MOST_NODES_PER_POINT * max(n, 1000)
    options = [(mesh_cost(finest) if mesh_cost(finest) < dearest else np.inf, finest, 0.0)]
    spacing = size.max() / _FEWEST_NODES
    while spacing > finest and mesh_cost(spacing) < min(dearest, min(options)[0]):
        cutoff = _CUTOFF * spacing
        cells = (size / cutoff).astype(np.int64) + 1
        if mesh_cost(spacing) > 8 * n:  # on coarser grids the near pairs would always dominate
            pairs = 3**dims * crowding(as_points(y), low, np.float32(1 / cutoff), cells)
            pairs *= 1 if alpha <= 1 else _POWER_COST
            options.append((mesh_cost(spacing) + pairs + _POINT_COST * n, spacing, cutoff))
        spacing /= 1.2
    return min(options)[1:]
