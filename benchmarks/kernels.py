"""How near the two hottest kernels come to what one core can do.

    python -m benchmarks.kernels

The attraction streams its links from memory, and is set beside NumPy reading the same bytes. The
search's scan is arithmetic, and is set beside OpenBLAS's float32 matrix product.
"""

import timeit

import numpy as np

from benchmarks.data import fashion
from tsnemble.numerics.affinities.building import sparse_affinities
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.forces.attraction import attract
from tsnemble.numerics.neighbours.inverted_file import InvertedFile
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.numerics.threads import open_threads
from tsnemble.params import MapParams
from tsnemble.pipeline.preparation import neighbours_of


def rate(amount, action):
    """In billions a second, at best."""
    return amount / min(timeit.repeat(action, number=1, repeat=15)) / 1e9


def attraction(X, threads):
    lists = neighbours_of(space_of(X, "euclidean"), MapParams().resolve(*X.shape), threads)
    packed = PackedAffinities.of(sparse_affinities(lists, 30, threads), threads)
    links, y = packed.links, packed.pack(X[:, :2])
    given = links, y, 1.0, np.empty_like(y), np.empty(len(y), np.float32), 0, len(y) // 16
    ours = rate(links.words.nbytes, lambda: attract(*given))
    peak = rate(links.words.nbytes, links.words.max)
    print(f"attraction, {len(X):,} rows: {ours:.1f} GB/s of {peak:.1f}, or {ours / peak:.0%}")


def scan(X):
    """A subtraction, a multiplication and an addition for each column of each pair."""
    points, queries, square = X[:10_000], X[-2_400:], np.ones((2_000, 2_000), np.float32)
    file = InvertedFile.flat(points)
    ours = rate(3 * len(queries) * points.size, lambda: file.nearest(queries, 90))
    peak = rate(2 * len(square) ** 3, lambda: square @ square)
    print(f"search: {ours:.0f} GFLOP/s of {peak:.0f}, or {ours / peak:.0%}")


if __name__ == "__main__":
    with open_threads(1) as threads:
        scan(fashion(70_000))
        for rows in (70_000, 500_000):
            attraction(fashion(rows), threads)
