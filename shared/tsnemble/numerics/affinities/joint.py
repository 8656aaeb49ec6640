"""From each row's own affinities p_j|i to the symmetric p_ij = (p_j|i + p_i|j) / 2N."""

import numpy as np
import scipy.sparse

from tsnemble.numerics.arrays import Floats, Ints, kernel, summing_kernel
from tsnemble.numerics.threads import Threads, blocks


def symmetrise(
    neighbours: Ints, conditional: Floats, weak: float, threads: Threads
) -> tuple[scipy.sparse.csr_array, float]:
    """Return P and its entropy, −Σ p ln p. Both arrays are (N, k); `conditional` is p_j|i / N.

    A link under `weak` is raised to it with probability p / weak, and else dropped. That biases no
    sum over the links, whereas simply dropping the weakest would loosen the clusters. The entropy
    is that of all the links.
    """
    n = len(neighbours)
    weights, mutual = np.empty_like(conditional), np.empty(conditional.shape, np.bool_)

    def join(start: int, stop: int) -> float:
        _join(neighbours, conditional, start, stop, weights, mutual)
        p = weights[start:stop]
        terms = p * np.log(np.maximum(p, 1e-37)) * (2 - mutual[start:stop].view(np.uint8))
        _thin(neighbours, weak, start, stop, weights)
        return -float(terms.sum(dtype=np.float64))

    entropy = sum(threads.map(join, blocks(n, 1024)))
    # A link that only one end lists must be copied into the other end's row. Each thread scans
    # every list, and keeps what belongs to its own rows.
    shares, lists = blocks(n, -(-n // threads.size)), (neighbours, weights, mutual)
    indptr = np.zeros(n + 1, np.int64)
    threads.map(lambda *rows: _count(*lists, *rows, indptr[1:]), shares)
    np.cumsum(indptr, out=indptr)
    indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    cursors = indptr.copy()
    threads.map(lambda *rows: _fill(*lists, *rows, cursors, indices, data), shares)
    narrow = indptr.astype(np.int32) if indptr[-1] < 2**31 else indptr  # or SciPy widens `indices`
    return scipy.sparse.csr_array((data, indices, narrow), shape=(n, n)), entropy


@summing_kernel
def _join(
    neighbours: Ints, conditional: Floats, start: int, stop: int, joint: Floats, mutual: Ints
) -> None:
    k = neighbours.shape[1]
    for i in range(start, stop):
        for slot in range(k):
            theirs, place = neighbours[neighbours[i, slot]], np.int32(0)
            for other in range(k):
                found = np.int32(other + 1) if theirs[other] == np.int32(i) else np.int32(0)
                place = max(place, found)
            back = conditional[neighbours[i, slot], place - 1] if place else np.float32(0)
            joint[i, slot], mutual[i, slot] = (conditional[i, slot] + back) / 2, place > 0


@kernel
def _thin(neighbours: Ints, weak: float, start: int, stop: int, p: Floats) -> None:
    for i in range(start, stop):
        for slot in range(p.shape[1]):
            # A hash of the pair draws the lot, so that p_ij and p_ji share their fate.
            j = int(neighbours[i, slot])
            mixed = np.uint64(min(i, j) << 32 | max(i, j)) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
            lot = np.int64(mixed >> np.uint64(40)) * 2.0**-24
            p[i, slot] = max(p[i, slot], weak) * (p[i, slot] > lot * weak)


@kernel
def _count(neighbours: Ints, p: Floats, mutual: Ints, start: int, stop: int, counts: Ints) -> None:
    mine = np.zeros(stop - start + 1, np.int32)  # the last counts what belongs to other threads
    for i in range(len(p)):
        kept = 0
        for slot in range(p.shape[1]):
            linked, j = p[i, slot] > 0, neighbours[i, slot]
            kept += linked
            mine[min(np.uint64(j - start), np.uint64(stop - start))] += linked & ~mutual[i, slot]
        mine[min(np.uint64(i - start), np.uint64(stop - start))] += kept
    for i in range(start, stop):
        counts[i] = mine[i - start]


@kernel
def _fill(
    neighbours: Ints,
    p: Floats,
    mutual: Ints,
    start: int,
    stop: int,
    cursors: Ints,
    indices: Ints,
    data: Floats,
) -> None:
    slots = np.empty(p.shape[1] + 1, np.int64)
    for i in range(len(p)):
        # Listing the wanted slots first spares a branch that cannot be predicted.
        if start <= i < stop:
            count = 0
            for slot in range(p.shape[1]):
                slots[count] = slot
                count += p[i, slot] > 0
            for place, slot in enumerate(slots[:count], cursors[i]):
                indices[place], data[place] = neighbours[i, slot], p[i, slot]
            cursors[i] += count
        count = 0
        for slot in range(p.shape[1]):
            j, slots[count] = neighbours[i, slot], slot
            count += (p[i, slot] > 0) & ~mutual[i, slot] & (start <= j) & (j < stop)
        for slot in slots[:count]:
            j = neighbours[i, slot]
            indices[cursors[j]], data[cursors[j]] = i, p[i, slot]
            cursors[j] += 1
