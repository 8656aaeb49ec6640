"""Clusters found without labels, and coarser groupings of them."""

from collections import deque

import graspologic_native
import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from tsnemble.numerics.arrays import Ints
from tsnemble.numerics.clusters.graph import LEAST_ROWS
from tsnemble.numerics.clusters.populations import merge_rounds
from tsnemble.numerics.clusters.significance import GAP

_RESOLUTION = 3.0  # far too many clusters, since merging can undo a cut but cannot make one
_LEVELS = GAP, GAP / 3, GAP / 10  # each level joins the clusters whose border is more open


def find_clusters(graph: scipy.sparse.csr_array) -> Ints:
    """An (L, N) array of clusters, the finest first: 0 is the largest, and −1 is none.

    Every border of the first level is significant. Each further level joins some clusters of the
    one before, and still has two or more.
    """
    (found,) = deque(merge_rounds(graph, leiden(graph, _RESOLUTION)), maxlen=1)
    levels, count = [found.codes], len(found.widths.sizes)
    for openness in _LEVELS:
        fewer, parents = connected_components(found.widths.openness() > openness)
        if 1 < fewer < count:
            levels.append(parents[found.codes])
            count = fewer
    return np.stack([_by_size(codes) for codes in levels])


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
