"""From distances to conditional affinities of a given perplexity.

Van der Maaten and Hinton (2008), "Visualizing Data using t-SNE":

    p_j|i ∝ exp(−β_i d_ij²), with β_i such that the entropy of p_·|i is ln(perplexity)
"""

import math

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, inlined, kernel
from tsnemble.numerics.forces.tail import exp2
from tsnemble.numerics.simd import WIDTH, if_less, load, store, total, zeros_like

_TOLERANCE = 3e-6  # on the entropy; float32 adds less than as much again
_NEGLIGIBLE = 60.0  # an affinity this many halvings below the row's largest is zero


def calibrate(squared: Doubles | Floats, perplexity: float) -> Floats:
    """Each row's affinities from its squared distances, in which infinity marks no neighbour.

    A row with more nearest neighbours tied than `perplexity` shares its weight among them.
    """
    affinities = np.empty(squared.shape, np.float32)
    _calibrate(np.ascontiguousarray(squared), math.log(perplexity), affinities)
    return affinities


@kernel
def _calibrate(squared: Doubles, entropy: float, out: Floats) -> None:
    count = squared.shape[1]
    gaps = np.full(count + -count % WIDTH, np.inf, np.float32)
    weights = np.empty_like(gaps)
    for i in range(len(squared)):
        _normalise(squared[i], gaps)
        log_beta, low, high = 2.0, -40.0, 80.0
        for _ in range(100):
            found, slope, weight_sum = _entropy(gaps, np.float32(math.exp(log_beta)), weights)
            if abs(found - entropy) < _TOLERANCE or high - low < 1e-7:
                break
            low, high = (log_beta, high) if found > entropy else (low, log_beta)
            # Newton's step in ln β, cut short where the curve is flat, and kept inside the bracket.
            log_beta += max(-3.0, min(3.0, (found - entropy) / max(-slope, 1e-30)))
            if not low < log_beta < high:
                log_beta = (low + high) / 2
        for j in range(count):
            out[i, j] = weights[j] / weight_sum


@kernel
def _normalise(squared: Doubles, gaps: Floats) -> None:
    """Shift the nearest to 0 and scale the mean to 1, so that float32 keeps what differs."""
    nearest = squared.min()
    mean = _mean_gap_under(squared, nearest, np.inf) or 1.0
    while True:
        of_the_rest = _mean_gap_under(squared, nearest, mean)
        if not 0 < of_the_rest < 1e-6 * mean:
            break
        mean = of_the_rest  # a few rows very far away had made up all of it
    for j in range(len(squared)):
        gaps[j] = (squared[j] - nearest) / mean


@inlined
def _mean_gap_under(squared: Doubles, nearest: float, limit: float) -> float:
    summed, count = 0.0, 0
    for value in squared:
        under = value - nearest < limit
        summed, count = summed + (value - nearest if under else 0.0), count + under
    return summed / count


@kernel
def _entropy(gaps: Floats, beta: np.float32, weights: Floats) -> tuple[float, float, float]:
    """Write 2^(−β·gap). Return their entropy, its derivative in ln β, and their sum."""
    mass, first, second = zeros_like(gaps), zeros_like(gaps), zeros_like(gaps)
    for j in range(0, len(gaps), WIDTH):
        x = beta * load(gaps, j)
        weight = if_less(x, _NEGLIGIBLE, exp2(0.0 - x), 0.0)
        x = if_less(x, _NEGLIGIBLE, x, 0.0)
        mass, first, second = mass + weight, first + weight * x, second + weight * x * x
        store(weights, j, weight)
    weight_sum, ln2 = np.float64(total(mass)), math.log(2)
    mean, mean_square = ln2 * total(first) / weight_sum, ln2 * ln2 * total(second) / weight_sum
    return math.log(weight_sum) + mean, mean * mean - mean_square, weight_sum
