"""Measuring maps, and turning one onto another."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from tsnemble.numerics.arrays import Doubles, Floats, Points, as_points, kernel
from tsnemble.numerics.lanes import WIDTH, if_less, load, repeat, store


def bounds(y: Floats) -> tuple[Doubles, Doubles]:
    """The corners of the box round the points; NumPy takes fifty times as long on this shape."""
    if len(y) >= WIDTH:
        extremes = np.empty((2 * WIDTH, y.shape[1]), np.float32)
        _extremes_by_lane(as_points(y), as_points(extremes))
        y = extremes
    return y.min(axis=0).astype(np.float64), y.max(axis=0).astype(np.float64)


@kernel
def _extremes_by_lane(y: Points, out: Points) -> None:
    least = most = repeat(y, 0)
    for first in range(0, len(y), WIDTH):
        here = load(y, min(first, len(y) - WIDTH))
        least, most = if_less(here, least, here, least), if_less(most, here, here, most)
        most += 0.0 * here  # a NaN anywhere shows in the result
    store(out, 0, least)
    store(out, WIDTH, most)


def centred(y: Floats | Doubles) -> Floats:
    return np.ascontiguousarray(y - y.mean(axis=0, dtype=np.float64), np.float32)


def radius(y: Floats | Doubles) -> float:
    """The root mean square distance from the centre."""
    return float(np.sqrt(y.var(axis=0, dtype=np.float64).sum()))


def aligned(y: Floats, target: Floats) -> Floats:
    """`y` centred, then rotated or reflected to lie on `target`. Its distances are unchanged."""
    y = centred(y)
    rotation, _ = orthogonal_procrustes(y.astype(np.float64), centred(target))
    return np.ascontiguousarray(y @ rotation, np.float32)
