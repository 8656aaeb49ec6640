"""What an iteration costs at other tail weights than t-SNE's, and what learning one gains.

python benchmarks/tail_weight.py
"""

import time

import data
import numpy as np
from reproduce import mnp, nearest

from tsnemble import TSNE
from tsnemble.numerics.descent import descend
from tsnemble.numerics.schedule import plan
from tsnemble.numerics.team import open_team
from tsnemble.params import MapParams
from tsnemble.pipeline import recipe


def milliseconds_per_iteration(X, alphas, runs):
    params = MapParams(random_state=0).resolve(*X.shape)
    with open_team() as team:
        space = recipe.prepare(X, params, team).space
        affinities = recipe.link(space, params, team)
        start = recipe.start_of(params, affinities, space, team)
        for alpha in alphas:
            times = []
            for _ in range(runs):
                began = time.perf_counter()
                descent = descend(affinities, start, plan(MapParams(alpha=alpha)), team)
                times.append((time.perf_counter() - began) / descent.n_iter * 1e3)
            yield alpha, np.median(times)


if __name__ == "__main__":
    roll = data.load("swiss", None)[0]
    model = TSNE(alpha="auto", random_state=0).fit(roll)
    print(f"Swiss roll: mnp@40 {mnp(nearest(roll), model.embedding_):.3f}, α {model.alpha_}")
    for rows, runs in [(6_000, 7), (70_000, 1)]:
        times = dict(
            milliseconds_per_iteration(
                data.fashion(rows), [1, 0, 0.5, 0.8, "auto", 1.5, 2, 5], runs
            )
        )
        ratios = ", ".join(f"α {alpha}: {ms / times[1]:.2f}" for alpha, ms in times.items())
        print(f"{rows:,} rows, {times[1]:.2f} ms an iteration at α 1. Relative to that, {ratios}")
