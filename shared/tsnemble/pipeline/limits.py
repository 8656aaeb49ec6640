"""What a run will need, estimated before any work, and the refusal of what cannot fit."""

import os
import shutil
from pathlib import Path

import psutil

from tsnemble.dataset import Matrix
from tsnemble.errors import InputError
from tsnemble.judging.criteria import MOST_MARKER_VALUES
from tsnemble.machine import memory_bytes
from tsnemble.params import COUNTS_COMPONENTS, COUNTS_GENES, SPARSE_METRICS, MapParams
from tsnemble.pipeline.shares import shares_of
from tsnemble.pipeline.tasks import Task
from tsnemble.pipeline.tiling import Tiling
from tsnemble.plan import FOLDS, searched_neighbours

TILE_CACHE_BYTES = 256 * 2**20  # MDS keeps this much of the distance matrix, and streams the rest
# Neighbour lists up to this size stay in memory between the tasks of a worker, or of a local run.
WORKER_ROOM, _LOCAL_ROOM = 2**28, 3 * 2**29
PROCESS_BYTES = 320 * 2**20  # Python and the compiling of kernels, without the libraries' files
_BYTES_PER_THREAD = 3 * 2**30  # larger tasks take turns, and share the threads instead
_BYTES_PER_ITERATION = 100  # of the schedule
_USUAL_GROUPS = 200  # at most, for the markers' sums

# The bytes for each row below were measured with `benchmarks/tasks.py --alone`, and rounded up.


def list_bytes(params: MapParams, n_rows: int) -> int:
    return 8 * n_rows * searched_neighbours(params, n_rows)


def is_roomy(params: MapParams, n_rows: int, room: int) -> bool:
    return list_bytes(params, n_rows) <= room


def kept_bytes(params: MapParams, n_rows: int, room: int = WORKER_ROOM) -> int:
    """What tasks leave in memory for each other: the lists, the affinities and the maps."""
    lists = list_bytes(params, n_rows)
    if not is_roomy(params, n_rows, room) and params.metric != "precomputed":
        lists = 0 if len(shares_of(n_rows)) > 1 else lists
    maps = 4 * params.n_components * (params.n_maps + 12 * (params.n_maps > 1))
    links = 4 * n_rows if params.method == "exact" else 120 + 8 * (params.perplexity or 0)
    tiles = min(TILE_CACHE_BYTES, matrix_bytes(params, n_rows))
    return int(lists + tiles + n_rows * (200 + maps + links))


