"""Clusters found without labels, and coarser groupings of them."""

from collections import deque
from dataclasses import dataclass

import graspologic_native
import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from tsnemble.judging import criteria
from tsnemble.judging.between import between_clusters
from tsnemble.judging.borders.graph import LARGE, BorderGraph
from tsnemble.judging.borders.populations import merge_rounds
from tsnemble.numerics.arrays import Floats, Ints
from tsnemble.numerics.threads import Threads, blocks

_RESOLUTION = 3.0  # high, since merging can undo a cut but cannot make one


@dataclass(frozen=True)
class Clusters:
    """Every border of the first level is significant.

    Each further level joins some clusters of the one before, and still has two or more.
    """

    levels: NDArray[np.int32]  # (L, N), the finest first: 0 is the largest cluster, and −1 is none
    between: Floats  # (N,): see `between_clusters`


def find_clusters(neighbours: Ints, threads: Threads) -> Clusters:
    return clusters_in(BorderGraph.of(neighbours, threads), threads)


def clusters_in(borders: BorderGraph, threads: Threads) -> Clusters:
    """Cut the rows into far too many clusters, and merge those that no valley parts."""
    order, graph = borders
    (found,) = deque(merge_rounds(graph, leiden(_thinned(graph), _RESOLUTION)), maxlen=1)
    levels, count = [found.codes], len(found.widths.sizes)
    for openness in criteria.HIERARCHY:
        fewer, parents = connected_components(found.widths.openness() > openness)
        if 1 < fewer < count:
            levels.append(parents[found.codes])
            count = fewer
    between = between_clusters(graph, found.codes, found.widths, threads)
    places = np.argsort(order)
    return Clusters(np.stack([_by_size(codes)[places] for codes in levels]), between[places])


def leiden(graph: scipy.sparse.csr_array, resolution: float) -> Ints:
    """Communities of high modularity, by Traag, Waltman and van Eck (2019)."""
    arrays = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)
    n = graph.shape[0]
    _, found = graspologic_native.leiden_csr(
        *arrays, graph.data.astype(np.float64), n, resolution, seed=0
    )
    return np.fromiter(map(found.get, range(n)), np.int32, n)


def _thinned(graph: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Of a large graph, only the links above either end's average: enough for a first cut."""
    if graph.shape[0] <= LARGE:
        return graph
    counts, starts = np.diff(graph.indptr), graph.indptr
    means = np.add.reduceat(graph.data, starts[:-1]) / counts.astype(np.float32)

    def strong(start: int, stop: int) -> tuple[Floats, Ints, Ints]:
        links = slice(starts[start], starts[stop])
        weights, others = graph.data[links], graph.indices[links]
        least = np.minimum(means[start:stop].repeat(counts[start:stop]), means.take(others))
        kept = np.flatnonzero(weights >= least)
        ends = np.searchsorted(kept, starts[start : stop + 1] - starts[start])
        return weights.take(kept), others.take(kept), np.diff(ends)

    parts = [strong(*block) for block in blocks(len(counts), 2048)]
    weights, others, left = map(np.concatenate, zip(*parts, strict=True))
    indptr = np.r_[0, left.cumsum()].astype(starts.dtype)
    return scipy.sparse.csr_array((weights, others, indptr), graph.shape)


def _by_size(codes: Ints) -> NDArray[np.int32]:
    sizes = np.bincount(codes)
    ranks = np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32)
    return np.where(sizes < criteria.LEAST_ROWS, np.int32(-1), ranks)[codes]
