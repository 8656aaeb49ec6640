"""The map's kernel, w = (1 + α d²)^(−1/α), and the logarithm and exponential that it needs.

Kobak et al. (2019), "Heavy-tailed kernels reveal a finer cluster structure in t-SNE
visualisations". α = 1 is t-SNE; α → 0 gives exp(−d²). Each function takes d² as `squared`.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from tsnemble.numerics.arrays import Doubles, inlined
from tsnemble.numerics.simd import Vector, exponent, floor, if_less, ldexp, mantissa

_GAUSSIAN_BELOW = 1e-4  # under this α, float32 loses more of α d² than the limit differs by
_LN2 = float(np.log(2))


def _fit(function: Callable[[Doubles], Doubles], degree: int) -> tuple[float, ...]:
    """The coefficients, highest first, of a polynomial close to `function` on [0, 1]."""
    series = Chebyshev.interpolate(function, degree, domain=[0, 1]).convert(kind=Polynomial)
    return tuple(map(float, series.coef[::-1]))


# Both are fitted with their value at 0 taken out, so that w(0) is exactly 1.
_LOG2 = _fit(lambda x: np.log2(1 + x) / x, 6)
_EXP2 = _fit(lambda x: (2**x - 1) / x, 4)
_ROUGH_LOG2 = _fit(lambda x: np.log2(1 + x) / x, 3)
_ROUGH_EXP2 = _fit(lambda x: (2**x - 1) / x, 2)
# Chebyshev's nodes that include both ends, so that a series is exact at d = 0 and at its reach.
_NODES_AND_MIDPOINTS = (1 - np.cos(np.linspace(0, np.pi, 11))) / 2


@inlined
def _times_polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    result = x * coefficients[0]
    for index in range(1, len(coefficients)):
        result = (result + coefficients[index]) * x
    return result


@inlined
def _log2(x: Vector, fit: tuple[float, ...]) -> Vector:
    """log₂ x for x > 0."""
    return exponent(x) + _times_polynomial(mantissa(x) - 1.0, fit)


@inlined
def _exp2(x: Vector, fit: tuple[float, ...]) -> Vector:
    """2^x for x ≤ 0. It stops at 2^−80, since denormal numbers are slow."""
    x = if_less(-80.0, x, x, -80.0)
    whole = floor(x)
    return ldexp(1.0 + _times_polynomial(x - whole, fit), whole)


@inlined
def exp2(x: Vector) -> Vector:
    """2^x for x ≤ 0, to a relative 1e-6."""
    return _exp2(x, _EXP2)


@inlined
def log2_weight(squared: Vector, alpha: float) -> Vector:
    if alpha < _GAUSSIAN_BELOW:
        return squared * (-1 / _LN2)
    return _log2(1.0 + alpha * squared, _LOG2) * (-1 / alpha)


@inlined
def weight_and_slope(squared: Vector, alpha: float) -> tuple[Vector, Vector]:
    """w and −dw/d(d²) = w / (1 + α d²)."""
    damping = 1.0 / (1.0 + alpha * squared)
    if alpha == 1:
        return damping, damping * damping
    weight = exp2(log2_weight(squared, alpha))
    return weight, weight * damping


def series_for(alpha: float, squared_reach: float) -> tuple[float, ...] | None:
    """A short polynomial in u = 1 / (1 + α d²) that gives w = u^(1/α) within reach, if one does."""
    if alpha == 1:
        return (1.0,)
    if alpha < 0.1 or squared_reach == np.inf:
        return None
    least = 1 / (1 + alpha * squared_reach)
    u = least + (1 - least) * _NODES_AND_MIDPOINTS
    exact, powers = u ** (1 / alpha), np.vander(u, len(u[::2]) + 1)[:, :-1]
    series = np.linalg.solve(powers[::2], exact[::2])
    return tuple(series.tolist()) if (abs(powers @ series - exact) < 0.01 * exact).all() else None


@inlined
def rough_weight_and_slope(
    squared: Vector, alpha: float, series: tuple[float, ...] | None
) -> tuple[Vector, Vector]:
    """`weight_and_slope` as accurately as the mesh works, in a fraction of the time."""
    base = 1.0 + max(alpha, _GAUSSIAN_BELOW) * squared
    if series is None:
        power = -1 - 1 / max(alpha, _GAUSSIAN_BELOW)
        slope = _exp2(_log2(base, _ROUGH_LOG2) * power, _ROUGH_EXP2)
        return slope * base, slope
    damping = 1.0 / base
    weight = _times_polynomial(damping, series)
    return weight, weight * damping


def log_weight(squared: Doubles | float, alpha: float) -> Doubles:
    """ln w, in float64."""
    squared = np.asarray(squared)
    return -squared if alpha < _GAUSSIAN_BELOW else -np.log1p(alpha * squared) / alpha
