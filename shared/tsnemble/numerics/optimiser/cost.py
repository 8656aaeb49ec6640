"""The cost of a map: KL(P ‖ Q) = Σ p ln p − Σ p ln w + ln Z."""

import math

import numpy as np
from scipy.optimize import minimize_scalar

from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.forces.repulsion import Repulsion
from tsnemble.numerics.threads import Threads


def packed_cost(
    affinities: PackedAffinities, y: Floats, alpha: float, threads: Threads, z: float | None = None
) -> float:
    """The cost of a map from `PackedAffinities.pack`. Pass `z` if it is known."""
    if z is None:
        z = Repulsion(len(affinities.order), affinities.exact, threads)(y, alpha, np.empty_like(y))
    links = affinities.unthinned or affinities.links
    cost = links.energy(y, alpha, threads) + math.log(z) - affinities.entropy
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
    search = minimize_scalar(
        lambda log_scale: packed_cost(affinities, packed * math.exp(log_scale), alpha, threads),
        bounds=(-4, 5),
        method="bounded",
        options={"xatol": 0.05},
    )
    return float(search.fun)
