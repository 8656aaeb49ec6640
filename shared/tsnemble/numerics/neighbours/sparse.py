"""Sparse rows under a geometric metric. Only a few queries at a time are written out in full."""

import numpy as np
import scipy.sparse

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Floats, Ints, inlined, kernel
from tsnemble.numerics.neighbours.geometric import Geometric, by_products, flat
from tsnemble.numerics.neighbours.shortlists import Shortlists, sift
from tsnemble.numerics.neighbours.spaces import Rows, Sketch, sketch_by_pca
from tsnemble.numerics.simd import WIDTH, Vector, absolute, load, repeat, store, zeros_like
from tsnemble.numerics.simd_memory import aligned_zeros
from tsnemble.numerics.threads import Threads, blocks

_GROUP = 4 * WIDTH  # queries that share one reading of the candidates
_TILE = 64
_GATHERED = 2**19  # values: candidates are copied side by side, or reading them is the slowest part
_NOISE_WEIGHT = 2.5  # enough for cells to part shallow rows from deep ones; see `Sketch`
_TRUSTED = 3e-3  # of a query's own sum, which cancels against the candidate's

# Where each row starts, its columns, its values, its level (see `Sparse._placed`) and its sum
# against the origin.
Arrays = tuple[Ints, Ints, Floats, Floats, Floats]


