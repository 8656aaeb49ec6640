"""The stages that reduce the repeats to a distance matrix, and that to a layout."""

import numpy as np

from tsnemble.numerics.arrays import Doubles, Floats, Ints
from tsnemble.numerics.consensus import mds
from tsnemble.numerics.consensus.median import reduce_distances
from tsnemble.numerics.geometry import centred
from tsnemble.numerics.threads import Threads
from tsnemble.params import EnsembleParams
from tsnemble.pipeline.limits import TILE_CACHE_BYTES
from tsnemble.pipeline.tasks import MedianLayout, Task, n_landmarks, task_name
from tsnemble.pipeline.workspace import Workspace
from tsnemble.store.run import Output


def median(work: Workspace, task: Task, threads: Threads) -> Output:
    """Write this task's tiles into the one array.

    A tile is a whole chunk, and follows from the published repeats alone. So an overlapping
    attempt can only replace a chunk with an equal one.
    """
    params, folder = work.ensemble(task.size), work.run.folder
    layout, repeats = MedianLayout.of(params, work.run.shape[0]), work.repeats(params)
    columns = repeats if params.consensus == "full" else repeats[:, _landmarks(work, params)]
    name, shape = task_name("median", task.size), (layout.n_rows, layout.n_columns)
    array = folder.declare_array(name, shape, np.dtype(np.float32), layout.tile_rows)
    factors = scales(work, params)

    def write_tile(start: int, stop: int) -> None:
        tile = reduce_distances(repeats[:, start:stop], columns, factors, params.statistic)
        array[start:stop] = tile
        _keep(work, params, start, tile)

    threads.map(write_tile, layout.tiles[task.index :: layout.n_tasks], reporting=True)
    return Output()


def classical_mds(work: Workspace, task: Task, threads: Threads) -> Output:
    params = work.ensemble(task.size)
    tiles, dims = _stored_tiles(work, params), params.n_components
    if params.consensus == "full":
        y = mds.classical_mds(tiles, dims, threads)
    else:
        y = mds.landmark_classical_mds(tiles, _among_landmarks(work, params)[0], dims, threads)
    return Output({"map": centred(y)})


def metric_mds(work: Workspace, task: Task, threads: Threads) -> Output:
    params = work.ensemble(task.size)
    tiles = _stored_tiles(work, params)
    start = work.run.array(task_name("classical_mds", task.size), "map").astype(np.float64)
    among, landmarks = _among_landmarks(work, params)
    if params.consensus == "full":  # the landmarks' answer spares half the passes over the matrix
        y = mds.landmark_metric_mds(tiles.columns(landmarks), among, landmarks, start, threads)
        y = mds.metric_mds(tiles, y, threads)
    else:
        y = mds.landmark_metric_mds(tiles, among, landmarks, start, threads)
    work.tiles.clear()
    return Output({"map": centred(y)})


def scales(work: Workspace, params: EnsembleParams) -> Doubles:
    """The factors that bring the repeats to one size, so that none outvotes by being larger."""
    if params.schedule == "classic" and params.alpha != "auto":
        return np.ones(params.n_repeats)
    radii = work.of_repeats(params, "radius")
    return np.asarray(np.median(radii) / radii)


def _landmarks(work: Workspace, params: EnsembleParams) -> Ints:
    rng, n_rows = np.random.default_rng(params.random_state), work.run.shape[0]
    return np.sort(rng.choice(n_rows, n_landmarks(n_rows), replace=False))


def _among_landmarks(work: Workspace, params: EnsembleParams) -> tuple[Floats, Ints]:
    landmarks = _landmarks(work, params)
    points = work.repeats(params)[:, landmarks]
    return reduce_distances(points, points, scales(work, params), params.statistic), landmarks


def _stored_tiles(work: Workspace, params: EnsembleParams) -> mds.Tiles:
    layout, name = MedianLayout.of(params, work.run.shape[0]), task_name("median", params.n_repeats)

    def read(start: int, stop: int) -> Floats:
        if (tile := work.tiles.get((params.n_repeats, start))) is None:
            writer = task_name(name, start // layout.tile_rows % layout.n_tasks)
            tile = work.run.folder.read_array(name, slice(start, stop), writer)
            _keep(work, params, start, tile)
        return tile

    return mds.Tiles(layout.tiles, read)


def _keep(work: Workspace, params: EnsembleParams, start: int, tile: Floats) -> None:
    """Each pass reads the tiles in order, so keeping the first ones is as good as any cache."""
    if (start + len(tile)) * tile[0].nbytes <= TILE_CACHE_BYTES:
        work.tiles[params.n_repeats, start] = tile
