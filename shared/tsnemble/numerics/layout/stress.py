"""How far the order of the distances between patches on a map is from their order in the data.

This is non-metric scaling with Guttman's (1968) rank images. With shares w and map distances d,

    stress = Σ w_a w_b (d_ab − t_ab)² / Σ w_a w_b d_ab²

where the targets t are the map's own distances, dealt out again in the data's order. So the stress
asks only for another order. It does not mind that t-SNE's distances are distributed unlike the
data's, and a far outlier asks for no more than the map's longest distance.
"""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from tsnemble.numerics.arrays import Doubles, Floats, Ints, summing_kernel
from tsnemble.numerics.layout.patches import Patches

_STARTS, _ROUNDS, _STEPS = 8, 10, 10
_OVERRELAXATION = 1.6  # of SMACOF's step, which converges up to 2


class Stress:
    def __init__(self, patches: Patches) -> None:
        self.shares = patches.shares.astype(np.float32)
        self._weights = squareform(np.outer(patches.shares, patches.shares), checks=False)
        self._order, self._ranks = self._quantiles(squareform(patches.squared, checks=False))

    def targets(self, centres: Floats) -> tuple[Floats, float]:
        """For `centres`, (3, K): the targets in units of the map's radius, and the stress."""
        distances, weights = pdist(centres.T) + 1e-30, self._weights
        order, quantiles = self._quantiles(distances)
        targets, squares = np.empty_like(distances), distances**2
        targets[self._order] = np.interp(self._ranks, quantiles, distances[order])
        targets *= (weights @ squares) / (weights @ (distances * targets))  # no push on the size
        stress = weights @ np.square(distances - targets) / (weights @ squares)
        return squareform((targets / np.sqrt(weights @ squares)).astype(np.float32)), float(stress)

    def best_arrangement(self, dims: int) -> Floats:
        """The places of the patches, (K, dims), with the least stress from several starts."""
        rng, count = np.random.default_rng(0), len(self.shares)
        # Until there is an arrangement to take distances from, they are about those in a disc.
        in_a_disc = squareform(2 * np.sqrt(self._ranks[self._order.argsort()], dtype=np.float32))
        found = []
        for _ in range(_STARTS):
            centres, targets = np.zeros((3, count), np.float32), in_a_disc
            centres[:dims] = rng.normal(size=(dims, count))
            for round in range(_ROUNDS):
                _relax(centres, self.shares, targets, _STEPS, _OVERRELAXATION)
                if round >= _ROUNDS // 2:
                    targets, stress = self.targets(centres)
            found.append((stress, centres))
        return np.ascontiguousarray(min(found, key=lambda pair: pair[0])[1][:dims].T)

    def _quantiles(self, distances: Doubles) -> tuple[Ints, Doubles]:
        """The pairs in rising order, and the share of the pairs of rows that come before each."""
        weights = self._weights[order := distances.argsort()]
        return order, (weights.cumsum() - weights / 2) / weights.sum()


@summing_kernel
def gradient(centres: Floats, shares: Floats, targets: Floats, radius: np.float32) -> Floats:
    """Σ_b w_b (1 − t_ab / d_ab) (c_a − c_b) for each patch a, as (3, K) like `centres`."""
    out = np.empty_like(centres)
    for a in range(len(shares)):
        x = y = z = np.float32(0)
        for b in range(len(shares)):
            dx = centres[0, a] - centres[0, b]
            dy = centres[1, a] - centres[1, b]
            dz = centres[2, a] - centres[2, b]
            distance = np.sqrt(dx * dx + dy * dy + dz * dz + np.float32(1e-24))
            excess = shares[b] * (np.float32(1) - radius * targets[a, b] / distance)
            x, y, z = x + excess * dx, y + excess * dy, z + excess * dz
        out[0, a], out[1, a], out[2, a] = x, y, z
    return out


@summing_kernel
def _relax(centres: Floats, shares: Floats, targets: Floats, steps: int, rate: float) -> None:
    for _ in range(steps):
        slopes = gradient(centres, shares, targets, np.float32(1))
        for axis in range(3):
            for a in range(len(shares)):
                centres[axis, a] -= rate * slopes[axis, a]
