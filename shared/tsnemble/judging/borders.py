"""Whether groups of rows stand apart in a neighbour graph, be it the data's or a map's.

Few links across a border prove nothing: a slice of one large blob, or of a trajectory, has few too.
A real border is a bottleneck, crossed by far fewer links than a cut further inside the group. That
ratio does not depend on the number of rows, on their dimension or on their density.

Stray rows would blur the border, so it is drawn between territories: each row belongs to the
territory of the group that most of its neighbours are in, and the strays are counted separately.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from tsnemble.judging import criteria
from tsnemble.numerics.arrays import Doubles, Flags, Ints, inlined, kernel


@dataclass(frozen=True)
class Borders:
    """Of G groups in one graph."""

    territory: Ints  # (N,)
    own_share: Doubles  # (G,): of the rows' neighbours, those in their own group
    inside: Doubles  # (G,): the links across a cut inside the territory
    openness: Doubles  # (G,): the links across its border ÷ `inside`, at most 1
    links: scipy.sparse.csr_array  # (G, G): between two territories
    touching: scipy.sparse.csr_array  # (G, G): the first does not stand apart from the second
    judged: Flags  # (G,): it has rows enough
    apart: Flags  # (G,)


def neighbours_to_ask(codes: Ints, most: int) -> Ints:
    """How many neighbours to look at for each row: a small group has few of its own to find."""
    sizes = np.bincount(codes)
    counts = np.where(sizes < criteria.LEAST_ROWS, most, np.minimum(2 * sizes // 3, most))
    return counts.astype(np.int32)[codes]


def borders(lists: Ints, counts: Ints, codes: Ints) -> Borders:
    """Row i is in group `codes[i]`, and links to the rows `lists[i, :counts[i]]`."""
    sizes = np.bincount(codes)
    n_groups, judged = len(sizes), sizes >= criteria.LEAST_ROWS
    territory, own = _vote(lists, counts, codes, n_groups)
    _dissolve_enclaves(lists, counts, territory, n_groups)
    areas, away = np.bincount(territory, minlength=n_groups), codes != territory
    sources, targets, depth = _walk_inwards(lists, counts, territory)
    outward = tally(territory[sources], territory[targets], n_groups)
    links = outward + outward.T
    a, b = links.tocoo().coords
    # One row, such as a doublet, is no bridge, though all of a small group may link to it.
    smaller = np.minimum(areas[territory][sources], areas[territory][targets])
    spared = np.isin(smaller, criteria.SMALL_AREAS)
    crossing = links.data - _through_one_row(links, sources[spared], targets[spared], territory)
    border = np.bincount(a, crossing, n_groups)
    # A small territory is too shallow to walk into. But however it is halved, each row finds
    # only so many of its neighbours in its own half.
    within = np.bincount(territory, counts, n_groups) - outward.sum(axis=1)
    halved = within - areas * (areas / 2 - 1)
    inside = np.max([_inner_cuts(lists, counts, territory, depth, n_groups), halved, border], 0)
    # If the walk in from the border ended in some detached scrap, the body has no border at all.
    inside[np.bincount(territory, depth >= 0, n_groups) < criteria.ENCLAVE * areas] = np.inf
    openness = np.where(areas > 0, border / np.maximum(inside, 1), 1)

    # A wide group's border may be narrow for it, and yet be all of a small neighbour's width.
    is_open = crossing > np.minimum(criteria.BOTTLENECK * inside[a], criteria.LEANING * inside[b])
    is_open &= np.minimum(areas[a], areas[b]) >= criteria.LEAST_ROWS
    strays = tally(codes[away], territory[away], n_groups)
    guest, host = strays.tocoo().coords
    lost = judged[guest] & (strays.data >= criteria.SWALLOWED * sizes[guest])
    swallowed = tally(guest[lost], host[lost], n_groups)
    touching = (tally(a[is_open], b[is_open], n_groups) + swallowed + swallowed.T).astype(bool)

    apart = (
        judged
        & (areas < len(codes))
        & (openness <= criteria.BOTTLENECK)
        & (touching.sum(axis=1) == 0)
    )
    apart &= strays.sum(axis=1) <= criteria.MOST_STRAYS * sizes
    apart &= strays.sum(axis=0) <= criteria.MOST_STRAYS * areas
    own_share = np.bincount(codes, own) / np.maximum(sizes, 1)
    return Borders(territory, own_share, inside, openness, links, touching, judged, apart)


def tally(rows: Ints, columns: Ints, size: int) -> scipy.sparse.csr_array:
    """How often each (row, column) occurs."""
    return scipy.sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), (size, size))


def _through_one_row(
    links: scipy.sparse.csr_array, sources: Ints, targets: Ints, territory: Ints
) -> Ints:
    """For each entry of `links`, the most of those links that have one row in common."""
    ends, other_ends = np.r_[sources, targets], np.r_[targets, sources]
    by_row = tally(ends, territory[other_ends], len(territory)).tocoo()
    near, far = territory[by_row.row], by_row.col
    places = np.ravel_multi_index(links.tocoo().coords, links.shape)
    most = np.zeros(len(places), np.int64)
    for pairs in ((near, far), (far, near)):
        entries = np.searchsorted(places, np.ravel_multi_index(pairs, links.shape))
        np.maximum.at(most, entries, by_row.data)
    return most


def _dissolve_enclaves(lists: Ints, counts: Ints, territory: Ints, n_groups: int) -> None:
    """Give each small patch of a territory to the large one that it has the most links to."""
    patch = join(lists, counts, territory)
    minor = np.bincount(patch)[patch] < criteria.ENCLAVE * np.bincount(territory)[territory]
    rows = np.flatnonzero(minor)
    outward = (np.arange(lists.shape[1]) < counts[rows, None]) & ~minor[lists[rows]]
    patches = patch[rows].astype(np.int64).repeat(outward.sum(axis=1))
    keys, votes = np.unique(
        n_groups * patches + territory[lists[rows][outward]], return_counts=True
    )
    patches, hosts = np.divmod(keys[np.argsort(-votes, kind="stable")], n_groups)
    patches, firsts = np.unique(patches, return_index=True)
    owners = territory.copy()
    owners[patches] = hosts[firsts]
    territory[rows] = owners[patch[rows]]


@kernel
def join(lists: Ints, counts: Ints, codes: Ints) -> Ints:
    """For each row, the first row that links within its group lead to."""
    parent = np.arange(len(codes), dtype=np.int32)
    for i in range(len(codes)):
        mine = _root(parent, i)
        for j in lists[i, : counts[i]]:
            if parent[j] != mine and codes[j] == codes[i]:
                other = _root(parent, j)
                parent[max(mine, other)] = min(mine, other)
                parent[j] = mine = min(mine, other)
    for i in range(len(codes)):
        parent[i] = parent[parent[i]]
    return parent


@inlined
def _root(parent: Ints, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def _vote(lists: Ints, counts: Ints, codes: Ints, n_groups: int) -> tuple[Ints, Doubles]:
    """The commonest group among each row's neighbours, its own on a tie; and its own's share."""
    territory, own, votes = codes.copy(), np.empty(len(codes)), np.zeros(n_groups, np.int32)
    for i in range(len(codes)):
        near, same = lists[i, : counts[i]], 0
        for j in near:
            same += codes[j] == codes[i]
        own[i] = same / len(near)
        if 2 * same < len(near):
            for j in near:
                votes[codes[j]] += 1
            for j in near:
                if votes[codes[j]] > votes[territory[i]]:
                    territory[i] = codes[j]
            for j in near:
                votes[codes[j]] = 0
    return territory, own


@kernel
def _walk_inwards(lists: Ints, counts: Ints, territory: Ints) -> tuple[Ints, Ints, Ints]:
    """The rows at both ends of each crossing link, and each row's steps from one, or −1."""
    n = len(territory)
    depth, crossings = np.full(n, -1, np.int32), 0
    for i in range(n):
        for j in lists[i, : counts[i]]:
            if territory[j] != territory[i]:
                depth[i], depth[j], crossings = 0, 0, crossings + 1
    queue, end = np.empty(n, np.int32), 0
    for i in range(n):
        queue[end] = i
        end += depth[i] == 0
    sources, targets = np.empty(crossings, np.int32), np.empty(crossings, np.int32)
    head = 0
    while head < end:
        i, head = queue[head], head + 1
        for j in lists[i, : counts[i]]:
            if depth[j] < 0:
                depth[j], queue[end], end = depth[i] + 1, j, end + 1
            elif depth[i] == 0 and territory[j] != territory[i]:
                crossings -= 1
                sources[crossings], targets[crossings] = i, j
    return sources, targets, depth


@kernel
def _inner_cuts(lists: Ints, counts: Ints, territory: Ints, depth: Ints, n_groups: int) -> Doubles:
    """For each territory, how many links join its rows up to some depth to those beyond.

    The mean over depths is weighted by the count itself, so it speaks of the territory's body.
    """
    starts = np.zeros(n_groups + 1, np.int64)
    for i in range(len(depth)):
        starts[territory[i] + 1] = max(starts[territory[i] + 1], depth[i] + 1)
    starts = np.cumsum(starts)
    changes = np.zeros(starts[-1], np.int64)
    for i in range(len(depth)):
        if depth[i] >= 0:
            first, net = starts[territory[i]], 0
            for j in lists[i, : counts[i]]:  # a link out of the territory has depth 0 at both ends
                step = np.sign(depth[j] - depth[i])
                changes[first + depth[j]] -= step
                net += step
            changes[first + depth[i]] += net
    typical = np.zeros(n_groups)
    for group in range(n_groups):
        cut, summed, squares = 0.0, 0.0, 0.0
        for level in range(starts[group], starts[group + 1]):
            cut += changes[level]
            summed, squares = summed + cut, squares + cut * cut
        typical[group] = squares / max(summed, 1)
    return typical
