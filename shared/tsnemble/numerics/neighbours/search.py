"""Nearest neighbours: among all rows where that is quick, and else among those of nearby cells.

All the queries of one cell ask at once. How many rows they must see is read off a sample whose
true neighbours are known. So the recall holds on any data and under any metric, and on data with
no structure the search simply becomes exact.
"""

from collections.abc import Callable

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.neighbours.cells import Cells, grouped
from tsnemble.numerics.neighbours.spaces import MOST_QUERIES, Space
from tsnemble.numerics.team import Team, blocks

EXACT_UP_TO = 10_000  # rows
_ROWS_PER_NEIGHBOUR = 20  # with fewer, most cells would have to be searched anyway
_RECALL = 0.99  # on the sample, which leaves room above the promised 0.98
_SAMPLE = 512
_CELL_ROWS = 256
_WORK_PER_BLOCK = 2**33  # values compared; it bounds the wait for a cancel

# Takes some queries' numbers, their nearest rows (nearest first) and the squared distances.
Take = Callable[[Ints, Ints, Doubles], None]


def find_neighbours(space: Space, k: int, team: Team) -> tuple[Ints, Doubles]:
    """Each row's `k` nearest other rows, nearest first, and their squared distances."""
    indices, squared = np.empty((len(space), k), np.int32), np.empty((len(space), k))

    def take(rows: Ints, found: Ints, distances: Doubles) -> None:
        others = found != rows[:, None]
        others[others.all(axis=1), -1] = False  # a row's copies have crowded it out
        indices[rows], squared[rows] = (x[others].reshape(-1, k) for x in (found, distances))

    Search(space, k + 1, team).run(space.features, take, team)
    return indices, squared


class Search:
    """Finds the `k` rows of a space that are nearest to each query."""

    def __init__(self, space: Space, k: int, team: Team) -> None:
        self._space, self._k, self._everyone = space, k, np.arange(len(space))
        worthwhile = len(space) > max(EXACT_UP_TO, _ROWS_PER_NEIGHBOUR * k)
        self._sketch = space.sketch(team) if worthwhile else None
        if self._sketch:
            self._cells = Cells(self._sketch.points, _CELL_ROWS, team)
            self._reach = self._reach_needed(team)

    def run(self, queries: Matrix, take: Take, team: Team) -> None:
        if not self._sketch:
            self._ask(queries, np.arange(queries.shape[0]), self._everyone, take, team, True)
            return
        cells, own = self._cells, queries is self._space.features
        homes = cells.homes if own else cells.homes_of(self._sketch.of(queries, team), team)

        def ask_near(cell: int, rows: Ints) -> None:
            ranking, before = cells.ranking(cell)
            self._ask(queries, rows, cells.members(ranking[before <= self._reach]), take, team)

        team.map(ask_near, grouped(homes).items(), reporting=True)

    def _ask(
        self, queries: Matrix, rows: Ints, among: Ints, take: Take, team: Team, report: bool = False
    ) -> None:
        def ask(start: int, stop: int) -> None:
            part = rows[start:stop]
            take(part, *self._space.nearest(queries[part], among, self._k))

        # The kernels take up to 64 queries at a time.
        size = min(_WORK_PER_BLOCK // (len(among) * self._space.values_per_row), MOST_QUERIES)
        team.map(ask, blocks(len(rows), 64 * max(size // 64, 1)), report)

    def _reach_needed(self, team: Team) -> int:
        """How many rows a query must see, in its cell's order, to meet nearly all its nearest."""
        homes, depths = self._cells.homes, []

        def take(rows: Ints, found: Ints, _: Doubles) -> None:
            for row, nearest in zip(rows, found, strict=True):
                ranking, before = self._cells.ranking(homes[row])
                by_cell = np.empty_like(before)
                by_cell[ranking] = before
                depths.append(by_cell[homes[nearest[nearest != row]]])

        sample = np.random.default_rng(0).permutation(self._everyone)[:_SAMPLE]
        self._ask(self._space.features, sample, self._everyone, take, team)
        return max(int(np.quantile(np.concatenate(depths), _RECALL, method="higher")), self._k)
