"""Points stored cell by cell, so that each query measures only the cells that it probes.

This is the inverted file of Jégou et al. (2011). A batch of queries goes through the cells
together, so a cell is loaded once for all of them that probe it.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tsnemble.numerics.arrays import Floats, Ints, inlined, kernel
from tsnemble.numerics.simd import (
    WIDTH,
    if_less,
    less_bits,
    load,
    repeat,
    store,
    total,
    zeros_like,
)
from tsnemble.numerics.simd_memory import aligned_zeros
from tsnemble.numerics.threads import blocks

BATCH = 48
_LEAST_ROOM = 401  # vectors for each query; a power of two would crowd the cache's sets
_TOGETHER = 6  # queries that share each load of the points: as many as AVX2's registers can hold
_INFINITY = 0x7F800000  # its bits
_NOTHING = _INFINITY << 32 | 0xFFFFFFFF


class InvertedFile:
    def __init__(self, points: Floats, homes: Ints, n_cells: int) -> None:
        """`points[i]` is in the cell `homes[i]`. Each cell is padded to whole vectors."""
        sizes, order = np.bincount(homes, minlength=n_cells), np.argsort(homes, kind="stable")
        self._starts = np.r_[0, np.cumsum(-(-sizes // WIDTH))]
        shifts = self._starts[:-1] * WIDTH - (np.cumsum(sizes) - sizes)
        self._rows = np.full((self._starts[-1], WIDTH), -1, np.int32)
        self._rows.ravel()[np.repeat(shifts, sizes) + np.arange(len(homes))] = order
        self._lanes = aligned_zeros(self._rows.size * points.shape[1]).reshape(
            len(self._rows), -1, WIDTH
        )
        for start, stop in blocks(len(self._rows), 256):
            some = points.take(rows := self._rows[start:stop], axis=0)
            some[rows < 0] = np.inf
            self._lanes[start:stop] = some.transpose(0, 2, 1)

    @classmethod
    def flat(cls, points: Floats) -> "InvertedFile":
        return cls(points, np.zeros(len(points), np.int32), 1)

    def nearest(self, queries: Floats, k: int, probes: Ints | None = None) -> tuple[Ints, Floats]:
        """Each query's `k` nearest points, nearest first, and their squared distances.

        `probes[i]` are the cells that query i sees, by default all. A −1 stands for none: among
        the probes, and in a result that is short, where its distance is infinite.
        """
        if probes is None:
            probes = np.tile(np.arange(len(self._starts) - 1), (len(queries), 1))
        # A key is a distance's bits followed by the point's number, so keys sort by distance.
        keys = np.full((len(queries), k + k // 4), _NOTHING)
        arrays = np.ascontiguousarray(queries), np.ascontiguousarray(probes, np.int32)
        sums = aligned_zeros(BATCH * WIDTH * min(max(2 * k, _LEAST_ROOM), len(self._rows) + 1))
        _scan(self._lanes.ravel(), self._rows.ravel(), self._starts, *arrays, k, sums, keys)
        keys.sort(axis=1)
        halves = keys.view(np.int32).reshape(len(keys), -1, 2)[:, :k]
        return halves[..., 0].copy(), halves[..., 1].view(np.float32).copy()


# The kernels index with unsigned integers, which spares numba's test for a negative index.


@kernel
def _scan(
    lanes: Floats,
    rows: Ints,
    starts: Ints,
    queries: Floats,
    probes: Ints,
    k: int,
    sums: Floats,
    keys: Ints,
) -> None:
    """Each query has a stretch of `sums`, for the vectors of distances with any under its limit."""
    room, bound = len(sums) // (BATCH * WIDTH), _INFINITY // 2
    sources, ends = np.empty(BATCH * room, np.int64), np.empty(BATCH, np.int64)
    limits, tile = np.empty(BATCH, np.float32), np.empty(_TOGETHER * WIDTH, np.float32)
    # For each cell, a linked list of the probes that name it. The last is that of −1.
    heads, earlier = (
        np.zeros(len(starts), np.int64),
        np.empty((probes.shape[1] + 1) * BATCH, np.int64),
    )
    asking, (n, width), values = (
        np.zeros(BATCH + _TOGETHER, np.int64),
        queries.shape,
        queries.ravel(),
    )
    for first in range(0, n, BATCH):
        size = min(BATCH, n - first)
        for query in range(size):
            ends[query], limits[query] = query * room, np.inf
            for slot in range(probes.shape[1]):
                cell, link = probes[first + query, slot], (slot + 1) * BATCH + query
                earlier[link], heads[cell] = heads[cell], link
        for cell in range(len(starts) - 1):
            count = 0
            while heads[cell]:
                link = heads[cell]
                asking[count], heads[cell], count = link % BATCH, earlier[link], count + 1
            for slot in range(count, count + _TOGETHER if count else 0):
                asking[slot] = 0
            for vector in range(starts[cell], starts[cell + 1] if count else 0):
                for place in range(0, count, _TOGETHER):
                    _measure(lanes, vector, values, width, first, asking, place, tile)
                    for slot in range(min(_TOGETHER, count - place)):
                        query, squared = asking[np.uint64(place + slot)], load(tile, slot * WIDTH)
                        end = ends[np.uint64(query)]
                        store(sums, end * WIDTH, squared)
                        sources[np.uint64(end)] = vector
                        end += less_bits(squared, repeat(limits, query)) != 0
                        if end == (query + 1) * room:
                            end, bound = _cut_back(sums, sources, end - room, end, k, bound)
                            limits[query] = _as_float(bound)
                        ends[np.uint64(query)] = end
        for query in range(size):
            end, bound = _cut_back(sums, sources, query * room, ends[query], k, bound)
            _write_keys(sums, sources, query * room, end, bound, rows, keys[first + query])


@inlined
def _measure(
    lanes: Floats,
    vector: int,
    queries: Floats,
    width: int,
    first: int,
    asking: Ints,
    place: int,
    tile: Floats,
) -> None:
    """Write the squared distances from 16 points to the six queries `asking[place:]`."""
    a = b = c = d = e = f = zeros_like(tile)
    for column in range(width):
        points, at = load(lanes, (vector * width + column) * WIDTH), first * width + column
        gap = points - repeat(queries, at + asking[np.uint64(place)] * width)
        a += gap * gap
        gap = points - repeat(queries, at + asking[np.uint64(place + 1)] * width)
        b += gap * gap
        gap = points - repeat(queries, at + asking[np.uint64(place + 2)] * width)
        c += gap * gap
        gap = points - repeat(queries, at + asking[np.uint64(place + 3)] * width)
        d += gap * gap
        gap = points - repeat(queries, at + asking[np.uint64(place + 4)] * width)
        e += gap * gap
        gap = points - repeat(queries, at + asking[np.uint64(place + 5)] * width)
        f += gap * gap
    for slot, summed in enumerate((a, b, c, d, e, f)):
        store(tile, slot * WIDTH, summed)


@kernel
def _cut_back(
    sums: Floats, sources: Ints, start: int, stop: int, k: int, guess: int
) -> tuple[int, int]:
    """Of the vectors `start:stop`, keep those with the least k sums or a few more.

    Return where they end, and the bits of a limit that just those sums are under.
    """
    low, high, ties = _bracket(sums, start, stop, k, guess)
    for place in range(start * WIDTH, stop * WIDTH if low < high else 0):
        if sums[place] == _as_float(low):
            sums[place], ties = sums[place] if ties > 0 else np.inf, ties - 1
    end = start
    for vector in range(start, stop):
        squared = load(sums, vector * WIDTH)
        store(sums, end * WIDTH, squared)
        sources[np.uint64(end)] = sources[np.uint64(vector)]
        end += less_bits(squared, _as_float(high)) != 0
    return end, high


@inlined
def _write_keys(
    sums: Floats, sources: Ints, start: int, stop: int, limit: int, rows: Ints, keys: Ints
) -> None:
    """In rounds, each vector gives up one of its sums. That takes no branch to mispredict."""
    waiting, count, written = np.empty(stop - start, np.int64), stop - start, 0
    for vector in range(start, stop):
        under = less_bits(load(sums, vector * WIDTH), _as_float(limit))
        waiting[np.uint64(vector - start)] = vector << WIDTH | under
    while count:
        left = 0
        for slot in range(count):
            entry = waiting[np.uint64(slot)]
            vector, lane = entry >> WIDTH, trailing_zeros(entry)
            bits = np.float32(sums[np.uint64(vector * WIDTH + lane)]).view(np.int32)
            row = rows[np.uint64(sources[np.uint64(vector)] * WIDTH + lane)]
            keys[np.uint64(written + slot)] = np.int64(bits) << 32 | row
            entry &= entry - 1
            waiting[np.uint64(left)] = entry
            left += entry & (1 << WIDTH) - 1 != 0
        count, written = left, written + count


@inlined
def _bracket(sums: Floats, start: int, stop: int, k: int, guess: int) -> tuple[int, int, int]:
    """The bits of a limit with `k` sums or up to a quarter more under it, twice.

    Where ties prevent that: the limits just under and over them, and how many of them are needed.
    """
    low, high, under_low, under_high, step = 0, _INFINITY, 0, 0, 0
    while high - low > 1:
        guess = min(max(guess, low + 1), high - 1)
        limit, under = _as_float(guess), zeros_like(sums)
        for vector in range(start, stop):
            under += if_less(load(sums, vector * WIDTH), limit, 1.0, 0.0)
        found = int(total(under))
        if k <= found <= k + k // 4:
            return guess, guess, 0
        if found < k:
            low, under_low = guess, found
        else:
            high, under_high = guess, found
        step += 1
        if not low or high == _INFINITY:
            guess += (1 if low else -1) << 20 + step
        elif step % 3 and under_low:  # the count grows as a power, and bits are a logarithm
            share = math.log(1.125 * k / under_low) / math.log(under_high / under_low)
            guess = low + int((high - low) * share)
        else:
            guess = (low + high) // 2
    return low, high, k - under_low


@inlined
def _as_float(bits: int) -> np.float32:
    return np.int32(bits).view(np.float32)
