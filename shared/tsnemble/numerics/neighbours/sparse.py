"""Sparse rows under a geometric metric. Only a few queries at a time are written out in full."""

import numpy as np
import scipy.sparse

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Floats, Ints, inlined, kernel
from tsnemble.numerics.neighbours.geometric import Geometric, by_products, flat
from tsnemble.numerics.neighbours.shortlists import Shortlists, sift
from tsnemble.numerics.neighbours.spaces import Rows, Sketch, sketch_by_pca
from tsnemble.numerics.simd import WIDTH, Vector, absolute, load, repeat, store, zeros_like
from tsnemble.numerics.threads import Threads, blocks

_GROUP = 4 * WIDTH  # queries that share one reading of the candidates
_TILE = 64
_TRUSTED = 3e-3  # of a query's own sum, which cancels against the candidate's

# Where each row starts, its columns, its values and its level (see `Sparse._placed`).
Arrays = tuple[Ints, Ints, Floats, Floats]


class Sparse(Geometric):
    def __init__(self, features: scipy.sparse.csr_array, metric: str) -> None:
        super().__init__(features, metric)
        values, levels = np.empty(features.size, np.float32), np.empty(len(self), np.float32)
        for start, stop in blocks(len(self), 1 + 2**20 // self.values_per_row):
            placed, levels[start:stop] = self._placed(features[start:stop])
            values[features.indptr[start] : features.indptr[stop]] = placed.data
        self._narrow = scipy.sparse.csr_array(
            (values, features.indices, features.indptr), features.shape
        )
        self._arrays = _arrays(self._narrow, levels)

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

    def _own(self, rows: scipy.sparse.csr_array) -> Doubles:
        """Each row's sum against the origin."""
        return flat((abs(rows) if self._manhattan else rows.power(2)).sum(axis=1))

    def sketch(self, threads: Threads) -> Sketch:
        return sketch_by_pca(self._narrow, lambda rows: self._placed(rows)[0], threads)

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
        placed, levels = self._placed(queries)
        count, spare = len(levels), -len(levels) % _GROUP
        lists, asking = (
            Shortlists.of(k, count, count + spare),
            _arrays(placed, np.pad(levels, (0, spare))),
        )
        own = _own_sums(asking, self._manhattan)
        _scan(asking, own, self._arrays, placed.shape[1], among, self._manhattan, lists)
        return lists, np.float32(_TRUSTED) * own[:count]


def _arrays(rows: scipy.sparse.csr_array, levels: Doubles | Floats) -> Arrays:
    starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
    return starts, columns, rows.data.astype(np.float32, copy=False), levels.astype(np.float32)


@inlined
def _change(query: Vector, candidate: Vector, manhattan: bool | None) -> Vector:
    """What a column's term gains if the candidate has a value there, and not 0."""
    if manhattan is None:
        return candidate * (candidate - 2.0 * query)
    return absolute(query - candidate) - absolute(query)


@kernel
def _own_sums(queries: Arrays, manhattan: bool | None) -> Floats:
    """Rounded step by step as in `_scan`, so that the distance to a copy is exactly 0."""
    starts, _, values, levels = queries
    own, lanes = np.zeros_like(levels), np.empty(WIDTH, np.float32)
    for query in range(len(starts) - 1):
        change = zeros_like(values)
        for entry in range(starts[query], starts[query + 1]):
            change += _change(repeat(values, entry), repeat(values, entry), manhattan)
        store(lanes, 0, change)
        own[query] = abs(lanes[0])
    return own


@kernel
def _write_out(queries: Arrays, first: int, slots: Ints) -> Floats:
    """A group of queries by column. Column c is at `slots[c]`; slot 0 serves all the empty ones."""
    starts, columns, values, _ = queries
    last, used = min(first + _GROUP, len(starts) - 1), 1
    slots[:] = 0
    for column in columns[starts[first] : starts[last]]:
        if not slots[column]:
            slots[column], used = used * _GROUP, used + 1
    table = np.zeros(used * _GROUP, np.float32)
    for query in range(first, last):
        for entry in range(starts[query], starts[query + 1]):
            table[slots[columns[entry]] + query - first] = values[entry]
    return table


@kernel
def _scan(
    queries: Arrays,
    own: Floats,
    rows: Arrays,
    width: int,
    among: Ints,
    manhattan: bool | None,
    lists: Shortlists,
) -> None:
    """A pair's sum is the query's `own`, changed in the columns that the candidate fills."""
    starts, columns, values, levels = rows
    slots, tiles = np.empty(width, np.uint32), np.empty((4, _TILE * WIDTH), np.float32)
    for first in range(0, len(own), _GROUP):
        table = _write_out(queries, first, slots)
        for start in range(0, len(among), _TILE):
            stop = min(start + _TILE, len(among))
            for place, row in enumerate(among[start:stop]):
                a = b = c = d = zeros_like(table)
                for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                    value, at = repeat(values, entry), slots[np.uint32(columns[entry])]
                    a += _change(load(table, at), value, manhattan)
                    b += _change(load(table, at + WIDTH), value, manhattan)
                    c += _change(load(table, at + 2 * WIDTH), value, manhattan)
                    d += _change(load(table, at + 3 * WIDTH), value, manhattan)
                for part, change in enumerate((a, b, c, d)):
                    lane = first + part * WIDTH
                    step = load(queries[3], lane) - repeat(levels, row)
                    store(
                        tiles[part], place * WIDTH, absolute(load(own, lane) + change - step * step)
                    )
            for part in range(4):
                sift(lists, tiles[part], first + part * WIDTH, start, stop)
