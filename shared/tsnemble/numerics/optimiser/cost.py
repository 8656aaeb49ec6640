"""The cost of a map: KL(P ‖ Q) = Σ p ln p − Σ p ln w + ln Z."""

import math
from functools import cache

import numpy as np

from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.forces.repulsion import Repulsion
from tsnemble.numerics.threads import Threads

_STRIDE, _FIRST, _SCALES = 0.5, 1, range(-8, 11)  # scales are counted in strides of ln(scale)


def packed_cost(
    affinities: PackedAffinities, y: Floats, alpha: float, threads: Threads, z: float | None = None
) -> float:
    """The cost of a map from `PackedAffinities.pack`. Pass `z` if it is known."""
    if z is None:
        z = Repulsion(len(affinities.order), affinities.exact, threads)(y, alpha, np.empty_like(y))
    cost = affinities.energy(y, alpha, threads) + math.log(z) - affinities.entropy
    return max(cost, 0.0)  # rounding can take a perfect map's cost just under 0


def collapsed_cost(affinities: PackedAffinities) -> float:
    """The cost of putting every point on one spot."""
    n = len(affinities.order)
    return math.log(n * (n - 1)) - affinities.entropy


def cost_at_best_scale(
    affinities: PackedAffinities, y: Floats, alpha: float, threads: Threads
) -> float:
    """The lowest cost of any enlargement of `y`.

    Merely enlarging a finished map lowers its cost by several per cent, so only this figure can
    say which of two maps is the better.
    """
    packed = affinities.pack(y)

    @cache
    def cost(strides: float) -> float:
        return packed_cost(affinities, packed * math.exp(strides * _STRIDE), alpha, threads)

    # Walk downhill, and then try the lowest point of a parabola through the last three.
    at, step = _FIRST, -1 if cost(_FIRST - 1) < cost(_FIRST) else 1
    while at + step in _SCALES and cost(at + step) < cost(at):
        at += step
    before, after = cost(at - 1) - cost(at), cost(at + 1) - cost(at)
    if not min(before, after) > 0:
        return cost(at)
    return min(cost(at), cost(at + (before - after) / (before + after) / 2))
