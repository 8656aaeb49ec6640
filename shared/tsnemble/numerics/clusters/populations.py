"""Merging the regions of a graph until every border that is left is significant."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.clusters.significance import LEVEL, p_values
from tsnemble.numerics.clusters.widths import Widths, territories, widths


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
        hosts = _hosts(regions)
        if (hosts == every).all():
            return
        codes = _renumbered(territories(graph, hosts[codes]))


def patches(graph: scipy.sparse.csr_array, codes: Ints) -> Ints:
    """Number the connected parts of each region."""
    within = graph.copy()
    within.data[np.repeat(codes, np.diff(graph.indptr)) != codes[graph.indices]] = 0
    within.eliminate_zeros()
    # The graph is symmetric, and its strong components are found without transposing it.
    return np.asarray(connected_components(within, connection="strong")[1], np.int32)


def _hosts(regions: Regions) -> Ints:
    """Each region that fails joins the one that it is most linked to, the most open first.

    One that has just been joined waits a round, since the two together may pass.
    """
    found = regions.widths
    hosts, closest = np.arange(len(found.sizes)), found.links.argmax(axis=1)
    failed = np.flatnonzero((regions.p_values > LEVEL) & (found.border > 0))
    joined = np.zeros(len(hosts), bool)
    for region in failed[np.argsort(found.inside[failed] / found.border[failed], kind="stable")]:
        host = closest[region]
        if not joined[region] and hosts[host] == host:
            hosts[region], joined[host] = host, True
    return hosts


def _renumbered(codes: Ints) -> Ints:
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.int32) - 1)[codes]
