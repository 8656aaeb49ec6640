"""How wide each region of a graph is at its border, and how wide inside.

Few links across a border prove nothing: a slice of a large blob or of a trajectory has few too. A
real border is a bottleneck, crossed by far fewer links than a cut further inside the region.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from tsnemble.judging.borders.tallies import links_between, off_diagonal
from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints, inlined, kernel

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
    moved, room = codes.astype(np.int32), (np.zeros(codes.max() + 1), np.ones(len(codes), bool))
    _settle(graph.indptr, graph.indices, graph.data, moved, *room)
    return moved


def widths(graph: scipy.sparse.csr_array, codes: Ints) -> Widths:
    """Row i is in the region `codes[i]`. The regions' rows are removed from the border inwards."""
    codes, n = codes.astype(np.int32, copy=False), len(codes)
    arrays, sizes = (graph.indptr, graph.indices, graph.data), np.bincount(codes)
    _degrees(*arrays, codes, degrees := np.empty(n), outward := np.empty(n))
    links = off_diagonal(links_between(graph, codes, outward > 0))

    nearness, reached = outward / np.maximum(degrees, 1e-300), outward > 0
    rows = np.resize(first := np.flatnonzero(reached).astype(np.int32), n + 1)
    rows = rows[: _walk(*arrays, codes, degrees, outward, nearness, reached, rows, len(first))]
    # Far from the border the nearness is 0, and rows stay in the order in which they were reached.
    rows = rows[np.argsort(-nearness[rows], kind="stable")]
    sums, squares = np.zeros((2, len(sizes)))
    _sum_cuts(*arrays, codes.copy(), rows, links.sum(axis=1).astype(np.float64), sums, squares)
    degree = np.bincount(codes, degrees) / np.maximum(sizes, 1)
    # The mean is weighted by the width itself, so that it speaks of a region's body.
    inside = squares / np.maximum(sums, 1e-300)
    return Widths(sizes, degree, inside, links, int(np.diff(graph.indptr).min()))


# The kernels index with unsigned integers, which spares numba's test for a negative index. They
# multiply by a condition, since no branch on it could be predicted.


@inlined
def _links_of(starts: Ints, i: int) -> range:
    return range(np.uint64(starts[i]), np.uint64(starts[i + 1]))


@kernel
def _settle(
    starts: Ints, others: Ints, weights: Floats, codes: Ints, votes: Doubles, unsettled: Flags
) -> None:
    """Each move lowers the weight of all crossing links, so the moves come to an end."""
    due, count = np.empty(len(codes), np.int64), 1
    while count:
        count = 0
        for i in range(len(codes)):
            due[count] = i
            count += unsettled[i]
        for place in range(count):
            i = due[place]
            unsettled[i], best, lead = False, codes[i], 0.0
            for link in _links_of(starts, i):
                lead += weights[link] * (2 * (codes[np.uint32(others[link])] == best) - 1)
            if lead >= 0:
                continue
            for link in _links_of(starts, i):
                votes[codes[others[link]]] += weights[link]
            for link in _links_of(starts, i):
                if votes[codes[others[link]]] > votes[best]:
                    best = codes[others[link]]
            for link in _links_of(starts, i):
                j = others[link]
                votes[codes[j]] = 0
                unsettled[j] |= best != codes[i] and codes[j] != best
            codes[i] = best


@kernel
def _degrees(
    starts: Ints, others: Ints, weights: Floats, codes: Ints, degrees: Doubles, outward: Doubles
) -> None:
    """Write the weight of each row's links, and of those that leave its region."""
    for i in range(len(codes)):
        whole, leaving, region = 0.0, 0.0, codes[i]
        for link in _links_of(starts, i):
            whole += weights[link]
            leaving += (codes[np.uint32(others[link])] != region) * weights[link]
        degrees[i], outward[i] = whole, leaving


@kernel
def _walk(
    starts: Ints,
    others: Ints,
    weights: Floats,
    codes: Ints,
    degrees: Doubles,
    outward: Doubles,
    nearness: Doubles,
    reached: Flags,
    queue: Ints,
    end: int,
) -> int:
    """Add to the `queue` of rows on a border those that they lead to, and return its new `end`.

    `nearness` becomes the chance that a short walk from each crosses a border.
    """
    for _ in range(_PASSES):
        head = 0
        while head < end:
            i, head, onward = queue[head], head + 1, 0.0
            region, unseen = codes[i], False
            for link in _links_of(starts, i):
                j = np.uint32(others[link])
                onward += (codes[j] == region) * weights[link] * nearness[j]
                unseen |= not reached[j]
            nearness[i] = (outward[i] + _SURVIVAL * onward) / degrees[i]
            if unseen:
                for link in _links_of(starts, i):
                    j = np.uint32(others[link])
                    queue[np.uint64(end)], end = j, end + (not reached[j])
                    reached[j] = True
    return end


@kernel
def _sum_cuts(
    starts: Ints,
    others: Ints,
    weights: Floats,
    left: Ints,
    rows: Ints,
    cuts: Doubles,
    sums: Doubles,
    squares: Doubles,
) -> None:
    """Sum the widths between the removed rows and those `left`, as `rows` are removed in turn."""
    for place in range(len(rows)):
        i = rows[place]
        region, left[i], change = left[i], -1, 0.0
        for link in _links_of(starts, i):
            change += weights[link] * (2 * (left[np.uint32(others[link])] == region) - 1)
        cuts[region] += change
        sums[region] += cuts[region]
        squares[region] += cuts[region] * cuts[region]
