"""Principal components, fitted on a sample of the rows and applied block by block."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
from sklearn.decomposition import PCA
from sklearn.utils.extmath import row_norms

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Floats
from tsnemble.numerics.team import Team, blocks

_VALUES_PER_BLOCK = 2**20


def unit_scale(features: Matrix) -> float:
    """The power of two that brings the largest value near 1. Multiplying by it rounds nothing."""
    largest = max(float(features.max()), -float(features.min()))
    return float(np.ldexp(1.0, -max(int(np.frexp(largest)[1]), -990)))


@dataclass(frozen=True)
class Projection:
    """x ↦ (scale · x − centre) · axes."""

    scale: float
    centre: Doubles
    axes: Doubles

    @classmethod
    def fit(cls, features: Matrix, n_components: int, most_rows: int) -> "Projection":
        """Find the axes; those that the data has no room for are zero."""
        n, width = features.shape
        rows = np.random.default_rng(0).permutation(n)[:most_rows] if n > most_rows else range(n)
        scale = unit_scale(features)
        sample = features[np.sort(rows)].astype(np.float64) * scale
        centre = np.asarray(sample.mean(axis=0)).ravel()
        axes = np.zeros((width, n_components))
        kept = min(n_components, *sample.shape)
        if scipy.sparse.issparse(sample) and kept == min(sample.shape):
            sample = sample.toarray()  # ARPACK cannot give every axis, and they are as large
        if not scipy.sparse.issparse(sample):
            sample -= centre
            sample *= unit_scale(sample)
        # Not by the covariance, whose squares lose the other axes if one row is far away.
        solver = "arpack" if scipy.sparse.issparse(sample) else "randomized"
        if row_norms(sample).any():
            axes[:, :kept] = PCA(kept, svd_solver=solver, random_state=0).fit(sample).components_.T
        return cls(scale, centre, axes)

    def apply(self, features: Matrix, team: Team) -> Doubles:
        def project(start: int, stop: int) -> Doubles:
            block = features[start:stop].astype(np.float64) * self.scale
            if scipy.sparse.issparse(block):
                return np.asarray(block @ self.axes - self.centre @ self.axes)
            return np.asarray((block - self.centre) @ self.axes)

        size = max(64, _VALUES_PER_BLOCK * features.shape[0] // max(features.size, 1))
        return np.concatenate(team.map(project, blocks(features.shape[0], size)))


def principal_components(features: Matrix, n_components: int, team: Team) -> Floats:
    """The leading components, roughly and up to a common factor: enough for a start or a sketch."""
    components = Projection.fit(features, n_components, most_rows=5_000).apply(features, team)
    return (components * unit_scale(components)).astype(np.float32)
