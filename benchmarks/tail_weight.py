"""What an iteration costs at other tail weights than t-SNE's, and what learning one gains.

python benchmarks/tail_weight.py
"""

import time
from pathlib import Path

import data
import numpy as np
from reproduce import draw, mnp, nearest

from tsnemble import TSNE
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.optimiser.descent import descend
from tsnemble.numerics.optimiser.schedule import schedule_of
from tsnemble.numerics.threads import open_threads
from tsnemble.params import MapParams
from tsnemble.pipeline import mapping, preparation
from tsnemble.plan import Member


def milliseconds_per_iteration(X, alphas, runs):
    params = MapParams(random_state=0).resolve(*X.shape)
    with open_threads() as threads:
        prepared = preparation.prepare(X, params, threads)
        neighbours = preparation.neighbours_of(prepared.space(), params, threads)
        plain = mapping.affinities_of(neighbours, prepared, params, threads)
        affinities = PackedAffinities.of(plain, threads)
        start = preparation.pca_start_of(prepared, Member.alone(params, len(X)), params, threads)
        for alpha in alphas:
            times = []
            for _ in range(runs):
                began = time.perf_counter()
                descent = descend(affinities, start, schedule_of(MapParams(alpha=alpha)), threads)
                times.append((time.perf_counter() - began) / descent.n_iter * 1e3)
            yield alpha, np.median(times)


if __name__ == "__main__":
    roll, angle = data.load("swiss", None)
    maps, titles = [], []
    for alpha, method in [(1, "auto"), ("auto", "auto"), ("auto", "exact")]:
        model = TSNE(alpha=alpha, method=method, init="spectral", random_state=0).fit(roll)
        score = mnp(nearest(roll), model.embedding_)
        maps.append(model.embedding_)
        titles.append(
            f"{'t-SNE' if alpha == 1 else 'DHSSNE'}: α {model.alpha_}, mnp@40 {score:.3f}"
        )
        print(f"Swiss roll, method {method}, {titles[-1]}")
    results = Path(__file__).parent / "results"
    results.mkdir(exist_ok=True)
    draw(maps[:2], titles[:2], angle, results / "swiss.png")
    for rows, runs in [(6_000, 7), (70_000, 1)]:
        times = dict(
            milliseconds_per_iteration(
                data.fashion(rows), [1, 0, 0.5, 0.8, "auto", 1.5, 2, 5], runs
            )
        )
        ratios = ", ".join(f"α {alpha}: {ms / times[1]:.2f}" for alpha, ms in times.items())
        print(f"{rows:,} rows, {times[1]:.2f} ms an iteration at α 1. Relative to that, {ratios}")
