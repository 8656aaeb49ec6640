"""Distances that the user computed: a full matrix, or a sparse graph of neighbours."""

import numpy as np
import scipy.sparse

from tsnemble.dataset import Matrix
from tsnemble.dataset.duplicates import scrambled
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles, Ints
from tsnemble.numerics.neighbours.pca import unit_scale
from tsnemble.numerics.neighbours.spaces import Rows, Space
from tsnemble.numerics.threads import Threads

_ROUNDING = 1e-5  # of the largest distance


class Precomputed(Space):
    """A row holds its distances to the space's rows; a sparse one, only to its neighbours."""

    def __init__(self, features: Matrix) -> None:
        super().__init__(features)
        _check_not_negative(features)
        _check_own_distances(features)
        self._unit = unit_scale(features[:1])  # keeps the squares in range

    @property
    def values_per_row(self) -> int:
        return 1

    def check(self, queries: Matrix) -> None:
        _check_not_negative(queries)
        super().check(queries)

    def squared(self, queries: Matrix, among: Rows) -> Doubles:
        return np.square(np.maximum(queries[:, among], 0, dtype=np.float64) * self._unit)

    def sketch(self, threads: Threads) -> None:
        return None


def is_graph(space: Space, rows: Matrix) -> bool:
    """Whether these rows are distances to a few neighbours only."""
    return isinstance(space, Precomputed) and scipy.sparse.issparse(rows)


def _check_own_distances(matrix: Matrix) -> None:
    diagonal = matrix.diagonal()
    # The root of a rounded square is far rougher than the square.
    if diagonal.max() > np.sqrt(_ROUNDING) * matrix.max():
        raise InputError(
            f"A row's distance to itself must be 0, but row {diagonal.argmax()} has "
            f"{diagonal.max():g}: these may be similarities, which must be turned into distances."
        )
    if not isinstance(matrix, np.ndarray):
        if matrix.nnz and matrix.data.min() == matrix.data.max():
            raise InputError("The graph's entries are all equal, but they must be distances.")
    elif np.triu(corner := matrix[:500, :500], 1).any() != np.tril(corner, -1).any():
        raise InputError(
            "Only one triangle of the distance matrix is filled in: add its transpose."
        )


def _check_not_negative(matrix: Matrix) -> None:
    if matrix.min() < -_ROUNDING * matrix.max():
        row, column = divmod(int(matrix.argmin()), matrix.shape[1])
        raise InputError(
            f"Negative values in data cannot be distances, but row {row}, column {column} "
            f"(counting from 0) has {matrix.min():g}."
        )


def looks_like_distances(matrix: Matrix) -> bool:
    if not isinstance(matrix, np.ndarray) or matrix.shape[0] != matrix.shape[1]:
        return False
    corner = matrix[:200, :200]
    noise = np.sqrt(_ROUNDING) * corner.max()
    hollow = np.abs(corner.diagonal()).max() <= noise and corner.min() >= -noise
    return bool(hollow and np.allclose(corner, corner.T, atol=noise))


def graph_neighbours(
    graph: scipy.sparse.csr_array, needed: int, wanted: int, own_rows: bool = True, unit: float = 0
) -> tuple[Ints, Doubles]:
    """Each row's nearest stored entries: `wanted` of them if every row has so many.

    An absent entry is no neighbour, and a stored zero is one. If `own_rows`, the rows are the
    columns, and no row is its own neighbour. Distances are in `unit`s, by default of the longest.
    """
    entries = graph.tocoo()
    kept = (entries.row != entries.col) | (not own_rows)
    rows, columns, distances = entries.row[kept], entries.col[kept], entries.data[kept]
    counts = np.bincount(rows, minlength=graph.shape[0])
    if counts.min() < needed:
        raise InputError(
            f"This perplexity needs {needed} neighbours of every row, not counting itself, but row "
            f"{counts.argmin()} of the graph has {counts.min()}: supply more, or lower perplexity."
        )
    firsts = (np.cumsum(counts) - counts)[:, None] + np.arange(min(wanted, int(counts.min())))
    nearest = np.lexsort((scrambled(columns), distances, rows))[firsts]
    scaled = np.maximum(distances[nearest], 0) / np.float64(unit or distances.max() or 1)
    return columns[nearest].astype(np.int32), np.square(scaled)
