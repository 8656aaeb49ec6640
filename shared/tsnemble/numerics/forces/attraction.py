"""The attractive half of the cost and its gradient: sums over the affinities p_ij."""

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints, Points, as_points, kernel
from tsnemble.numerics.forces.links import Links
from tsnemble.numerics.forces.tail import log2_weight
from tsnemble.numerics.simd import (
    WIDTH,
    gather,
    load,
    load_high_bits,
    repeat,
    squared_norm,
    store,
    total,
    zeros_like,
)
from tsnemble.numerics.simd_memory import prefetch
from tsnemble.numerics.threads import Threads

_AHEAD = 64 * WIDTH  # links; the gathers keep the processor from reading ahead by itself


def attract(
    links: Links, y: Floats, alpha: float, pull: Floats, stiffness: Floats, start: int, stop: int
) -> None:
    """For the rows of these slices, with d_ij = |y_i − y_j|, write

    pull_i = Σ_j p_ij (y_i − y_j) / (1 + α d_ij²)      stiffness_i = Σ_j p_ij / (1 + α d_ij²)
    """
    given = links.starts, links.words, links.bits, links.dense, as_points(y), np.float32(alpha)
    _attract(*given, links.unit, start, stop, as_points(pull), stiffness)


def energy(links: Links, own: Floats, y: Floats, alpha: float, threads: Threads) -> float:
    """−Σ_ij p_ij ln w_ij. `own` has the points of the links' rows, which may be some of `y`."""
    given = links.starts, links.words, links.bits, links.dense, as_points(y), np.float32(alpha)
    sums = np.empty(len(links.starts) - 1)
    threads.map(
        lambda *slices: _log2_weights(*given, as_points(own), *slices, sums), links.split(threads)
    )
    return float(-np.log(2) * float(links.unit) * sums.sum())


@kernel
def _attract(
    starts: Ints,
    words: Ints,
    bits: int,
    dense: bool,
    y: Points,
    alpha: np.float32,
    unit: np.float32,
    start: int,
    stop: int,
    pull: Points,
    stiffness: Floats,
) -> None:
    for index in range(start, stop):
        here, force, springs = load(y, index * WIDTH), zeros_like(y), zeros_like(stiffness)
        for column, slot in enumerate(range(starts[index], starts[index + 1], WIDTH)):
            gap = here - (repeat(y, column) if dense else gather(y, words, slot, bits))
            root = load_high_bits(words, slot, bits)
            prefetch(words, slot + _AHEAD)
            spring = root * root / (1.0 + alpha * squared_norm(gap))
            force += spring * gap
            springs += spring
        store(pull, index * WIDTH, force * unit)
        store(stiffness, index * WIDTH, springs * unit)


@kernel
def _log2_weights(
    starts: Ints,
    words: Ints,
    bits: int,
    dense: bool,
    y: Points,
    alpha: np.float32,
    own: Points,
    start: int,
    stop: int,
    sums: Doubles,
) -> None:
    for index in range(start, stop):
        here, terms = load(own, index * WIDTH), zeros_like(words)
        for column, slot in enumerate(range(starts[index], starts[index + 1], WIDTH)):
            gap = here - (repeat(y, column) if dense else gather(y, words, slot, bits))
            root = load_high_bits(words, slot, bits)
            terms += root * root * log2_weight(squared_norm(gap), alpha)
        sums[index] = total(terms)