class Sparse(Geometric):
    def __init__(self, features: scipy.sparse.csr_array, metric: str) -> None:
        super().__init__(features, metric)
        self._manhattan = metric == "manhattan" or None  # numba compiles a kernel for each case
        values, levels = np.empty(features.size, np.float32), np.empty(len(self), np.float32)
        for start, stop in blocks(len(self), 1 + 2**20 // self.values_per_row):
            placed, levels[start:stop] = self._narrowed(features[start:stop])
            values[features.indptr[start] : features.indptr[stop]] = placed.data
        self._narrow = scipy.sparse.csr_array(
            (values, features.indices, features.indptr), features.shape
        )
        self._levels, self._sizes = levels, self._own_in_float32(self._narrow)

    def _placed(self, rows: Matrix) -> tuple[scipy.sparse.csr_array, Doubles]:
        """As `Dense` places them, but for the centring, which would fill in the zeros.

        What centring would take away, each row's component along (1, …, 1), is its level.
        """
        placed = scipy.sparse.csr_array(rows, dtype=np.float64, copy=True)
        counts, width = np.diff(placed.indptr), rows.shape[1]
        if not self._angular:
            placed.data *= self._scale
            return placed, np.zeros(len(counts))
        centring = self._metric == "correlation"
        # A row with no zeros may sit on a large offset, and centring it costs nothing.
        offsets = np.where(centring & (counts == width), (placed / width).sum(axis=1), 0)
        placed.data -= np.repeat(offsets, counts)
        placed.data /= np.repeat(flat(abs(placed).max(axis=1)), counts)
        level = centring * placed.sum(axis=1) / np.sqrt(width)
        lengths = np.sqrt(self._own(placed) - level**2)
        placed.data /= np.repeat(lengths, counts)
        return placed, level / lengths

    def _narrowed(self, rows: Matrix) -> tuple[scipy.sparse.csr_array, Floats]:
        placed, levels = self._placed(rows)
        placed.data = self._for_kernels(placed.data)
        return placed, levels.astype(np.float32)

    def _own_in_float32(self, rows: scipy.sparse.csr_array) -> Floats:
        own = np.empty(rows.shape[0] + WIDTH, np.float32)
        _own_sums(
            rows.indptr.astype(np.int64), rows.data, self._manhattan, aligned_zeros(WIDTH), own
        )
        return own[:-WIDTH]

    def _own(self, rows: scipy.sparse.csr_array) -> Doubles:
        """Each row's sum against the origin."""
        return flat((abs(rows) if self._manhattan else rows.power(2)).sum(axis=1))

    def sketch(self, threads: Threads) -> Sketch:
        weight = 0 if self._manhattan else _NOISE_WEIGHT
        return sketch_by_pca(self._narrow, lambda rows: self._narrowed(rows)[0], threads, weight)

    def _sums(self, queries: Matrix, among: Rows) -> Doubles:
        (left, left_level), (right, level) = map(self._placed, (queries, self.features[among]))
        if self._manhattan:
            from sklearn.metrics.pairwise import manhattan_distances  # slow to load

            for rows in (left, right):
                rows.indices, rows.indptr = rows.indices.astype("i4"), rows.indptr.astype("i4")
            return np.asarray(manhattan_distances(left, right))
        own = self._own(left)
        sums, rough = by_products(own, self._own(right), (left @ right.T).toarray())
        for row in rough:
            close = np.flatnonzero(sums[row] < 1e-6 * own[row])
            sums[row, close] = self._own(right[close] - left[[row] * len(close)])
        return np.asarray(np.maximum(sums - np.subtract.outer(left_level, level) ** 2, 0))

    def _scan(self, queries: Matrix, among: Ints, k: int) -> tuple[Shortlists, Floats]:
        narrow, levels = self._narrowed(queries)
        count, spare = len(levels), -len(levels) % _GROUP
        lists = Shortlists.of(k, count, count + spare)
        own = self._own_in_float32(narrow)
        asking = _arrays(narrow, np.pad(levels, (0, spare)), np.pad(own, (0, spare)))
        most = narrow.indptr[np.minimum(np.arange(count) + _GROUP, count)] - narrow.indptr[:-1]
        table = aligned_zeros(_GROUP * (1 + min(narrow.shape[1], int(most.max()))))
        slots, tiles = np.zeros(narrow.shape[1], np.uint32), aligned_zeros(_TILE * _GROUP)
        for start, stop in blocks(len(among), max(_TILE, _GATHERED // self.values_per_row)):
            some = among[start:stop]
            rows = _arrays(self._narrow[some], self._levels[some], self._sizes[some])
            _scan(asking, rows, start, table, slots, tiles, self._manhattan, lists)
        return lists, np.float32(_TRUSTED) * own


def _arrays(rows: scipy.sparse.csr_array, levels: Floats, own: Floats) -> Arrays:
    starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
    return starts, columns, rows.data, levels, own


@inlined
def _shared(query: Vector, candidate: Vector, manhattan: bool | None) -> Vector:
    """A pair's sum is the two rows' own, less twice this for each column that both fill."""
    if manhattan is None:
        return query * candidate
    return 0.5 * (absolute(query) + absolute(candidate) - absolute(query - candidate))


@kernel
def _own_sums(
    starts: Ints, values: Floats, manhattan: bool | None, zeros: Floats, own: Floats
) -> None:
    """Rounded step by step as in `_scan`, so that the distance to a copy is exactly 0."""
    for row in range(len(starts) - 1):
        total = zeros_like(values)
        for entry in range(starts[row], starts[row + 1]):
            value = repeat(values, entry)
            # Adding zeros hides that the lanes are equal, or the multiply-add would not be fused.
            total += _shared(value + load(zeros, 0), value, manhattan)
        store(own, row, total)  # the next row's overwrites all but the first lane


@inlined
def _write_out(queries: Arrays, first: int, table: Floats, slots: Ints) -> None:
    """A group of queries by column. Column c is at `slots[c]`; slot 0 serves all the empty ones."""
    starts, columns, values = queries[:3]
    table[:], slots[:], used = 0, 0, 0
    for query in range(first, min(first + _GROUP, len(starts) - 1)):
        for entry in range(starts[query], starts[query + 1]):
            if not slots[columns[entry]]:
                slots[columns[entry]] = used = used + _GROUP
            table[slots[columns[entry]] + query - first] = values[entry]


@kernel
def _scan(
    queries: Arrays,
    rows: Arrays,
    offset: int,
    table: Floats,
    slots: Ints,
    tiles: Floats,
    manhattan: bool | None,
    lists: Shortlists,
) -> None:
    """Offer `rows` to the queries' `lists`, as the candidates from `offset` on."""
    starts, columns, values, levels, own = rows
    for first in range(0, len(lists.limits), _GROUP):
        _write_out(queries, first, table, slots)
        for start in range(0, len(own), _TILE):
            stop = min(start + _TILE, len(own))
            for row in range(start, stop):
                a = b = c = d = zeros_like(table)
                for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                    value, at = repeat(values, entry), slots[np.uint32(columns[entry])]
                    a += _shared(load(table, at), value, manhattan)
                    b += _shared(load(table, at + WIDTH), value, manhattan)
                    c += _shared(load(table, at + 2 * WIDTH), value, manhattan)
                    d += _shared(load(table, at + 3 * WIDTH), value, manhattan)
                for part, shared in enumerate((a, b, c, d)):
                    lane = first + part * WIDTH
                    step = load(queries[3], lane) - repeat(levels, row)
                    total = load(queries[4], lane) + repeat(own, row) - 2.0 * shared - step * step
                    store(tiles, (part * _TILE + row - start) * WIDTH, absolute(total))
            for part in range(4):
                sums = tiles[part * _TILE * WIDTH :]
                sift(lists, sums, first + part * WIDTH, offset + start, offset + stop)
