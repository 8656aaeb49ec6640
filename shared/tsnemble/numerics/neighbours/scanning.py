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
_RECALL = 0.992  # on the sample, which leaves room above the promised 0.98
_SECOND_TRY = 4_000  # rows: what asking again may add to the mean that a query sees
_RARE = 0.02  # of the rows; a larger type shows in the sketch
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
    """Its `reach` is the vote that gets a cell searched, and two bounds on asking again: the own
    cells that a query must have seen, and the most `_surprise`."""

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
                again[part] |= self._surprise(points[part], found) > reach[2]

            self._scanner.ask(queries, rows[places], self._cells.members(searched), judge, threads)

        threads.map(ask_near, grouped(homes[rows]).items(), reporting=True)
        self.among_all(queries, np.flatnonzero(again), take, threads)

    def calibrate(self, sample: Ints, nearest: Ints, threads: Threads) -> Doubles:
        """`nearest` are the true neighbours of the rows `sample`."""
        homes, points = self._cells.homes, self._sketch.points

        def votes_needed(row: int, true: Ints) -> Doubles:
            """For each of its true neighbours to be seen."""
            return np.asarray(self._votes(homes[row])[homes[true[true != row]]])

        def first_missed(row: int, true: Ints) -> Ints:
            return self._first_missed(points[[row]], self._within(least, homes[row]), true[None])

        known = list(zip(sample, nearest, strict=True))
        needed = np.concatenate(threads.map(votes_needed, known))
        least = np.quantile(needed, 1 - _RECALL, method="lower")
        share = min(1, _SECOND_TRY / len(homes))
        own_cells = np.quantile(threads.map(first_missed, known), share, method="lower")
        surprises, rare = self._surprise(points[sample], nearest), min(share / 2, _RARE)
        return np.array([least, own_cells, np.quantile(surprises, 1 - rare, method="higher")])

    def _surprise(self, points: Floats, found: Ints) -> Floats:
        """How much further off than the rest a neighbour should be, if the sketch left only noise.

        It is high for a rare type, whose own genes the sketch lacks.
        """
        if not (weight := self._sketch.noise_weight):
            return np.zeros(len(points), np.float32)
        gaps = self._sketch.points[found]  # with the query's own, which shows if it met none
        gaps[..., :-1] -= points[:, None, :-1]
        gaps[..., -1] /= weight
        expected = np.vecdot(gaps, gaps)
        return np.asarray(expected.max(axis=1) / np.maximum(np.median(expected, axis=1), 1))

    def _first_missed(self, points: Floats, searched: Ints, found: Ints) -> Ints:
        """For each point, how many of its nearest cells come before one that was not `searched`
        although its centre is closer than the last neighbour `found`."""
        cells, squared = self._cells.near(points, _NEAR_CELLS)
        gaps = points - self._sketch.points[found[:, -1]]
        gaps = gaps[:, :-1] if self._sketch.noise_weight else gaps
        missed = (squared < np.vecdot(gaps, gaps)[:, None]) & ~np.isin(cells, searched)
        return np.where(missed.any(axis=1), missed.argmax(axis=1), _NEAR_CELLS)

    def _within(self, least: float, cell: int) -> Ints:
        """The cells for the members of `cell` to search, the likeliest first."""
        votes = self._votes(cell)
        ranking = np.argsort(-votes, kind="stable")
        return ranking[: max(np.count_nonzero(votes >= least), len(self._fewest(ranking)))]

    def _fewest(self, ranking: Ints) -> Ints:
        """The first of these cells, which hold the rows that every query sees."""
        before = np.cumsum(sizes := self._cells.sizes[ranking]) - sizes
        return ranking[before <= ROWS_PER_NEIGHBOUR * self._scanner.k]

    def _votes(self, cell: int) -> Doubles:
        """How likely each cell is to hold neighbours of the members of `cell`, up to 1.

        A cell's centre is a poor guide to what lies near its edge, so among the closer cells its
        members vote. So a small cluster that stands apart looks no further than itself.
        """
        cells, weight = self._cells, self._sketch.noise_weight
        centres = cells.centres - cells.centres[cell]
        members = cells.members(np.array([cell]))
        voters = self._sketch.points[members[:: 1 + len(members) // _VOTERS]] - cells.centres[cell]
        voters, certain = voters if len(voters) else centres[[cell]], np.array([cell])
        if weight:
            # What looks like noise may be a rare type's own genes, so its like are always seen.
            certain = np.r_[certain, self._fewest(np.argsort(np.vecdot(centres, centres)))]
            centres[:, -1], voters[:, -1] = cells.centres[:, -1] / weight, 0
        distances = np.maximum(np.vecdot(centres, centres), 1e-30)
        close = np.argsort(distances)[: 16 * int(np.sqrt(len(centres)))]
        squared = distances[close] - 2 * voters @ centres[close].T
        squared += np.vecdot(voters, voters)[:, None]
        near = np.partition(squared, fourth := min(3, len(close) - 1), axis=1)[:, [fourth]]
        near = np.maximum(near, 1e-30)
        ballots = near / np.maximum(squared, near) + 1e-4
        for _ in range(3):
            ballots *= ballots
        counted = ballots.mean(axis=0, dtype=np.float64)
        votes = counted.min() * (np.float64(distances[close[-1]]) / distances).clip(max=1) ** 8
        votes[close], votes[certain] = counted, 2
        return np.asarray(votes)
