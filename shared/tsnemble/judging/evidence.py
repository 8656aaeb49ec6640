"""All that the data and the maps say of some labelled groups, before any verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.judging import criteria
from tsnemble.judging.borders.graph import BorderGraph
from tsnemble.judging.borders.relations import Relations, relate
from tsnemble.judging.borders.tallies import heaviest, off_diagonal, tally
from tsnemble.judging.pieces import cut_in_data
from tsnemble.judging.surveys import Survey, survey
from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints
from tsnemble.numerics.threads import Threads


class InData(NamedTuple):
    """What the data shows. The fields are those of `Evidence`."""

    data: Relations
    own_share: Doubles
    closest: Ints

    @classmethod
    def of(cls, codes: Ints, neighbours: Ints, borders: BorderGraph) -> "InData":
        relations = relate(borders.graph, codes[borders.order])
        return cls(relations, *neighbouring_groups(neighbours, codes))


class Look(NamedTuple):
    """What one map shows. The fields are rows of those of `Evidence`."""

    survey: Survey
    parted: Flags
    unrelated: Flags

    @classmethod
    def at(
        cls,
        y: Floats,
        sampled: Flags,
        codes: Ints,
        neighbours: Ints,
        levels: Ints,
        threads: Threads,
    ) -> "Look":
        found = survey(y, sampled, codes, threads)
        cuts = cut_in_data(found, codes, neighbours, levels)
        return cls(replace(found, piece=found.piece[:0].copy()), *cuts)  # they are large


Seen: TypeAlias = tuple[InData, Sequence[Look]]


def gather(
    codes: Ints, neighbours: Ints, levels: Ints, maps: list[tuple[Floats, Flags]], threads: Threads
) -> Seen:
    """`maps` come with the rows that each was optimised on. `levels` are the found clusters."""
    parts = [(y, sampled, codes, neighbours, levels, threads) for y, sampled in maps]
    with threads.alongside(Look.at, parts) as looks:
        return InData.of(codes, neighbours, BorderGraph.of(neighbours, threads)), looks


@dataclass(frozen=True)
class Evidence:
    """Of G groups, from the data and from R maps."""

    sizes: Ints  # (G,)
    data: Relations
    own_share: Doubles  # (G,): of its rows' neighbours in the data, those in the group
    closest: Ints  # (G,): the group that it has the most links to in the data, or −1
    clusters: scipy.sparse.csr_array  # (G, C + 1): its rows in no found cluster, and in each
    surveys: list[Survey]
    parted: Flags  # (R, G): the map has it in pieces that are separate in the data
    unrelated: Flags  # (R, G): and that are not merely its sub-clusters

    @classmethod
    def of(cls, codes: Ints, levels: Ints, data: InData, looks: Sequence[Look]) -> "Evidence":
        """`levels` are the found clusters."""
        surveys, parted, unrelated = zip(*looks, strict=True)
        seen = list(surveys), np.stack(parted), np.stack(unrelated)
        return cls(np.bincount(codes), *data, tally(codes, levels[0] + 1), *seen)

    def on_maps(self, name: str) -> NDArray[Any]:
        """(R, G): a field of every survey."""
        return np.stack([getattr(found, name) for found in self.surveys])

    @property
    def by_chance(self) -> Doubles:
        """The `own_share` of a label that was given at random."""
        return np.asarray((self.sizes - 1) / (self.sizes.sum() - 1))

    @cached_property
    def held_clusters(self) -> list[list[int]]:
        """For each group, the found clusters that hold much of it, or that it is most of."""
        table = self.clusters.tocoo()
        held = table.data >= criteria.STRAYS * self.sizes[table.row]
        held |= 2 * table.data > self.clusters.sum(axis=0)[table.col]
        held &= (table.data >= criteria.LEAST_ROWS) & (table.col > 0)
        ends = np.cumsum(np.bincount(table.row[held], minlength=len(self.sizes)))
        return [sorted(part.tolist()) for part in np.split(table.col[held] - 1, ends[:-1])]


def neighbouring_groups(neighbours: Ints, codes: Ints) -> tuple[Doubles, Ints]:
    """Each group's share of own neighbours, and the other that it has the most links to, or −1."""
    sizes, k = np.bincount(codes), min(criteria.DATA_NEIGHBOURS, neighbours.shape[1])
    # A small group has few of its own to find.
    counts = np.where(sizes < criteria.LEAST_ROWS, k, np.minimum(2 * sizes // 3, k))
    near = codes[neighbours[:, :k]]
    rows, columns = np.nonzero((near != codes[:, None]) & (np.arange(k) < counts[codes, None]))
    every = np.arange(len(sizes))
    outward = off_diagonal(tally(np.r_[every, codes[rows]], np.r_[every, near[rows, columns]]))
    return 1 - outward.sum(axis=1) / (sizes * counts), heaviest(outward + outward.T)
