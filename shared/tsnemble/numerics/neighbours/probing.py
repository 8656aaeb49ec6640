"""The search among rows that are points of a few coordinates: each query probes its own cells."""

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints
from tsnemble.numerics.neighbours.cells import Cells, grouped
from tsnemble.numerics.neighbours.inverted_file import BATCH, InvertedFile
from tsnemble.numerics.neighbours.scanning import Scanner, Take
from tsnemble.numerics.neighbours.spaces import Coordinates
from tsnemble.numerics.threads import Threads, blocks

CELL_ROWS = 96
_RECALL = 0.991  # on the sample, before any row asks again
_ASKING_AGAIN, _WIDER = (
    0.03,
    4,
)  # the share of rows that do, and how many times the cells they probe
_IN_REGIONS = 0.9985  # of the sample's neighbours lie in the regions that are probed
_ROWS_PER_NEIGHBOUR = 10  # the fewest that a query sees
_MOST_QUERIES, _VALUES_AT_ONCE = 1024, 2**30  # few enough to bound the wait for a cancel


class Probing:
    """Its `reach` is the number of regions and of cells that a query probes, and a ratio.

    The misses would fall on the unusual rows, such as one between two clusters. Their last
    neighbour is far for the width of their cells. Above that ratio, a query probes more cells.
    """

    def __init__(self, scanner: Scanner, coordinates: Coordinates, cells: Cells | None) -> None:
        self._scanner, self._coordinates, self._cells = scanner, coordinates, cells
        self._k, points = scanner.k, coordinates.points
        self._file = (
            InvertedFile(points, cells.homes, len(cells.centres))
            if cells
            else InvertedFile.flat(points)
        )

    def among_all(self, queries: Matrix, rows: Ints, take: Take, threads: Threads) -> None:
        def ask(start: int, stop: int) -> Ints:
            points = self._coordinates.of(queries[part := rows[start:stop]])
            found = self._file.nearest(points, self._k)
            return part[self._give(queries, part, points, *found, take)]

        size = self._queries_at_once(len(self._coordinates.points), len(rows) // 8)
        rough = np.concatenate(threads.map(ask, blocks(len(rows), size), not self._cells))
        self._scanner.among_all(queries, rough, take, threads)

    def among_near(
        self, queries: Matrix, rows: Ints, reach: Doubles, take: Take, threads: Threads
    ) -> None:
        cells, n_regions, n_cells = self._cells, int(reach[0]), int(reach[1])
        assert cells
        homes, (rough, pressed) = cells.homes, np.zeros((2, queries.shape[0]), bool)
        if queries is not self._scanner.space.features:
            homes = cells.homes_of(self._coordinates.of(queries), threads)

        def ask(part: Ints, times: int) -> None:
            points = self._coordinates.of(queries[part])
            probes = cells.near(points, times * n_cells, times * n_regions)[0]
            found, sums = self._file.nearest(points, self._k, probes)
            rough[part] = self._give(queries, part, points, found, sums, take)
            pressed[part] = _remoteness(sums[:, -1], probes, cells) > reach[2]

        def ask_precisely(cell: int, places: Ints) -> None:
            around = cells.near(cells.centres[[cell]], len(cells.centres), _WIDER * n_regions)[0][0]
            among = cells.members(around[around >= 0][: _WIDER * n_cells])
            among = among if len(among) >= self._k else cells.order
            self._scanner.ask(queries, left[places], among, take, threads)

        left = rows[np.argsort(homes[rows], kind="stable")]
        for times in (1, _WIDER):
            parts = blocks(len(left), self._queries_at_once(times * n_cells * CELL_ROWS))
            threads.map(ask, [(left[start:stop], times) for start, stop in parts], times == 1)
            left = left[pressed[left] & ~rough[left]]
        if len(left := np.flatnonzero(rough)):
            threads.map(ask_precisely, grouped(homes[left]).items())

    def calibrate(self, sample: Ints, nearest: Ints, threads: Threads) -> Doubles:
        """`nearest` are the true neighbours of the rows `sample`."""
        cells, points = self._cells, self._coordinates.points[sample]
        assert cells
        homes, n_regions, n_cells = cells.homes[nearest], len(cells.regions), len(cells.centres)
        least = min(n_cells, -(-_ROWS_PER_NEIGHBOUR * self._k * n_cells // len(cells.homes)))
        ranked = cells.near_regions(points, n_regions)
        regions = _needed(ranked, cells.parents[homes], n_regions, _IN_REGIONS)
        regions = max(regions, 4, -(-3 * least * n_regions // n_cells))
        ranked = cells.near(points, 2 * regions * n_cells // n_regions, regions)[0]
        probed = max(_needed(ranked, homes, n_cells, _RECALL), least)
        gaps = points - self._coordinates.points[nearest[:, -1]]
        remote = _remoteness(np.vecdot(gaps, gaps), ranked[:, :probed], cells)
        usual = np.quantile(remote, 1 - _ASKING_AGAIN) if probed < n_cells else np.inf
        return np.array([regions, probed, usual])

    def _give(
        self, queries: Matrix, rows: Ints, points: Floats, found: Ints, sums: Floats, take: Take
    ) -> Flags:
        """Hand on all answers but those that are short, or too rough in float32: return which."""
        # The gaps are exact, but the points were rounded. The closest few weigh alike anyway.
        blur = 1e-8 * np.square(points, dtype=np.float64).sum(axis=1) + 1e-30
        rough = ~(sums[:, min(self._k - 1, 1 + self._k // 8)] > blur) | (found[:, -1] < 0)
        rough |= self._coordinates.distorted(queries[rows], found)
        fine = ~rough if rough.any() else slice(None)
        take(rows[fine], found[fine], self._coordinates.squared(sums[fine]))
        return np.asarray(rough)

    def _queries_at_once(self, candidates: int, most: int = _MOST_QUERIES) -> int:
        count = _VALUES_AT_ONCE // (candidates * self._coordinates.points.shape[1])
        return BATCH * max(1, min(count, most, _MOST_QUERIES) // BATCH)


def _remoteness(last: Floats, probes: Ints, cells: Cells) -> Doubles:
    """The squared distance to each query's `last` neighbour, for the width of its cells."""
    return np.asarray(last / (cells.spreads[probes[:, :8]].mean(axis=1) + 1e-30))


def _needed(rankings: Ints, wanted: Ints, count: int, share: float) -> int:
    """How far down its ranking of `count` things a row must go, for `share` of the `wanted`."""
    ranks = np.full((len(rankings), count + 1), count, np.int32)  # the last takes the −1s
    np.put_along_axis(ranks, rankings, np.arange(1, rankings.shape[1] + 1), axis=1)
    return int(np.quantile(np.take_along_axis(ranks, wanted, axis=1), share, method="higher"))
