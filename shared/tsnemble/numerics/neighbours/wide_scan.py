"""Squared distances between rows of many columns, screened in 16-bit integers.

A processor multiplies those four times as fast as it squares gaps in float32. Since
|q − c|² = |q|² + |c|² − 2 q·c and the rounding of q·c is bounded, they rule out nearly every pair
for certain. The rest are measured in float32, so the screen changes no result.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.cpython.unsafe.numbers import trailing_zeros

from tsnemble.numerics.arrays import Floats, Ints, kernel, summing_kernel
from tsnemble.numerics.neighbours.scan import by_column
from tsnemble.numerics.neighbours.shortlists import Shortlists, sift
from tsnemble.numerics.simd import WIDTH, _operation, less_bits, load, repeat, store, zeros_like
from tsnemble.numerics.simd_memory import prefetch

_TILE = 60
_GROUP = 2 * WIDTH
_LENGTH = 32_000  # of a rounded row: its values fit 16 bits, and its products with others 32
_SAFE = 0.9998  # leaves room for float32's own rounding
_SHORTS, _INTS = ir.VectorType(ir.IntType(16), 2 * WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


def wide_scan(queries: Floats, points: Floats, among: Ints, k: int) -> Shortlists:
    """Each query's `k` nearest of the `points` that are `among`."""
    count, width = queries.shape
    lists = Shortlists.of(k, count, -(-count // _GROUP) * _GROUP)
    rounded = np.zeros((max(count, _TILE), width + width % 2), np.int16)
    lengths, centre = np.zeros(len(lists.limits), np.float32), queries.mean(axis=0)
    _round(queries, np.arange(count, dtype=among.dtype), centre, rounded, lengths)
    lanes = by_column(rounded[:count].view(np.float32), _GROUP)
    _scan(
        queries, lanes, lengths, points, among, centre, rounded, rounded.view("f4").ravel(), lists
    )
    return lists


@_operation()
def _add_products(e: Any, total: Any, left: Any, right: Any) -> Any:
    """Each lane of `left` and `right` holds two int16, and each of `total` an int32.

    LLVM knows this pattern as one instruction.
    """
    build, wide = e.builder, ir.VectorType(ir.IntType(32), 2 * WIDTH)
    products = build.mul(*(build.sext(build.bitcast(x[0], _SHORTS), wide) for x in (left, right)))
    pairs = build.add(*(e.pick(products, range(half, 2 * WIDTH, 2)) for half in (0, 1)))
    return [build.bitcast(build.add(build.bitcast(total[0], _INTS), pairs), total[0].type)]


@_operation()
def _as_floats(e: Any, total: Any) -> Any:
    return [e.builder.sitofp(e.builder.bitcast(total[0], _INTS), total[0].type)]


@summing_kernel
def _squared_distance(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for column in range(len(left)):
        total += (left[column] - right[column]) * (left[column] - right[column])
    return total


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
    queries: Floats,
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
    lengths, products = np.zeros(_TILE, np.float32), np.zeros(_TILE * _GROUP, np.float32)
    sums = np.zeros(_TILE * WIDTH, np.float32)
    for start in range(0, len(among), _TILE):
        stop = min(start + _TILE, len(among))
        _round(points, among[start:stop], centre, rounded, lengths)
        for group in range(0, len(own), _GROUP):
            for j in range(0, stop - start, 4):
                for coming in among[stop + j : stop + j + 4 * (group == 0)]:
                    for column in range(0, 2 * pairs, WIDTH):
                        prefetch(points[coming], column)
                a = b = c = d = e = f = g = h = zeros_like(tile)
                for pair in range(pairs):
                    at = group * pairs + pair * _GROUP
                    low, high, at = load(lanes, at), load(lanes, at + WIDTH), j * pairs + pair
                    value = repeat(tile, at)
                    a, b = _add_products(a, low, value), _add_products(b, high, value)
                    value = repeat(tile, at + pairs)
                    c, d = _add_products(c, low, value), _add_products(d, high, value)
                    value = repeat(tile, at + 2 * pairs)
                    e, f = _add_products(e, low, value), _add_products(f, high, value)
                    value = repeat(tile, at + 3 * pairs)
                    g, h = _add_products(g, low, value), _add_products(h, high, value)
                for step, total in enumerate((a, b, c, d, e, f, g, h)):
                    store(products, j * _GROUP + step * WIDTH, _as_floats(total))
            for first in range(group, group + _GROUP, WIDTH):
                q, limits = load(own, first), load(lists.limits, first)
                for j in range(stop - start):
                    cosine = load(products, j * _GROUP + first - group) * _LENGTH**-2.0
                    length = repeat(lengths, j)
                    least = (q * q + length * length) * _SAFE - q * length * (2.0 * cosine + slack)
                    store(sums, j * WIDTH, limits)
                    near = less_bits(least, limits)
                    while near:
                        lane, near = trailing_zeros(near), near & (near - 1)
                        candidate = points[among[start + j]]
                        sums[j * WIDTH + lane] = _squared_distance(queries[first + lane], candidate)
                sift(lists, sums, first, start, stop)
