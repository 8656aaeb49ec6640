"""The affinities in the compact form that the attraction reads."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.sparse

from tsnemble.numerics.arrays import Floats, Ints, inlined, kernel
from tsnemble.numerics.simd import WIDTH, padded
from tsnemble.numerics.threads import Block, Threads, blocks

_LINKS_PER_BLOCK = 200_000
_LEAST_TARGET_BITS = 8  # which leaves the weight as many as a float32 holds


@dataclass(frozen=True)
class Links:
    """A matrix, cut into slices of 16 rows so that each row has a SIMD lane to itself.

    This is sliced ELLPACK (Kreutzer et al. 2014). Slice s owns `words[starts[s]:starts[s + 1]]`:
    the first entry of each of its rows, then the second of each, and so on, with zeros where a row
    has run out.

    Reading the links is what an iteration waits for, so each is one 32-bit word. Its low `bits` are
    the column, and the rest is a number c that stands for the weight `unit` × c². A dense matrix
    lists every column in order, and leaves the low bits empty.
    """

    starts: Ints
    words: Ints
    bits: int
    unit: np.float32
    dense: bool

    @classmethod
    def from_sparse(
        cls,
        matrix: scipy.sparse.csr_array,
        rows: Ints,
        places: Ints,
        threads: Threads,
        weak: float = 0.0,
    ) -> "Links":
        """Lay out `matrix[rows]`, with column j moved to `places[j]`, thinned below `weak`."""
        bits = max(len(places).bit_length(), _LEAST_TARGET_BITS)
        unit = _unit(max(matrix.data.max(initial=0), weak), bits)
        lengths, indptr = np.zeros(padded(len(rows)), np.int64), matrix.indptr.astype(np.int64)
        source = indptr, matrix.indices.astype(np.int32, copy=False), matrix.data, rows, places
        longest = np.diff(indptr).max()

        def lay_out(starts: Ints, words: Ints) -> None:
            def lay_out_rows(start: int, stop: int) -> None:
                line, out = np.empty(longest + 1, np.uint32), (lengths, starts, words)
                _lay_out(*source, np.float32(weak), bits, unit, start, stop, line, *out)

            threads.map(lay_out_rows, blocks(len(rows), 256 * WIDTH))

        if weak:
            lay_out(lengths[:0], np.empty(0, np.uint32))  # only to count what is left
        else:
            lengths[: len(rows)] = np.diff(indptr)[rows]
        starts = np.r_[0, np.cumsum(lengths.reshape(-1, WIDTH).max(axis=1) * WIDTH)]
        lay_out(starts, words := np.zeros(starts[-1], np.uint32))
        return cls(starts, words, bits, unit, dense=False)

    @classmethod
    def from_dense(cls, matrix: Floats) -> "Links":
        n, bits = len(matrix), _LEAST_TARGET_BITS
        unit = _unit(matrix.max(), bits)
        words = np.zeros((padded(n) // WIDTH, n, WIDTH), np.uint32)
        for index, (start, stop) in enumerate(blocks(n, WIDTH)):
            words[index, :, : stop - start] = np.rint(np.sqrt(matrix[start:stop].T / unit))
        words <<= bits
        return cls(np.arange(len(words) + 1) * n * WIDTH, words.ravel(), bits, unit, dense=True)

    def split(self, threads: Threads) -> list[Block]:
        """Ranges of slices that are each worth a thread's while."""
        pieces = threads.split(len(self.words), _LINKS_PER_BLOCK)
        cuts = np.searchsorted(self.starts, [start for start, _ in pieces]).tolist()
        return list(pairwise([*cuts, len(self.starts) - 1]))


def _unit(heaviest: float, bits: int) -> np.float32:
    return np.float32(heaviest / (0.99 * 2 ** (32 - bits)) ** 2)


@inlined
def lot(i: np.uint32, j: np.uint32, weak: np.float32) -> np.float32:
    """A number from 0 to `weak`, as if drawn at random for this pair of rows and this `weak`.

    To thin links, one that is under `weak` is raised to it if it beats its lot, and else dropped.
    That biases no sum over the links, whereas simply dropping the weakest would loosen clusters.
    """
    mixed = np.uint32(min(i, j) * np.uint32(0x9E3779B1) + max(i, j))
    mixed = np.uint32(mixed ^ mixed >> np.uint32(16) ^ np.float32(weak).view(np.uint32))
    mixed = np.uint32(mixed * np.uint32(0x7FEB352D))
    mixed = np.uint32((mixed ^ mixed >> np.uint32(15)) * np.uint32(0x846CA68B))
    return np.float32(np.int32(mixed >> np.uint32(8))) * np.float32(2.0**-24) * weak


@kernel
def _lay_out(
    indptr: Ints,
    indices: Ints,
    data: Floats,
    rows: Ints,
    places: Ints,
    weak: np.float32,
    bits: int,
    unit: np.float32,
    start: int,
    stop: int,
    line: Ints,
    lengths: Ints,
    starts: Ints,
    words: Ints,
) -> None:
    per_unit = np.float32(1) / np.sqrt(unit)
    for place in range(start, stop):
        i = rows[place]
        columns, weights = indices[indptr[i] : indptr[i + 1]], data[indptr[i] : indptr[i + 1]]
        for entry in range(len(columns)):  # a loop of its own, which the compiler vectorises
            kept = weights[entry] > lot(np.uint32(i), np.uint32(columns[entry]), weak)
            weight = np.float32(kept) * max(weights[entry], weak)
            line[entry] = np.int32(np.sqrt(weight) * per_unit + np.float32(0.5))
        count = 0
        for entry in range(len(columns)):
            code = line[entry]
            line[count] = code << bits | places[np.uint32(columns[entry])]
            count += code > 0
        lengths[place] = count
        for entry in range(count if len(words) else 0):
            words[starts[place // WIDTH] + place % WIDTH + entry * WIDTH] = line[entry]
