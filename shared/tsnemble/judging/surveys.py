"""What one map shows of labelled groups, and whether the data bears out the gaps within them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from tsnemble.judging import criteria
from tsnemble.judging.borders import (
    Borders,
    borders,
    join,
    neighbours_to_ask,
    tally,
)
from tsnemble.numerics.arrays import (
    Doubles,
    Flags,
    Floats,
    Ints,
    Points,
    as_points,
    inlined,
    kernel,
)
from tsnemble.numerics.measures.nearby import Nearby
from tsnemble.numerics.threads import Threads

_SCOUTS = 2048  # rows, shared among the groups, that look for the nearest other group


@dataclass(frozen=True)
class Survey:
    """Of G groups on one map."""

    n_pieces: Ints  # (G,)
    one_piece: Flags  # (G,): it has one piece, which holds most of its rows
    apart: Flags  # (G,)
    own_share: Doubles  # (G,)
    next_to: Ints  # G × a + b for each group a that lies next to group b
    piece: Ints  # (N,): the first row of each row's piece, or −1 for a stray


def survey(y: Floats, codes: Ints, k: int, threads: Threads) -> Survey:
    """Row i of the map `y` is in group `codes[i]`; the codes count from 0 and leave none out."""
    sizes, (lists, counts) = np.bincount(codes), _links(y, codes, k, threads)
    found, piece = borders(lists, counts, codes), join(lists, counts, codes)
    piece_sizes = np.bincount(piece, minlength=len(y))
    least = np.maximum(criteria.PIECE_SHARE * sizes, np.minimum(criteria.PIECE_ROWS, sizes))
    counted = piece_sizes >= least[codes]
    n_pieces = np.bincount(codes[counted], minlength=len(sizes))
    one_piece = (n_pieces == 1) & (2 * np.bincount(codes, counted * piece_sizes) >= sizes)
    next_to = _next_to(y, codes, found.territory == codes)
    piece = np.where(counted[piece], piece, np.int32(-1))
    return Survey(n_pieces, one_piece, found.apart, found.own_share, next_to, piece)


def survey_of_sample(
    y: Floats, sampled: Flags, neighbours: Ints, codes: Ints, threads: Threads
) -> Survey:
    """Only the rows that were optimised count, except in a group that they leave with too few."""
    counted = sampled | (np.bincount(codes, sampled) < criteria.FEW_ROWS)[codes]
    rows, rest = np.flatnonzero(counted), np.flatnonzero(~counted)
    k = round(neighbours.shape[1] * len(rows) / len(y))  # which reaches as far on the map
    found = survey(y[rows], codes[rows], k, threads)
    piece = np.full(len(y), -1, np.int32)
    piece[rows] = np.where(found.piece < 0, -1, rows[found.piece])
    # The data is asked whether it joins the pieces, so the other rows join their neighbours' piece.
    near = neighbours[rest]
    pieces = np.where(codes[near] == codes[rest, None], piece[near], -1)
    piece[rest] = pieces[np.arange(len(rest)), (pieces >= 0).argmax(axis=1)]
    return replace(found, piece=piece)


def evidence(surveys: list[Survey], neighbours: Ints, codes: Ints) -> dict[str, NDArray[Any]]:
    """What R maps and the data say of G groups.

    Returns:
        one_piece, apart: (R, G). own_share_on_maps: (G,).
        judged, apart_in_data, own_share_in_data, openness_in_data: (G,), as in `Borders`.
        continuum: (G,); groups that run into one another in the data share a number.
        cut, whole_in_data: (G,); some map has the group in pieces; the data joins those pieces.
        next_to: rows of (group, other group, in how many maps).
        linked: rows of (group, other group, links in the data, whether it touches the other).
    """
    data = borders_in_data(neighbours, codes)
    cut, piece = np.zeros(len(data.apart), bool), np.full(len(codes), -1, np.int32)
    for found in surveys:  # each group's pieces come from the first map that cuts it
        piece = np.where((~cut & (found.n_pieces > 1))[codes], found.piece, piece)
        cut |= found.n_pieces > 1
    next_to = np.unique(np.concatenate([found.next_to for found in surveys]), return_counts=True)
    either = (2 * data.links + data.touching).tocoo()
    return {
        "one_piece": np.stack([found.one_piece for found in surveys]),
        "apart": np.stack([found.apart for found in surveys]),
        "own_share_on_maps": np.mean([found.own_share for found in surveys], axis=0),
        "judged": data.judged,
        "apart_in_data": data.apart,
        "own_share_in_data": data.own_share,
        "openness_in_data": data.openness,
        "continuum": connected_components(data.touching.multiply(data.touching.T))[1],
        "cut": cut,
        "whole_in_data": whole_in_data(neighbours, codes, piece) if cut.any() else ~cut,
        "next_to": np.column_stack([*np.divmod(next_to[0], len(cut)), next_to[1]]),
        "linked": np.column_stack([*either.coords, *np.divmod(either.data, 2)]),
    }


def borders_in_data(neighbours: Ints, codes: Ints) -> Borders:
    """`neighbours` holds each row's nearest in the data, nearest first."""
    counts = neighbours_to_ask(codes, min(criteria.DATA_NEIGHBOURS, neighbours.shape[1]))
    return borders(neighbours, counts, codes)


