"""The repulsive half of the gradient, by whichever sum is quickest on this map."""

import numpy as np

from tsnemble.errors import DivergedError
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.forces.all_pairs import repel_all_pairs
from tsnemble.numerics.forces.barnes_hut import BarnesHut
from tsnemble.numerics.forces.mesh import Mesh
from tsnemble.numerics.geometry import bounds
from tsnemble.numerics.threads import Threads

FLEW_APART = (
    "The points flew apart instead of forming a map: lower learning_rate or early_exaggeration, "
    "or leave them at 'auto'."
)

_ALL_PAIRS_UP_TO = 1_000  # rows
# Both in the mesh's near pairs.
_LEVEL_COST = 80.0  # a level of the tree, for one point
_CALLS_COST = 1.9e6  # the mesh's many calls from Python


class Repulsion:
    """Called with successive maps of `n` points, in arrays that are whole vectors long."""

    def __init__(self, n: int, exact: bool, threads: Threads) -> None:
        self._n, self._exact, self._threads = n, exact, threads
        self._method: Mesh | BarnesHut | None = None

    def __call__(self, y: Floats, alpha: float, push: Floats, rough: bool = False) -> float:
        """Write push_i = Σ_j w_ij^(1+α) (y_i − y_j), and return Z = Σ_{i≠j} w_ij."""
        n = self._n
        if self._exact or n <= _ALL_PAIRS_UP_TO:
            return repel_all_pairs(y, n, alpha, self._threads, push)
        if self._method is None or not self._method.suits(y[:n], alpha):
            self._method = quickest_method(y[:n], alpha, rough)
        z = self._method.repel(y[:n], self._threads, push[:n])
        return max(z, float(np.finfo(np.float32).tiny))


def quickest_method(y: Floats, alpha: float, rough: bool = False) -> Mesh | BarnesHut:
    if not np.ptp(bounds(y)) < 1e15:  # also NaN; more would overflow when squared
        raise DivergedError(FLEW_APART)
    n, dims = y.shape
    budget = _LEVEL_COST * n * np.log2(n) - _CALLS_COST
    mesh = Mesh.within(budget, y, alpha) if dims == 2 and budget > 0 else None
    return mesh or BarnesHut(y, alpha, rough)
