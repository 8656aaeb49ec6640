"""Repulsion summed over every pair of points. For a map y and the kernel w of `tail`,

    push_i = Σ_j w_ij^(1+α) (y_i − y_j)        Z = Σ_{i≠j} w_ij

Sixteen points sit in the lanes while the others pass by one at a time.
"""

import numpy as np

from tsnemble.numerics.arrays import Floats, Points, as_points, kernel
from tsnemble.numerics.forces.tail import weight_and_slope
from tsnemble.numerics.simd import (
    WIDTH,
    if_less,
    load,
    padded,
    repeat,
    squared_norm,
    store,
    zeros_like,
)
from tsnemble.numerics.threads import Threads

_LANES = np.arange(WIDTH, dtype=np.float32)


def repel_all_pairs(y: Floats, n: int, alpha: float, threads: Threads, push: Floats) -> float:
    """Write the exact push of the first `n` points and return Z. Arrays are whole vectors long."""
    sums = np.empty(len(y), np.float32)
    points, out = as_points(y), as_points(push)
    threads.map(
        lambda start, stop: _all_pairs(points, n, np.float32(alpha), start, stop, out, sums),
        threads.split(padded(n) // WIDTH, 1 + 150_000 // n),
    )
    return float(sums[:n].sum(dtype=np.float64))


@kernel
def _all_pairs(
    y: Points, n: int, alpha: np.float32, start: int, stop: int, push: Points, sums: Floats
) -> None:
    for first in range(start * WIDTH, stop * WIDTH, WIDTH):
        here, force, weights = load(y, first), zeros_like(y), zeros_like(sums)
        for j in range(n):
            gap = here - repeat(y, j)
            weight, slope = weight_and_slope(squared_norm(gap), alpha)
            if first <= j < first + WIDTH:
                # Subtracting a point's own 1 afterwards would drown a sparse map's small Z.
                weight = if_less(squared_norm(load(_LANES, 0) - float(j - first)), 0.5, 0.0, weight)
            weights += weight
            force += slope * gap
        store(push, first, force)
        store(sums, first, weights)
