"""Nearest neighbours: among all rows where that is quick, and else among those of nearby cells.

How far a query must look is read off a sample whose true neighbours are known. So the mean recall
holds on any data and under any metric, and on data with no structure the search becomes exact.
"""

from dataclasses import dataclass, replace

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.neighbours import probing, scanning
from tsnemble.numerics.neighbours.cells import Cells
from tsnemble.numerics.neighbours.inverted_file import InvertedFile
from tsnemble.numerics.neighbours.precomputed import graph_neighbours, is_graph
from tsnemble.numerics.neighbours.probing import Probing
from tsnemble.numerics.neighbours.scanning import Scanner, Take, Voting
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads

EXACT_UP_TO = 10_000  # rows
_SAMPLE = 512
_MANY_TIES = 0.02  # of a row's neighbours; rounding alone makes far fewer


@dataclass(frozen=True, eq=False)
class Index:
    """What a search has learned of its rows. With this, another process can take it up."""

    has_ties: bool
    cells: Cells | None = None  # without them, every query sees every row
    reach: Doubles | None = None


class Search:
    """Finds the `k` rows of a space that are nearest to each query."""

    def __init__(self, space: Space, k: int, threads: Threads, index: Index | None = None) -> None:
        self.space, self.k = space, k
        scanner = Scanner(space, k, index.has_ties if index else _has_many_ties(space, k))
        coordinates = None if scanner.has_ties else space.coordinates()
        worthwhile = len(space) > max(EXACT_UP_TO, scanning.ROWS_PER_NEIGHBOUR * k)
        cells = index.cells if index else None
        self._method: Probing | Voting | Scanner = scanner
        if coordinates:
            if worthwhile:
                cells = cells or Cells.of(coordinates.points, probing.CELL_ROWS, threads)
            self._method = Probing(scanner, coordinates, cells)
        elif worthwhile and (sketch := space.sketch(threads)):
            cells = cells or Cells.of(sketch.points, scanning.CELL_ROWS, threads)
            self._method = Voting(scanner, sketch, cells)
        self.index = index or Index(scanner.has_ties, cells)
        if cells and not index:
            self.index = replace(self.index, reach=self._calibrate(threads))

    def nearest(self, queries: Matrix, threads: Threads, least: int = 0) -> tuple[Ints, Doubles]:
        """Each query's `k` nearest and their squared distances; in a graph, `least` will do."""
        if is_graph(self.space, queries):
            return graph_neighbours(
                queries, least or self.k, self.k, own_rows=False, unit=self.space.features.max()
            )
        shape = queries.shape[0], self.k
        indices, squared = np.empty(shape, np.int32), np.empty(shape)

        def take(rows: Ints, found: Ints, distances: Doubles) -> None:
            indices[rows], squared[rows] = found, distances

        self._run(queries, np.arange(shape[0]), take, threads)
        return indices, squared

    def around(self, rows: Ints, take: Take, threads: Threads) -> None:
        """Give `take` the k − 1 nearest others to these rows of the space.

        A row may be given twice. The later answer is the better.
        """

        def take_others(part: Ints, found: Ints, squared: Doubles) -> None:
            take(part, *without_themselves(part, found, squared))

        self._run(self.space.features, rows, take_others, threads)

    def _run(self, queries: Matrix, rows: Ints, take: Take, threads: Threads) -> None:
        if isinstance(self._method, Scanner) or self.index.reach is None:
            self._method.among_all(queries, rows, take, threads)
        else:
            self._method.among_near(queries, rows, self.index.reach, take, threads)

    def _calibrate(self, threads: Threads) -> Doubles:
        assert not isinstance(self._method, Scanner)
        sample = np.sort(np.random.default_rng(0).permutation(len(self.space))[:_SAMPLE])
        nearest = np.empty((len(sample), self.k), np.int32)

        def take(rows: Ints, found: Ints, _: Doubles) -> None:
            nearest[np.searchsorted(sample, rows)] = found

        self._method.among_all(self.space.features, sample, take, threads)
        return self._method.calibrate(sample, nearest, threads)


def find_neighbours(space: Space, k: int, threads: Threads) -> tuple[Ints, Doubles]:
    """Each row's `k` nearest other rows, nearest first, and their squared distances."""
    found = Search(space, k + 1, threads).nearest(space.features, threads)
    return without_themselves(np.arange(len(space)), *found)


def without_themselves(rows: Ints, found: Ints, squared: Doubles) -> tuple[Ints, Doubles]:
    """The lists of these rows, each one shorter. They are changed in place."""
    odd = np.flatnonzero(found[:, 0] != rows)  # a copy came first
    others = found[odd] != rows[odd, None]
    others[others.all(axis=1), -1] = False  # its copies have crowded it out
    for lists in (found, squared):
        lists[odd, 1:] = lists[odd][others].reshape(len(odd), lists.shape[1] - 1)
    return found[:, 1:], squared[:, 1:]


def _has_many_ties(space: Space, k: int) -> bool:
    """Going by a few rows. Answers on a scale have them, and so have copies."""
    if is_graph(space, space.features) or k < 2:
        return False
    rows = np.random.default_rng(0).permutation(len(space))
    among = np.sort(rows[: max(k, EXACT_UP_TO)])
    queries = space.features[rows[: min(64, space.queries_at_once(len(among)))]]
    if coordinates := space.coordinates():  # which spares the compiling of the space's own kernel
        some = InvertedFile.flat(coordinates.points[among])
        squared = some.nearest(coordinates.of(queries), k)[1].astype(np.float64)
    else:
        squared = space.nearest(queries, among, k)[1]
    return bool((squared[:, 1:] == squared[:, :-1]).mean() > _MANY_TIES)
