"""The affinities in the layout that the force kernels read."""

from dataclasses import dataclass

import numpy as np

from tsnemble.numerics.affinities.building import Affinities
from tsnemble.numerics.arrays import Floats, Ints
from tsnemble.numerics.forces.attraction import energy
from tsnemble.numerics.forces.links import Links
from tsnemble.numerics.simd import padded
from tsnemble.numerics.threads import Threads

_SORTING_WINDOW = 1024
_ROUGH_ABOVE = 4_000  # rows
_ROUGH_LINKS = 30  # a row's weight is dealt out to at most so many; some 22 are left


@dataclass(frozen=True)
class PackedAffinities:
    """The links number the rows in their own way, which keeps linked points close in memory:
    their row i is the data's row `order[i]`."""

    order: Ints
    links: Links  # for the gradient
    rough: Links  # fewer, which do while only the clusters take shape
    costed: Links  # for the cost: all the links of `costed_rows`
    costed_rows: Ints | slice
    entropy: float

    @classmethod
    def of(cls, affinities: Affinities, threads: Threads) -> "PackedAffinities":
        joint, order, entropy = affinities.joint, affinities.order, affinities.entropy
        if isinstance(joint, np.ndarray):
            links = Links.from_dense(joint)
            return cls(np.arange(len(joint)), links, links, links, slice(None), entropy)
        # Within each window, rows of like length share a slice, which leaves few SIMD lanes empty.
        n = len(order)
        rows = np.lexsort((np.diff(joint.indptr), np.arange(n) // _SORTING_WINDOW))
        places = np.empty(n, np.int32)
        places[rows] = np.arange(n)
        links = Links.from_sparse(joint, rows, places, threads)
        rough = links
        if n > _ROUGH_ABOVE:
            rough = Links.from_sparse(joint, rows, places, threads, 1 / (n * _ROUGH_LINKS))
        if (sample := affinities.costed) is None:
            return cls(order[rows], links, rough, links, slice(None), entropy)
        chosen = np.flatnonzero(np.diff(sample.indptr)[rows])
        costed = Links.from_sparse(sample, rows[chosen], places, threads)
        chosen = np.resize(chosen, padded(len(chosen)))
        return cls(order[rows], links, rough, costed, chosen, entropy)

    @property
    def exact(self) -> bool:
        return self.links.dense

    def energy(self, y: Floats, alpha: float, threads: Threads) -> float:
        """−Σ p ln w of a packed map."""
        return energy(self.costed, y[self.costed_rows], y, alpha, threads)

    def pack(self, y: Floats) -> Floats:
        """A map as the kernels take it: in the links' order, whole vectors long, at least 2-D."""
        packed = np.zeros((padded(len(y)), max(2, y.shape[1])), np.float32)
        packed[: len(y), : y.shape[1]] = y.take(self.order, axis=0)
        return packed

    def unpack(self, packed: Floats, dims: int) -> Floats:
        y = np.empty((len(self.order), dims), np.float32)
        y[self.order] = packed[: len(y), :dims]
        return y
