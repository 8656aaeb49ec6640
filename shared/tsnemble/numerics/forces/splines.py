"""Between points on a plane and a regular grid, by cubic B-splines.

A grid is flat, in rows of `width` nodes. A point at y lies at (y − low) · per_unit on it, and
touches the four nodes from there on along each axis.
"""

import numpy as np

from tsnemble.numerics.arrays import Floats, Points, inlined, kernel
from tsnemble.numerics.simd import Vector, load, load_square, store_square, total

# Row k holds the t³, t², t and 1 coefficients of the spline's weight on the k-th of its four nodes.
_SPLINE = np.array([[-1, 3, -3, 1], [3, -6, 0, 4], [-3, 3, 3, 1], [1, 0, 0, 0]], np.float32) / 6
_DOWN = np.repeat(_SPLINE.T, 4, axis=1).ravel()  # lanes form a 4 × 4 square of nodes
_ACROSS = np.tile(_SPLINE.T, 4).ravel()


@inlined
def _locate(
    y: Points, i: int, low: Floats, per_unit: np.float32, width: int
) -> tuple[np.integer, np.float32, np.float32]:
    """The flat index of the cell of point `i`, and how far down and across it the point lies."""
    down, across = (y[i].at[0] - low[0]) * per_unit, (y[i].at[1] - low[1]) * per_unit
    row, column = np.int32(down), np.int32(across)
    return row * width + column, down - np.float32(row), across - np.float32(column)


@inlined
def _spline(table: Floats, t: np.float32) -> tuple[Vector, Vector]:
    """The spline's weights at `t`, and their derivatives."""
    a, b, c, d = load(table, 0), load(table, 16), load(table, 32), load(table, 48)
    return ((a * t + b) * t + c) * t + d, (3.0 * a * t + 2.0 * b) * t + c


@kernel
def spread(y: Points, low: Floats, per_unit: np.float32, width: int, grid: Floats) -> None:
    """Replace `grid` with the points' unit charges."""
    grid[:] = 0
    for i in range(len(y)):
        cell, down, across = _locate(y, i, low, per_unit, width)
        square = _spline(_DOWN, down)[0] * _spline(_ACROSS, across)[0]
        store_square(grid, cell, width, load_square(grid, cell, width) + square)


@kernel
def add_push(
    y: Points, low: Floats, per_unit: np.float32, width: int, potential: Floats, push: Points
) -> None:
    """Add −½ of the potential's gradient at each point to `push`."""
    factor = np.float32(-0.5) * per_unit
    for i in range(len(y)):
        cell, down, across = _locate(y, i, low, per_unit, width)
        square = load_square(potential, cell, width)
        rows, row_slopes = _spline(_DOWN, down)
        columns, column_slopes = _spline(_ACROSS, across)
        push[i].at[0] += factor * total(square * row_slopes * columns)
        push[i].at[1] += factor * total(square * rows * column_slopes)


@kernel
def crowding(y: Points, low: Floats, cells_per_unit: np.float32, height: int, width: int) -> float:
    """The number of pairs that share a cell."""
    counts, pairs = np.zeros(height * width, np.int32), 0.0
    for i in range(len(y)):
        cell, _, _ = _locate(y, i, low, cells_per_unit, width)
        pairs += 2 * counts[cell] + 1
        counts[cell] += 1
    return pairs
