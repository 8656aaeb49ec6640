"""The joint affinities p_ij = (p_j|i + p_i|j) / 2N, as a plain matrix."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from tsnemble.errors import InputError
from tsnemble.numerics.affinities.calibration import calibrate
from tsnemble.numerics.affinities.joint import symmetrise
from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.neighbours.lists import Neighbours
from tsnemble.numerics.neighbours.precomputed import is_graph
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads, blocks
from tsnemble.params import linked_neighbours

_THIN_ABOVE = 4_000  # rows; below this, attraction is too cheap to be worth thinning
_WEAK = 0.15  # a link is weak under this share of 1 / (N × perplexity)


@dataclass(frozen=True)
class Affinities:
    joint: scipy.sparse.csr_array | Floats  # P; in a large graph, with its weakest links thinned
    conditional: scipy.sparse.csr_array | None  # then every p_j|i / N, which costs as all of P does
    order: Ints  # the rows, with linked ones close together
    entropy: float  # −Σ p ln p
    n_pieces: int  # of the neighbour graph; no link joins two pieces


def sparse_affinities(neighbours: Neighbours, perplexity: float, threads: Threads) -> Affinities:
    """Keep p_j|i for each row's 3 × perplexity nearest neighbours."""
    n = len(neighbours.indices)
    k = linked_neighbours(n, perplexity)
    indices, squared = np.ascontiguousarray(neighbours.indices[:, :k]), neighbours.squared[:, :k]
    conditional = np.empty(indices.shape, np.float32)

    def calibrate_rows(start: int, stop: int) -> None:
        conditional[start:stop] = calibrate(squared[start:stop], perplexity) / n

    with threads.alongside(calibrate_rows, blocks(n, 1024)):
        order, pieces = _survey(indices)
    thinning = n > _THIN_ABOVE
    joint, entropy = symmetrise(indices, conditional, thinning * _WEAK / (n * perplexity), threads)
    unthinned = _as_csr(indices, conditional) if thinning else None
    return Affinities(joint, unthinned, order, entropy, pieces)


def dense_affinities(
    space: Space, rows: Ints, neighbours: Neighbours, perplexity: float, threads: Threads
) -> Affinities:
    """Keep p_j|i for every pair of these `rows`, whose `neighbours` are numbered among them."""
    if is_graph(space, space.features):
        raise InputError("method='exact' needs every distance, but the graph is sparse.")
    n = len(rows)
    among = rows if n < len(space) else slice(None)  # which spares a copy
    joint = np.empty((n, n), np.float32)

    def calibrate_rows(start: int, stop: int) -> None:
        squared = space.squared(space.features[rows[start:stop]], among)
        np.fill_diagonal(squared[:, start:], np.inf)
        joint[start:stop] = calibrate(squared, perplexity) / (2 * n)

    threads.map(calibrate_rows, blocks(n, 256), reporting=True)
    joint += joint.T
    # No pair is left out, but only near neighbours hold each other with any strength.
    order, pieces = _survey(neighbours.indices)
    return Affinities(joint, None, order, _entropy(joint.ravel()), pieces)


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
