"""The affinities in the layout that the force kernels read."""

from dataclasses import dataclass

import numpy as np

from tsnemble.numerics.affinities.building import Affinities
from tsnemble.numerics.arrays import Floats, Ints
from tsnemble.numerics.forces.attraction import Links
from tsnemble.numerics.simd import padded
from tsnemble.numerics.threads import Threads

_SORTING_WINDOW = 1024


@dataclass(frozen=True)
class PackedAffinities:
    """The links number the rows in their own way, which keeps linked points close in memory:
    their row i is the data's row `order[i]`."""

    order: Ints
    links: Links  # for the gradient
    unthinned: Links | None  # for the cost, if `links` lack their weakest
    entropy: float

    @classmethod
    def of(cls, affinities: Affinities, threads: Threads) -> "PackedAffinities":
        joint, order = affinities.joint, affinities.order
        if isinstance(joint, np.ndarray):
            return cls(np.arange(len(joint)), Links.from_dense(joint), None, affinities.entropy)
        # Within each window, rows of like length share a slice, which leaves few SIMD lanes empty.
        windows = np.arange(len(order)) // _SORTING_WINDOW
        order = order[np.lexsort((np.diff(joint.indptr)[order], windows))]
        links, unthinned = Links.from_sparse(joint, order, threads), None
        if affinities.conditional is not None:
            unthinned = Links.from_sparse(affinities.conditional, order, threads)
        return cls(order, links, unthinned, affinities.entropy)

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
