"""The stages that check the maps against each other and against the data."""

import numpy as np

from tsnemble.grouping import Grouping
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.measures import layouts
from tsnemble.numerics.measures.groups import evidence, survey
from tsnemble.numerics.measures.recall import faithfulness
from tsnemble.numerics.measures.stability import neighbour_overlap, neighbours_compared
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.matrix_stages import scales
from tsnemble.pipeline.tasks import Task, task_name
from tsnemble.pipeline.workspace import Workspace
from tsnemble.store.run import INPUTS, Output


def measures(work: Workspace, task: Task, threads: Threads) -> Output:
    """What is known of each row, and of the ensemble as a whole. Labels play no part."""
    neighbours = work.affinities.neighbours
    main = work.run.array(task_name("consensus", task.size) if task.size else "embedding", "map")
    arrays = {"faithfulness": faithfulness(neighbours, main, threads)}
    if not task.size:
        return Output(arrays)

    params = work.ensemble(task.size)
    repeats = work.repeats(params)
    k = neighbours_compared(len(main))
    overlap = neighbour_overlap(repeats, k, threads)
    turns = np.stack(threads.map(lambda y: layouts.turn_onto(y, main), zip(repeats)))
    distances = np.stack([layouts.pair_distances(y) for y in repeats])
    alike = layouts.correlations(distances)
    np.fill_diagonal(alike, 0)
    scaled = distances * scales(work, params)[:, None]
    between = float(np.ptp(overlap.by_half, axis=0).mean(dtype=np.float64))
    facts = {
        "k": k,
        "neighbours": overlap.by_repeat.tolist(),
        "layout": (alike.sum(axis=1) / (task.size - 1)).tolist(),
        "halves_layout": layouts.between_halves(scaled, params.statistic),
        "halves_stability": None if np.isnan(between) else between,
    }
    arrays |= {"stability": overlap.by_point, "wander": layouts.wander(repeats, turns)}
    return Output({**arrays, "turns": turns}, facts)


def groups(work: Workspace, task: Task, threads: Threads) -> Output:
    """The evidence on each labelled group, from every repeat and from the data."""
    grouping = Grouping.of(work.run.array_if_any(INPUTS, "labels"))
    if not grouping.names:
        return Output()
    codes, neighbours = grouping.codes, work.affinities.neighbours
    if task.size:
        maps = list(work.repeats(work.ensemble(task.size)))
    else:
        maps = [work.run.array("embedding", "map")]
    k = neighbours.shape[1]
    surveys = threads.map(lambda y: survey(y, codes, k, threads), zip(maps), reporting=True)
    arrays = evidence(surveys, neighbours, codes)
    if (theirs := given_map(work)) is not None:
        other = survey(layouts.resized(theirs, 1), codes, k, threads)
        arrays |= {"one_piece_in_compare": other.one_piece, "apart_in_compare": other.apart}
    return Output(arrays)


def given_map(work: Workspace) -> Floats | None:
    """The map that the user gave to compare."""
    given: Floats | None = work.run.array_if_any(INPUTS, "compare")
    return given
