"""The stages that reduce the repeats to a distance matrix, and that to a layout."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats
from tsnemble.numerics.consensus import mds
from tsnemble.numerics.consensus.median import reduce_distances
from tsnemble.numerics.geometry import centred
from tsnemble.numerics.threads import blocks
from tsnemble.params import EnsembleParams, MapParams
from tsnemble.pipeline import tiling
from tsnemble.pipeline.distance_matrix import DistanceMatrix
from tsnemble.pipeline.shares import shares_of
from tsnemble.pipeline.workspace import Context, Part, Stored, StoredSeries
from tsnemble.store.run import Output

_PLACED_AT_ONCE = 1024  # rows, whose distances stay in the cache


class Placed(NamedTuple):
    """Some rows among the landmarks, by each kind of MDS."""

    classical: Floats
    metric: Floats


class _Median:
    """The repeats' median (or mean) distances, computed as they are asked for."""

    def __init__(self, context: Context, repeats: StoredSeries) -> None:
        params = context.params
        assert isinstance(params, EnsembleParams)
        self._statistic, self._scales = params.statistic, scales(params, repeats)
        rng, n = np.random.default_rng(params.random_state), context.n_rows
        self.landmarks = np.sort(rng.choice(n, min(n, tiling.N_LANDMARKS), replace=False))
        self.of_landmarks = repeats.stacked("map", self.landmarks)

    def between(self, rows: Floats, columns: Floats) -> Floats:
        """Both are some rows in every repeat."""
        return reduce_distances(rows, columns, self._scales, self._statistic)

    def among_landmarks(self) -> Floats:
        return self.between(self.of_landmarks, self.of_landmarks)


def placing(context: Context, repeats: StoredSeries) -> Placed:
    """One share of the rows, by their distances to the landmarks, which are never stored."""
    distances, threads, dims = (
        _Median(context, repeats),
        context.threads,
        context.params.n_components,
    )
    landmarks = context.workspace.shared(
        f"landmarks-{context.plan.size}",
        lambda: mds.Landmarks.of(distances.among_landmarks(), dims, threads),
    )
    maps = repeats.stacked("map", shares_of(context.n_rows)[context.index])

    def place(start: int, stop: int) -> tuple[Floats, Floats]:
        tile = distances.between(maps[:, start:stop], distances.of_landmarks)
        return (y := landmarks.triangulated(tile)), mds.settled(tile, y, landmarks.metric)

    parts = threads.map(place, blocks(maps.shape[1], _PLACED_AT_ONCE), reporting=True)
    return Placed(*map(np.concatenate, zip(*parts, strict=True)))


def median(context: Context, repeats: StoredSeries, matrix: DistanceMatrix) -> Output:
    distances, maps = _Median(context, repeats), repeats.stacked("map")

    def write_tile(start: int, stop: int) -> None:
        matrix.write(start, distances.between(maps[:, start:stop], maps))

    mine = matrix.tiling.tiles[context.index :: matrix.tiling.n_tasks]
    context.threads.map(write_tile, mine, reporting=True)
    return Output()


def classical_mds(
    context: Context,
    shares: Sequence[Part[Placed]] = (),
    tiles: StoredSeries | None = None,
    matrix: DistanceMatrix | None = None,
) -> Output:
    """From the placed `shares`, or else from the `matrix` that the tasks `tiles` wrote."""
    if matrix is None:
        return Output({"map": centred(np.concatenate([share().classical for share in shares]))})
    y = mds.classical_mds(matrix.tiles, context.params.n_components, context.threads)
    return Output({"map": centred(y)})


def metric_mds(
    context: Context,
    shares: Sequence[Part[Placed]] = (),
    repeats: StoredSeries | None = None,
    start: Stored | None = None,
    matrix: DistanceMatrix | None = None,
) -> Output:
    """From the placed `shares`, or else from the classical `start` and the `matrix`."""
    if repeats is None or start is None or matrix is None:
        return Output({"map": centred(np.concatenate([share().metric for share in shares]))})
    distances, threads, y = _Median(context, repeats), context.threads, start["map"]
    # The landmarks' answer spares half the passes over the matrix.
    among, chosen = mds.Tiles.of(distances.among_landmarks()), distances.landmarks
    fixed = mds.metric_mds(among, y[chosen].astype(float), threads)
    near = matrix.tiles.map(
        lambda tile, rows: mds.settled(tile.take(chosen, axis=1), y[rows], fixed), threads
    )
    found = mds.metric_mds(matrix.tiles, near.astype(float), threads)
    matrix.release()
    return Output({"map": centred(found)})


def scales(params: MapParams, repeats: StoredSeries) -> Doubles:
    """The factors that bring the repeats to one size, so that none outvotes by being larger."""
    radii = repeats.fact("radius")
    if params.schedule == "classic" and params.alpha != "auto":
        return np.ones(len(radii))
    return np.asarray(np.median(radii) / radii)
