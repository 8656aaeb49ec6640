"""Repulsion summed over pairs of points: all of them, or those within a cutoff.

Both give, for a map y and the kernel w of `tail`,

    push_i = Σ_j w_ij^(1+α) (y_i − y_j)        Z = Σ_{i≠j} w_ij

Sixteen points sit in the lanes while the others pass by one at a time.
"""

from typing import NamedTuple

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints, Points, as_points, inlined, kernel
from tsnemble.numerics.lanes import (
    WIDTH,
    if_less,
    load,
    padded,
    repeat,
    squared_norm,
    store,
    zeros_like,
)
from tsnemble.numerics.tail import log_weight, rough_weight_and_slope, series_for, weight_and_slope
from tsnemble.numerics.team import Block, Team

_BINS_PER_CUTOFF = 4  # along the last axis; the others have one


def repel_all_pairs(y: Floats, n: int, alpha: float, team: Team, push: Floats) -> float:
    """Write the exact push of the first `n` points and return Z. Arrays are whole vectors long."""
    sums = np.empty(len(y), np.float32)
    points, out = as_points(y), as_points(push)
    team.map(
        lambda start, stop: _all_pairs(points, n, np.float32(alpha), start, stop, out, sums),
        team.split(padded(n) // WIDTH, 1 + 150_000 // n),
    )
    return float(sums[:n].sum(dtype=np.float64))


@kernel
def _all_pairs(
    y: Points, n: int, alpha: np.float32, start: int, stop: int, push: Points, sums: Floats
) -> None:
    lane = np.arange(WIDTH).astype(np.float32)
    for first in range(start * WIDTH, stop * WIDTH, WIDTH):
        here, force, weights = load(y, first), zeros_like(y), zeros_like(sums)
        for j in range(n):
            gap = here - repeat(y, j)
            weight, slope = weight_and_slope(squared_norm(gap), alpha)
            if first <= j < first + WIDTH:
                # Subtracting a point's own 1 afterwards would drown a sparse map's small Z.
                weight = if_less(squared_norm(load(lane, 0) - float(j - first)), 0.5, 0.0, weight)
            weights += weight
            force += slope * gap
        store(push, first, force)
        store(sums, first, weights)


class Cap(NamedTuple):
    """What replaces the kernel's peak inside a cutoff, so that a coarse mesh can carry it.

    It is w's Taylor polynomial in t = cutoff² − d², as in multilevel summation (Hardy et al.
    2016): value + slope·t + bend·t².
    """

    squared_cutoff: float
    value: float
    slope: float
    bend: float

    @classmethod
    def of(cls, cutoff: float, alpha: float) -> "Cap":
        value = float(np.exp(log_weight(cutoff**2, alpha)))
        damping = 1 / (1 + alpha * cutoff**2)
        return cls(cutoff**2, value, value * damping, value * damping**2 * (1 + alpha) / 2)

    def at(self, squared: Doubles | float) -> Doubles:
        t = self.squared_cutoff - np.asarray(squared)
        return np.asarray(self.value + t * (self.slope + t * self.bend))


class NearPairs:
    """The part of the sums that the cap leaves out, over pairs within its cutoff.

    Points are sorted into strips one cutoff wide, and along each strip. The partners of sixteen
    consecutive points then lie in one stretch of each adjacent strip.
    """

    def __init__(
        self, shape: tuple[int, ...], origin: Floats, size: Doubles, cap: Cap, alpha: float
    ) -> None:
        n, dims = shape
        bins_per_unit = np.full(dims, cap.squared_cutoff**-0.5, np.float32)
        bins_per_unit[-1] *= _BINS_PER_CUTOFF
        counts = (size * bins_per_unit).astype(np.int64) + 1
        self._n, self._frame = n, (origin, bins_per_unit)
        self._kernel = (
            np.array(cap, np.float32),
            float(alpha),
            series_for(alpha, cap.squared_cutoff),
        )
        # The points in order, each one's row and bin, where each bin starts, and the bins' shape.
        points, starts = (
            np.zeros((n + WIDTH, dims), np.float32),
            np.empty(counts.prod() + 2, np.uint32),
        )
        self._sorted = as_points(points), *np.empty((2, n), np.uint32), starts, counts
        self.sums = np.empty(counts[:-1].prod())  # Σ w for each strip, with the points' own terms

    def sort(self, y: Points) -> None:
        _sort(y, *self._frame, *self._sorted)

    def split(self, team: Team) -> list[Block]:
        return team.split(len(self.sums), 1 + len(self.sums) * 4000 // self._n)

    def push(self, out: Points, start: int, stop: int) -> None:
        """Write the push of the sorted points in these strips, and the strips' `sums`."""
        _near_pairs(*self._sorted, *self._kernel, start, stop, out, self.sums)


@kernel
def _sort(
    y: Points,
    origin: Floats,
    bins_per_unit: Floats,
    out: Points,
    order: Ints,
    bins: Ints,
    starts: Ints,
    shape: Ints,
) -> None:
    """A counting sort."""
    n, unsorted = len(y), np.empty(len(y), np.uint32)
    starts[:] = 0
    for i in range(n):
        flat = 0
        for axis in range(len(y[i].at)):
            flat = flat * shape[axis] + int((y[i].at[axis] - origin[axis]) * bins_per_unit[axis])
        unsorted[i] = flat
    for i in range(n):
        starts[2:][unsorted[i]] += 1
    for index in range(2, len(starts)):
        starts[index] += starts[index - 1]
    cursors = starts[1:]
    for i in range(n):
        place = cursors[unsorted[i]]
        cursors[unsorted[i]] = place + 1
        out[place], order[place], bins[place] = y[i], i, unsorted[i]


@inlined
def _around(index: int, count: int) -> range:
    return range(max(index - 1, 0), min(index + 2, count))


@kernel
def _near_pairs(
    y: Points,
    order: Ints,
    bins: Ints,
    starts: Ints,
    shape: Ints,
    cap: Floats,
    alpha: float,
    series: tuple[float, ...] | None,
    start: int,
    stop: int,
    push: Points,
    sums: Doubles,
) -> None:
    length, rows = shape[-1], shape[-2]
    planes = len(sums) // rows
    squared_cutoff, value, slope_at_cutoff, bend = cap[0], cap[1], cap[2], cap[3]
    forces, weights = np.empty(WIDTH, y.dtype), np.empty(WIDTH, np.float32)
    for strip in range(start, stop):
        sums[strip] = 0
        end = int(np.int64(starts[(strip + 1) * length]))
        for first in range(int(np.int64(starts[strip * length])), end, WIDTH):
            count = min(WIDTH, end - first)
            low = max(bins[first] - strip * length - _BINS_PER_CUTOFF, 0)
            high = min(bins[first + count - 1] - strip * length + _BINS_PER_CUTOFF + 1, length)
            here, force, weight_sum = load(y, first), zeros_like(y), zeros_like(weights)
            for plane in _around(strip // rows, planes):
                for row in _around(strip % rows, rows):
                    base = (plane * rows + row) * length
                    for j in range(starts[base + low], starts[base + high]):
                        gap = here - repeat(y, j)
                        squared = squared_norm(gap)
                        # At the cutoff the kernel and its cap cancel, so clamping drops far pairs.
                        squared = if_less(squared, squared_cutoff, squared, squared_cutoff)
                        weight, slope = rough_weight_and_slope(squared, alpha, series)
                        t = squared_cutoff - squared
                        chord = slope_at_cutoff + t * bend
                        weight_sum += weight - value - t * chord
                        force += (slope - chord - t * bend) * gap
            store(forces, 0, force)
            store(weights, 0, weight_sum)
            for lane in range(count):
                push[order[first + lane]] = forces[lane]
                sums[strip] += weights[lane]
