"""Squared distances between rows of many columns, screened in 16-bit integers.

Their products take a half or a quarter of the instructions that squaring gaps in float32 does.
Since |q − c|² = |q|² + |c|² − 2 q·c and the rounding of q·c is bounded, they give a lower bound on
each distance. Only the pairs with the lowest bounds are then measured in float32.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from tsnemble.numerics.arrays import Floats, Ints, kernel, summing_kernel
from tsnemble.numerics.neighbours.scan import by_column, scan
from tsnemble.numerics.neighbours.shortlists import Shortlists, sift
from tsnemble.numerics.simd import (
    WIDTH,
    if_less,
    load,
    operation,
    padded,
    repeat,
    store,
    zeros_like,
)
from tsnemble.numerics.simd_memory import prefetch

_TILE = 60
_LENGTH = 32_000  # of a rounded row: its values fit 16 bits, and its products with others 32
_SAFE = 0.9998  # leaves room for float32's own rounding
_SHORTS, _INTS = ir.VectorType(ir.IntType(16), 2 * WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


def wide_scan(queries: Floats, points: Floats, among: Ints, k: int) -> Shortlists:
    """Each query's `k` nearest of the `points` that are `among`."""
    wanted = min(len(among), k + k // 4 + 4)
    places, bounds = _screen(queries, points, among, wanted).nearest()
    sums = _measure(queries, points, among, places)
    # A pair that was passed by is at least as far apart as the last bound.
    unsure = ~(np.partition(sums, k - 1)[:, k - 1] < bounds[:, -1]) & (wanted < len(among))
    if unsure.any():
        places[unsure] = scan(queries[unsure], points, among, wanted, "sqeuclidean").nearest()[0]
        sums[unsure] = _measure(queries[unsure], points, among, places[unsure])
    return Shortlists.holding(k, places, sums)


def _screen(queries: Floats, points: Floats, among: Ints, k: int) -> Shortlists:
    count, width = queries.shape
    lists = Shortlists.of(k, count, padded(count))
    rounded = np.zeros((max(count, _TILE), width + width % 2), np.int16)
    lengths, centre = np.zeros(len(lists.limits), np.float32), queries.mean(axis=0)
    _round(queries, np.arange(count, dtype=among.dtype), centre, rounded, lengths)
    lanes = by_column((pairs := rounded.view(np.float32))[:count], WIDTH)
    _scan(lanes, lengths, points, among, centre, rounded, pairs.ravel(), lists)
    return lists


def _measure(queries: Floats, points: Floats, among: Ints, places: Ints) -> Floats:
    sums = np.empty(places.shape, np.float32)
    _measure_pairs(queries, points, among.take(places, mode="clip"), sums)
    return np.where(places < len(among), sums, np.float32(np.nan))  # or every sum overflowed


@operation()
def _add_products(e: Any, total: Any, left: Any, right: Any) -> Any:
    """Each lane of `left` and `right` holds two int16, and each of `total` an int32.

    LLVM knows this pattern as one instruction.
    """
    build, wide = e.builder, ir.VectorType(ir.IntType(32), 2 * WIDTH)
    products = build.mul(*(build.sext(build.bitcast(x[0], _SHORTS), wide) for x in (left, right)))
    pairs = build.add(*(e.pick(products, range(half, 2 * WIDTH, 2)) for half in (0, 1)))
    return [build.bitcast(build.add(build.bitcast(total[0], _INTS), pairs), total[0].type)]


@operation()
def _as_floats(e: Any, total: Any) -> Any:
    return [e.builder.sitofp(e.builder.bitcast(total[0], _INTS), total[0].type)]


@summing_kernel
def _squared_distance(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for column in range(len(left)):
        total += (left[column] - right[column]) * (left[column] - right[column])
    return total


@kernel
def _measure_pairs(queries: Floats, points: Floats, rows: Ints, sums: Floats) -> None:
    for query in range(len(rows)):
        for slot in range(rows.shape[1]):
            sums[query, slot] = _squared_distance(queries[query], points[rows[query, slot]])


@kernel
def _round(points: Floats, rows: Ints, centre: Floats, rounded: Ints, lengths: Floats) -> None:
    """Each row's distance from `centre`, and its direction as a vector of `_LENGTH`."""
    for place in range(len(rows)):
        source, target = points[rows[place]], rounded[place]
        lengths[place] = np.sqrt(_squared_distance(source, centre))
        factor = np.float32(_LENGTH / max(lengths[place], 1e-15))
        for column in range(len(source)):
            target[column] = np.int32(np.rint((source[column] - centre[column]) * factor))


@kernel
def _scan(
    lanes: Floats,
    own: Floats,
    points: Floats,
    among: Ints,
    centre: Floats,
    rounded: Ints,
    tile: Floats,
    lists: Shortlists,
) -> None:
    """`tile` is `rounded` seen as pairs of columns, as `lanes` has the queries of length `own`."""
    pairs = rounded.shape[1] // 2
    # Of twice the cosine, since rounding moves a direction by at most ½ in each column.
    slack = np.float32(2.1 * np.sqrt(2 * pairs) / _LENGTH)
    lengths, bounds = np.zeros(_TILE, np.float32), np.zeros(_TILE * WIDTH, np.float32)
    for start in range(0, len(among), _TILE):
        stop = min(start + _TILE, len(among))
        _round(points, among[start:stop], centre, rounded, lengths)
        for first in range(0, len(own), WIDTH):
            for j in range(0, stop - start, 6):  # as many as AVX2's registers can hold
                for coming in among[stop + j : stop + j + 6 * (first == 0)]:
                    for column in range(0, 2 * pairs, WIDTH):
                        prefetch(points[coming], column)
                a = b = c = d = e = f = zeros_like(tile)
                for pair in range(pairs):
                    queries, at = load(lanes, first * pairs + pair * WIDTH), j * pairs + pair
                    a = _add_products(a, queries, repeat(tile, at))
                    b = _add_products(b, queries, repeat(tile, at + pairs))
                    c = _add_products(c, queries, repeat(tile, at + 2 * pairs))
                    d = _add_products(d, queries, repeat(tile, at + 3 * pairs))
                    e = _add_products(e, queries, repeat(tile, at + 4 * pairs))
                    f = _add_products(f, queries, repeat(tile, at + 5 * pairs))
                for step, total in enumerate((a, b, c, d, e, f)):
                    q, length = load(own, first), repeat(lengths, j + step)
                    most = q * length * (_as_floats(total) * (2 / _LENGTH**2) + slack)
                    least = (q * q + length * length) * _SAFE - most
                    store(bounds, (j + step) * WIDTH, if_less(least, 0.0, 0.0, least))
            sift(lists, bounds, first, start, stop)
