"""How wide each region of a graph is at its border, and how wide inside.

Few links across a border prove nothing: a slice of a large blob or of a trajectory has few too. A
real border is a bottleneck, crossed by far fewer links than a cut further inside the region.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from tsnemble.judging.borders.tallies import links_between, off_diagonal
from tsnemble.numerics.arrays import Doubles, Floats, Ints, kernel

_SURVIVAL = 0.3  # the chance that the walk which measures depth takes another step
_PASSES = 2


@dataclass(frozen=True)
class Widths:
    """Of G regions. A width is the summed weight of the links across a cut."""

    sizes: Ints  # (G,)
    degree: Doubles  # (G,): the summed weight of a row's links, on average
    inside: Doubles  # (G,): across a typical cut that runs parallel to its border
    links: scipy.sparse.csr_array  # (G, G): across the border between two
    neighbours: int  # the fewest links that any row has

    @property
    def border(self) -> Doubles:
        return np.asarray(self.links.sum(axis=1))

    def openness(self) -> scipy.sparse.csr_array:
        """(G, G): the border between two ÷ the inside of the narrower. It is near 1 in a blob."""
        a, b = self.links.tocoo().coords
        ratios = self.links.copy()
        ratios.data /= np.maximum(np.minimum(self.inside[a], self.inside[b]), ratios.data)
        return ratios

    def merged(self, hosts: Ints) -> "Widths":
        """With region i become `hosts[i]`. Unmeasured, a union is as wide as its widest part."""
        sizes = np.bincount(hosts, self.sizes).astype(np.int64)
        np.maximum.at(inside := np.zeros(len(sizes)), hosts, self.inside)
        degree = np.bincount(hosts, self.degree * self.sizes) / sizes
        links = off_diagonal(links_between(self.links, hosts))
        return Widths(sizes, degree, inside, links, self.neighbours)


def territories(graph: scipy.sparse.csr_array, codes: Ints) -> Ints:
    """Move rows to the region that they are most linked to, until none would move.

    Otherwise a few stray or mislabelled rows would open every border.
    """
    moved = codes.astype(np.int32)
    _settle(graph.indptr, graph.indices, graph.data, moved)
    return moved


def widths(graph: scipy.sparse.csr_array, codes: Ints) -> Widths:
    """Row i is in the region `codes[i]`. The regions' rows are removed from the border inwards."""
    codes = codes.astype(np.int32, copy=False)
    arrays, sizes = (graph.indptr, graph.indices, graph.data), np.bincount(codes)
    degrees, outward = _degrees(*arrays, codes)
    rows, nearness = _nearness_to_border(*arrays, codes, degrees, outward)
    # Far from the border the nearness is 0, and rows stay in the order in which they were reached.
    rows = rows[np.argsort(-nearness[rows], kind="stable")]
    links = off_diagonal(links_between(graph, codes, outward > 0))
    inside = _typical_cuts(*arrays, codes, rows, links.sum(axis=1))
    degree = np.bincount(codes, degrees) / np.maximum(sizes, 1)
    return Widths(sizes, degree, inside, links, int(np.diff(graph.indptr).min()))


@kernel
def _settle(starts: Ints, others: Ints, weights: Floats, codes: Ints) -> None:
    """Each move lowers the weight of all crossing links, so the moves come to an end."""
    votes, unsettled = np.zeros(codes.max() + 1), np.ones(len(codes), np.bool_)
    while unsettled.any():
        for i in np.flatnonzero(unsettled):
            unsettled[i], best, near = False, codes[i], others[starts[i] : starts[i + 1]]
            lead = 0.0
            for link in range(starts[i], starts[i + 1]):
                lead += weights[link] if codes[others[link]] == best else -weights[link]
            if lead >= 0:
                continue
            for link in range(starts[i], starts[i + 1]):
                votes[codes[others[link]]] += weights[link]
            for j in near:
                if votes[codes[j]] > votes[best]:
                    best = codes[j]
            for j in near:
                votes[codes[j]] = 0
                unsettled[j] |= best != codes[i] and codes[j] != best
            codes[i] = best


@kernel
def _degrees(starts: Ints, others: Ints, weights: Floats, codes: Ints) -> tuple[Doubles, Doubles]:
    """The weight of each row's links, and of those that leave its region."""
    degrees, outward = np.zeros(len(codes)), np.zeros(len(codes))
    for i in range(len(codes)):
        for link in range(starts[i], starts[i + 1]):
            degrees[i] += weights[link]
            outward[i] += (codes[others[link]] != codes[i]) * weights[link]
    return degrees, outward


@kernel
def _nearness_to_border(
    starts: Ints, others: Ints, weights: Floats, codes: Ints, degrees: Doubles, outward: Doubles
) -> tuple[Ints, Doubles]:
    """The rows that a border leads to, and the chance that a short walk from each crosses one."""
    reached, nearness = outward > 0, outward / np.maximum(degrees, 1e-300)
    queue, end = np.empty(len(codes), np.int32), reached.sum()
    queue[:end] = np.flatnonzero(reached)
    for _ in range(_PASSES):
        head = 0
        while head < end:
            i, head, onward = queue[head], head + 1, 0.0
            for link in range(starts[i], starts[i + 1]):
                j = others[link]
                onward += (codes[j] == codes[i]) * weights[link] * nearness[j]
                if not reached[j]:
                    reached[j], queue[end], end = True, j, end + 1
            nearness[i] = (outward[i] + _SURVIVAL * onward) / degrees[i]
    return queue[:end], nearness


@kernel
def _typical_cuts(
    starts: Ints, others: Ints, weights: Floats, codes: Ints, rows: Ints, borders: Doubles
) -> Doubles:
    """The mean width between the removed rows and the rest, as `rows` are removed in turn.

    The mean is weighted by the width itself, so that it speaks of a region's body.
    """
    left, cuts = codes.copy(), borders.copy()
    sums, squares = np.zeros(len(cuts)), np.zeros(len(cuts))
    for i in rows:
        region, change = codes[i], 0.0
        left[i] = -1
        for link in range(starts[i], starts[i + 1]):
            change += weights[link] if left[others[link]] == region else -weights[link]
        cuts[region] += change
        sums[region] += cuts[region]
        squares[region] += cuts[region] ** 2
    return squares / np.maximum(sums, 1e-300)
