"""Measuring maps, and turning one onto another."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from tsnemble.numerics.arrays import Doubles, Floats, Points, as_points, brief_kernel
from tsnemble.numerics.simd import WIDTH, if_less, load, repeat, store


def bounds(y: Floats) -> Doubles:
    """The two corners of the box round the points. NumPy is very slow on arrays this narrow."""
    if len(y) < WIDTH:
        return np.array([y.min(axis=0), y.max(axis=0)], np.float64)
    return _bounds(as_points(y))


@brief_kernel
def _bounds(y: Points) -> Doubles:
    least = most = repeat(y, 0)
    for first in range(0, len(y), WIDTH):
        here = load(y, min(first, len(y) - WIDTH))
        least, most = if_less(here, least, here, least), if_less(most, here, here, most)
        most += 0.0 * here  # a NaN anywhere shows in the result
    lanes, dims = np.empty(2 * WIDTH, y.dtype), len(y[0].at)
    store(lanes, 0, least)
    store(lanes, WIDTH, most)
    corners = np.empty((2, dims))
    for axis in range(dims):
        low, high = lanes[0].at[axis], lanes[WIDTH].at[axis]
        for lane in range(WIDTH):
            low, other = min(low, lanes[lane].at[axis]), lanes[WIDTH + lane].at[axis]
            high = other if other > high or other != other else high
        corners[0, axis], corners[1, axis] = low, high
    return corners


def centred(y: Floats | Doubles) -> Floats:
    return np.ascontiguousarray(y - y.mean(axis=0, dtype=np.float64), np.float32)


def radius(y: Floats | Doubles) -> float:
    """The root mean square distance from the centre."""
    return float(np.sqrt(y.var(axis=0, dtype=np.float64).sum()))


def rotation_onto(y: Floats, target: Floats) -> Doubles:
    """The rotation or reflection that best lays the centred `y` on `target`."""
    return np.asarray(orthogonal_procrustes(centred(y).astype(np.float64), centred(target))[0])


def aligned(y: Floats, target: Floats) -> Floats:
    """`y` centred, then turned to lie on `target`. Its distances are unchanged."""
    return np.ascontiguousarray(centred(y) @ rotation_onto(y, target), np.float32)
