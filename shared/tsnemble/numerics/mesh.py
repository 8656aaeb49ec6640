"""Repulsion in time linear in N: a particle mesh, with the nearest pairs added exactly (P³M).

Hockney and Eastwood (1988), "Computer Simulation Using Particles". Unit charges are spread onto
a grid with cubic B-splines and convolved once with the kernel, which gives the potential
φ(y) = Σ_j w(y − y_j). Z is Σ_i φ(y_i) less the points' own terms, and the push is −½ ∇φ(y_i),
which the splines' derivative yields with no further transform.

A grid that resolves the kernel's peak is too large once the map has spread. The mesh then carries
the kernel with its peak capped, and `pairs.NearPairs` adds the rest. So the work follows the number
of points, not the map's size.
"""

from functools import reduce

import numpy as np
import scipy.fft

from tsnemble.errors import DivergedError
from tsnemble.numerics.arrays import Doubles, Floats, Ints, Points, as_points, inlined, kernel
from tsnemble.numerics.geometry import bounds
from tsnemble.numerics.lanes import Lanes, load, load_square, store_square, total
from tsnemble.numerics.pairs import Cap, NearPairs
from tsnemble.numerics.tail import log_weight
from tsnemble.numerics.team import Team, blocks

FLEW_APART = (
    "The points flew apart instead of forming a map: lower learning_rate or early_exaggeration, "
    "or leave them at 'auto'."
)

_RESOLVED = 0.35  # the spacing that resolves the peak of t-SNE's kernel
_CUTOFF = 2.5  # in grid spacings
_NODE_COST = {2: 150.0, 3: 500.0}  # a node's share of the transforms, in near pairs
_POWER_COST = 1.8  # a near pair when α ≠ 1, which takes a logarithm and an exponential
_POINT_COST = 60.0  # sorting a point for the near pairs, likewise
_MOST_NODES_PER_POINT = 64
_FEWEST_NODES = 12  # along the longest axis
_ROOM = 0.04  # left on each side for the map to grow into, as a share of its size
_TRANSFORM_BLOCK = 2**16  # grid values per block of a transform

# Row k holds the t³, t², t and 1 coefficients of the spline's weight on the k-th of its four nodes.
_SPLINE = np.array([[-1, 3, -3, 1], [3, -6, 0, 4], [-3, 3, 3, 1], [1, 0, 0, 0]], np.float32) / 6
_DOWN = np.repeat(_SPLINE.T, 4, axis=1).ravel()  # lanes form a 4 × 4 square of nodes
_ACROSS = np.tile(_SPLINE.T, 4).ravel()


