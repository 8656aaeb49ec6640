"""Merging the regions of a graph until every border that is left is significant."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from tsnemble.judging import criteria
from tsnemble.judging.borders.significance import p_values
from tsnemble.judging.borders.tallies import heaviest
from tsnemble.judging.borders.widths import Widths, territories, widths
from tsnemble.numerics.arrays import Doubles, Flags, Ints, inlined, kernel


@dataclass(frozen=True)
class Regions:
    """A partition of the rows, with the test of each part's whole border."""

    codes: Ints  # (N,)
    widths: Widths
    p_values: Doubles  # (G,)


def merge_rounds(graph: scipy.sparse.csr_array, codes: Ints) -> Iterator[Regions]:
    """The regions after each round of merging. The last are the populations.

    A region is tested on its whole border. Two slices of one cloud may share only a small face,
    which would pass for a bottleneck if it were tested alone.
    """
    codes = patches(graph, territories(graph, codes))
    while True:
        found = widths(graph, codes)
        every = np.arange(len(found.sizes))
        yield (regions := Regions(codes, found, p_values(found, every, found.border)))
        if (hosts := _hosts(found, regions.p_values > criteria.LEVEL)) is None:
            return
        codes = _renumbered(territories(graph, hosts[codes]))


def merged_while_open(codes: Ints, found: Widths, openness: float) -> tuple[Ints, Widths]:
    """The same merging with no test: until no region's border is more open than `openness`.

    The insides are not measured again, which makes it quick.
    """
    merged: Ints = np.arange(len(found.sizes), dtype=np.int32)
    while (hosts := _hosts(found, found.border > openness * found.inside)) is not None:
        hosts = _renumbered(hosts)
        found, merged = found.merged(hosts), hosts[merged]
    return merged[codes], found


def patches(graph: scipy.sparse.csr_array, codes: Ints) -> Ints:
    """Number the connected parts of each region."""
    firsts = np.arange(len(codes), dtype=np.int32)
    _find_firsts(graph.indptr, graph.indices, codes.astype(np.int32, copy=False), firsts)
    return _renumbered(firsts)


def _hosts(found: Widths, failed: Flags) -> Ints | None:
    """Each region that failed joins the one that it is most linked to, the most open first.

    One that has just been joined waits a round, since the two together may pass.
    """
    border = found.border
    if not len(guests := np.flatnonzero(failed & (border > 0))):
        return None
    guests = guests[np.argsort(found.inside[guests] / border[guests], kind="stable")]
    hosts = np.arange(len(border), dtype=np.int32)
    _join_in_turn(guests, heaviest(found.links), hosts, np.zeros(len(border), bool))
    return hosts


@kernel
def _join_in_turn(guests: Ints, closest: Ints, hosts: Ints, joined: Flags) -> None:
    for guest in guests:
        host = closest[guest]
        if not joined[guest] and hosts[host] == host:
            hosts[guest], joined[host] = host, True


def _renumbered(codes: Ints) -> Ints:
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.int32) - 1)[codes]


@kernel
def _find_firsts(starts: Ints, others: Ints, codes: Ints, parent: Ints) -> None:
    """For each row, the first row that links within its region lead to, by union-find."""
    for i in range(len(codes)):
        mine = _root(parent, i)
        for j in others[starts[i] : starts[i + 1]]:
            if parent[j] != mine and codes[j] == codes[i]:
                other = _root(parent, j)
                parent[max(mine, other)] = min(mine, other)
                parent[j] = mine = min(mine, other)
    for i in range(len(codes)):
        parent[i] = parent[parent[i]]


@inlined
def _root(parent: Ints, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i
