"""One move of the points, given the forces on them.

The gradient is 4 (ρ·pull − push / Z), with ρ the exaggeration. Both rules have momentum, and a
gain for each coordinate (Jacobs 1988).
"""

import numpy as np

from tsnemble.numerics.arrays import Floats, Points, as_points, inlined, kernel
from tsnemble.numerics.simd import (
    WIDTH,
    Vector,
    if_less,
    load,
    sqrt,
    squared_norm,
    store,
    total,
    zeros_like,
)

# In lengths of a typical link. The first only keeps points from flying off. The second is a trust
# region: stiffness says little about places farther away, and longer steps heat small maps up.
_LONGEST_PLAIN_STEP, _LONGEST_STIFF_STEP = 5.0, 0.5


class Stepper:
    """Holds the forces, which its caller fills in, and what the rules remember between moves."""

    def __init__(self, y: Floats, rate: float | None) -> None:
        self.pull, self.push, velocity, last = np.zeros((4, *y.shape), np.float32)
        self.stiffness = np.zeros(len(y), np.float32)
        self.link = 1.0  # √(1 + α d²) of a typical link, at the last move
        self._rate, self._velocity = min(rate or 0, 1e15), velocity
        arrays = y, self.pull, self.push, velocity, np.ones_like(y), last
        self._state = tuple(map(as_points, arrays))

    def step(self, exaggeration: float, z: float, momentum: float, growth: float) -> None:
        """Move the points, then enlarge the map by `growth`."""
        numbers = np.array([exaggeration, 1 / z, momentum, growth, self._rate], np.float32)
        self.link = _step(*self._state, self.stiffness, numbers)

    def rescale(self, factor: float) -> None:
        self._velocity *= factor


@inlined
def _clip(x: Vector, low: float, high: float) -> Vector:
    return if_less(x, low, low, if_less(high, x, high, x))


@kernel
def _step(
    y: Points,
    pull: Points,
    push: Points,
    velocities: Points,
    gains: Points,
    last_gradients: Points,
    stiffness: Floats,
    numbers: Floats,
) -> float:
    exaggeration, inverse_z, momentum, growth, rate = numbers
    springs = zeros_like(stiffness)
    for i in range(0, len(y), WIDTH):
        springs += load(stiffness, i)
    typical = max(total(springs), 1e-12)  # 1 / (1 + α d²) of a typical link
    link = float(typical**-0.5)
    longest = link * (_LONGEST_PLAIN_STEP if rate else _LONGEST_STIFF_STEP)
    floor = 0.1 * typical / len(y)
    for i in range(0, len(y), WIDTH):
        gradient = exaggeration * load(pull, i) - inverse_z * load(push, i)
        velocity, gain = load(velocities, i), load(gains, i)
        if rate:
            # The classic rule: a gain grows while its coordinate keeps going downhill.
            gain = if_less(gradient * velocity, 0.0, gain + 0.2, gain * 0.8)
            gain = _clip(gain, 0.01, np.inf)
            size = 4.0 * rate * gain
        else:
            # Dividing by the springs' stiffness is Newton's step for the attraction alone, so it
            # suits dense and sparse regions alike. The gain backs off where that overshoots.
            turned = gradient * load(last_gradients, i)
            gain = _clip(if_less(turned, 0.0, gain * 0.9, gain + 0.05), 0.01, 4.0)
            size = 2.0 * gain / (exaggeration * (load(stiffness, i) + floor))
            store(last_gradients, i, gradient)
        velocity = momentum * velocity - size * gradient
        velocity *= _clip(longest / sqrt(squared_norm(velocity)), 0.0, 1.0)
        store(velocities, i, velocity)
        store(gains, i, gain)
        store(y, i, (load(y, i) + velocity) * growth)
    return link
