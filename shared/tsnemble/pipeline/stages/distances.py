"""The stages that reduce the repeats to a distance matrix, and that to a layout."""

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.consensus import mds
from tsnemble.numerics.consensus.median import reduce_distances
from tsnemble.numerics.geometry import centred
from tsnemble.params import EnsembleParams, MapParams
from tsnemble.pipeline import tiling
from tsnemble.pipeline.distance_matrix import DistanceMatrix
from tsnemble.pipeline.workspace import Context, Stored, StoredSeries
from tsnemble.store.run import Output


class _Median:
    """The repeats' median (or mean) distances, computed as they are asked for."""

    def __init__(self, context: Context, repeats: StoredSeries) -> None:
        params = context.params
        assert isinstance(params, EnsembleParams)
        self.full, self._statistic = params.consensus == "full", params.statistic
        self._maps, self._scales = repeats.stacked("map"), scales(params, repeats)
        rng, n = np.random.default_rng(params.random_state), context.n_rows
        self.landmarks = np.sort(rng.choice(n, min(n, tiling.N_LANDMARKS), replace=False))

    def between(self, rows: Ints | slice, columns: Ints | slice) -> Floats:
        maps = self._maps
        return reduce_distances(maps[:, rows], maps[:, columns], self._scales, self._statistic)

    def among_landmarks(self) -> Floats:
        return self.between(self.landmarks, self.landmarks)


def median(context: Context, repeats: StoredSeries, matrix: DistanceMatrix) -> Output:
    distances = _Median(context, repeats)
    columns = slice(None) if distances.full else distances.landmarks

    def write_tile(start: int, stop: int) -> None:
        matrix.write(start, distances.between(slice(start, stop), columns))

    mine = matrix.tiling.tiles[context.index :: matrix.tiling.n_tasks]
    context.threads.map(write_tile, mine, reporting=True)
    return Output()


def classical_mds(
    context: Context, repeats: StoredSeries, tiles: StoredSeries, matrix: DistanceMatrix
) -> Output:
    """`tiles` are the tasks that wrote `matrix`."""
    distances, dims, threads = (
        _Median(context, repeats),
        context.params.n_components,
        context.threads,
    )
    if distances.full:
        y = mds.classical_mds(matrix.tiles, dims, threads)
    else:
        y = mds.landmark_classical_mds(matrix.tiles, distances.among_landmarks(), dims, threads)
    return Output({"map": centred(y)})


def metric_mds(
    context: Context, repeats: StoredSeries, start: Stored, matrix: DistanceMatrix
) -> Output:
    distances, threads, y = _Median(context, repeats), context.threads, start["map"].astype(float)
    landmarks, among = distances.landmarks, distances.among_landmarks()
    to_landmarks = matrix.tiles.columns(landmarks) if distances.full else matrix.tiles
    y = mds.landmark_metric_mds(to_landmarks, among, landmarks, y, threads)
    if distances.full:  # the landmarks' answer has spared half the passes over the matrix
        y = mds.metric_mds(matrix.tiles, y, threads)
    matrix.release()
    return Output({"map": centred(y)})


def scales(params: MapParams, repeats: StoredSeries) -> Doubles:
    """The factors that bring the repeats to one size, so that none outvotes by being larger."""
    radii = repeats.fact("radius")
    if params.schedule == "classic" and params.alpha != "auto":
        return np.ones(len(radii))
    return np.asarray(np.median(radii) / radii)
