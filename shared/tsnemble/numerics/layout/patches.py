"""The data cut into about a hundred patches, with the distances and the links between them.

Only distances are used, so that any metric and a precomputed matrix will do: this is kernel k-means
(Dhillon et al. 2004) on a sample, from which the patches then spread along the neighbour graph.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from tsnemble.numerics.arrays import Doubles, Flags, Ints, kernel
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads, blocks

_MOST_PATCHES, _FEWEST_PATCHES, _ROWS_PER_PATCH = 100, 20, 10
_SMOOTHING, _ISLAND_SMOOTHING = 24.0, 12.0
_LLOYD_STEPS = 5
_LINKS_PER_ROW = 20


@dataclass(frozen=True)
class Patches:
    of_rows: Ints  # (N,); no patch is empty
    squared: Doubles  # (K, K): the mean squared distance between a row of one and of the other
    links: Doubles  # (K, K): the share of the neighbour graph's links that go from one to the other
    islands: Ints  # (K,): patches with one number make up a small island, which moves as a whole

    @classmethod
    def of(cls, squared: Doubles, neighbours: Ints) -> "Patches":
        """Of a few rows, from all their `squared` distances."""
        patches = _seeded(squared)
        for step in range(_LLOYD_STEPS + 1):
            patches = np.unique(patches, return_inverse=True)[1]
            rows = np.arange(len(patches))
            members = scipy.sparse.csr_array((1 / np.bincount(patches)[patches], (patches, rows)))
            to_rows = members @ squared
            between = members @ to_rows.T
            if step < _LLOYD_STEPS:
                patches = (to_rows - between.diagonal()[:, None] / 2).argmin(axis=0)
        return cls(
            patches.astype(np.int32), between, _links(patches, neighbours), np.arange(len(between))
        )

    def spread(self, sample: Ints, space: Space, neighbours: Ints, threads: Threads) -> "Patches":
        """These patches, which are of the rows `sample`, over all rows of the space."""
        patches = np.full(len(space), -1, np.int32)
        patches[sample] = self.of_rows
        waiting = np.flatnonzero(patches < 0)
        _spread(patches, neighbours, waiting, np.empty(len(waiting), np.int32))
        lost = np.flatnonzero(patches < 0)  # in pieces of the graph that the sample missed

        def ask(start: int, stop: int) -> None:
            nearest = space.nearest(space.features[lost[start:stop]], sample, 1)[0]
            patches[lost[start:stop]] = patches[nearest[:, 0]]

        threads.map(ask, blocks(len(lost), space.queries_at_once(len(sample))))
        return replace(self, of_rows=patches, links=_links(patches, neighbours))

    def among(self, sampled: Flags) -> "Patches":
        kept, of_rows = np.unique(self.of_rows[sampled], return_inverse=True)
        pairs = np.ix_(kept, kept)
        return Patches(
            of_rows.astype(np.int32), self.squared[pairs], self.links[pairs], self.islands[kept]
        )

    @property
    def smoothing(self) -> Doubles:
        """(M + L)⁻¹ M, which averages over patches that are linked or share an island. M has their
        shares, and L is the Laplacian of those ties."""
        shares, together = self.shares, self.islands[:, None] == self.islands
        on_island = together * np.outer(shares, shares) / (together @ shares)
        ties = _SMOOTHING * (self.links + self.links.T) + _ISLAND_SMOOTHING * on_island
        system = np.diag(shares + ties.sum(axis=1)) - ties
        return np.asarray(np.linalg.solve(system, np.diag(shares)), np.float64)

    @property
    def shares(self) -> Doubles:
        return np.asarray(np.bincount(self.of_rows) / len(self.of_rows))

    @property
    def distances(self) -> Doubles:
        """Between the patches' centres."""
        spreads = self.squared.diagonal() / 2
        return np.asarray(np.sqrt(np.maximum(self.squared - spreads - spreads[:, None], 0)))


def _seeded(squared: Doubles) -> Ints:
    """Each row's nearest seed. The seeds are those of k-means++, so a small island gets one."""
    n, rng = len(squared), np.random.default_rng(0)
    nearest, seeds = np.full(n, squared.max()), list[int]()
    count = np.clip(n // _ROWS_PER_PATCH, _FEWEST_PATCHES, _MOST_PATCHES)
    while len(seeds) < count and nearest.sum() > 0:
        seeds.append(int(rng.choice(n, p=nearest / nearest.sum())))
        nearest = np.minimum(nearest, squared[seeds[-1]])
    return np.asarray(squared[seeds or [0]].argmin(axis=0))


def _links(patches: Ints, neighbours: Ints) -> Doubles:
    count, near = int(patches.max()) + 1, neighbours[:, :_LINKS_PER_ROW]
    pairs = (count * patches[:, None] + patches[near]).ravel()
    return np.bincount(pairs, minlength=count**2).reshape(count, count) / near.size


@kernel
def _spread(patches: Ints, neighbours: Ints, waiting: Ints, taken: Ints) -> None:
    """In waves, each `waiting` row takes the patch of its nearest neighbour that has one."""
    while len(waiting):
        for place, i in enumerate(waiting):
            taken[place] = -1
            for j in neighbours[i]:
                if patches[j] >= 0:
                    taken[place] = patches[j]
                    break
        still = 0
        for place, i in enumerate(waiting):
            patches[i], waiting[still] = taken[place], i
            still += taken[place] < 0
        waiting = waiting[: still * (still < len(waiting))]
