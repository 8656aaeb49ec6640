"""What the optimiser does at each iteration."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tsnemble.numerics.arrays import Doubles
from tsnemble.params import MapParams

EPOCH = 50  # iterations between looks at the cost

# What a run starts from, if not from `init`: a finished map, the consensus's layout, or the places
# of the layout term's patches.
Origin = Literal["map", "layout", "patches"]


class Course(NamedTuple):
    points: list[tuple[int, float, float]]  # iteration, exaggeration and momentum, joined smoothly
    swelling: tuple[int, int] | None = None  # the iterations in which a large map is enlarged
    swelling_share: float = 1.0  # of what a map that starts from nothing is given


# Under a high enough exaggeration only the data's broadest structure can unfold, and the finer
# follows as it falls. Momentum first carries far-flung parts together. It is then kept low, since
# it would let all structure grow equally fast, and leave the layout to the seed.
_FROM_NOISE = Course(
    [
        (0, 300, 0.93),
        (50, 300, 0.85),
        (70, 150, 0.6),
        (200, 12, 0.55),
        (220, 6, 0.9),
        (245, 2.5, 0.97),
        (310, 1, 0.97),
        (400, 1, 0.97),
    ],
    swelling=(295, 375),
)
# A start that says something about the data would be wiped out by that. Points find their
# neighbours while the exaggeration falls from 2.5 to 1, so that part is the slowest.
_FROM_A_START = Course(
    [(0, 12, 0.97), (50, 12, 0.97), (90, 2.5, 0.97), (160, 1, 0.97), (250, 1, 0.97)], (145, 225)
)
# Whole parts of the map need longer to move: a sheet that a learned α unrolls, or the clusters that
# the layout term arranges.
_REARRANGING = Course([(0, 12, 0.95), (80, 12, 0.95), (200, 1, 0.95), (400, 1, 0.95)], (200, 330))
_PILOT = Course([(0, 12, 0.95), (35, 12, 0.95), (90, 1, 0.95), (200, 1, 0.95)])
# The pilot has settled the arrangement. More exaggeration would collapse a large cluster, which
# may then unfold as its own mirror image.
_FROM_PATCHES = Course(
    [(0, 4, 0.97), (25, 4, 0.97), (45, 2.5, 0.97), (90, 1, 0.97), (150, 1, 0.97)], (75, 135)
)
# Enough to let a stray point cross to its cluster, too little to move the clusters.
_REFINING = Course([(0, 1.5, 0.97), (70, 1, 0.97), (160, 1, 0.97)], (55, 135), 0.3)
# The median of the repeats is blurred, and takes longer to sharpen.
_SHARPENING = Course([(0, 1.5, 0.97), (125, 1, 0.97), (240, 1, 0.97)], (110, 215), 0.3)

_LEARNING_ITERATIONS = 6 * EPOCH  # added while α is learned, since it moves a tenth an epoch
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


def schedule_of(
    params: MapParams, origin: Origin | None = None, alpha: float = 0.5, with_term: bool = False
) -> Schedule:
    """The schedule that `params` name, with their overrides. A learned α sets out from `alpha`."""
    learning, classic = params.alpha == "auto", params.schedule == "classic"
    rate = None if params.learning_rate == "auto" else params.learning_rate
    peak = None if params.early_exaggeration == "auto" else params.early_exaggeration
    if classic:
        # The tail weight's article runs twice as long, and without exaggeration.
        steps = np.arange(params.max_iter or (2000 if learning else 1000))
        peak = 1 if origin == "layout" else peak or (1 if learning else 4)
        exaggeration, rate = np.where(steps < 50, float(peak), 1.0), rate or 100
    else:
        course = _course_of(params, origin, with_term)
        length = params.max_iter or (rate and 1000)
        refining = origin in ("map", "layout")
        if params.alpha != "auto" and params.alpha > 1:
            # A heavy tail's map has far to spread, unless the repeats have done so.
            length = length or course.points[-1][0] * min(params.alpha, 2)
            course = course._replace(swelling=None) if refining else course
        exaggeration, momentum, swelling = _follow(course, learning, length)
        highest = course.points[0][1]
        if peak and not (refining and peak > highest):
            exaggeration **= np.log(peak) / np.log(highest)
    if rate:
        momentum = np.where(np.arange(len(exaggeration)) < 250, 0.5, 0.8)
        swelling = np.zeros(len(exaggeration))
    alpha = alpha if params.alpha == "auto" else params.alpha
    return Schedule(exaggeration, momentum, swelling, rate, alpha, learning, stop_early=classic)


def pilot_schedule() -> Schedule:
    """For a small map that is only a trial."""
    return Schedule(*_follow(_PILOT, False, None), None, 1.0, False, False)


def _course_of(params: MapParams, origin: Origin | None, with_term: bool) -> Course:
    if origin == "layout" and params.n_components == 1:
        # On a line, clusters that overlap cannot go round each other.
        return _FROM_A_START._replace(swelling=None)
    if origin:
        return {"patches": _FROM_PATCHES, "map": _REFINING, "layout": _SHARPENING}[origin]
    # Plain steps of a given rate would not survive the highest exaggeration.
    if params.init == "random" and params.learning_rate == "auto":
        return _FROM_NOISE
    return _REARRANGING if params.alpha == "auto" or with_term else _FROM_A_START


def _follow(
    course: Course, learning: bool, length: float | None
) -> tuple[Doubles, Doubles, Doubles]:
    """A course's exaggeration, momentum and swelling, stretched to `length` if that is given."""
    iterations, exaggerations, momenta = np.array(course.points).T
    iterations[-1] += learning * _LEARNING_ITERATIONS
    times, stride = np.linspace(
        0, iterations[-1], int(length or iterations[-1]), endpoint=False, retstep=True
    )
    settling = np.interp(times, [iterations[-1] - _SETTLING_ITERATIONS, iterations[-1]], [1, 0.7])
    exaggeration = np.exp(np.interp(times, iterations, np.log(exaggerations)))
    swelling = np.zeros(len(times))
    if course.swelling and len(times) >= EPOCH:  # a shorter run could not settle again
        swelling = np.diff(np.interp(times + stride, course.swelling, [0, 1]), prepend=0)
        swelling *= course.swelling_share
    return exaggeration, np.minimum(np.interp(times, iterations, momenta), settling), swelling
