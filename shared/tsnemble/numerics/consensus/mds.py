"""Multidimensional scaling of a distance matrix that is only ever seen a tile at a time.

Borg and Groenen (2005), "Modern Multidimensional Scaling"; for landmarks, de Silva and Tenenbaum
(2004), "Sparse multidimensional scaling using landmark points".
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy.sparse.linalg import LinearOperator, eigsh

from tsnemble.numerics.arrays import Doubles, Floats, summing_kernel
from tsnemble.numerics.threads import Block, Threads

_MOST_PASSES = 100
_PLACING_STEPS = 20


@dataclass(frozen=True)
class Tiles:
    """A matrix as runs of whole rows; `read` fetches one of them."""

    blocks: list[Block]
    read: Callable[[int, int], Floats]

    @classmethod
    def of(cls, matrix: Floats) -> "Tiles":
        return cls([(0, len(matrix))], lambda start, stop: matrix[start:stop])

    @property
    def n_rows(self) -> int:
        return self.blocks[-1][1]

    def map(self, work: Callable[[Floats, slice], Any], threads: Threads) -> Doubles:
        """`work(tile, its rows)` for every tile, stacked."""
        parts = threads.map(lambda *rows: work(self.read(*rows), slice(*rows)), self.blocks)
        return np.concatenate(parts)


def classical_mds(distances: Tiles, dims: int, threads: Threads) -> Doubles:
    """The top eigenvectors of −½ J D² J, each times the root of its eigenvalue. J centres."""
    n = distances.n_rows

    def multiply(vector: Doubles) -> Doubles:
        vector32 = (vector - vector.mean()).astype(np.float32)
        product = distances.map(lambda tile, _: _squares_times(tile, vector32), threads)
        return np.asarray(-0.5 * (product - product.mean()))

    guess = np.random.default_rng(0).normal(size=n)
    operator = LinearOperator((n, n), multiply, dtype=np.float64)
    values, vectors = eigsh(operator, dims, which="LA", v0=guess, ncv=min(n, 9), tol=1e-3)
    return np.asarray((vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1])


def metric_mds(distances: Tiles, start: Doubles, threads: Threads) -> Doubles:
    """Minimise the stress Σ (D_ij − |y_i − y_j|)² from `start`.

    SMACOF's step is the stress's gradient over 4N. L-BFGS on the same gradient reaches a lower
    stress in a third of the passes over the matrix.
    """
    n = len(start)

    def stress_and_gradient(flat: Doubles) -> tuple[float, Doubles]:
        y = _by_axis(flat.reshape(start.shape))
        sums = distances.map(lambda tile, rows: _stress(tile, y[:, rows].copy(), y), threads)
        return sums[:, 3].sum() / (4 * n), sums[:, : start.shape[1]].ravel() / n

    options = {"maxfun": _MOST_PASSES, "ftol": 1e-4, "gtol": 0, "maxcor": 6}
    found = scipy.optimize.minimize(
        stress_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return np.asarray(found.x.reshape(start.shape))


@dataclass(frozen=True)
class Landmarks:
    """A few rows, scaled by their distances among themselves. Any row is then placed by them."""

    mean_squares: Floats
    inverse: Floats  # of their classical layout
    metric: Doubles  # their layout of least stress

    @classmethod
    def of(cls, among: Floats, dims: int, threads: Threads) -> "Landmarks":
        classical = classical_mds(Tiles.of(among), dims, threads)
        inverse = np.linalg.pinv(classical, rcond=1e-3).T.astype(np.float32)
        metric = metric_mds(Tiles.of(among), classical, threads)
        return cls(np.square(among).mean(axis=0), inverse, metric)

    def triangulated(self, distances: Floats) -> Floats:
        """Rows with these distances to the landmarks, in the classical layout."""
        squares = np.square(distances)
        squares -= self.mean_squares
        return np.asarray(squares @ self.inverse / -2, np.float32)


def settled(distances: Floats, start: Floats, landmarks: Doubles) -> Floats:
    """Minimise each row's stress against the landmarks, by SMACOF from `start`."""
    y, fixed = _by_axis(start), _by_axis(landmarks)
    for _ in range(_PLACING_STEPS):
        y -= _stress(distances, y, fixed)[:, :3].T / len(landmarks)
    return y[: start.shape[1]].T


def _by_axis(y: Doubles | Floats) -> Floats:
    axes = np.zeros((3, len(y)), np.float32)
    axes[: y.shape[1]] = y.T
    return axes


@summing_kernel
def _squares_times(tile: Floats, vector: Floats) -> Doubles:
    product = np.empty(len(tile))
    for i in range(len(tile)):
        summed = np.float32(0)
        for j in range(len(vector)):
            summed += tile[i, j] * tile[i, j] * vector[j]
        product[i] = summed
    return product


@summing_kernel
def _stress(tile: Floats, rows: Floats, columns: Floats) -> Doubles:
    """For each row, Σ_j (1 − D_ij / d_ij) (y_i − y_j) on three axes, and Σ_j (D_ij − d_ij)²."""
    sums = np.empty((len(tile), 4))
    for i in range(len(tile)):
        x = y = z = stress = np.float32(0)
        for j in range(tile.shape[1]):
            dx = rows[0, i] - columns[0, j]
            dy = rows[1, i] - columns[1, j]
            dz = rows[2, i] - columns[2, j]
            distance = np.sqrt(dx * dx + dy * dy + dz * dz + np.float32(1e-24))
            excess = distance - tile[i, j]
            share = excess / distance
            x, y, z, stress = (
                x + share * dx,
                y + share * dy,
                z + share * dz,
                stress + excess * excess,
            )
        sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 3] = x, y, z, stress
    return sums
