"""The optimiser: from a start to a finished map."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tsnemble.errors import DivergedError
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Doubles, Floats
from tsnemble.numerics.forces.attraction import attract
from tsnemble.numerics.forces.repulsion import FLEW_APART, Repulsion
from tsnemble.numerics.geometry import bounds, centred, radius
from tsnemble.numerics.optimiser.cost import collapsed_cost, packed_cost
from tsnemble.numerics.optimiser.schedule import EPOCH, Schedule
from tsnemble.numerics.optimiser.steps import Stepper
from tsnemble.numerics.threads import Threads

_FEWEST_ROWS_TO_SHARE = 1_000  # below this, waking a thread takes longer than an iteration
_ROUGH_LINKS_ABOVE, _ROUGH_REPULSION_ABOVE = 2.5, 1.5  # of exaggeration, which blurs all detail
_MOST_MOMENTUM = (1_000, 2_500), (0.95, 0.97)  # by rows: more would keep a small map ringing
_HIGHEST_USUAL_RATE = 1_000
_LONGEST_LINK = 30.0  # finished maps have 1 to 3
_SMALLEST_SIZE = 1.0  # the kernel's width

# Takes the packed map, its pull and its stiffness, and adds a force of its own to the pull.
Term = Callable[[Floats, Floats, Floats], None]


@dataclass(frozen=True)
class Descent:
    """A finished map. `history` has a row for each epoch: its last iteration, the cost, and α."""

    embedding: Floats
    history: Doubles
    rate: float | None

    @property
    def n_iter(self) -> int:
        return int(self.history[-1, 0])

    @property
    def cost(self) -> float:
        return float(self.history[-1, 1])

    @property
    def alpha(self) -> float:
        return float(self.history[-1, 2])


def descend(
    affinities: PackedAffinities,
    start: Floats,
    schedule: Schedule,
    threads: Threads,
    term: Term | None = None,
) -> Descent:
    """Minimise KL(P ‖ Q), with any further `term`, from `start`, of shape (N, d)."""
    try:
        return _descend(affinities, start, schedule, threads, term)
    except DivergedError:
        # The gradient grows as the rows get fewer, so rates that everyone uses blow up on a few.
        safe = len(start) / 12
        if not safe < (schedule.rate or 0) <= _HIGHEST_USUAL_RATE:
            raise
    message = f"learning_rate={schedule.rate:g} diverged on {len(start)} rows; using {safe:.3g}."
    logging.getLogger("tsnemble").warning(message)
    # A start that such a rate has scattered is too wide for the short steps to gather.
    start = start / np.float32(max(radius(start) / _SMALLEST_SIZE, 1))
    return _descend(affinities, start, replace(schedule, rate=safe), threads, term)


def _descend(
    affinities: PackedAffinities,
    start: Floats,
    schedule: Schedule,
    threads: Threads,
    term: Term | None = None,
) -> Descent:
    (n, dims), alpha = start.shape, schedule.alpha
    y = affinities.pack(centred(start))
    if n < _FEWEST_ROWS_TO_SHARE:
        threads = Threads(watch=threads.watch)
    repel, stepper = Repulsion(n, affinities.exact, threads), Stepper(y, schedule.rate)
    fine, rough = ((links, links.split(threads)) for links in (affinities.links, affinities.rough))
    growths = _growth(n, dims, alpha) ** schedule.swelling
    momenta = np.minimum(schedule.momentum, np.interp(n, *_MOST_MOMENTUM))
    history: list[tuple[int, float, float]] = []

    for index, exaggeration in enumerate(schedule.exaggeration.tolist()):
        threads.watch(index / len(schedule))
        if schedule.rate is None and exaggeration > 1 and index % 5 == 0:
            _hold_open(y[:n], stepper)
        leeway = 1 if schedule.rate else exaggeration  # the plain steps stay as published
        links, parts = rough if leeway > _ROUGH_LINKS_ABOVE else fine
        pull = partial(attract, links, y, alpha, stepper.pull, stepper.stiffness)
        with threads.alongside(pull, parts):
            z = repel(y, alpha, stepper.push, rough=leeway > _ROUGH_REPULSION_ABOVE)
        if term:
            term(y, stepper.pull, stepper.stiffness)
        stepper.push[n:] = stepper.push[:, dims:] = 0  # the padding stays where it is
        stepper.step(exaggeration, z, momenta[index], growths[index])

        done = index + 1
        if done % EPOCH == 0 or done == len(schedule):
            cost = packed_cost(affinities, y, alpha, threads, repel(y, alpha, stepper.push))
            if schedule.learn_alpha and exaggeration == 1 and done < len(schedule):
                cost, alpha = _best_tail(affinities, y, alpha, cost, threads)
            history.append((done, cost, alpha))
            if schedule.stop_early and _has_settled(history):
                break

    result = Descent(centred(affinities.unpack(y, dims)), np.array(history), schedule.rate)
    # Too high a rate can scatter the points and still leave far-apart groups apart, at a fair cost.
    scattered = bool(schedule.rate) and stepper.link > _LONGEST_LINK * max(alpha, 1)
    _check(result, affinities, scattered)
    return result


def _growth(n: int, dims: int, alpha: float) -> float:
    """How much to enlarge the map once the exaggeration is over.

    Many points or a heavy tail want a very large map. Its own forces, which move each point only so
    far in a step, would take thousands of iterations to get there.
    """
    for_rows = max(n / 1_000, 1) ** (0.34 * min(alpha, 1) / max(dims, 2))
    return float(for_rows * 100 ** np.clip(alpha - 1, 0, 1))


def _hold_open(y: Floats, stepper: Stepper) -> None:
    """Enlarge a map that is smaller than the kernel.

    At that size the forces are linear, so the layout goes on forming just the same. But no
    iterations are spent on growing, and exaggeration cannot crush a map with weak structure.
    """
    low, high = bounds(y)
    if 0 < (size := (high - low).max()) < _SMALLEST_SIZE:
        y -= ((low + high) / 2).astype(np.float32)
        y *= float(_SMALLEST_SIZE / size)
        stepper.rescale(float(_SMALLEST_SIZE / size))


def _best_tail(
    affinities: PackedAffinities, y: Floats, alpha: float, cost: float, threads: Threads
) -> tuple[float, float]:
    """The lowest cost of this map at α and a tenth to either side, and its α (DHSSNE)."""
    tenths = round(10 * alpha)
    others = [other / 10 for other in (tenths - 1, tenths + 1) if other >= 0]
    trials = threads.map(
        lambda other: (packed_cost(affinities, y, other, threads), other), zip(others)
    )
    return min([(cost, alpha), *trials], key=lambda trial: trial[0])


def _has_settled(history: list[tuple[int, float, float]]) -> bool:
    # The cost is just as flat early on, while the map is still too small to feel the kernel.
    if len(history) < 2 or history[-1][0] <= 250 or history[-1][1] > 0.99 * history[0][1]:
        return False
    return abs(history[-1][1] - history[-2][1]) < 1e-7 * EPOCH * history[-2][1]


def _check(descent: Descent, affinities: PackedAffinities, scattered: bool) -> None:
    finite = np.isfinite(descent.cost) and np.isfinite(descent.embedding).all()
    # A run that was cut short is unfinished, not failed. Equal affinities do belong on one spot.
    judged = (
        descent.n_iter >= (250 if descent.rate else 100)
        and (no_map := collapsed_cost(affinities)) > 0.1
    )
    if not finite or (judged and (scattered or descent.cost > no_map + 0.5)):
        raise DivergedError(FLEW_APART)
    if judged and np.ptp(descent.embedding) < 1e-2:
        raise DivergedError(
            "The map collapsed onto one spot: change init, early_exaggeration or learning_rate."
        )
