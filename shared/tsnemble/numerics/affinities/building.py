"""The joint affinities p_ij = (p_j|i + p_i|j) / 2N, as a plain matrix."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from tsnemble.errors import InputError
from tsnemble.numerics.affinities.calibration import calibrate
from tsnemble.numerics.affinities.joint import Directed, symmetrise
from tsnemble.numerics.arrays import Flags, Floats, Ints
from tsnemble.numerics.neighbours.lists import Lists, Share, closest_graph
from tsnemble.numerics.neighbours.precomputed import is_graph
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.threads import Threads, blocks
from tsnemble.params import linked_neighbours

_THIN_ABOVE = 4_000  # rows; below this, attraction is too cheap to be worth thinning
# For the graph of all rows, and for a repeat's own, whose cost only steers it:
_WEAK, _WEAK_IN_REPEAT = 0.3, 0.4  # a link is weak under this share of 1 / (N × perplexity)
_COSTED_ROWS, _COSTED_IN_REPEAT = 20_000, 1_000


@dataclass(frozen=True)
class Affinities:
    """Row and column i of the matrices stand for the row `order[i]`."""

    joint: scipy.sparse.csr_array | Floats  # P; in a large graph, with its weakest links thinned
    costed: scipy.sparse.csr_array | None  # then a sample of P's rows, whole, scaled to sum to 1
    order: Ints  # the rows, with linked ones close together
    entropy: float  # −Σ p ln p, going by the same sample


@dataclass(frozen=True)
class Calibrated:
    """What the lists of some rows add to the `joint` and the `costed` affinities."""

    thinned: Directed
    costed: Directed | None

    @classmethod
    def joined(cls, parts: list["Calibrated"]) -> "Calibrated":
        costed = [part.costed for part in parts if part.costed]
        thinned = Directed.joined([part.thinned for part in parts])
        return cls(thinned, Directed.joined(costed) if costed else None)


@dataclass(frozen=True, eq=False)
class Linking:
    """Gives each `sampled` row p_j|i for its 3 × perplexity nearest among them."""

    sampled: Flags
    perplexity: float
    of_repeat: bool = False

    def affinities(self, lists: Lists, threads: Threads) -> Affinities:
        return self.join(lists.map(self.calibrate, threads), lists.order, threads)

    def calibrate(self, block: Share) -> Calibrated:
        usually_sampled = math.ceil(block.indices.shape[1] * self._size / len(self.sampled))
        k = min(linked_neighbours(self._size, self.perplexity), usually_sampled)
        rows, targets, squared = block.among(self.sampled, self.sampled, k)
        links = rows, targets, calibrate(squared, self.perplexity)
        if self._size <= _THIN_ABOVE:
            return Calibrated(Directed.of(*links, 0, self.sampled), None)
        weak = 2 * (_WEAK_IN_REPEAT if self.of_repeat else _WEAK) / self.perplexity
        thinned = Directed.of(*links, weak, self.sampled)
        return Calibrated(thinned, Directed.of(*links, 0, self._costed))

    def join(self, parts: list[Calibrated], order: Ints, threads: Threads) -> Affinities:
        """`parts` cover all the rows, and `order` has near ones together."""
        rows, places = order[self.sampled[order]], np.zeros(len(order), np.int32)
        places[rows] = np.arange(n := len(rows))
        graphs = [part.thinned for part in parts], [part.costed for part in parts if part.costed]
        joint, *unthinned = threads.map(symmetrise, [(x, places, n, 0.5 / n) for x in graphs if x])
        order = (np.cumsum(self.sampled) - 1)[rows]
        if not unthinned:
            return Affinities(joint, None, order, _entropy(joint.data))
        chosen = self._costed[rows]
        some = unthinned[0] if chosen.all() else unthinned[0][chosen]
        total = np.diff(unthinned[0].indptr) * chosen
        mass = float(some.data.sum(dtype=np.float64))
        arrays = some.data / np.float32(mass), some.indices, np.r_[0, total.cumsum()].astype("i4")
        costed = None if self.of_repeat else scipy.sparse.csr_array(arrays, (n, n))
        return Affinities(joint, costed, order, _entropy(some.data) / mass)

    @cached_property
    def _size(self) -> int:
        return int(self.sampled.sum())

    @cached_property
    def _costed(self) -> Flags:
        count = min(self._size, _COSTED_IN_REPEAT if self.of_repeat else _COSTED_ROWS)
        costed, rng = np.zeros_like(self.sampled), np.random.default_rng(0)
        costed[rng.choice(np.flatnonzero(self.sampled), count, replace=False)] = True
        return costed


def sparse_affinities(lists: Lists, perplexity: float, threads: Threads) -> Affinities:
    return Linking(np.ones(len(lists.order), bool), perplexity).affinities(lists, threads)


def dense_affinities(space: Space, rows: Ints, perplexity: float, threads: Threads) -> Affinities:
    """Keep p_j|i for every pair of these `rows`."""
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
    return Affinities(joint, None, np.arange(n), _entropy(joint.ravel()))


def count_pieces(lists: Lists, nearest: Ints, perplexity: float, threads: Threads) -> int:
    """Of the neighbour graph: no link joins two. Each row's few `nearest` settle nearly all."""
    count, pieces = connected_components(closest_graph(nearest), directed=False)
    k = linked_neighbours(len(nearest), perplexity)

    def bridges(block: Share) -> Ints:
        theirs, mine = pieces[block.indices[:, :k]], pieces[block.rows, None].astype(np.int64)
        return np.unique((mine * count + theirs)[theirs != mine])

    if count > 1:
        ends = np.divmod(np.concatenate(lists.map(bridges, threads)), count)
        joined = scipy.sparse.coo_array((np.ones(len(ends[0])), ends), shape=(count, count))
        count = connected_components(joined, directed=False)[0]
    return int(count)


def _entropy(p: Floats) -> float:
    parts = (p[start:stop] for start, stop in blocks(len(p), 2**16))
    return -sum(float((x * np.log(np.maximum(x, 1e-37))).sum(dtype=np.float64)) for x in parts)
