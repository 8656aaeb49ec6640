"""The repeats' distances, reduced to one for each pair, a tile of rows at a time."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints, Points, as_points, kernel
from tsnemble.numerics.simd import (
    WIDTH,
    if_less,
    load,
    repeat,
    sqrt,
    squared_norm,
    store,
    zeros_like,
)
from tsnemble.numerics.simd_memory import aligned_zeros
from tsnemble.numerics.threads import blocks

_RUN = 4 * WIDTH  # pairs that go through the sorting network together
_POINTS_IN_CACHE = 2**16


def reduce_distances(rows: Floats, columns: Floats, scales: Doubles, statistic: str) -> Floats:
    """The median or mean over r of `scales[r]` · |rows[r, i] − columns[r, j]|, for each i and j.

    `rows` is (R, m, d) and `columns` is (R, n, d). No repeat's own m × n matrix is ever formed.
    """
    repeats, n, dims = columns.shape
    middle = range((repeats - 1) // 2, repeats // 2 + 1)
    # The median is the mean of the middle one or two, once they are sorted.
    network, kept = (_network(repeats), middle) if statistic == "median" else ([], range(repeats))
    tile = np.empty((rows.shape[1], n), np.float32)
    rule = np.square(scales).astype(np.float32), np.array(network, np.int64).reshape(-1, 2)
    values = aligned_zeros(repeats * _RUN)
    points = as_points(np.ascontiguousarray(rows))
    for start, stop in blocks(n, _RUN * max(1, _POINTS_IN_CACHE // (_RUN * repeats))):
        whole_runs = np.zeros((repeats, stop - start + (start - stop) % _RUN, dims), np.float32)
        whole_runs[:, : stop - start] = columns[:, start:stop]
        _reduce(points, as_points(whole_runs), *rule, kept.start, kept.stop, tile, start, values)
    return tile


@cache
def _network(count: int) -> list[tuple[int, int]]:
    """Batcher's merge exchange (Knuth, TAOCP 5.2.2, Algorithm M): swaps that sort any input.

    Those that cannot move the middle values are left out.
    """

    def swaps() -> Iterator[tuple[int, int]]:
        top = p = 1 << (count - 1).bit_length() >> 1
        while p:
            q, r, d = top, 0, p
            while d:
                yield from ((i, i + d) for i in range(count - d) if i & p == r)
                q, r, d = q >> 1, p, q - p
            p >>= 1

    needed, kept = {(count - 1) // 2, count // 2}, []
    for swap in reversed(list(swaps())):
        if needed.intersection(swap):
            needed.update(swap)
            kept.append(swap)
    return kept[::-1]


@kernel
def _reduce(
    rows: Points,
    columns: Points,
    squared_scales: Floats,
    network: Ints,
    start: int,
    stop: int,
    tile: Floats,
    first_column: int,
    values: Floats,
) -> None:
    line = np.empty(columns.shape[1], np.float32)
    all_rows, all_columns = rows.ravel(), columns.ravel()
    for i in range(len(tile)):
        for first in range(0, len(line), _RUN):
            for r in range(len(rows)):
                here, scale = repeat(all_rows, r * len(tile) + i), squared_scales[r]
                for j in range(0, _RUN, WIDTH):
                    there = load(all_columns, r * len(line) + first + j)
                    store(values, r * _RUN + j, scale * squared_norm(here - there))
            for swap in range(len(network)):
                low, high = network[swap, 0] * _RUN, network[swap, 1] * _RUN
                for j in range(0, _RUN, WIDTH):
                    a, b = load(values, low + j), load(values, high + j)
                    store(values, low + j, if_less(a, b, a, b))
                    store(values, high + j, if_less(b, a, a, b))
            for j in range(0, _RUN, WIDTH):
                summed = zeros_like(values)
                for r in range(start, stop):
                    summed += sqrt(load(values, r * _RUN + j))
                store(line, first + j, summed / float(stop - start))
        target = tile[i, first_column:]
        for j in range(min(len(line), len(target))):
            target[j] = line[j]
