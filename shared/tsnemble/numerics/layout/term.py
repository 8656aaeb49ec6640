"""The force that lowers the patches' stress while t-SNE arranges their insides.

All rows of a patch get one force, so it moves them without reordering them. It is the stress's
gradient F times the weight, with four changes that keep the map looking like t-SNE's:

- F is smoothed over the links between patches, so what is well linked moves as one and is not
  pulled apart. A small patch has less say, so that a few outliers stay with their neighbours.
- What would move, turn or resize the whole map is taken out.
- For a patch that lies far out, it gives way to a pull back, so that none is flung.
- A row whose own links have gone slack gets less, or it would be carried away from its patch.
"""

import numpy as np

from tsnemble.numerics.arrays import Floats, Ints, Points, as_points, inlined, kernel
from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.layout.stress import Stress, gradient

_WALL = 1.8, 2.2  # in radii of the map: where the force starts to give way, and where it has
_INWARD = 0.05
_SOFTENING = 0.2  # keeps the term no stiffer than the links while the map is still small
_RANKING_INTERVAL = 20  # iterations


class LayoutTerm:
    """Called with each successive map, whose row i is the row `order[i]` of `patches`."""

    def __init__(self, patches: Patches, weight: float, order: Ints) -> None:
        self._of_rows, self._stress = patches.of_rows[order], Stress(patches)
        heeded = np.minimum(patches.shares * len(patches.shares), 1)
        self._smoothing = (patches.smoothing * heeded).astype(np.float32)
        self._numbers = np.array([weight, _SOFTENING, *_WALL], np.float32)
        self._means, self._calls = np.zeros((4, len(heeded)), np.float32), 0

    def __call__(self, y: Floats, pull: Floats, stiffness: Floats) -> None:
        """Add the force to `pull`."""
        rows, shares = (self._of_rows, as_points(y), stiffness), self._stress.shares
        if self._calls % _RANKING_INTERVAL == 0:
            _average(*rows, shares, self._means)
            self._targets = self._stress.targets(self._means[:3])[0]
        self._calls += 1
        state = self._means, self._targets, self._smoothing, self._numbers
        _add_force(*rows, shares, *state, as_points(pull))


@kernel
def _average(of_rows: Ints, y: Points, stiffness: Floats, shares: Floats, means: Floats) -> None:
    """Write each patch's centre, from the map's own, to `means[:3]`, and its stiffness after it."""
    sums = np.zeros((len(shares), 4))
    for i, a in enumerate(of_rows):
        for axis in range(len(y[i].at)):
            sums[a, axis] += y[i].at[axis]
        sums[a, 3] += stiffness[i]
    for axis in range(4):
        middle = sums[:, axis].sum() if axis < 3 else 0.0
        for a in range(len(shares)):
            means[axis, a] = (sums[a, axis] / shares[a] - middle) / len(of_rows)


@kernel
def _add_force(
    of_rows: Ints,
    y: Points,
    stiffness: Floats,
    shares: Floats,
    means: Floats,
    targets: Floats,
    smoothing: Floats,
    numbers: Floats,
    pull: Points,
) -> None:
    weight, softening, wall_starts, wall_ends = numbers
    _average(of_rows, y, stiffness, shares, means)
    centres, count = means[:3], len(shares)
    radius = np.float32(np.sqrt(_inner(centres, centres, shares)) + 1e-20)
    forces = _smoothed(gradient(centres, shares, targets, radius), smoothing)
    for axis in range(3):
        shift, turn, other = np.zeros_like(centres), np.zeros_like(centres), (axis + 1) % 3
        for a in range(count):
            shift[axis, a], turn[axis, a], turn[other, a] = 1, centres[other, a], -centres[axis, a]
        _take_out(forces, shift, shares)
        _take_out(forces, turn, shares)
    _take_out(forces, centres, shares)
    for a in range(count):
        out = np.sqrt(centres[0, a] ** 2 + centres[1, a] ** 2 + centres[2, a] ** 2) / radius
        beyond = min(max(out - wall_starts, 0) / (wall_ends - wall_starts), 1)
        for axis in range(3):
            inward = _INWARD * max(out - wall_starts, 0) * centres[axis, a]
            forces[axis, a] += beyond * (inward - forces[axis, a])

    scale = np.float32(weight / (1 + softening * weight + radius**2) / len(of_rows))
    for i, a in enumerate(of_rows):
        held = scale * min(np.float32(2) * stiffness[i] / (means[3, a] + np.float32(1e-37)), 1)
        for axis in range(len(pull[i].at)):
            pull[i].at[axis] += held * forces[axis, a]


@inlined
def _smoothed(forces: Floats, smoothing: Floats) -> Floats:
    out = np.zeros_like(forces)
    for a in range(len(smoothing)):
        x = y = z = np.float32(0)
        for b in range(len(smoothing)):
            share = smoothing[a, b]
            x, y, z = x + share * forces[0, b], y + share * forces[1, b], z + share * forces[2, b]
        out[0, a], out[1, a], out[2, a] = x, y, z
    return out


@inlined
def _inner(left: Floats, right: Floats, shares: Floats) -> float:
    total = 0.0
    for axis in range(3):
        for a in range(len(shares)):
            total += shares[a] * left[axis, a] * right[axis, a]
    return total


@inlined
def _take_out(forces: Floats, motion: Floats, shares: Floats) -> None:
    along = _inner(forces, motion, shares) / (_inner(motion, motion, shares) + 1e-37)
    for axis in range(3):
        for a in range(len(shares)):
            forces[axis, a] -= along * motion[axis, a]
