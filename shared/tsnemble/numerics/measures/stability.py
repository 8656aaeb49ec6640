"""How far the repeats agree on each point's neighbours."""

from dataclasses import dataclass

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints, kernel
from tsnemble.numerics.measures.nearby import BLOCK_ROWS, Nearby
from tsnemble.numerics.threads import Threads, blocks


def neighbours_compared(n: int) -> int:
    """Many, because every start shuffles the inside of even the clearest cluster."""
    return min(150, n // 3)


@dataclass(frozen=True)
class Overlap:
    """Shares of a point's k map neighbours that two repeats have in common, on average."""

    by_point: Floats  # (N,): over all pairs of repeats; this is the stability
    by_half: Floats  # (2, N): over pairs of even repeats, and of odd ones; NaN without a pair
    by_repeat: Doubles  # (R,): over all points, and all pairs with this repeat in them


def neighbour_overlap(repeats: Floats, k: int, threads: Threads) -> Overlap:
    """A neighbour found in c repeats is shared by c (c − 1) / 2 pairs, so no pair is compared."""
    size, n, _ = repeats.shape
    maps = threads.map(Nearby, zip(repeats))
    shared = np.empty((n, 3), np.int64)

    def count(start: int, stop: int) -> Ints:
        rows = maps[0].order[start:stop]
        lists = np.stack([nearby.around(rows, k)[0] for nearby in maps], axis=1)
        shared[rows], by_repeat = _count_pairs(lists, n)
        return by_repeat

    block = max(64, BLOCK_ROWS * 10 // max(size, 10))
    by_repeat = np.sum(threads.map(count, blocks(n, block), reporting=True), axis=0)
    sizes = np.array([size, (size + 1) // 2, size // 2])
    most = np.where(sizes > 1, k * sizes * (sizes - 1) / 2, np.nan)
    shares = np.ascontiguousarray((shared / most).T, np.float32)
    return Overlap(shares[0], shares[1:], by_repeat / (n * k * (size - 1)))


@kernel
def _count_pairs(lists: Ints, n: int) -> tuple[Ints, Ints]:
    """From (rows, R, k) neighbours: each row's matches, in all and in each half; each repeat's."""
    n_rows, size, k = lists.shape
    seen = np.zeros((n, 2), np.int32)
    by_row, by_repeat = np.zeros((n_rows, 3), np.int64), np.zeros(size, np.int64)
    for i in range(n_rows):
        for r in range(size):
            in_half = 0
            for column in range(k):
                in_half += seen[lists[i, r, column], r & 1]
                seen[lists[i, r, column], r & 1] += 1
            by_row[i, 1 + (r & 1)] += in_half
        for r in range(size):
            others = -k
            for column in range(k):
                others += seen[lists[i, r, column], 0] + seen[lists[i, r, column], 1]
            by_repeat[r] += others
            by_row[i, 0] += others
        by_row[i, 0] //= 2
        for r in range(size):
            for column in range(k):
                seen[lists[i, r, column], r & 1] = 0
    return by_row, by_repeat