def whole_in_data(neighbours: Ints, codes: Ints, piece: Ints) -> Flags:
    """For each group, whether the data joins all the pieces that a map cut it into."""
    n_groups = int(codes.max()) + 1
    # Strays keep their group's code, and pieces get codes after those.
    names, parts = np.unique(np.where(piece < 0, codes, n_groups + piece), return_inverse=True)
    owner = np.empty(len(names), np.int64)
    owner[parts] = codes
    found = borders_in_data(neighbours, parts.astype(np.int32))
    a, b = found.links.tocoo().coords
    width = np.minimum(found.inside[a], found.inside[b])
    found.links.data[found.links.data <= criteria.TORN_ABOVE * width] = 0
    # A piece that is mingled with other groups has no territory, so count its rows' own links too.
    lists = neighbours[:, : criteria.DATA_NEIGHBOURS]
    asked = np.arange(lists.shape[1]) < neighbours_to_ask(parts, lists.shape[1])[:, None]
    in_piece = np.where(piece < 0, -1, codes)
    rows, columns = np.nonzero(asked & (in_piece[lists] == codes[:, None]) & (piece >= 0)[:, None])
    own = tally(parts[rows], parts[lists[rows, columns]], len(names))
    leaning = own.multiply(1 / np.maximum(own.sum(axis=1), 1)[:, None]) > criteria.TORN_ABOVE
    joins = (found.links + found.touching + leaning).tocoo()
    joins.data[owner[joins.row] != owner[joins.col]] = 0
    joins.eliminate_zeros()
    joined, is_piece = connected_components(joins, directed=False)[1], names >= n_groups
    _, firsts = np.unique(joined[is_piece], return_index=True)
    return np.bincount(owner[is_piece][firsts], minlength=n_groups) <= 1


def _links(y: Floats, codes: Ints, k: int, threads: Threads) -> tuple[Ints, Ints]:
    """Link neighbours that are within each other's reach, so that no stray bridges a gap."""
    counts, nearby = neighbours_to_ask(codes, k), Nearby(y)
    lists, reach = nearby.graph(counts, threads)
    # In a small group that is in two, so many neighbours would reach from one piece to the other.
    fewer = np.maximum(np.bincount(codes) // 3, criteria.PIECE_NEIGHBOURS)[codes]
    if len(small := np.flatnonzero(fewer < counts)):
        reach[small] = nearby.around(small, fewer[small])[1]
    # Among many points on one spot, each finds only a few of the rest: chain them together.
    stacked = np.flatnonzero(reach == 0)
    stacked = stacked[np.lexsort((*y[stacked].T, codes[stacked]))]
    lists[stacked[1:], 0] = stacked[:-1]
    reach = np.maximum(reach, np.median(reach))  # a gap narrower than the usual reach is none
    _keep_mutual(as_points(np.ascontiguousarray(y)), lists, counts, reach)
    return lists, counts


@kernel
def _keep_mutual(y: Points, lists: Ints, counts: Ints, reach: Floats) -> None:
    for i in range(len(y)):
        kept = 0
        for column in range(counts[i]):
            j = lists[i, column]
            lists[i, kept] = j
            kept += _squared(y, i, j) <= 1.00001 * min(reach[i], reach[j])
        if not kept:
            lists[i, 0], kept = i, 1
        counts[i] = kept


def _next_to(y: Floats, codes: Ints, at_home: Ints) -> Ints:
    """a lies next to b if b is the nearest other group for a good share of its rows."""
    n_groups = int(codes.max()) + 1
    if n_groups == 1:
        return np.empty(0, np.int64)
    each = int(np.clip(_SCOUTS // n_groups, 8, 63))
    # A stray would make its group the neighbour of wherever it landed.
    shuffled = np.random.default_rng(0).permutation(len(y))
    eligible = at_home | (np.bincount(codes, at_home) == 0)[codes]
    rows = _first_of_each(shuffled[eligible[shuffled]], codes, each)
    points, groups = y[rows], codes[rows].astype(np.int64)
    lists, _ = Nearby(points).around(np.arange(len(rows)), min(each, len(rows) - 1))
    nearest = _nearest_other(as_points(points), lists, groups)
    keys, votes = np.unique(groups * n_groups + nearest, return_counts=True)
    return np.asarray(keys[votes >= criteria.NEXT_TO_SHARE * np.bincount(groups)[keys // n_groups]])


@kernel
def _first_of_each(rows: Ints, codes: Ints, each: int) -> Ints:
    taken, kept = np.zeros(codes.max() + 1, np.int64), np.empty(len(rows), np.bool_)
    for index, row in enumerate(rows):
        taken[codes[row]] += 1
        kept[index] = taken[codes[row]] <= each
    return rows[kept]


@kernel
def _nearest_other(y: Points, lists: Ints, groups: Ints) -> Ints:
    nearest = np.empty_like(groups)
    for i in range(len(y)):
        least = np.inf
        for j in lists[i]:
            if groups[j] != groups[i] and _squared(y, i, j) <= least:
                least, nearest[i] = _squared(y, i, j), groups[j]
    return nearest


@inlined
def _squared(y: Points, i: int, j: int) -> float:
    squared = 0.0
    for axis in range(len(y[i].at)):
        squared += (y[i].at[axis] - y[j].at[axis]) ** 2
    return squared
