"""How far the repeats agree on each point's neighbours.

A repeat speaks only of the rows that it counts. So a neighbour in one repeat can be confirmed only
by those others that count both it and the point, and agreement is the share of such chances taken.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints, inlined, kernel
from tsnemble.numerics.measures.nearby import BLOCK_ROWS, Nearby
from tsnemble.numerics.threads import Threads, blocks

Bits = NDArray[np.uint64]  # the last axis holds a bit for each repeat


def neighbours_compared(n: int) -> int:
    """Many, because every start shuffles the inside of even the clearest cluster."""
    return min(150, n // 3)


@dataclass(frozen=True)
class Overlap:
    """Shares of a point's map neighbours that two repeats have in common. NaN without a pair."""

    by_point: Floats  # (N,): over all pairs of repeats; this is the stability
    by_half: Floats  # (2, N): over the pairs within each half
    by_repeat: Doubles  # (R,): over all points, and all pairs with this repeat in them
    by_kind: Doubles  # (2,): over all points, for pairs of one kind and for pairs of two

    @classmethod
    def of(cls, parts: list["Counts"]) -> "Overlap":
        """`parts` cover all the rows."""
        shares = np.empty((3, sum(len(part.rows) for part in parts)), np.float32)
        for part in parts:
            shares[:, part.rows] = part.shares
        shared, possible = np.sum([part.totals for part in parts], axis=0)
        sums = [np.array([x[2].sum(), (x[0] - x[2]).sum()]) for x in (shared, possible)]
        with np.errstate(invalid="ignore"):
            by_repeat, by_kind = shared[0] / possible[0], sums[0] / sums[1]
        return cls(np.nan_to_num(shares[0]), shares[1:], by_repeat, by_kind)


class Counts(NamedTuple):
    """Of M rows."""

    rows: Ints
    shares: Floats  # (3, M): over all pairs, and those within each half
    totals: Ints  # (2, 3, R): shared and possible; among all pairs, within a half, within a kind


class Comparison:
    """The repeats, ready to be compared. `counted` is (R, N), and `halves` and `kinds` are (R,).

    Each neighbourhood covers as much of the map as `k` of all the rows would.
    """

    def __init__(
        self, repeats: Floats, counted: Flags, halves: Ints, kinds: Ints, k: int, threads: Threads
    ) -> None:
        self._k, self._counted = max(1, round(k * float(counted.mean()))), counted
        rows = [np.flatnonzero(flags) for flags in counted]
        *self._maps, whole = threads.map(Nearby, [*zip(repeats, rows, strict=True), repeats[:1]])
        others = ~np.eye(len(repeats), dtype=bool)
        peers = np.stack([others, *(others & (x[:, None] == x) for x in (halves, kinds))], axis=1)
        self._order, self._halves = whole.order, halves
        self._bits = _as_bits(counted.T), _as_bits(peers)

    def count(self, share: slice, threads: Threads) -> Counts:
        """For a `share` of the rows that lie together in the first repeat."""
        order, size = self._order[share], len(self._maps)
        by_row = np.empty((2, 3, len(order)))  # (shared, possible) for all pairs and for each half

        def count(start: int, stop: int) -> Ints:
            rows, lists = order[start:stop], np.empty((size, stop - start, self._k), np.int32)
            for r, present in enumerate(self._counted[:, rows]):
                if present.any():
                    lists[r, present] = self._maps[r].around(rows[present], self._k)[0]
            counts = np.zeros((2, 3, size, len(rows)), np.int64)
            _count_shared(rows, lists, *self._bits, np.zeros(len(self._order), np.uint64), counts)
            by_row[:, 0, start:stop] = counts[:, 0].sum(axis=1)
            for half in (0, 1):
                by_row[:, 1 + half, start:stop] = counts[:, 1, self._halves == half].sum(axis=1)
            return np.asarray(counts.sum(axis=-1))

        block = max(64, BLOCK_ROWS * 5 // max(size, 10))
        totals = np.sum(threads.map(count, blocks(len(order), block), reporting=True), axis=0)
        with np.errstate(invalid="ignore"):
            return Counts(order, (by_row[0] / by_row[1]).astype(np.float32), totals)


def neighbour_overlap(
    repeats: Floats, counted: Flags, halves: Ints, kinds: Ints, k: int, threads: Threads
) -> Overlap:
    """Of all the rows at once. See `Comparison`."""
    comparison = Comparison(repeats, counted, halves, kinds, k, threads)
    return Overlap.of([comparison.count(slice(None), threads)])


def _as_bits(flags: Flags) -> Bits:
    words = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 8), np.uint8)
    words[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return words.view("<u8")


@kernel
def _count_shared(
    rows: Ints, lists: Ints, counted: Bits, peers: Bits, listed: Bits, counts: Ints
) -> None:
    """For each set of `peers`, repeat and row: how often those peers have its neighbours, and how
    often they could. No two lists are compared, since a bit marks each repeat that has a row."""
    size, _, k = lists.shape
    theirs, chances = np.empty(k, np.uint64), np.empty(k, np.uint64)
    for place in range(len(rows)):
        i = rows[place]
        for word in range(counted.shape[1]):
            in_word = range(64 * word, min(64 * word + 64, size))
            for r in in_word:
                for slot in range(k * _has(counted, i, r)):
                    listed[np.uint32(lists[r, place, slot])] |= np.uint64(1) << np.uint64(r % 64)
            for r in range(size):
                for slot in range(k * _has(counted, i, r)):
                    j = np.uint32(lists[r, place, slot])
                    theirs[slot], chances[slot] = listed[j], counted[j, word]
                for kind in range(3 * _has(counted, i, r)):
                    wanted, shared, possible = peers[r, kind, word] & counted[i, word], 0, 0
                    for slot in range(k):
                        shared += _bits_set(theirs[slot] & wanted)
                        possible += _bits_set(chances[slot] & wanted)
                    counts[0, kind, r, place] += shared
                    counts[1, kind, r, place] += possible
            for r in in_word:
                for slot in range(k * _has(counted, i, r)):
                    listed[np.uint32(lists[r, place, slot])] = 0


@inlined
def _has(bits: Bits, row: int, repeat: int) -> int:
    return int(bits[row, repeat // 64] >> np.uint64(repeat % 64) & np.uint64(1))


@intrinsic  # type: ignore[untyped-decorator]
def _bits_set(_: Any, word: Any) -> Any:
    """One instruction, which LLVM can also vectorise."""
    return types.int64(word), lambda _context, builder, _types, values: builder.ctpop(values[0])
