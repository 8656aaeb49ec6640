"""Clusters found without labels, and coarser groupings of them."""

from collections import deque
from dataclasses import dataclass

import graspologic_native
import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from tsnemble.numerics.arrays import Floats, Ints
from tsnemble.numerics.clusters.between import between_clusters
from tsnemble.numerics.clusters.graph import LEAST_ROWS
from tsnemble.numerics.clusters.populations import merge_rounds
from tsnemble.numerics.clusters.significance import GAP
from tsnemble.numerics.threads import Threads

_RESOLUTION = 3.0  # high, since merging can undo a cut but cannot make one
_LEVELS = GAP, GAP / 3, GAP / 10  # each level joins the clusters whose border is more open


@dataclass(frozen=True)
class Clusters:
    """Every border of the first level is significant.

    Each further level joins some clusters of the one before, and still has two or more.
    """

    levels: Ints  # (L, N), the finest first: 0 is the largest cluster, and −1 is none
    between: Floats  # (N,): see `between_clusters`


def find_clusters(graph: scipy.sparse.csr_array, threads: Threads) -> Clusters:
    """Cut the graph into far too many clusters, and merge those that no valley parts."""
    (found,) = deque(merge_rounds(graph, leiden(graph, _RESOLUTION)), maxlen=1)
    levels, count = [found.codes], len(found.widths.sizes)
    for openness in _LEVELS:
        fewer, parents = connected_components(found.widths.openness() > openness)
        if 1 < fewer < count:
            levels.append(parents[found.codes])
            count = fewer
    between = between_clusters(graph, found.codes, found.widths, threads)
    return Clusters(np.stack([_by_size(codes) for codes in levels]), between)


def leiden(graph: scipy.sparse.csr_array, resolution: float) -> Ints:
    """Communities of high modularity, by Traag, Waltman and van Eck (2019)."""
    arrays = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)
    n = graph.shape[0]
    _, found = graspologic_native.leiden_csr(
        *arrays, graph.data.astype(np.float64), n, resolution, seed=0
    )
    return np.fromiter(map(found.get, range(n)), np.int32, n)


def _by_size(codes: Ints) -> Ints:
    sizes = np.bincount(codes)
    ranks = np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32)
    return np.where(sizes < LEAST_ROWS, np.int32(-1), ranks)[codes]
