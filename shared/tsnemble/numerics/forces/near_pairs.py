"""The pairs that are too close for the mesh, summed exactly."""

from typing import NamedTuple

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints, Points, as_points, kernel
from tsnemble.numerics.forces.tail import log_weight, rough_weight_and_slope, series_for
from tsnemble.numerics.simd import WIDTH, if_less, load, repeat, squared_norm, store, zeros_like
from tsnemble.numerics.threads import Block, Threads

_BINS_PER_CUTOFF = 4  # along a strip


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

    def __init__(self, n: int, origin: Floats, size: Doubles, cap: Cap, alpha: float) -> None:
        bins_per_unit = np.array([1, _BINS_PER_CUTOFF], np.float32) * cap.squared_cutoff**-0.5
        n_strips, length = ((size * bins_per_unit).astype(np.int64) + 1).tolist()
        self._n, self._frame = n, (origin, bins_per_unit)
        series = series_for(alpha, cap.squared_cutoff)
        self._kernel = np.array(cap, np.float32), float(alpha), series
        # The points in order, each one's row and bin, where each bin starts, and a strip's bins.
        points = as_points(np.zeros((n + WIDTH, 2), np.float32))
        starts = np.empty(n_strips * length + 2, np.uint32)
        self._sorted = points, *np.empty((2, n), np.uint32), starts, length
        self.sums = np.empty(n_strips)  # Σ w for each strip, with the points' own terms

    def sort(self, y: Points) -> None:
        _sort(y, *self._frame, *self._sorted)

    def split(self, threads: Threads) -> list[Block]:
        return threads.split(len(self.sums), 1 + len(self.sums) * 4000 // self._n)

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
    length: int,
) -> None:
    """A counting sort."""
    n, unsorted = len(y), np.empty(len(y), np.uint32)
    starts[:] = 0
    for i in range(n):
        strip = int((y[i].at[0] - origin[0]) * bins_per_unit[0])
        unsorted[i] = strip * length + int((y[i].at[1] - origin[1]) * bins_per_unit[1])
    for i in range(n):
        starts[2:][unsorted[i]] += 1
    for index in range(2, len(starts)):
        starts[index] += starts[index - 1]
    cursors = starts[1:]
    for i in range(n):
        place = cursors[unsorted[i]]
        cursors[unsorted[i]] = place + 1
        out[place], order[place], bins[place] = y[i], i, unsorted[i]


@kernel
def _near_pairs(
    y: Points,
    order: Ints,
    bins: Ints,
    starts: Ints,
    length: int,
    cap: Floats,
    alpha: float,
    series: tuple[float, ...] | None,
    start: int,
    stop: int,
    push: Points,
    sums: Doubles,
) -> None:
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
            for other in range(max(strip - 1, 0), min(strip + 2, len(sums))):
                for j in range(starts[other * length + low], starts[other * length + high]):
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
