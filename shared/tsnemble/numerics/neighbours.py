"""Each row's nearest neighbours: exactly where that is quick, else through faiss's inverted file.

How widely the file is searched is read off a sample whose true neighbours are known. So the recall
holds on any data, and on data with no structure the search simply becomes exact.
"""

import numpy as np

from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.cells import Cells
from tsnemble.numerics.spaces import Space
from tsnemble.numerics.team import Block, Team, blocks

EXACT_UP_TO = 10_000  # rows
_ROWS_PER_NEIGHBOUR = 20  # with fewer, most cells would have to be searched anyway
_RECALL = 0.987  # on the sample, which leaves room above the promised 0.98
_SAMPLE = 512
_CELL_ROWS = 128
_WORK_PER_BLOCK = 2**32  # multiplications; it bounds the wait for a cancel


def find_neighbours(space: Space, k: int, team: Team) -> tuple[Ints, Doubles]:
    """Each row's `k` nearest other rows, nearest first, and their squared distances."""
    search = _Search(space, k, team)
    n = len(search.everyone)
    sketch = space.sketch(team) if n > max(EXACT_UP_TO, _ROWS_PER_NEIGHBOUR * k) else None
    if sketch is None:
        search.exactly(search.everyone)
        return search.indices, search.squared

    sample = np.random.default_rng(0).permutation(n)[:_SAMPLE]
    with team.alongside(search.exactly, zip(np.array_split(sample, 2))):
        size = _CELL_ROWS if sketch.whole else max(_CELL_ROWS, int(np.sqrt(n) / 3))
        cells = Cells(sketch.points, size, team)
    if not (sketch.whole and search.row_by_row(cells, sample)):
        search.cell_by_cell(cells, sample)
    return search.indices, search.squared


def without_self(rows: Ints, indices: Ints, squared: Doubles) -> tuple[Ints, Doubles]:
    """Drop each row from its own list; if its copies crowded it out, drop the last instead."""
    others = indices != rows[:, None]
    others[others.all(axis=1), -1] = False
    return indices[others].reshape(len(rows), -1), squared[others].reshape(len(rows), -1)


def query_blocks(space: Space, queries: int, candidates: int) -> list[Block]:
    most = int(np.clip(_WORK_PER_BLOCK // (candidates * space.values_per_row), 64, 512))
    return blocks(queries, -(-queries // -(-queries // most))) if queries else []


class _Search:
    """Three ways to fill in `indices` and `squared`. The last two need a `sample` done first."""

    def __init__(self, space: Space, k: int, team: Team) -> None:
        n = space.features.shape[0]
        self._space, self._k, self._team = space, k, team
        self.everyone = np.arange(n)
        self.indices, self.squared = np.empty((n, k), np.int32), np.empty((n, k))

    def _record(self, rows: Ints, indices: Ints, squared: Doubles) -> None:
        self.indices[rows], self.squared[rows] = without_self(rows, indices, squared)

    def exactly(self, rows: Ints, among: Ints | None = None) -> None:
        space, candidates = self._space, self.everyone if among is None else among

        def search(start: int, stop: int) -> None:
            part = rows[start:stop]
            self._record(part, *space.nearest(space.features[part], candidates, self._k + 1))

        parts = query_blocks(space, len(rows), len(candidates))
        self._team.map(search, parts, reporting=len(rows) == len(self.everyone))

    def row_by_row(self, cells: Cells, sample: Ints) -> bool:
        """Let each row probe its own nearest cells, if that can work and is worthwhile."""
        k, farthest = self._k, self.squared[sample, -1:]
        # Rows far from the origin have lost their small differences to float32.
        blur = self._space.from_measured(np.square(1e-4 * np.float64(abs(cells.points).max())))
        if not farthest.any() or blur > np.median(farthest[farthest > 0]):
            return False
        index = cells.index()

        def ask(rows: Ints) -> tuple[Ints, Doubles]:
            measured, indices = index.search(cells.points[rows], k + 1)
            return indices, self._space.from_measured(measured.astype(np.float64))

        probes = 4
        while True:
            cells.probe(index, probes)
            found = np.vstack([d for _, d in self._team.map(ask, zip(np.array_split(sample, 4)))])
            # Counted by distance, so that a neighbour tied with the true one is as good.
            missed = 1 - (found[:, 1:] <= farthest * (1 + 1e-4)).mean()
            if missed <= 1 - _RECALL:
                break
            # Misses fall about as the probes' square, so this stops just short of enough.
            probes = 1 + int(probes * np.clip((missed / (1 - _RECALL)) ** 0.4, 1.05, 3))
            if probes > len(cells.centres) // 4:
                return False

        def search(start: int, stop: int) -> None:
            rows = by_cell[start:stop]
            indices, squared = ask(rows)
            self._record(rows, indices, squared)
            self.exactly(rows[indices[:, -1] < 0])  # their cells held too few rows

        by_cell = np.concatenate(cells.members)  # so that the probed cells stay in the cache
        self._team.map(search, blocks(len(by_cell), 1024), reporting=True)
        return True

    def cell_by_cell(self, cells: Cells, sample: Ints) -> None:
        """Let a whole cell ask at once, in the space's own metric: a product of matrices."""

        def rows_seen_before_neighbours(row: int) -> Ints:
            ranking, before = cells.ranking(cells.homes[row])
            return np.asarray(before[np.argsort(ranking)[cells.homes[self.indices[row]]]])

        depths = self._team.map(rows_seen_before_neighbours, zip(sample))
        reach = max(np.quantile(depths, _RECALL, method="higher"), self._k)

        def search(cell: int) -> None:
            ranking, before = cells.ranking(cell)
            among = np.concatenate([cells.members[other] for other in ranking[before <= reach]])
            self.exactly(cells.members[cell], among)

        self._team.map(search, zip(np.unique(cells.homes)), reporting=True)
