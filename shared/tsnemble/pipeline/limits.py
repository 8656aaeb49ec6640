"""What a run will need, estimated before any work, and the refusal of what cannot fit."""

import math
import os
import shutil
from pathlib import Path

import psutil

from tsnemble.dataset import Matrix
from tsnemble.errors import InputError
from tsnemble.machine import memory_bytes
from tsnemble.params import COUNTS_COMPONENTS, COUNTS_GENES, SPARSE_METRICS, MapParams
from tsnemble.pipeline.tiling import Tiling
from tsnemble.plan import FOLDS, searched_neighbours

TILE_CACHE_BYTES = 256 * 2**20  # MDS keeps this much of the distance matrix, and streams the rest
_ROWS_PER_TASK = 600  # more maps at once than this allows would mostly pass the GIL around
_BYTES_PER_NEIGHBOUR, _BYTES_PER_LINK = 12, 32
_BYTES_PER_MAP_ROW = 400
_BYTES_PER_ITERATION = 100  # of the schedule


def affinity_bytes(params: MapParams, n_rows: int) -> int:
    """The peak while the neighbours and affinities are built. They then take under two thirds."""
    lists = _BYTES_PER_NEIGHBOUR * n_rows * searched_neighbours(params, n_rows)
    return lists + _building_bytes(params, n_rows, 3 * (params.perplexity or 0))


def map_bytes(params: MapParams, n_rows: int) -> int:
    """What one map takes while it is optimised and scored, with any affinities of its own."""
    own, share = 0, 1 - 1 / FOLDS
    if params.varies:
        own = _building_bytes(
            params, int(share * n_rows), share * searched_neighbours(params, n_rows)
        )
    schedule = (params.max_iter or 0) * _BYTES_PER_ITERATION
    return own + schedule + n_rows * _BYTES_PER_MAP_ROW + 2**26


def peak_bytes(params: MapParams, n_rows: int) -> int:
    """The least memory in which a run with resolved `params` works, apart from its data."""
    shared = affinity_bytes(params, n_rows)
    maps = 12 * params.n_maps * n_rows * params.n_components
    later = map_bytes(params, n_rows) + maps + min(TILE_CACHE_BYTES, matrix_bytes(params, n_rows))
    return max(shared, 2 * shared // 3 + later)


def _building_bytes(params: MapParams, n_rows: int, links: float) -> int:
    if params.method == "exact":
        return 14 * n_rows**2
    return _BYTES_PER_LINK * n_rows * min(n_rows, math.ceil(links))


def matrix_bytes(params: MapParams, n_rows: int) -> int:
    """The room that the distance matrix takes in the store."""
    return 4 * n_rows * Tiling.of(params, n_rows).n_columns


def tasks_that_fit(params: MapParams, n_rows: int) -> int:
    """How many tasks one process should run at once."""
    spare = min(memory_bytes(), psutil.virtual_memory().available) - peak_bytes(params, n_rows)
    return 1 + min(max(0, int(spare) // map_bytes(params, n_rows)), n_rows // _ROWS_PER_TASK)


def search_bytes(params: MapParams, shape: tuple[int, int], n_values: int) -> int:
    """What preparing and searching take beside the data, of which `n_values` are stored."""
    (n_rows, width), components = shape, params.pca_components or 0
    if params.metric == "precomputed":
        return 0
    if params.preprocess == "counts":
        genes = min(width, COUNTS_GENES)
        return (
            min(40 * n_values, 2**28)  # the counts are worked on a few blocks at a time
            + 24 * genes**2
            + 20 * n_rows * (components or COUNTS_COMPONENTS)
        )
    changed = 0 if params.preprocess == "none" else 16 * n_values
    # Each axis is as long as a row, and several threads hold a set of them. Large data is sketched.
    axes = min(n_rows, width, 10 + max(components, 64 if n_rows > 10_000 else params.n_components))
    sets = 3 + min(os.cpu_count() or 1, 1 + n_values // 2**19, 1 + n_rows // 256)
    if components:
        return changed + 8 * sets * width * axes + 12 * n_rows * components
    written_out = (
        0 if params.metric in SPARSE_METRICS or n_values == n_rows * width else 8 * n_rows * width
    )
    return changed + 8 * sets * width * axes + 4 * n_values + written_out


def check_memory(params: MapParams, features: Matrix) -> None:
    n_rows, width = features.shape
    work, search = peak_bytes(params, n_rows), search_bytes(params, (n_rows, width), features.size)
    if work + search <= (present := memory_bytes()):
        return
    advice = "use method='auto'" if params.method == "exact" else "lower the perplexity or rows"
    if search > work:
        advice = (
            "use fewer features or components"
            if params.pca_components
            else "reduce the data with pca_components"
        )
    if (params.max_iter or 0) * _BYTES_PER_ITERATION > work / 2:
        advice = "lower max_iter"
    raise InputError(
        f"This run needs about {_gib(work + search)} of memory, but has {_gib(present)}: {advice}."
    )


def check_disk(params: MapParams, n_rows: int, folder: Path) -> None:
    if (needed := matrix_bytes(params, n_rows)) > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"The distance matrix needs {_gib(needed)} on disk, and {_gib(free)} is free: "
            "use consensus='landmark', or make room."
        )


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