def stage_bytes(params: MapParams, n_rows: int) -> dict[str, int]:
    """What one task of each stage takes besides, at its peak. The data is not counted."""
    perplexity, shares = params.perplexity or 0, shares_of(n_rows)
    share = list_bytes(params, n_rows) // (1 if params.metric == "precomputed" else len(shares))
    held = max(2 * share, min(list_bytes(params, n_rows), WORKER_ROOM))
    graph = _building_bytes(params, n_rows, perplexity)
    own = _building_bytes(params, n_rows - n_rows // FOLDS, 1.6 * perplexity) * params.varies
    schedule = (params.max_iter or 0) * _BYTES_PER_ITERATION
    one_map = max(graph * 2 // 3, schedule + n_rows * 100 * params.n_components)
    copies = 4 * params.n_components * params.n_maps * n_rows
    sizes = {
        **dict.fromkeys(["index", "pilot", "search", "neighbours"], held + 400 * n_rows),
        "calibration": 2 * share,
        "affinities": graph + share,
        "repeat": max(one_map, own) + share,
        **dict.fromkeys(
            ["spectral", "best_refined", "consensus", "summary", "comparison"], one_map
        ),
        **dict.fromkeys(["median", "placing", "classical_mds", "metric_mds", "best"], copies),
        **dict.fromkeys(["borders", "relations"], 800 * n_rows),
        "clusters": 1300 * n_rows,
        "survey": 100 * n_rows,
        **dict.fromkeys(["overlap", "measures"], 4 * copies + 150 * n_rows),
        "verdicts": (100 if len(shares) > 1 else 2000) * n_rows,
    }
    return {stage: size + 2**26 for stage, size in sizes.items()}


def peak_bytes(params: MapParams, n_rows: int) -> int:
    """The least memory in which a run with resolved `params` works, apart from its data."""
    return kept_bytes(params, n_rows) + max(stage_bytes(params, n_rows).values())


def task_bytes(
    params: MapParams, shape: tuple[int, int], n_values: int, data_bytes: int, task: Task | None
) -> int:
    """The peak of a worker's process in `task`, or in the job's largest.

    The data has `n_values` stored, and takes `data_bytes` where a task loads it.
    """
    early, kept = stage_bytes(params, shape[0]), kept_bytes(params, shape[0])
    sizes = {stage: size + kept for stage, size in early.items()}
    searching = data_bytes + search_bytes(params, shape, n_values)
    for stage in ["index", "pilot", "search", "neighbours"]:
        sizes[stage] = early[stage] + searching
    for stage in ["affinities", "repeat"] * (params.method == "exact"):
        sizes[stage] += searching
    sums = min(_USUAL_GROUPS * shape[1], MOST_MARKER_VALUES) * (params.metric != "precomputed")
    changed = 16 * n_values * (params.preprocess == "arcsinh")
    sizes["verdicts"] += data_bytes + changed + 48 * min(sums, shape[0] // 5 * shape[1])
    own = sizes[task.stage] if task else max(sizes.values())
    return PROCESS_BYTES + own


def _building_bytes(params: MapParams, n_rows: int, perplexity: float) -> int:
    """Thinning leaves about a link for each unit of perplexity. The first rows' are kept whole."""
    if params.method == "exact":
        return 10 * n_rows**2
    whole = min(n_rows, 40_000) * min(n_rows, 3 * perplexity)
    return int(28 * (n_rows * perplexity + whole))


def matrix_bytes(params: MapParams, n_rows: int) -> int:
    """The room that the distance matrix takes in the store."""
    return 4 * n_rows**2 if Tiling.of(params, n_rows) else 0


def bytes_for_tasks(params: MapParams, n_rows: int, room: int, n_threads: int) -> int:
    """How much the tasks that one process runs at once may take together."""
    present = min(memory_bytes(), psutil.virtual_memory().available)
    return int(min(present - kept_bytes(params, n_rows, room), n_threads * _BYTES_PER_THREAD))


def local_room() -> int:
    return min(_LOCAL_ROOM, memory_bytes() // 8)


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
            + 22 * n_rows * (components or COUNTS_COMPONENTS)
        )
    changed = 0 if params.preprocess == "none" else 16 * n_values
    # Each axis is as long as a row, and several threads hold a set of them. Large data is sketched.
    axes = min(n_rows, width, 10 + max(components, 64 if n_rows > 10_000 else params.n_components))
    sets = 3 + min(os.cpu_count() or 1, 1 + n_values // 2**19, 1 + n_rows // 256)
    if components:
        return changed + 8 * sets * width * axes + 18 * n_rows * components
    copies = 9 if width <= 128 else 4  # narrow rows are also stored cell by cell
    written_out = (
        0 if params.metric in SPARSE_METRICS or n_values == n_rows * width else 8 * n_rows * width
    )
    return changed + 8 * sets * width * axes + copies * n_values + written_out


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
    free, lists = shutil.disk_usage(folder).free, list_bytes(params, n_rows)
    if not is_roomy(params, n_rows, WORKER_ROOM) and 2 * lists > free:
        raise InputError(
            f"The neighbours and affinities need {_gib(2 * lists)} on disk, and "
            f"{_gib(free)} is free: make room, or keep the run elsewhere."
        )
    if (needed := matrix_bytes(params, n_rows)) > free:
        raise InputError(
            f"The distance matrix needs {_gib(needed)} on disk, and {_gib(free)} is free: "
            "use consensus='landmark', or make room."
        )


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
