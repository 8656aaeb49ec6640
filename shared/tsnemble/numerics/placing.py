"""New rows on a finished map, which does not move.

A new row goes where its attraction to its nearest fitted rows, −Σ_j p_j ln w(|y − y_j|), is least.
The kernel's heavy tail makes that a mode and not a mean, so a row whose neighbours lie in two
clusters joins one of them instead of landing in the gap. New rows do not act on each other.
"""

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.calibration import calibrate
from tsnemble.numerics.neighbours import query_blocks
from tsnemble.numerics.precomputed import graph_neighbours
from tsnemble.numerics.spaces import Space, is_graph
from tsnemble.numerics.tail import log_weight
from tsnemble.numerics.team import Team

_PERPLEXITY = 5.0  # at most; only the closest rows say where in a cluster the new one belongs
_SPARE = 8  # candidates beyond those needed, in case rounding changed the order of the last few
_STEPS = 30


def place(
    space: Space, rows: Matrix, y: Floats, perplexity: float, alpha: float, team: Team
) -> Floats:
    """Where `rows` belong on `y`, the map of `space`. A fitted row gets its own place."""
    perplexity, everyone = min(perplexity, _PERPLEXITY), np.arange(len(y))
    k = min(len(y) - 1, int(3 * perplexity))
    space.check(rows)

    def place_block(start: int, stop: int) -> Floats:
        queries = rows[start:stop]
        if is_graph(queries, space.metric):
            indices, squared = graph_neighbours(queries, k, k, own_rows=False)
        else:
            # The search rounds differently with other rows in the block. Measuring again does not.
            found = np.sort(space.nearest(queries, everyone, min(len(y), k + _SPARE))[0])
            measured = space.paired(queries, found)
            kept = np.argsort(measured, axis=1, kind="stable")[:, :k]
            indices, squared = (
                np.take_along_axis(found, kept, 1),
                np.take_along_axis(measured, kept, 1),
            )
        return _settle(y, indices, squared, perplexity, alpha)

    return np.concatenate(team.map(place_block, query_blocks(space, rows.shape[0], len(y))))


def _settle(y: Floats, indices: Ints, squared: Doubles, perplexity: float, alpha: float) -> Floats:
    anchors, p = y[indices].astype(np.float64), calibrate(squared, perplexity)
    between = np.square(anchors[:, :, None] - anchors[:, None]).sum(axis=-1)
    best = (p[:, None] * log_weight(between, alpha)).sum(axis=-1).argmax(axis=1)
    places = anchors[np.arange(len(anchors)), best]
    for _ in range(_STEPS):  # reweighted least squares, each step of which lowers the attraction
        springs = p / (1 + alpha * np.square(anchors - places[:, None]).sum(axis=-1))
        places = (springs[..., None] * anchors).sum(axis=1) / springs.sum(axis=1, keepdims=True)
    equal = squared[:, 0] <= 1e-12 * squared[:, -1]
    return np.where(equal[:, None], y[indices[:, 0]], places).astype(np.float32)
