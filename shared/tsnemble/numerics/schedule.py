"""What the optimiser does at each iteration."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsnemble.numerics.arrays import Doubles
from tsnemble.params import MapParams

EPOCH = 50  # iterations between looks at the cost

# Where a run starts: from nothing much, from a finished map, or from the consensus's layout.
Origin = Literal["scratch", "map", "layout"]


@dataclass(frozen=True)
class Schedule:
    exaggeration: Doubles  # one value per iteration
    momentum: Doubles
    rate: float | None  # None: each point's step follows its stiffness
    alpha: float  # the first, if `learn_alpha`
    learn_alpha: bool
    stop_early: bool

    def __len__(self) -> int:
        return len(self.exaggeration)


def plan(params: MapParams, origin: Origin = "scratch", alpha: float | None = None) -> Schedule:
    """The schedule that `params` name, with their overrides. `alpha` is where learning resumes."""
    learn_alpha = params.alpha == "auto"
    if params.alpha != "auto":
        alpha = params.alpha
    rate = None if params.learning_rate == "auto" else params.learning_rate
    peak = None if params.early_exaggeration == "auto" else params.early_exaggeration
    classic = params.schedule == "classic"
    if classic:
        # The tail weight's article runs twice as long, and without exaggeration.
        length = params.max_iter or (2000 if learn_alpha else 1000)
        peak = 1 if origin == "layout" else peak or (1 if learn_alpha else 4)
        exaggeration = np.where(np.arange(length) < 50, float(peak), 1.0)
        rate = rate or 100
    else:
        length = params.max_iter or (1000 if rate else 800 if learn_alpha else 400)
        exaggeration = _easing(length, peak or 12, origin, learn_alpha)
    if rate:
        momentum = np.where(np.arange(length) < 250, 0.5, 0.8)
    else:
        # The points are left to settle at the end.
        momentum = np.interp(np.arange(length), [length - 20, length], [0.95, 0.7])
    first_alpha = 0.5 if alpha is None else alpha
    return Schedule(exaggeration, momentum, rate, first_alpha, learn_alpha, stop_early=classic)


def _easing(length: int, peak: float, origin: Origin, learn_alpha: bool) -> Doubles:
    """Hold the peak, then ease off geometrically, which leaves clusters time to pass each other."""
    held, eased = 0.2, 0.55
    if origin != "scratch":
        peak, held, eased = min(peak, 3), 0.0, 0.4
    shares = np.arange(length) / length * (2 if learn_alpha else 1)
    return np.asarray(peak ** np.interp(shares, [held, eased], [1, 0]))
