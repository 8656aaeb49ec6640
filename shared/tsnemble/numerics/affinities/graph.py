"""The joint affinities p_ij = (p_j|i + p_i|j) / 2N, laid out for the optimiser."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from tsnemble.errors import InputError
from tsnemble.numerics.affinities.calibration import calibrate
from tsnemble.numerics.affinities.joint import symmetrise
from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.forces.attraction import Links
from tsnemble.numerics.neighbours.precomputed import graph_neighbours, is_graph
from tsnemble.numerics.neighbours.search import find_neighbours
from tsnemble.numerics.neighbours.spaces import Space, smallest
from tsnemble.numerics.simd import padded
from tsnemble.numerics.threads import Threads, blocks
from tsnemble.params import scored_neighbours

_THIN_ABOVE = 4_000  # rows; below this, attraction is too cheap to be worth thinning
_WEAK = 0.15  # a link is weak under this share of 1 / (N × perplexity)
_SORTING_WINDOW = 1024


@dataclass(frozen=True)
class Affinities:
    """Everything about the data that its maps share.

    The links number the rows in their own way, which keeps linked points close in memory:
    their row i is the data's row `order[i]`.
    """

    order: Ints
    links: Links  # P, for the gradient; in a large graph, with its weakest links thinned out
    unthinned: Links | None  # then also every p_j|i / N, which gives the same cost as all of P
    neighbours: Ints  # (N, k): each row's nearest, nearest first, as the data numbers them
    entropy: float  # −Σ p ln p
    n_pieces: int  # of the graph; no link joins two pieces

    @property
    def exact(self) -> bool:
        return not len(self.links.targets)

    def pack(self, y: Floats) -> Floats:
        """A map as the kernels take it: in the links' order, whole vectors long, at least 2-D."""
        packed = np.zeros((padded(len(y)), max(2, y.shape[1])), np.float32)
        packed[: len(y), : y.shape[1]] = y.take(self.order, axis=0)
        return packed

    def unpack(self, packed: Floats, dims: int) -> Floats:
        y = np.empty((len(self.order), dims), np.float32)
        y[self.order] = packed[: len(y), :dims]
        return y


def linked_neighbours(n: int, perplexity: float) -> int:
    return min(n - 1, math.ceil(3 * perplexity))


def sparse_affinities(space: Space, perplexity: float, threads: Threads) -> Affinities:
    """Keep p_j|i for each row's 3 × perplexity nearest neighbours."""
    n = len(space)
    k, scored = linked_neighbours(n, perplexity), scored_neighbours(n)
    if is_graph(space, space.features):
        indices, squared = graph_neighbours(space.features, k, max(k, scored))
    else:
        indices, squared = find_neighbours(space, max(k, scored), threads)
    conditional = np.empty((n, k), np.float32)

    def calibrate_rows(start: int, stop: int) -> None:
        conditional[start:stop] = calibrate(squared[start:stop, :k], perplexity) / n

    neighbours, indices = indices[:, :scored].copy(), np.ascontiguousarray(indices[:, :k])
    with threads.alongside(calibrate_rows, blocks(n, 1024)):
        nearby, pieces = _survey(indices)
    squared = np.empty((0, 0))  # the largest array goes before the next ones come
    thinning = n > _THIN_ABOVE
    joint, entropy = symmetrise(indices, conditional, thinning * _WEAK / (n * perplexity), threads)
    # Within each window, rows of like length share a slice, which leaves few lanes empty.
    windows = np.arange(n) // _SORTING_WINDOW
    order = nearby[np.lexsort((np.diff(joint.indptr)[nearby], windows))]
    links = Links.from_sparse(joint, order, threads)
    del joint
    unthinned = (
        Links.from_sparse(_as_csr(indices, conditional), order, threads) if thinning else None
    )
    return Affinities(order, links, unthinned, neighbours, entropy, pieces)


def dense_affinities(space: Space, perplexity: float, threads: Threads) -> Affinities:
    """Keep p_j|i for every pair."""
    if is_graph(space, space.features):
        raise InputError("method='exact' needs every distance, but the graph is sparse.")
    n = len(space)
    conditional = np.empty((n, n), np.float32)
    closest = np.empty((n, max(linked_neighbours(n, perplexity), scored_neighbours(n))), np.int32)

    def calibrate_rows(start: int, stop: int) -> None:
        squared = space.squared(space.features[start:stop], slice(None))
        np.fill_diagonal(squared[:, start:], np.inf)
        conditional[start:stop] = calibrate(squared, perplexity) / (2 * n)
        everyone = np.broadcast_to(np.arange(n), squared.shape)
        closest[start:stop] = smallest(everyone, squared, closest.shape[1])[0]

    threads.map(calibrate_rows, blocks(n, 256), reporting=True)
    conditional += conditional.T
    # No pair is left out, but only near neighbours hold each other with any strength.
    pieces = _survey(closest)[1]
    neighbours = closest[:, : scored_neighbours(n)].copy()
    links = Links.from_dense(conditional)
    return Affinities(np.arange(n), links, None, neighbours, _entropy(links.weights), pieces)


def _as_csr(indices: Ints, values: Floats | Doubles) -> scipy.sparse.csr_array:
    n, k = indices.shape
    indptr = np.arange(n + 1, dtype=np.int32 if n * k < 2**31 else np.int64) * k
    return scipy.sparse.csr_array((values.ravel(), indices.ravel(), indptr), shape=(n, n))


def _survey(indices: Ints) -> tuple[Ints, int]:
    """An order that keeps linked rows close, for the cache, and the number of the graph's pieces.

    The closest few neighbours settle nearly all of both, at a tenth of the cost.
    """
    closest = _as_csr(indices[:, :6], np.ones_like(indices[:, :6], np.float64))
    nearby = reverse_cuthill_mckee(closest).astype(np.int64)
    count, pieces = connected_components(closest, directed=False)
    if count > 1:
        rows, slots = np.nonzero(pieces[indices] != pieces[:, None])
        bridges = np.ones(len(rows)), (pieces[rows], pieces[indices[rows, slots]])
        joined = scipy.sparse.coo_array(bridges, shape=(count, count))
        count = connected_components(joined, directed=False)[0]
    return nearby, int(count)


def _entropy(p: Floats) -> float:
    parts = (p[start:stop] for start, stop in blocks(len(p), 2**16))
    return -sum(float((x * np.log(np.maximum(x, 1e-37))).sum(dtype=np.float64)) for x in parts)
