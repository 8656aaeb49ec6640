"""How labelled groups stand to one another in the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.clusters.populations import Regions, merge_rounds
from tsnemble.numerics.clusters.significance import GAP, HOME, LEAST_ROWS, LEVEL, MIXED, p_values
from tsnemble.numerics.clusters.widths import links_between

RELATIONS = "gap", "valley", "continuum", "mixed"


@dataclass(frozen=True)
class Relations:
    """Of G groups, and of the P pairs of them that have any link, with a < b."""

    a: Ints  # (P,)
    b: Ints  # (P,)
    relation: Ints  # (P,): an index into `RELATIONS`
    p_value: Doubles  # (P,)
    links: Doubles  # (P,): their summed weight
    population: Ints  # (G,): the one that holds the most of the group's rows
    openness: Doubles  # (G,): of its whole border, before any merging


def relate(graph: scipy.sparse.csr_array, codes: Ints) -> Relations:
    """Row i is in the group `codes[i]`; the codes count from 0 and leave none out.

    The groups' territories are merged into populations. Two groups that end in one population
    are a continuum, even if it is a third that joins them, and their p-value is that of the last
    test that could have parted them.
    """
    links = links_between(graph, codes)
    a, b = scipy.sparse.triu(links, 1, "csr").tocoo().coords
    p_value, openness = np.ones(len(a)), None
    for regions in merge_rounds(graph, codes):
        homes = Homes(codes, regions.codes)
        together, failed = at(homes.together(), a, b) > 0, regions.p_values[homes.main]
        p_value = np.where(together, p_value, np.maximum(failed[a], failed[b]))
        if openness is None:
            openness = _openness(regions, homes)

    found, ends = regions.widths, (homes.main[a], homes.main[b])
    across = at(found.links, *ends)
    parted = np.maximum(*(p_values(found, end, across) for end in ends))
    p_value = np.where(together, np.where(p_value > LEVEL, p_value, 1), parted)
    valley = at(homes.adjoining(found.openness() > GAP), a, b) > 0
    between = at(links, a, b)
    mixed = _assortativity(links.diagonal()[a], links.diagonal()[b], between) < MIXED
    relation = np.where(together, 2 + mixed, valley)
    assert openness is not None
    return Relations(a, b, relation, p_value, between, homes.main, openness)


class Homes:
    """The regions in which each group lives."""

    def __init__(self, codes: Ints, regions: Ints) -> None:
        rows = scipy.sparse.csr_array((np.ones(len(codes)), (codes, regions)))
        group, region = rows.tocoo().coords
        self.main: Ints = rows.argmax(axis=1)
        home = (rows.data >= HOME * rows.sum(axis=1)[group]) | (region == self.main[group])
        # Few of a large group's rows can still be much of a small region.
        present = home | (rows.data >= HOME * rows.sum(axis=0)[region])
        self.lives, self._present = (
            scipy.sparse.csr_array((np.ones(kept.sum()), (group[kept], region[kept])), rows.shape)
            for kept in (home, present)
        )

    def together(self) -> scipy.sparse.csr_array:
        """(G, G), above 0 where one group is present in the other's home."""
        visits = self.lives @ self._present.T
        return visits + visits.T

    def adjoining(self, touch: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        """(G, G), above 0 where the homes of two groups are regions that `touch`."""
        return self.lives @ touch @ self.lives.T


def at(matrix: scipy.sparse.csr_array, rows: Ints, columns: Ints) -> NDArray[Any]:
    """`matrix[rows, columns]` as an array, by binary search."""
    matrix.sort_indices()
    return np.asarray(matrix[rows, columns]) if len(rows) else np.empty(0)


def _openness(regions: Regions, homes: Homes) -> Doubles:
    """A group with no territory to itself is wide open."""
    found, shared = regions.widths, np.bincount(homes.main)[homes.main] > 1
    ratio = found.border / np.maximum(np.maximum(found.inside, found.border), 1e-300)
    return np.where(shared | (found.sizes[homes.main] < LEAST_ROWS), 1, ratio[homes.main])


def _assortativity(within_a: Doubles, within_b: Doubles, between: Doubles) -> Doubles:
    """0 if the links among two groups ignore which is which, and 1 if none joins them."""
    a, b = within_a + between, within_b + between
    return 1 - between * (a + b) / (a * b)
