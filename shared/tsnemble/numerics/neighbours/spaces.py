"""Rows under a metric: how far apart they are, and which are nearest.

Whatever the metric, t-SNE's Gaussian takes its square. Only ratios within a row matter, so a space
may scale all its distances by one factor.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.dataset.duplicates import scrambled
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints
from tsnemble.numerics.neighbours.pca import Projection, largest, unit_scale
from tsnemble.numerics.threads import Threads, blocks

Rows = Ints | slice

SKETCH_WIDTH = 64
# Scaled values go far up in float32's range, so that one huge row leaves room for the others' gaps.
HEADROOM = 2.0**30
_FARTHEST = 1e6  # times the largest fitted value; beyond, rounding hides which row is nearest
_MOST_QUERIES = 384
_VALUES_AT_ONCE = 2**22  # of the candidates, or of their distances to the queries


class Sketch(NamedTuple):
    """A few coordinates in which near rows lie near."""

    points: Floats  # of the space's own rows
    of: Callable[[Matrix, Threads], Floats]  # other rows
    # If not 0, the last coordinate is this times the length of what the others leave out, and that
    # is noise: it adds its square to every distance, so rows with little are many rows' neighbours.
    noise_weight: float = 0


class Coordinates(NamedTuple):
    """A few coordinates in which the Euclidean distance ranks rows just as the metric does."""

    points: Floats  # of the space's own rows
    of: Callable[[Matrix], Floats]  # other rows
    squared: Callable[[Floats], Doubles]  # the space's, from that between the points
    distorted: Callable[[Matrix, Ints], Flags]  # the queries whose lists cannot be trusted


class Space(ABC):
    """What it finds for a query does not depend on the other queries."""

    def __init__(self, features: Matrix) -> None:
        self.features = features

    def __len__(self) -> int:
        return int(self.features.shape[0])

    @property
    def values_per_row(self) -> int:
        return max(1, int(self.features.size) // len(self))

    @cached_property
    def _largest(self) -> float:
        return largest(self.features)

    def check(self, queries: Matrix) -> None:
        """Refuse queries that have no nearest rows."""
        if largest(queries) / _FARTHEST > self._largest:
            row = int(abs(queries).argmax()) // queries.shape[1]
            raise InputError(
                f"Row {row}, counting from 0, has a value over a million times the largest that "
                "was fitted: it may be in other units, or stand for a missing value."
            )

    def queries_at_once(self, candidates: int) -> int:
        """Few enough to bound the wait for a cancel, and whole groups of the kernels' 64."""
        return min(_MOST_QUERIES, 64 * max(1, 2**27 // (candidates * self.values_per_row)))

    @abstractmethod
    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        """The squared distance from each query to each of the rows `among`."""

    def nearest(self, queries: Matrix, among: Ints, k: int) -> tuple[Ints, Doubles]:
        """The `k` rows of `among` nearest to each query, nearest first, and their `squared`."""
        found = []
        size = max(k, _VALUES_AT_ONCE // max(_MOST_QUERIES, self.values_per_row))
        for start, stop in blocks(len(among), size):
            squared = self.squared(queries, among[start:stop])
            candidates = np.broadcast_to(among[start:stop], squared.shape)
            found.append(smallest(candidates, squared, min(k, stop - start)))
        indices, squared = map(np.hstack, zip(*found, strict=True))
        return smallest(indices, squared, k)

    def coordinates(self) -> Coordinates | None:
        return None

    def sketch(self, threads: Threads) -> Sketch | None:
        return sketch_by_pca(self.features, lambda rows: rows, threads)


def undefined(metric: object, row: int) -> InputError:
    return InputError(
        f"metric={metric!r} is undefined or negative for some pairs, "
        f"such as one with row {row}, counting from 0."
    )


def sketch_by_pca(
    own: Matrix, transform: Callable[[Matrix], Matrix], threads: Threads, noise_weight: float = 0
) -> Sketch:
    """The leading components of the `own` rows. Others go through `transform` first."""
    # Not on the sample that the search is calibrated on, which the components would fit too well.
    projection = Projection.fit(own, min(SKETCH_WIDTH, own.shape[1]), threads, rough=True, seed=1)
    components = projection.apply(own, threads)
    centre, scale = middle(components), unit_scale(components) * HEADROOM

    def narrowed(rows: Matrix, components: Doubles, threads: Threads) -> Floats:
        parts = [components - centre]
        if noise_weight:
            parts.append(noise_weight * projection.leftovers(rows, components, threads)[:, None])
        return np.hstack([(part * scale).astype(np.float32) for part in parts])

    def of(queries: Matrix, threads: Threads) -> Floats:
        return narrowed(rows := transform(queries), projection.apply(rows, threads), threads)

    return Sketch(narrowed(own, components, threads), of, noise_weight)


def smallest(indices: Ints, values: Doubles, k: int) -> tuple[Ints, Doubles]:
    """Each row's `k` smallest values in rising order, with their indices. Ties are drawn by lot."""
    kept = np.argpartition(values, k - 1, axis=1)[:, :k]
    ranks = np.argsort(np.take_along_axis(values, kept, axis=1), axis=1, kind="stable")
    kept = np.take_along_axis(kept, ranks, axis=1)
    least = np.take_along_axis(values, kept, axis=1)
    tied = (least[:, 1:] == least[:, :-1]).any(axis=1) | ((values <= least[:, -1:]).sum(axis=1) > k)
    kept[tied] = np.lexsort((scrambled(indices[tied]), values[tied]))[:, :k]
    return np.take_along_axis(indices, kept, axis=1), np.take_along_axis(values, kept, axis=1)


def middle(rows: Matrix) -> Matrix:
    """A point amid dense rows that no outlier can drag away, made of values that they hold."""
    sample = np.sort(rows[:: 1 + len(rows) // 16], axis=0)
    return np.asarray(sample[len(sample) // 2])
