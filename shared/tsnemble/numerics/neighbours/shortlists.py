"""The k nearest candidates of many queries, kept up to date while a kernel measures more.

A candidate gets on a query's list if it is under that list's limit. A list that fills up is cut
back to about k, which lowers the limit. An entry is a distance's bits followed by the candidate's
place: as integers, these sort by distance, and of two ties the earlier comes first.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tsnemble.numerics.arrays import Floats, Ints, inlined, kernel
from tsnemble.numerics.simd import WIDTH, less_bits, load

_EMPTY = np.iinfo(np.int64).max


class Shortlists(NamedTuple):
    k: int
    entries: Ints
    counts: Ints
    limits: Floats  # one for each lane, so that a lane with no query can take nothing

    @classmethod
    def of(cls, k: int, queries: int, lanes: int) -> "Shortlists":
        limits = np.where(np.arange(lanes) < queries, np.float32(np.inf), np.float32(-1))
        return cls(k, np.full((queries, 2 * k + 32), _EMPTY), np.zeros(queries, np.int64), limits)

    @classmethod
    def holding(cls, k: int, places: Ints, distances: Floats) -> "Shortlists":
        """Finished lists of these candidates, in any order."""
        entries = distances.view(np.int32).astype(np.int64) << 32 | places
        return cls(k, entries, np.full(len(places), places.shape[1]), distances.max(axis=1))

    def nearest(self) -> tuple[Ints, Floats]:
        """The places of each query's k nearest, nearest first, and their distances."""
        self.entries.sort(axis=1)
        kept = self.entries[:, : self.k]
        return kept & 0xFFFFFFFF, (kept >> 32).astype(np.int32).view(np.float32)


@kernel
def sift(lists: Shortlists, distances: Floats, first_query: int, start: int, stop: int) -> None:
    """Offer candidates `start:stop` to 16 queries. `distances` has a vector for each candidate."""
    k, entries, counts, limits = lists
    bits = distances.view(np.int32)
    for place in range(start, stop):
        offset = (place - start) * WIDTH
        under = less_bits(load(distances, offset), load(limits, first_query))
        while under:
            lane, under = trailing_zeros(under), under & (under - 1)
            query = first_query + lane
            entries[query, counts[query]] = np.int64(bits[offset + lane]) << 32 | place
            counts[query] += 1
            if counts[query] == entries.shape[1]:
                counts[query], last = _cut_back(entries[query], k)
                limits.view(np.int32)[query] = last >> 32


@inlined
def _cut_back(entries: Ints, k: int) -> tuple[int, int]:
    """Keep the least k entries or a few more. Return how many, and a bound on them."""
    low = high = entries[0]
    for index in range(len(entries)):
        low, high = min(low, entries[index]), max(high, entries[index])
    while True:
        bound, count = low + (high - low) // 2, 0
        for index in range(len(entries)):
            count += entries[index] <= bound
        if k <= count <= k + k // 8:
            break
        low, high = (bound + 1, high) if count < k else (low, bound)
    count = 0
    for index in range(len(entries)):
        entries[count] = entries[index]
        count += entries[index] <= bound
    entries[count:] = _EMPTY
    return count, bound
