"""What the optimiser does at each iteration."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsnemble.numerics.arrays import Doubles
from tsnemble.params import MapParams

EPOCH = 50  # iterations between looks at the cost

# What a run starts from, if not from `init`: a finished map, the consensus's layout, or the places
# of the layout term's patches.
Origin = Literal["map", "layout", "patches"]

# A course is a list of (iteration, exaggeration, momentum), with smooth changes in between.
Course = list[tuple[int, float, float]]

# Under a high enough exaggeration only the data's broadest structure can unfold, and the finer
# follows as it falls. Momentum first carries far-flung parts together. It is then kept low, since
# it would let all structure grow equally fast, and leave the layout to the seed.
_FROM_NOISE: Course = [
    (0, 300, 0.93),
    (50, 300, 0.85),
    (70, 150, 0.6),
    (200, 12, 0.55),
    (220, 6, 0.9),
    (290, 1, 0.95),
    (500, 1, 0.95),
]
# A start that says something about the data would be wiped out by that.
_FROM_A_START: Course = [(0, 12, 0.95), (80, 12, 0.95), (200, 1, 0.95), (400, 1, 0.95)]
_PILOT: Course = [(0, 12, 0.95), (35, 12, 0.95), (90, 1, 0.95), (200, 1, 0.95)]
# The pilot has settled the arrangement. More exaggeration would collapse a large cluster, which
# may then unfold as its own mirror image.
_FROM_PATCHES: Course = [(0, 4, 0.95), (50, 4, 0.95), (95, 1, 0.95), (230, 1, 0.95)]
# Enough to let a stray point cross to its cluster, too little to move the clusters.
_REFINING: Course = [(0, 1.5, 0.95), (100, 1, 0.95), (300, 1, 0.95)]
# The median of varied repeats is blurred by their placed rows, and takes longer to sharpen.
_SHARPENING: Course = [(0, 1.5, 0.95), (200, 1, 0.95), (350, 1, 0.95)]

_LEARNING_ITERATIONS = 6 * EPOCH  # added while α is learned, since it moves a tenth an epoch
_SWELLING_ITERATIONS, _SWELLING_FROM_PATCHES = 130, 65
_SETTLING_ITERATIONS = 20


@dataclass(frozen=True)
class Schedule:
    """The first three have one value per iteration."""

    exaggeration: Doubles
    momentum: Doubles
    swelling: Doubles  # the share of the help that a large map gets in spreading out
    rate: float | None  # None: each point's step follows its stiffness
    alpha: float  # the first, if `learn_alpha`
    learn_alpha: bool
    stop_early: bool

    def __len__(self) -> int:
        return len(self.exaggeration)


def schedule_of(params: MapParams, origin: Origin | None = None, alpha: float = 0.5) -> Schedule:
    """The schedule that `params` name, with their overrides. A learned α sets out from `alpha`."""
    learning, classic = params.alpha == "auto", params.schedule == "classic"
    rate = None if params.learning_rate == "auto" else params.learning_rate
    peak = None if params.early_exaggeration == "auto" else params.early_exaggeration
    refining = origin in ("map", "layout")
    if classic:
        # The tail weight's article runs twice as long, and without exaggeration.
        steps = np.arange(params.max_iter or (2000 if learning else 1000))
        peak = 1 if origin == "layout" else peak or (1 if learning else 4)
        exaggeration, rate = np.where(steps < 50, float(peak), 1.0), rate or 100
    else:
        # Plain steps of a given rate would not survive the highest exaggeration.
        from_noise = params.init == "random" and not rate
        course = _FROM_NOISE if from_noise else _FROM_A_START
        if origin:
            course = _REFINING if refining else _FROM_PATCHES
        if origin == "layout" and params.varies:
            course = _SHARPENING
        if origin == "layout" and params.n_components == 1:
            course = _FROM_A_START  # on a line, clusters that overlap cannot go round each other
        exaggeration, momentum = _follow(course, learning, params.max_iter or (rate and 1000))
        if peak and not (refining and peak > course[0][1]):
            exaggeration **= np.log(peak) / np.log(course[0][1])

    swelling = np.zeros(len(exaggeration))
    if rate:
        momentum = np.where(np.arange(len(exaggeration)) < 250, 0.5, 0.8)
    elif not refining:
        free = np.flatnonzero(exaggeration[: -EPOCH - _SETTLING_ITERATIONS] == 1)
        length = _SWELLING_FROM_PATCHES if origin else _SWELLING_ITERATIONS
        swelling[free[:length]] = 1 / length
    alpha = alpha if params.alpha == "auto" else params.alpha
    return Schedule(exaggeration, momentum, swelling, rate, alpha, learning, stop_early=classic)


def pilot_schedule() -> Schedule:
    """For a small map that is only a trial."""
    exaggeration, momentum = _follow(_PILOT, False, None)
    return Schedule(exaggeration, momentum, np.zeros_like(momentum), None, 1.0, False, False)


def _follow(course: Course, learning: bool, length: float | None) -> tuple[Doubles, Doubles]:
    """A course's exaggeration and momentum, stretched to `length` iterations if that is given."""
    iterations, exaggerations, momenta = np.array(course).T
    iterations[-1] += learning * _LEARNING_ITERATIONS
    times = np.linspace(0, iterations[-1], int(length or iterations[-1]), endpoint=False)
    settling = np.interp(times, [iterations[-1] - _SETTLING_ITERATIONS, iterations[-1]], [1, 0.7])
    exaggeration = np.exp(np.interp(times, iterations, np.log(exaggerations)))
    return exaggeration, np.minimum(np.interp(times, iterations, momenta), settling)
