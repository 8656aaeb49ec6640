"""The kernel that measures dense rows against each other, and its rule for each kind of metric."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import overload

from tsnemble.numerics.arrays import Floats, Ints, inlined, kernel
from tsnemble.numerics.neighbours.shortlists import Shortlists, sift
from tsnemble.numerics.simd import WIDTH, Vector, absolute, if_less, load, repeat, store, zeros_like
from tsnemble.numerics.simd_memory import aligned_zeros

_TILE = 60  # candidates that stay in the cache while all the queries pass by
_TINY = np.finfo(np.float32).tiny  # makes 0 / 0 come out as 0

# A numerator and a denominator, summed over the columns. Most rules need only the first.
Ratio: TypeAlias = tuple[Vector, Vector]
# A rule's name as a type, so that numba compiles the kernel for the one rule in use.
Rule: TypeAlias = Any


def _squares(total: Ratio, q: Vector, c: Vector) -> Ratio:
    return total[0] + (q - c) * (q - c), total[1]


def _gaps(total: Ratio, q: Vector, c: Vector) -> Ratio:
    return total[0] + absolute(q - c), total[1]


def _largest_gap(total: Ratio, q: Vector, c: Vector) -> Ratio:
    gap = absolute(q - c)
    return if_less(gap, total[0], total[0], gap), total[1]


def _relative_gaps(total: Ratio, q: Vector, c: Vector) -> Ratio:
    return total[0] + absolute(q - c) / (absolute(q) + absolute(c) + _TINY), total[1]


def _gaps_over_sums(total: Ratio, q: Vector, c: Vector) -> Ratio:
    return total[0] + absolute(q - c), total[1] + absolute(q + c)


def _mismatches(total: Ratio, q: Vector, c: Vector) -> Ratio:
    return total[0] + if_less(0.0, absolute(q - c), 1.0, 0.0), total[1] + 1.0


# By the name of SciPy's metric that gives the same sum.
_RULES: dict[str, Callable[[Ratio, Vector, Vector], Ratio]] = {
    "sqeuclidean": _squares,
    "cityblock": _gaps,
    "chebyshev": _largest_gap,
    "canberra": _relative_gaps,
    "braycurtis": _gaps_over_sums,
    "hamming": _mismatches,
}


def scan(queries: Floats, points: Floats, among: Ints, k: int, rule: str) -> Shortlists:
    """Each query's `k` nearest of the `points` that are `among`."""
    lanes = by_column(queries, WIDTH)
    lists = Shortlists.of(k, len(queries), len(lanes) // queries.shape[1])
    tile, sums = aligned_zeros(_TILE * queries.shape[1]), aligned_zeros(_TILE * WIDTH)
    _scan(lanes, points, among, types.Opaque(rule), tile, sums, lists)
    return lists


def by_column(queries: Floats, size: int) -> Floats:
    """Each group of `size` queries transposed, the last filled up with zeros."""
    count, width = queries.shape
    groups = aligned_zeros(-(-count // size) * size * width).reshape(-1, width, size)
    for lane in range(size):
        groups[: len(queries[lane::size]), :, lane] = queries[lane::size]
    return groups.ravel()


def _add(rule: Rule, total: Ratio, q: Vector, c: Vector) -> Ratio:
    raise NotImplementedError("only kernels call it")


def _quotient(rule: Rule, total: Ratio) -> Vector:
    raise NotImplementedError("only kernels call it")


@overload(_add, {"forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _compile_add(rule: Rule, total: Ratio, q: Vector, c: Vector) -> Any:
    add = inlined(_RULES[rule.instance_type.name])
    return lambda rule, total, q, c: add(total, q, c)


@overload(_quotient, {"forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _compile_quotient(rule: Rule, total: Ratio) -> Any:
    if _RULES[rule.instance_type.name] in (_gaps_over_sums, _mismatches):
        return lambda rule, total: total[0] / (total[1] + _TINY)
    return lambda rule, total: total[0]


@kernel
def _scan(
    lanes: Floats,
    points: Floats,
    among: Ints,
    rule: Rule,
    tile: Floats,
    sums: Floats,
    lists: Shortlists,
) -> None:
    """Five candidates share each load of 16 queries, which is what AVX2's registers can hold."""
    width = points.shape[1]
    for start in range(0, len(among), _TILE):
        stop = min(start + _TILE, len(among))
        for place in range(start, stop):
            source, target = points[among[place]], tile[(place - start) * width :]
            for column in range(width):
                target[column] = source[column]
        for first in range(0, len(lists.limits), WIDTH):
            for j in range(0, stop - start, 5):
                a = b = c = d = e = zeros_like(tile), zeros_like(tile)
                for column in range(width):
                    queries, at = load(lanes, first * width + column * WIDTH), j * width + column
                    a = _add(rule, a, queries, repeat(tile, at))
                    b = _add(rule, b, queries, repeat(tile, at + width))
                    c = _add(rule, c, queries, repeat(tile, at + 2 * width))
                    d = _add(rule, d, queries, repeat(tile, at + 3 * width))
                    e = _add(rule, e, queries, repeat(tile, at + 4 * width))
                for step, total in enumerate((a, b, c, d, e)):
                    store(sums, (j + step) * WIDTH, _quotient(rule, total))
            sift(lists, sums, first, start, stop)
