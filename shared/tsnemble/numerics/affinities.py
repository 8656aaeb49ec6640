"""The joint affinities p_ij = (p_j|i + p_i|j) / 2N, laid out for the optimiser."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Floats, Ints, kernel
from tsnemble.numerics.attraction import Links
from tsnemble.numerics.calibration import calibrate
from tsnemble.numerics.lanes import padded
from tsnemble.numerics.neighbours import find_neighbours
from tsnemble.numerics.precomputed import graph_neighbours
from tsnemble.numerics.spaces import Space, smallest
from tsnemble.numerics.team import Team, blocks

RECALL_NEIGHBOURS = 40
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
    links: Links
    thinned: Links | None  # fewer links with the same sums on average, for the gradient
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


def _scored_neighbours(n: int) -> int:
    return min(RECALL_NEIGHBOURS, (n - 1) // 2)


def sparse_affinities(space: Space, perplexity: float, team: Team) -> Affinities:
    """Keep p_j|i for each row's 3 × perplexity nearest neighbours."""
    n = space.features.shape[0]
    k, scored = linked_neighbours(n, perplexity), _scored_neighbours(n)
    if _is_graph(space):
        indices, squared = graph_neighbours(space.features, k, max(k, scored))
    else:
        indices, squared = find_neighbours(space, max(k, scored), team)
    conditional = np.empty((n, k), np.float32)

    def calibrate_rows(start: int, stop: int) -> None:
        conditional[start:stop] = calibrate(squared[start:stop, :k], perplexity) / (2 * n)

    team.map(calibrate_rows, team.split(n, 1000) if n < 50_000 else blocks(n, 4096))
    squared = squared[:0].copy()  # frees the largest array before the next ones are made
    joint = _symmetrised(indices[:, :k], conditional, team)
    neighbours = indices[:, :scored].copy()
    del indices

    def lay_out() -> tuple[Ints, Links, Links | None]:
        thinned = _thinned(joint, _WEAK / (n * perplexity), team) if n > _THIN_ABOVE else None
        order = _order_for_locality(joint if thinned is None else thinned)
        links = Links.from_sparse(joint, order, team)
        return order, links, None if thinned is None else Links.from_sparse(thinned, order, team)

    with team.alongside(lambda: (_entropy(joint.data), _count_pieces(joint)), [()]) as facts:
        layout = lay_out()
    return Affinities(*layout, neighbours, *facts[0])


def dense_affinities(space: Space, perplexity: float, team: Team) -> Affinities:
    """Keep p_j|i for every pair."""
    if _is_graph(space):
        raise InputError("method='exact' needs every distance, but the graph is sparse.")
    n = space.features.shape[0]
    conditional = np.empty((n, n), np.float32)
    neighbours = np.empty((n, _scored_neighbours(n)), np.int32)

    def calibrate_rows(start: int, stop: int) -> None:
        squared = space.squared(space.features[start:stop], slice(None))
        np.fill_diagonal(squared[:, start:], np.inf)
        conditional[start:stop] = calibrate(squared, perplexity) / (2 * n)
        everyone = np.broadcast_to(np.arange(n), squared.shape)
        neighbours[start:stop] = smallest(everyone, squared, neighbours.shape[1])[0]

    team.map(calibrate_rows, blocks(n, 256), reporting=True)
    conditional += conditional.T
    # No pair is left out, but links too faint for float32 to feel hold nothing together.
    pieces = _count_pieces(scipy.sparse.csr_array(conditional > 1e-7 / n))
    links = Links.from_dense(conditional)
    return Affinities(np.arange(n), links, None, neighbours, _entropy(links.weights), pieces)


def _is_graph(space: Space) -> bool:
    return space.metric == "precomputed" and scipy.sparse.issparse(space.features)


def _symmetrised(indices: Ints, conditional: Floats, team: Team) -> scipy.sparse.csr_array:
    n, k = indices.shape
    indptr = np.arange(n + 1, dtype=np.int32 if 2 * n * k < 2**31 else np.int64) * k
    forward = scipy.sparse.csr_array((conditional.ravel(), indices.ravel(), indptr), shape=(n, n))
    return forward + forward.T


def _entropy(p: Floats) -> float:
    parts = (p[start:stop] for start, stop in blocks(len(p), 2**16))
    return -sum(float((x * np.log(np.maximum(x, 1e-37))).sum(dtype=np.float64)) for x in parts)


def _count_pieces(graph: scipy.sparse.csr_array) -> int:
    # On a symmetric graph the strong components are the components, and need no transpose.
    return int(connected_components(graph, connection="strong", return_labels=False))


def _order_for_locality(graph: scipy.sparse.csr_array) -> Ints:
    """Linked rows near each other, for the cache; then rows of like length, for the lanes."""
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    windows = np.arange(len(order)) // _SORTING_WINDOW
    return np.asarray(order[np.lexsort((np.diff(graph.indptr)[order], windows))], np.int64)


def _thinned(joint: scipy.sparse.csr_array, weak: float, team: Team) -> scipy.sparse.csr_array:
    """Raise each link under `weak` to it with probability p / weak, and drop it otherwise.

    That halves the links and biases no sum. Simply dropping the weakest would loosen the clusters.
    """
    thinned = joint.copy()
    arrays = thinned.indptr.astype(np.int64), thinned.indices, thinned.data
    team.map(lambda *rows: _thin(*arrays, weak, *rows), team.split(joint.shape[0], 1000))
    thinned.eliminate_zeros()
    return thinned


@kernel
def _thin(indptr: Ints, indices: Ints, p: Floats, weak: float, start: int, stop: int) -> None:
    for i in range(start, stop):
        for entry in range(indptr[i], indptr[i + 1]):
            # A hash of the pair draws the lot, so that p_ij and p_ji share their fate.
            j = int(indices[entry])
            mixed = np.uint64(min(i, j) << 32 | max(i, j)) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
            lot = np.int64(mixed >> np.uint64(40)) * 2.0**-24
            p[entry] = max(p[entry], weak) * (p[entry] > lot * weak)