class Mesh:
    """A grid fitted round a map, good for as long as it `suits` the map."""

    def __init__(self, y: Floats, alpha: float) -> None:
        low, high = bounds(y)
        if not (high - low < 1e15).all():  # also if NaN; beyond it, squares overflow float32
            raise DivergedError(FLEW_APART)
        room = _ROOM * (high - low).max() + 1e-6 * np.abs([low, high]).max() + 1e-12
        self._low, self._size = (low - room).astype(np.float32), high - low + 2 * room
        self._alpha = alpha
        self._spacing, cutoff = _cheapest_spacing(y, self._low, self._size, alpha)
        self._cap = Cap.of(cutoff, alpha)
        self._shape = (self._size / self._spacing).astype(np.int64) + 5
        self._periods = [2 * scipy.fft.next_fast_len(int(n), real=True) for n in self._shape]
        self._spectrum, self._baseline, self._own_term = self._transform_kernel()

    def suits(self, y: Floats, alpha: float) -> bool:
        low, high = bounds(y)
        inside = (low > self._low).all() and (high < self._low + self._size).all()
        return bool(inside and alpha == self._alpha and (high - low).max() > 0.7 * self._size.max())

    def repel(self, y: Floats, team: Team, push: Floats) -> float:
        """Write each point's push and return Z."""
        n = len(y)
        if not self._cap.squared_cutoff:
            return self._far_field(y, team, push)
        near = NearPairs(y, self._low, self._size, self._cap, self._alpha)
        strips = len(near.sums)
        with team.alongside(near.add, team.split(strips, 1 + strips * 3000 // n)):
            far_sum = self._far_field(y, team, push)
        push += near.push
        return far_sum + float(near.sums.sum() - n * (1 - self._cap.at(0)))

    def _far_field(self, y: Floats, team: Team, push: Floats) -> float:
        n, points, out = len(y), as_points(y), as_points(push)
        frame = self._low, np.float32(1 / self._spacing), self._shape
        charges = np.zeros(self._shape, np.float32)
        _spread(points, *frame, charges.ravel())
        potential = self._convolve(charges, team)
        team.map(
            lambda start, stop: _push(points[start:stop], *frame, potential, out[start:stop]),
            team.split(n, 8000),
        )
        energy = _dot(charges.ravel(), potential)
        return energy - n * self._own_term + n * (n - 1) * self._baseline

    def _convolve(self, charges: Floats, team: Team) -> Floats:
        """Convolve by FFT, one axis at a time, so that lines of pure padding are skipped."""
        (rows, *middle, columns), periods = charges.shape, self._periods
        halves = np.empty((rows, *middle, periods[-1] // 2 + 1), np.complex64)
        potential = np.empty_like(charges)

        def forward(start: int, stop: int) -> None:
            halves[start:stop] = scipy.fft.rfft(charges[start:stop], periods[-1])

        def multiply(start: int, stop: int) -> None:
            slab = halves[..., start:stop]
            for axis, period in enumerate(periods[:-1]):
                slab = scipy.fft.fft(slab, period, axis)
            slab *= self._spectrum[..., start:stop]
            for axis, length in reversed(list(enumerate(charges.shape[:-1]))):
                slab = scipy.fft.ifft(slab, axis=axis, overwrite_x=True)
                slab = slab[:length] if axis == 0 else slab[:, :length]
            halves[..., start:stop] = slab

        def backward(start: int, stop: int) -> None:
            potential[start:stop] = scipy.fft.irfft(halves[start:stop], periods[-1])[..., :columns]

        for step, length in [(forward, rows), (multiply, halves.shape[-1]), (backward, rows)]:
            team.map(step, blocks(length, max(8, length * _TRANSFORM_BLOCK // halves.size)))
        return potential.ravel()

    def _transform_kernel(self) -> tuple[Floats, float, float]:
        """The kernel's spectrum, the constant taken off it, and a point's mean term with itself."""
        steps = np.ix_(*(np.arange(period // 2 + 1) for period in self._periods))
        squared = reduce(np.add, [(step * self._spacing) ** 2 for step in steps])
        weights = np.exp(log_weight(squared, self._alpha))
        inside = squared < self._cap.squared_cutoff
        weights[inside] = self._cap.at(squared[inside])
        # On a small map w is nearly constant, and float32 would keep little of what varies.
        baseline = float(weights.min())
        spectrum = scipy.fft.dctn((weights - baseline).astype(np.float32), type=1)
        for step in steps:
            # Spreading and reading back blur twice. On average that is the spline of degree 7.
            cosines = [np.cos(np.pi * k * step / step.max()) for k in (1, 2, 3)]
            spectrum /= (2416 + 2382 * cosines[0] + 240 * cosines[1] + 2 * cosines[2]) / 5040
        for axis in range(spectrum.ndim - 1):
            half = spectrum.shape[axis] - 1
            spectrum = spectrum.take(half - abs(np.arange(2 * half) - half), axis)
        return spectrum, baseline, float(weights.flat[0]) - baseline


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
            pairs = 3**dims * _crowding(as_points(y), low, np.float32(1 / cutoff), cells)
            pairs *= 1 if alpha == 1 else _POWER_COST
            options.append((mesh_cost(spacing) + pairs + _POINT_COST * n, spacing, cutoff))
        spacing /= 1.2
    return min(options)[1:]


@kernel
def _crowding(y: Points, low: Floats, cells_per_unit: np.float32, shape: Ints) -> float:
    """The number of pairs that share a cell."""
    counts = np.zeros(shape[0] * shape[1] * (shape[2] if len(shape) == 3 else 1), np.int32)
    pairs = 0.0
    for i in range(len(y)):
        cell, _ = _locate(y, i, low, cells_per_unit, shape)
        pairs += 2 * counts[cell] + 1
        counts[cell] += 1
    return pairs


@inlined
def _locate(
    y: Points, i: int, low: Floats, per_unit: np.float32, shape: Ints
) -> tuple[int, tuple[np.float32, np.float32, np.float32]]:
    """The flat index of the cell of point `i`, and its place within it along the last 3 axes."""
    cell = 0
    deep = down = across = np.float32(0)
    for axis in range(len(y[i].at)):
        place = (y[i].at[axis] - low[axis]) * per_unit
        whole = np.int32(place)
        cell = cell * shape[axis] + whole
        deep, down, across = down, across, place - np.float32(whole)
    return cell, (deep, down, across)


@inlined
def _spline(table: Floats, t: np.float32) -> tuple[Lanes, Lanes]:
    """The spline's weights at `t`, and their derivatives."""
    a, b, c, d = load(table, 0), load(table, 16), load(table, 32), load(table, 48)
    return ((a * t + b) * t + c) * t + d, (3.0 * a * t + 2.0 * b) * t + c


@inlined
def _plane_spline(plane: int, t: np.float32, dims: int) -> tuple[np.float32, np.float32]:
    """Likewise for one plane of a 3-D grid. A 2-D grid is one plane of full weight."""
    if dims == 2:
        return np.float32(1), np.float32(0)
    a, b, c, d = _SPLINE[plane, 0], _SPLINE[plane, 1], _SPLINE[plane, 2], _SPLINE[plane, 3]
    return ((a * t + b) * t + c) * t + d, (np.float32(3) * a * t + b + b) * t + c


@kernel
def _spread(y: Points, low: Floats, per_unit: np.float32, shape: Ints, grid: Floats) -> None:
    dims, row, plane_size = len(y[0].at), shape[-1], shape[-1] * shape[-2]
    for i in range(len(y)):
        cell, (deep, down, across) = _locate(y, i, low, per_unit, shape)
        square = _spline(_DOWN, down)[0] * _spline(_ACROSS, across)[0]
        for plane in range(4 if dims == 3 else 1):
            corner, share = cell + plane * plane_size, _plane_spline(plane, deep, dims)[0]
            store_square(grid, corner, row, load_square(grid, corner, row) + share * square)


@kernel
def _push(
    y: Points, low: Floats, per_unit: np.float32, shape: Ints, potential: Floats, push: Points
) -> None:
    dims, row, plane_size = len(y[0].at), shape[-1], shape[-1] * shape[-2]
    factor = np.float32(-0.5) * per_unit
    for i in range(len(y)):
        cell, (deep, down, across) = _locate(y, i, low, per_unit, shape)
        square = load_square(potential, cell, row)
        share, share_slope = _plane_spline(0, deep, dims)
        level, rise = share * square, share_slope * square
        for plane in range(1, 4 if dims == 3 else 1):
            square = load_square(potential, cell + plane * plane_size, row)
            share, share_slope = _plane_spline(plane, deep, dims)
            level, rise = level + share * square, rise + share_slope * square
        rows, row_slopes = _spline(_DOWN, down)
        columns, column_slopes = _spline(_ACROSS, across)
        if dims == 3:
            push[i].at[0] = factor * total(rise * rows * columns)
        push[i].at[dims - 2] = factor * total(level * row_slopes * columns)
        push[i].at[dims - 1] = factor * total(level * rows * column_slopes)


@kernel
def _dot(left: Floats, right: Floats) -> float:
    result = 0.0
    for index in range(len(left)):
        result += np.float64(left[index]) * right[index]
    return result
