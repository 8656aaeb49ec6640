"""Nearest neighbours: among all rows where that is quick, and else among those of nearby cells.

All the queries of one cell ask at once. How many rows they must see is read off a sample whose
true neighbours are known. So the mean recall holds on any data and under any metric, and on data
with no structure the search simply becomes exact.

The misses would fall on the unusual rows, such as one between two clusters. So a query whose own
nearest cells were passed by asks again, among all rows.
"""

from collections.abc import Callable

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.dataset.duplicates import scrambled
from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.neighbours.cells import Cells, Near, grouped
from tsnemble.numerics.neighbours.precomputed import graph_neighbours, is_graph
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads, blocks

EXACT_UP_TO = 10_000  # rows
_ROWS_PER_NEIGHBOUR = 20  # the fewest that a query sees, since they cost next to nothing
_RECALL = 0.99  # on the sample, which leaves room above the promised 0.98
_SAMPLE = 512
_CELL_ROWS = 256
_MANY_TIES = 0.02  # of a row's neighbours; rounding alone makes far fewer
_SECOND_TRY = 4_000  # rows: what asking again may add to the mean that a query sees

# Takes some queries' numbers, their nearest rows (nearest first) and the squared distances.
Take = Callable[[Ints, Ints, Doubles], None]


def find_neighbours(space: Space, k: int, threads: Threads) -> tuple[Ints, Doubles]:
    """Each row's `k` nearest other rows, nearest first, and their squared distances."""
    indices, squared = np.empty((len(space), k), np.int32), np.empty((len(space), k))

    def take(rows: Ints, found: Ints, distances: Doubles) -> None:
        others = found != rows[:, None]
        others[others.all(axis=1), -1] = False  # a row's copies have crowded it out
        indices[rows], squared[rows] = (x[others].reshape(-1, k) for x in (found, distances))

    Search(space, k + 1, threads).run(space.features, take, threads)
    return indices, squared


class Search:
    """Finds the `k` rows of a space that are nearest to each query."""

    def __init__(self, space: Space, k: int, threads: Threads) -> None:
        self._space, self._k, self._everyone = space, k, np.arange(len(space))
        self._has_ties = self._has_many_ties()
        worthwhile = len(space) > max(EXACT_UP_TO, _ROWS_PER_NEIGHBOUR * k)
        self._sketch = space.sketch(threads) if worthwhile else None
        if self._sketch:
            self._cells = Cells(self._sketch.points, _CELL_ROWS, threads)
            self._calibrate(threads)

    def run(self, queries: Matrix, take: Take, threads: Threads) -> None:
        """A query may be given to `take` twice. The later answer is the better."""
        rows: Ints = np.arange(queries.shape[0])
        if self._sketch:
            near = self._cells.own
            if queries is not self._space.features:
                near = self._cells.near(self._sketch.of(queries, threads), threads)
            rows = self._by_cells(queries, near, take, threads)
        self._ask(queries, rows, self._everyone, take, threads, report=not self._sketch)

    def nearest(self, queries: Matrix, threads: Threads, least: int = 0) -> tuple[Ints, Doubles]:
        """Each query's `k` nearest and their squared distances; in a graph, `least` will do."""
        if is_graph(self._space, queries):
            return graph_neighbours(
                queries, least or self._k, self._k, own_rows=False, unit=self._space.features.max()
            )
        shape = queries.shape[0], self._k
        indices, squared = np.empty(shape, np.int32), np.empty(shape)

        def take(rows: Ints, found: Ints, distances: Doubles) -> None:
            indices[rows], squared[rows] = found, distances

        self.run(queries, take, threads)
        return indices, squared

    def _has_many_ties(self) -> bool:
        """Going by a few rows. Answers on a scale have them, and so have copies."""
        space = self._space
        if is_graph(space, space.features) or self._k < 2:
            return False
        rows = np.random.default_rng(0).permutation(self._everyone)
        among = np.sort(rows[: max(self._k, EXACT_UP_TO)])
        squared = space.nearest(
            space.features[rows[: space.queries_at_once(len(among))][:64]], among, self._k
        )[1]
        return bool((squared[:, 1:] == squared[:, :-1]).mean() > _MANY_TIES)

    def _by_cells(self, queries: Matrix, near: Near, take: Take, threads: Threads) -> Ints:
        """Return the queries that should ask again."""
        again = np.zeros(queries.shape[0], bool)

        def ask_near(cell: int, rows: Ints) -> None:
            searched = self._within_reach(cell)

            def judge(part: Ints, found: Ints, squared: Doubles) -> None:
                take(part, found, squared)
                again[part] = self._cells.first_missed(near, part, searched, found) < self._least

            self._ask(queries, rows, self._cells.members(searched), judge, threads)

        threads.map(ask_near, grouped(near.cells[:, 0]).items(), reporting=True)
        return np.flatnonzero(again)

    def _within_reach(self, cell: int) -> Ints:
        ranking, before = self._cells.ranking(cell)
        return ranking[before <= self._reach]

    def _ask(
        self,
        queries: Matrix,
        rows: Ints,
        among: Ints,
        take: Take,
        threads: Threads,
        report: bool = False,
    ) -> None:
        if self._has_ties:  # the earlier candidate wins a tie, which must not mean the earlier row
            among = among[np.argsort(scrambled(among))]

        def ask(start: int, stop: int) -> None:
            part = rows[start:stop]
            take(part, *self._space.nearest(queries[part], among, self._k))

        threads.map(ask, blocks(len(rows), self._space.queries_at_once(len(among))), report)

    def _calibrate(self, threads: Threads) -> None:
        """Find `_reach`, the rows that a query sees, and `_least`, the own cells that it must."""
        cells, homes = self._cells, self._cells.own.cells[:, 0]
        sample = np.random.default_rng(0).permutation(self._everyone)[:_SAMPLE]
        nearest: dict[int, Ints] = {}

        def take(rows: Ints, found: Ints, _: Doubles) -> None:
            nearest.update(zip(rows, found, strict=True))

        def depths(row: int) -> Ints:
            """How many rows it sees before each of its true neighbours."""
            ranking, before = cells.ranking(homes[row])
            return np.asarray(before[np.argsort(ranking)[homes[nearest[row][nearest[row] != row]]]])

        def first_missed(row: int) -> Ints:
            searched = self._within_reach(homes[row])
            return cells.first_missed(cells.own, np.array([row]), searched, nearest[row][None])

        self._ask(self._space.features, sample, self._everyone, take, threads)
        needed = np.quantile(np.concatenate(threads.map(depths, zip(sample))), _RECALL)
        self._reach = max(int(needed), _ROWS_PER_NEIGHBOUR * self._k)
        share = min(1, _SECOND_TRY / len(homes))
        self._least = np.quantile(threads.map(first_missed, zip(sample)), share, method="lower")
