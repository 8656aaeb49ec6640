"""Between points and a regular grid, by cubic B-splines.

A grid is flat, in C order of `shape`. A point at y lies at (y − low) · per_unit on it, and touches
the four nodes from there on along each axis.
"""

import numpy as np

from tsnemble.numerics.arrays import Floats, Ints, Points, inlined, kernel
from tsnemble.numerics.lanes import Lanes, load, load_square, store_square, total

# Row k holds the t³, t², t and 1 coefficients of the spline's weight on the k-th of its four nodes.
_SPLINE = np.array([[-1, 3, -3, 1], [3, -6, 0, 4], [-3, 3, 3, 1], [1, 0, 0, 0]], np.float32) / 6
_DOWN = np.repeat(_SPLINE.T, 4, axis=1).ravel()  # lanes form a 4 × 4 square of nodes
_ACROSS = np.tile(_SPLINE.T, 4).ravel()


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
def spread(y: Points, low: Floats, per_unit: np.float32, shape: Ints, grid: Floats) -> None:
    """Replace `grid` with the points' unit charges."""
    grid[:] = 0
    dims, row, plane_size = len(y[0].at), shape[-1], shape[-1] * shape[-2]
    for i in range(len(y)):
        cell, (deep, down, across) = _locate(y, i, low, per_unit, shape)
        square = _spline(_DOWN, down)[0] * _spline(_ACROSS, across)[0]
        for plane in range(4 if dims == 3 else 1):
            corner, share = cell + plane * plane_size, _plane_spline(plane, deep, dims)[0]
            store_square(grid, corner, row, load_square(grid, corner, row) + share * square)


@kernel
def add_push(
    y: Points, low: Floats, per_unit: np.float32, shape: Ints, potential: Floats, push: Points
) -> None:
    """Add −½ of the potential's gradient at each point to `push`."""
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
            push[i].at[0] += factor * total(rise * rows * columns)
        push[i].at[dims - 2] += factor * total(level * row_slopes * columns)
        push[i].at[dims - 1] += factor * total(level * rows * column_slopes)


@kernel
def crowding(y: Points, low: Floats, cells_per_unit: np.float32, shape: Ints) -> float:
    """The number of pairs that share a cell."""
    counts = np.zeros(shape[0] * shape[1] * (shape[2] if len(shape) == 3 else 1), np.int32)
    pairs = 0.0
    for i in range(len(y)):
        cell, _ = _locate(y, i, low, cells_per_unit, shape)
        pairs += 2 * counts[cell] + 1
        counts[cell] += 1
    return pairs
