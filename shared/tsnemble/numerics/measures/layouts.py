"""How far the repeats agree on the layout as a whole, and on each point's place in it."""

import numpy as np

from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints
from tsnemble.numerics.geometry import centred, radius, rotation_onto

_PAIRS = 10_000
_SPLITS = 10


def usual_radius(y: Floats | Doubles) -> float:
    """The median distance from the median point, which a few far points do not sway."""
    distances = np.linalg.norm(y - np.median(y.astype(np.float64), axis=0), axis=1)
    return float(np.median(distances) or distances.mean() or 1)


def resized(y: Floats, size: float) -> Floats:
    """A map in any units, moved to the origin and given `size` as its usual radius."""
    moved = y - np.median(y.astype(np.float64), axis=0)
    return np.ascontiguousarray(size * np.clip(moved / usual_radius(moved), -1e4, 1e4), np.float32)


def turn_onto(y: Floats, target: Floats) -> Doubles:
    """The matrix that rotates, reflects and resizes the centred `y` to lie on `target`."""
    return rotation_onto(y, target) * radius(target) / radius(y)


def wander(repeats: Floats, counted: Flags, turns: Doubles) -> Floats:
    """The standard deviation of each point's place among the turned repeats, in map radii."""
    summed, squares = np.zeros(repeats.shape[1:]), np.zeros(repeats.shape[1])
    for y, rows, turn in zip(repeats, counted, turns, strict=True):
        turned = centred(y) @ turn * rows[:, None]
        summed += turned
        squares += np.einsum("ij,ij->i", turned, turned)
    size = counted.sum(axis=0)
    variance = np.maximum(squares - np.einsum("ij,ij->i", summed, summed) / size, 0) / (size - 1)
    return np.asarray(np.sqrt(variance / (squares / size).mean()), np.float32)


def pair_distances(repeats: Floats, counted: Flags) -> tuple[Doubles, Flags]:
    """In each repeat, the distances of some pairs of rows, and whether it counts both rows."""
    rng, n = np.random.default_rng(0), repeats.shape[1]
    first: Ints = rng.integers(n, size=_PAIRS)
    second = (first + rng.integers(1, n, _PAIRS)) % n
    distances = np.linalg.norm(repeats[:, first].astype(np.float64) - repeats[:, second], axis=2)
    return distances, counted[:, first] & counted[:, second]


def correlations(rows: Doubles, counted: Flags | None = None) -> Doubles:
    """Pearson's, between each two rows, where both count. A constant row has 0 with every row."""
    weights = np.ones(rows.shape) if counted is None else counted.astype(np.float64)
    rows = (rows - rows.mean(axis=1, keepdims=True)) * weights
    n, sums = np.maximum(weights @ weights.T, 1), rows @ weights.T
    spreads = np.sqrt(np.maximum(np.square(rows) @ weights.T - sums**2 / n, 1e-150))
    return np.asarray(np.clip((rows @ rows.T - sums * sums.T / n) / (spreads * spreads.T), -1, 1))


def between_halves(distances: Doubles, statistic: str) -> float:
    """The mean correlation of the distances that two random halves of the repeats would give."""
    rng, reduce = np.random.default_rng(0), np.median if statistic == "median" else np.mean

    def one_split() -> float:
        halves = np.array_split(rng.permutation(len(distances)), 2)
        reduced = np.stack([reduce(distances[half], axis=0) for half in halves])
        return float(correlations(reduced)[0, 1])

    return float(np.mean([one_split() for _ in range(_SPLITS)]))
