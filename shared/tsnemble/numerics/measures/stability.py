"""How far the repeats agree on each point's neighbours.

A repeat speaks only of the rows that it counts. So a neighbour in one repeat can be confirmed only
by those others that count both it and the point, and agreement is the share of such chances taken.
"""

from dataclasses import dataclass

import numpy as np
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


def neighbour_overlap(
    repeats: Floats, counted: Flags, halves: Ints, kinds: Ints, k: int, threads: Threads
) -> Overlap:
    """`counted` is (R, N), and `halves` and `kinds` are (R,).

    Each neighbourhood covers as much of the map as `k` of all the rows would.
    """
    size, n, _ = repeats.shape
    k = max(1, round(k * float(counted.mean())))
    members = [np.flatnonzero(flags).astype(np.int32) for flags in counted]
    maps = threads.map(lambda y, rows: Nearby(y[rows]), zip(repeats, members, strict=True))
    others = ~np.eye(size, dtype=bool)
    peers = np.stack([others, *(others & (x[:, None] == x) for x in (halves, kinds))], axis=1)
    order, bits = Nearby(repeats[0]).order, (_as_bits(counted.T), _as_bits(peers))
    places = np.cumsum(counted, axis=1, dtype=np.int32) - 1
    by_row = np.empty((2, 3, n))  # (shared, possible) for all pairs and for each half

    def count(start: int, stop: int) -> Ints:
        rows, lists = order[start:stop], np.empty((size, stop - start, k), np.int32)
        for r, present in enumerate(counted[:, rows]):
            if present.any():
                lists[r, present] = members[r][maps[r].around(places[r, rows[present]], k)[0]]
        counts = _count_shared(rows, lists, *bits)
        by_row[:, 0, rows] = counts[:, 0].sum(axis=1)
        for half in (0, 1):
            by_row[:, 1 + half, rows] = counts[:, 1, halves == half].sum(axis=1)
        return np.asarray(counts.sum(axis=-1))

    block = max(64, BLOCK_ROWS * 10 // max(size, 10))
    shared, possible = np.sum(threads.map(count, blocks(n, block), reporting=True), axis=0)
    sums = [np.array([x[2].sum(), (x[0] - x[2]).sum()]) for x in (shared, possible)]
    with np.errstate(invalid="ignore"):
        shares = (by_row[0] / by_row[1]).astype(np.float32)
        return Overlap(
            np.nan_to_num(shares[0]), shares[1:], shared[0] / possible[0], sums[0] / sums[1]
        )


def _as_bits(flags: Flags) -> Bits:
    words = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 8), np.uint8)
    words[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return words.view("<u8")


@kernel
def _count_shared(rows: Ints, lists: Ints, counted: Bits, peers: Bits) -> Ints:
    """For each set of `peers`, repeat and row: how often those peers have its neighbours, and how
    often they could. No two lists are compared, since a bit marks each repeat that has a row."""
    counts = np.zeros((2, 3, len(lists), len(rows)), np.int64)
    listed = np.zeros(len(counted), np.uint64)
    for place, i in enumerate(rows):
        for word in range(counted.shape[1]):
            in_word = range(64 * word, min(64 * word + 64, len(lists)))
            for r in in_word:
                for j in lists[r, place] if _has(counted, i, r) else lists[r, place, :0]:
                    listed[j] |= np.uint64(1) << np.uint64(r % 64)
            for r in range(len(lists)):
                for kind in range(3 * _has(counted, i, r)):
                    theirs, shared, possible = peers[r, kind, word] & counted[i, word], 0, 0
                    for j in lists[r, place]:
                        shared += _bits_set(listed[j] & theirs)
                        possible += _bits_set(counted[j, word] & theirs)
                    counts[0, kind, r, place] += shared
                    counts[1, kind, r, place] += possible
            for r in in_word:
                for j in lists[r, place] if _has(counted, i, r) else lists[r, place, :0]:
                    listed[j] = 0
    return counts


@inlined
def _has(bits: Bits, row: int, repeat: int) -> int:
    return int(bits[row, repeat // 64] >> np.uint64(repeat % 64) & np.uint64(1))


@inlined
def _bits_set(word: np.uint64) -> int:
    """LLVM knows this loop, and makes one instruction of it."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
