"""How near the two hottest kernels come to what one core can do.

    python -m benchmarks.kernels

The attraction streams its links from memory, and is set beside NumPy reading the same bytes. The
search's scan is arithmetic, and is set beside a loop of nothing but fused multiply-adds.
"""

import timeit

import numba
import numpy as np

from benchmarks.data import fashion
from tsnemble.numerics.affinities.building import sparse_affinities
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.forces.attraction import attract
from tsnemble.numerics.neighbours.inverted_file import InvertedFile
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.numerics.simd import WIDTH, load, total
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


@numba.njit
def multiply_add(x, steps):
    """Twelve sums that do not wait for each other, which keeps every unit busy."""
    a, b, c, d = load(x, 0), load(x, 1), load(x, 2), load(x, 3)
    e, f, g, h = load(x, 4), load(x, 5), load(x, 6), load(x, 7)
    i, j, k, m = load(x, 8), load(x, 9), load(x, 10), load(x, 11)
    for _ in range(steps):
        a, b, c, d = 0.5 * a + 1.0, 0.5 * b + 1.0, 0.5 * c + 1.0, 0.5 * d + 1.0
        e, f, g, h = 0.5 * e + 1.0, 0.5 * f + 1.0, 0.5 * g + 1.0, 0.5 * h + 1.0
        i, j, k, m = 0.5 * i + 1.0, 0.5 * j + 1.0, 0.5 * k + 1.0, 0.5 * m + 1.0
    return total(a + b + c + d + e + f + g + h + i + j + k + m)


def scan(X):
    """A subtraction, a multiplication and an addition for each column of each pair."""
    points, queries, steps = X[:10_000], X[-2_400:], 10**7
    file = InvertedFile.flat(points)
    ours = rate(3 * len(queries) * points.size, lambda: file.nearest(queries, 90))
    peak = rate(2 * 12 * WIDTH * steps, lambda: multiply_add(X[:4].ravel(), steps))
    print(f"search: {ours:.0f} GFLOP/s of {peak:.0f}, or {ours / peak:.0%}")


if __name__ == "__main__":
    with open_threads(1) as threads:
        scan(fashion(70_000))
        for rows in (70_000, 500_000):
            attraction(fashion(rows), threads)
