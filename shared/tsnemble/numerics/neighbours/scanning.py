"""The search under any metric: a space measures groups of queries against the same candidates.

All the queries of one cell ask at once. The misses would fall on the unusual rows, such as one
between two clusters. So a query whose own nearest cells were passed by asks again, among all rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.dataset.duplicates import scrambled
from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.neighbours.cells import Cells, grouped
from tsnemble.numerics.neighbours.spaces import Sketch, Space
from tsnemble.numerics.threads import Threads, blocks

CELL_ROWS = 256
ROWS_PER_NEIGHBOUR = 20  # the fewest that a query sees, since they cost next to nothing
_RECALL = 0.99  # on the sample, which leaves room above the promised 0.98
_SECOND_TRY = 4_000  # rows: what asking again may add to the mean that a query sees
_VOTERS = 48
_NEAR_CELLS = 12

# Takes some queries' numbers, their nearest rows (nearest first) and the squared distances.
Take = Callable[[Ints, Ints, Doubles], None]


@dataclass(frozen=True)
class Scanner:
    space: Space
    k: int
    has_ties: bool

    def ask(
        self,
        queries: Matrix,
        rows: Ints,
        among: Ints,
        take: Take,
        threads: Threads,
        report: bool = False,
    ) -> None:
        if self.has_ties:  # the earlier candidate wins a tie, which must not mean the earlier row
            among = among[np.argsort(scrambled(among))]

        def ask(start: int, stop: int) -> None:
            part = rows[start:stop]
            take(part, *self.space.nearest(queries[part], among, self.k))

        threads.map(ask, blocks(len(rows), self.space.queries_at_once(len(among))), report)

    def among_all(self, queries: Matrix, rows: Ints, take: Take, threads: Threads) -> None:
        most = len(rows) == queries.shape[0]
        self.ask(queries, rows, np.arange(len(self.space)), take, threads, report=most)


class Voting:
    """Its `reach` is the rows that a query sees, and how many of its own cells it must."""

    def __init__(self, scanner: Scanner, sketch: Sketch, cells: Cells) -> None:
        self._scanner, self._sketch, self._cells = scanner, sketch, cells
        self.among_all = scanner.among_all

    def among_near(
        self, queries: Matrix, rows: Ints, reach: Doubles, take: Take, threads: Threads
    ) -> None:
        points, homes = self._sketch.points, self._cells.homes
        if queries is not self._scanner.space.features:
            homes = self._cells.homes_of(points := self._sketch.of(queries, threads), threads)
        again = np.zeros(queries.shape[0], bool)

        def ask_near(cell: int, places: Ints) -> None:
            searched = self._within(reach[0], cell)

            def judge(part: Ints, found: Ints, squared: Doubles) -> None:
                take(part, found, squared)
                again[part] = self._first_missed(points[part], searched, found) < reach[1]

            self._scanner.ask(queries, rows[places], self._cells.members(searched), judge, threads)

        threads.map(ask_near, grouped(homes[rows]).items(), reporting=True)
        self.among_all(queries, np.flatnonzero(again), take, threads)

    def calibrate(self, sample: Ints, nearest: Ints, threads: Threads) -> Doubles:
        """`nearest` are the true neighbours of the rows `sample`."""
        homes, points = self._cells.homes, self._sketch.points

        def depths(row: int, true: Ints) -> Ints:
            """How many rows it sees before each of its true neighbours."""
            ranking, before = self._ranking(homes[row])
            return np.asarray(before[np.argsort(ranking)[homes[true[true != row]]]])

        def first_missed(row: int, true: Ints) -> Ints:
            return self._first_missed(points[[row]], self._within(seen, homes[row]), true[None])

        known = list(zip(sample, nearest, strict=True))
        needed = np.quantile(np.concatenate(threads.map(depths, known)), _RECALL)
        seen = max(int(needed), ROWS_PER_NEIGHBOUR * self._scanner.k)
        share = min(1, _SECOND_TRY / len(homes))
        return np.array(
            [seen, np.quantile(threads.map(first_missed, known), share, method="lower")]
        )

    def _first_missed(self, points: Floats, searched: Ints, found: Ints) -> Ints:
        """For each point, how many of its nearest cells come before one that was not `searched`
        although its centre is closer than the last neighbour `found`."""
        cells, squared = self._cells.near(points, _NEAR_CELLS)
        gaps = points - self._sketch.points[found[:, -1]]
        missed = (squared < np.vecdot(gaps, gaps)[:, None]) & ~np.isin(cells, searched)
        return np.where(missed.any(axis=1), missed.argmax(axis=1), _NEAR_CELLS)

    def _within(self, rows: float, cell: int) -> Ints:
        ranking, before = self._ranking(cell)
        return ranking[before <= rows]

    def _ranking(self, cell: int) -> tuple[Ints, Ints]:
        """All cells, in the order in which the members of `cell` should search them.

        With them comes the number of rows in the cells before each. A cell's centre is a poor guide
        to what lies near its edge, so among the closer cells its members vote.
        """
        cells = self._cells
        centres = cells.centres - cells.centres[cell]
        distances = np.vecdot(centres, centres)
        distances[cell] = -1
        ranking = np.argsort(distances)
        close = ranking[1 : 16 * int(np.sqrt(len(ranking)))]
        if len(close) and len(members := cells.members(ranking[:1])):
            voters = self._sketch.points[members[:: 1 + len(members) // _VOTERS]]
            voters = voters - cells.centres[cell]
            squared = distances[close] - 2 * voters @ centres[close].T
            squared += np.vecdot(voters, voters)[:, None]
            near = np.partition(squared, third := min(2, len(close) - 1), axis=1)[:, [third]]
            near = np.maximum(near, 1e-30)
            votes = near / np.maximum(squared, near) + 1e-4
            for _ in range(3):
                votes *= votes
            close[:] = close[np.argsort(-votes.sum(axis=0))]
        return ranking, np.cumsum(cells.sizes[ranking]) - cells.sizes[ranking]
