"""Each row's nearest neighbours: exactly where that is quick, else through an inverted file.

The inverted file (Jégou et al. 2011) sorts the rows into k-means cells and searches only the most
promising ones. Here a whole cell asks at once, which turns the search into matrix products. How
many rows a cell must see is read off a sample whose true neighbours are known, so the recall holds
on any data; on data with no structure, the search simply becomes exact.
"""

from collections.abc import Iterator

import faiss
import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.spaces import Space
from tsnemble.numerics.team import Team, blocks

EXACT_UP_TO = 10_000  # rows
_RECALL = 0.988  # on the sample, which leaves room above the promised 0.98
_SAMPLE = 512
_WORK_PER_BLOCK = 2**32  # multiplications; it bounds the wait for a cancel


def find_neighbours(space: Space, k: int, team: Team) -> tuple[Ints, Doubles]:
    """Each row's `k` nearest other rows, nearest first, and their squared distances."""
    n = space.features.shape[0]
    indices, squared = np.empty((n, k), np.int32), np.empty((n, k))
    everyone = np.arange(n)

    def search(rows: Ints, among: Ints) -> None:
        for start, stop in _query_blocks(space, len(rows), len(among)):
            team.watch()
            part = rows[start:stop]
            found = space.nearest(space.features[part], among, k + 1)
            indices[part], squared[part] = without_self(part, *found)

    def search_exactly(rows: Ints) -> None:
        parts = _query_blocks(space, len(rows), n)
        team.map(lambda start, stop: search(rows[start:stop], everyone), parts, len(rows) == n)

    sketch = space.sketch(team) if n > max(EXACT_UP_TO, 20 * k) else None
    if sketch is None:
        search_exactly(everyone)
        return indices, squared

    sample = np.random.default_rng(0).choice(n, _SAMPLE, replace=False)
    with team.alongside(search_exactly, [(sample,)]):
        cells = _Cells(sketch, team)
    reach = max(cells.reach(sample, indices[sample], team), k + 1)
    team.map(
        lambda cell: search(cells.members[cell], cells.candidates(cell, reach)),
        [(cell,) for cell in range(len(cells.members))],
        reporting=True,
    )
    return indices, squared


def without_self(rows: Ints, indices: Ints, squared: Doubles) -> tuple[Ints, Doubles]:
    """Drop each row from its own list; if its copies crowded it out, drop the last instead."""
    others = indices != rows[:, None]
    others[others.all(axis=1), -1] = False
    return indices[others].reshape(len(rows), -1), squared[others].reshape(len(rows), -1)


def _query_blocks(space: Space, queries: int, candidates: int) -> Iterator[tuple[int, int]]:
    most = int(np.clip(_WORK_PER_BLOCK // (candidates * space.values_per_row), 64, 512))
    return iter(blocks(queries, -(-queries // -(-queries // most))))


class _Cells:
    def __init__(self, sketch: Floats, team: Team) -> None:
        self._sketch, n = sketch, len(sketch)
        count = int(3 * np.sqrt(n))
        training = sketch[np.random.default_rng(0).choice(n, min(n, 16 * count), replace=False)]
        self._centres = training[:count].copy()
        for _ in range(3):  # Lloyd's steps, by hand because faiss's own cannot be shared or stopped
            self._homes = self._assign(training, team)
            sums = np.zeros_like(self._centres)
            np.add.at(sums, self._homes, training)
            sizes = np.bincount(self._homes, minlength=count)
            self._centres = (sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
            count = len(self._centres)
        used, self._homes, self._sizes = np.unique(
            self._assign(sketch, team), return_inverse=True, return_counts=True
        )
        self._centres = self._centres[used]
        self.members = np.split(np.argsort(self._homes, kind="stable"), np.cumsum(self._sizes)[:-1])

    def _assign(self, rows: Floats, team: Team) -> Ints:
        found = team.map(
            lambda start, stop: faiss.knn(rows[start:stop], self._centres, 1)[1][:, 0],
            blocks(len(rows), 2048),
        )
        return np.concatenate(found)

    def _ranking(self, cell: int) -> Ints:
        """All cells, those first whose centre is nearly as close to some member as its own is."""
        members = self.members[cell]
        voters = self._sketch[members[:: 1 + len(members) // 96]]
        squared = faiss.pairwise_distances(voters - voters[0], self._centres - voters[0])
        nearest = np.partition(squared, min(3, len(self._centres) - 1), axis=1)[:, :4]
        close = np.maximum(nearest.max(axis=1, keepdims=True), 1e-30)
        votes = close / np.maximum(squared, close) + 1e-4
        for _ in range(3):
            votes *= votes
        scores = votes.sum(axis=0)
        scores[cell] = np.inf
        return np.argsort(-scores)

    def reach(self, sample: Ints, neighbours: Ints, team: Team) -> int:
        """How many rows a cell must see, for the sample to find enough of its `neighbours`."""

        def rows_seen_before(row: int, wanted: Ints) -> Ints:
            ranking = self._ranking(self._homes[row])
            seen = np.empty(len(ranking), np.int64)
            seen[ranking] = np.cumsum(self._sizes[ranking]) - self._sizes[ranking]
            return seen[self._homes[wanted]]

        depths = team.map(rows_seen_before, zip(sample, neighbours, strict=True))
        return int(np.quantile(depths, _RECALL, method="higher")) + 1

    def candidates(self, cell: int, reach: int) -> Ints:
        ranking = self._ranking(cell)
        enough = np.searchsorted(np.cumsum(self._sizes[ranking]), reach) + 1
        return np.concatenate([self.members[other] for other in ranking[:enough]])
