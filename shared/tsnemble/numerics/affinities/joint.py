"""From each row's own affinities p_j|i to the symmetric p_ij = (p_j|i + p_i|j) / 2N.

Weak links are thinned first, a block of rows at a time, so the whole graph is never in memory.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from tsnemble.numerics.arrays import Flags, Floats, Ints, kernel
from tsnemble.numerics.forces.links import lot


class Directed(NamedTuple):
    """Links p_j|i from some rows, row after row."""

    rows: Ints
    counts: Ints
    targets: Ints
    p: Floats

    @classmethod
    def of(cls, rows: Ints, targets: Ints, p: Floats, weak: float, wanted: Flags) -> "Directed":
        """From (M, k) arrays, the links that have a `wanted` row at either end."""
        counts = np.empty(len(rows), np.int32)
        kept = np.empty(p.size + 1, np.int32), np.empty(p.size + 1, np.float32)
        total = _thin(rows, targets, p, np.float32(weak), wanted, counts, *kept)
        return cls(rows, counts, kept[0][:total].copy(), kept[1][:total].copy())

    @classmethod
    def joined(cls, parts: list["Directed"]) -> "Directed":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def symmetrise(parts: list[Directed], places: Ints, n: int, scale: float) -> scipy.sparse.csr_array:
    """`scale` × (A + Aᵀ), in which the row that `parts` call i is number `places[i]` of `n`."""
    starts = np.zeros(n + 1, np.int64)
    for part in parts:
        _count(*part[:3], places, starts[1:])
    cursors = np.cumsum(starts, out=starts).copy()
    indices, data = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for part in parts:
        _copy_to_both_ends(*part, places, np.float32(scale), cursors, indices, data)
    _add_up_twins(starts, indices, data, np.full(n, -1))
    for array in (indices, data):
        array.resize(starts[-1], refcheck=False)  # in place, so that there are never two
    narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts  # or SciPy widens `indices`
    return scipy.sparse.csr_array((data, indices, narrow), shape=(n, n))


# The kernels index with unsigned integers, which spares numba's test for a negative index.


@kernel
def _thin(
    rows: Ints,
    targets: Ints,
    p: Floats,
    weak: np.float32,
    wanted: Flags,
    counts: Ints,
    kept_targets: Ints,
    kept_p: Floats,
) -> int:
    lots, total = np.empty(p.shape[1], np.float32), np.uint64(0)
    for place in range(len(rows)):
        i, before = np.uint32(rows[place]), total
        for slot in range(p.shape[1]):
            # The two ends get opposite lots. So of two weak links between the same rows, one is
            # kept whenever their sum is not weak.
            j = np.uint32(targets[place, slot])
            drawn = lot(i, j, weak)
            lots[slot] = drawn if i < j else weak - drawn
        for slot in range(p.shape[1]):
            j, weight = np.uint32(targets[place, slot]), p[place, slot]
            kept_targets[total], kept_p[total] = j, max(weight, weak)
            total += np.uint64((weight > lots[slot]) & (wanted[i] | wanted[j]))
        counts[place] = total - before
    return int(total)


@kernel
def _count(rows: Ints, counts: Ints, targets: Ints, places: Ints, degrees: Ints) -> None:
    for place in range(len(rows)):
        degrees[places[rows[place]]] += counts[place]
    for link in range(len(targets)):
        degrees[np.uint32(places[np.uint32(targets[link])])] += 1


@kernel
def _copy_to_both_ends(
    rows: Ints,
    counts: Ints,
    targets: Ints,
    p: Floats,
    places: Ints,
    scale: np.float32,
    cursors: Ints,
    indices: Ints,
    data: Floats,
) -> None:
    first = 0
    for place in range(len(rows)):
        i, count = places[rows[place]], counts[place]
        mine = cursors[i]
        cursors[i] += count
        for step in range(count):
            link, here = np.uint64(first + step), np.uint64(mine + step)
            j, weight = np.uint32(places[np.uint32(targets[link])]), p[link] * scale
            there = np.uint64(cursors[j])
            indices[here], data[here], indices[there], data[there] = j, weight, i, weight
            cursors[j] += 1
        first += count


@kernel
def _add_up_twins(starts: Ints, indices: Ints, data: Floats, seen_at: Ints) -> None:
    """A link that both ends list is in each row twice. Close the gaps that adding them leaves."""
    end = start = 0
    for i in range(len(starts) - 1):
        first, stop = end, starts[i + 1]
        for link in range(np.uint64(start), np.uint64(stop)):
            j, weight = np.uint32(indices[link]), data[link]
            new = seen_at[j] < first
            place = np.uint64(end + (seen_at[j] - end) * (not new))  # no branch could be predicted
            data[np.uint64(end)] = 0
            indices[place], seen_at[j] = j, place
            data[place] += weight
            end += new
        start, starts[i + 1] = stop, end
