"""Rows sorted into small k-means cells, so that a search can pass most of them by.

This is the inverted file of Jégou et al. (2011). The cells' centres are themselves kept in one,
which keeps the cost of a row nearly constant however many rows there are.
"""

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from tsnemble.numerics.arrays import Floats, Ints
from tsnemble.numerics.team import Team, blocks


class Cells:
    def __init__(self, points: Floats, size: int, team: Team) -> None:
        """Sort `points` into cells of about `size`."""
        self.points, width = points, points.shape[1]
        regions = faiss.IndexFlatL2(width)
        regions.add(_k_means(points, int(1.5 * np.sqrt(len(points) / size))))
        by_region = [rows for rows in _groups(self._nearest(regions, team)) if len(rows)]
        parts = team.map(lambda rows: _k_means(points[rows], -(-len(rows) // size)), zip(by_region))
        self.centres = np.concatenate(parts)
        self._finder = faiss.IndexIVFFlat(regions, width, regions.ntotal)
        self._finder.add(self.centres)
        self._finder.nprobe = 4
        self.homes = np.maximum(self._nearest(self._finder, team), 0)
        self.members = _groups(self.homes, len(self.centres))
        self._sizes = np.bincount(self.homes, minlength=len(self.centres))

    def _nearest(self, index: faiss.Index, team: Team) -> Ints:
        found = team.map(
            lambda start, stop: index.search(self.points[start:stop], 1)[1][:, 0],
            blocks(len(self.points), 4096),
        )
        return np.concatenate(found)

    def index(self) -> faiss.Index:
        """faiss's search over these cells. Set its breadth with `probe`."""
        index = faiss.IndexIVFFlat(self._finder, self.points.shape[1], len(self.centres))
        add_preassigned(index, self.points, self.homes)
        return index

    def probe(self, index: faiss.Index, cells: int) -> None:
        index.nprobe, self._finder.nprobe = cells, 4 + cells // 3

    def ranking(self, cell: int) -> tuple[Ints, Ints]:
        """All cells, those first that are among the closest to some member of `cell`.

        With them comes the number of rows in the cells before each.
        """
        members = self.members[cell]
        voters = self.points[members[:: 1 + len(members) // 96]]
        squared = faiss.pairwise_distances(voters - voters[0], self.centres - voters[0])
        nearest = np.partition(squared, min(3, len(self.centres) - 1), axis=1)[:, :4]
        close = np.maximum(nearest.max(axis=1, keepdims=True), 1e-30)
        votes = close / np.maximum(squared, close) + 1e-4
        for _ in range(3):
            votes *= votes
        scores = votes.sum(axis=0)
        scores[cell] = np.inf
        ranking = np.argsort(-scores)
        return ranking, np.cumsum(self._sizes[ranking]) - self._sizes[ranking]


def _k_means(points: Floats, count: int) -> Floats:
    means = faiss.Kmeans(
        points.shape[1], count, niter=6, min_points_per_centroid=1, max_points_per_centroid=64
    )
    means.train(points)
    return np.asarray(means.centroids)


def _groups(homes: Ints, count: int = 0) -> list[Ints]:
    ends = np.cumsum(np.bincount(homes, minlength=count))
    return np.split(np.argsort(homes, kind="stable"), ends[:-1])
