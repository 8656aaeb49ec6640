"""The repulsive half of the gradient, by whichever sum is quicker at this size."""

import numpy as np

from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.mesh import Mesh
from tsnemble.numerics.pairs import repel_all_pairs
from tsnemble.numerics.team import Team

_MESH_ABOVE = {2: 1_800, 3: 4_500}  # rows, by the map's dimensions


class Repulsion:
    """Called with successive maps of `n` points, in arrays that are whole vectors long."""

    def __init__(self, n: int, exact: bool, team: Team) -> None:
        self._n, self._exact, self._team = n, exact, team
        self._mesh: Mesh | None = None

    def __call__(self, y: Floats, alpha: float, push: Floats) -> float:
        """Write push_i = Σ_j w_ij^(1+α) (y_i − y_j), and return Z = Σ_{i≠j} w_ij."""
        n = self._n
        if self._exact or n <= _MESH_ABOVE[y.shape[1]]:
            return repel_all_pairs(y, n, alpha, self._team, push)
        if self._mesh is None or not self._mesh.suits(y[:n], alpha):
            self._mesh = Mesh(y[:n], alpha)
        return max(self._mesh.repel(y[:n], self._team, push[:n]), float(np.finfo(np.float32).tiny))
