"""How labelled groups stand to one another in the data."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import scipy.sparse

from tsnemble.judging import criteria
from tsnemble.judging.borders.homes import Homes
from tsnemble.judging.borders.populations import merge_rounds
from tsnemble.judging.borders.significance import p_values
from tsnemble.judging.borders.tallies import alone, at, links_between
from tsnemble.judging.borders.widths import Widths
from tsnemble.numerics.arrays import Doubles, Flags, Ints


@dataclass(frozen=True)
class Relations:
    """Of G groups, and of the P pairs of them that have any link, with a < b."""

    a: Ints  # (P,)
    b: Ints  # (P,)
    relation: Ints  # (P,): an index into `criteria.RELATIONS`
    p_value: Doubles  # (P,)
    links: Doubles  # (P,): their summed weight
    distinct: Flags  # (G,): a valley or a gap parts it from every other group
    apart: Flags  # (G,): a gap does
    population: Ints  # (G,): the one that holds the most of its rows
    openness: Doubles  # (G,): its territory's border ÷ its inside, at most 1

    @property
    def unparted(self) -> Flags:
        """(P,): no border was detected between the two."""
        return self.relation >= criteria.RELATIONS.index("continuum")


def relate(graph: scipy.sparse.csr_array, codes: Ints) -> Relations:
    """Row i is in the group `codes[i]`; the codes count from 0 and leave none out.

    The groups' territories are merged into populations. Two groups that end in one population
    are a continuum, even if it is a third that joins them, and their p-value is that of the last
    test that could have parted them.
    """
    links = links_between(graph, codes)
    a, b = scipy.sparse.triu(links, 1, "csr").tocoo().coords
    rounds, last_test = merge_rounds(graph, codes), np.ones(len(a))
    first = next(rounds)
    for regions in chain([first], rounds):
        homes = Homes(codes, regions.codes)
        together = at(homes.together(), a, b) > 0
        tested = regions.p_values[homes.main]
        last_test = np.where(together, last_test, np.maximum(tested[a], tested[b]))

    found, ends = regions.widths, (homes.main[a], homes.main[b])
    faces = _with_thinner_faces(found.links)
    parted = np.maximum(*(p_values(found, x, at(faces, x, y)) for x, y in (ends, ends[::-1])))
    p_value = np.where(together, np.where(last_test > criteria.LEVEL, last_test, 1), parted)
    valleys = scipy.sparse.diags_array(1 / np.maximum(found.inside, 1e-300)) @ faces > criteria.GAP
    adjoining = homes.adjoining(valleys + valleys.T)
    between = at(links, a, b)
    mixed = _assortativity(links.diagonal()[a], links.diagonal()[b], between) < criteria.MIXED_BELOW
    relation = np.where(together, 2 + mixed, at(adjoining, a, b) > 0)

    judged = np.bincount(codes) >= criteria.LEAST_ROWS
    distinct = judged & (judged.sum() > 1) & alone(homes.together(), judged) & homes.in_majority
    apart = distinct & alone(adjoining, judged)
    openness = _openness(first.widths, Homes(codes, first.codes))
    return Relations(a, b, relation, p_value, between, distinct, apart, homes.main, openness)


def _with_thinner_faces(links: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """To each border of a region, add those of its borders that are thinner.

    The widest then stands for the whole border, and none is narrow just for being one of many.
    """
    rows = links.tocoo().row
    order = np.lexsort((links.data, rows))
    sums = np.cumsum(np.r_[0, links.data[order]])
    faces = links.copy()
    faces.data[order] = sums[1:] - sums[links.indptr[rows]]
    return faces


def _openness(found: Widths, homes: Homes) -> Doubles:
    """A group with no territory of its own is wide open."""
    ratio = found.border / np.maximum(np.maximum(found.inside, found.border), 1e-300)
    return np.where(homes.in_majority, ratio[homes.main], 1)


def _assortativity(within_a: Doubles, within_b: Doubles, between: Doubles) -> Doubles:
    """0 if the links among two groups ignore which is which, and 1 if none joins them."""
    a, b = within_a + between, within_b + between
    return 1 - between * (a + b) / (a * b)
