"""The last stage: every map turned onto the main one, with all the scores in one place."""

from typing import Any

from tsnemble.numerics.geometry import aligned
from tsnemble.numerics.team import Team
from tsnemble.params import EnsembleParams
from tsnemble.pipeline.graph import Task, task_name
from tsnemble.pipeline.map_stages import best_repeat, scores
from tsnemble.pipeline.matrix_stages import scales
from tsnemble.pipeline.seeds import repeat_seed
from tsnemble.pipeline.workspace import Workspace
from tsnemble.store.run import Output


def summary(work: Workspace, task: Task, team: Team) -> Output:
    run, params = work.run, work.run.params(task.size)
    facts: dict[str, Any] = {"notes": _notes(run.facts("affinities"))}
    if not isinstance(params, EnsembleParams):
        maps = {"embedding": run.array("embedding", "map")}
        return Output(maps, facts | {"maps": {"embedding": run.facts("embedding")}})

    size = params.n_repeats
    sources = {
        "consensus": task_name("consensus", size),
        "best": best_repeat(work, params),
        "best_refined": task_name("best_refined", size),
        "spectral": "spectral",
        "classical_mds": task_name("classical_mds", size),
        "metric_mds": task_name("metric_mds", size),
    }
    main = run.array(sources["consensus"], "map")
    maps = {name: aligned(run.array(source, "map"), main) for name, source in sources.items()}
    maps["consensus"] = main
    repeats = {task_name("repeat", r): task_name("repeat", r) for r in range(size)}
    facts["maps"] = {name: run.facts(source) for name, source in (sources | repeats).items()}
    # Scored here rather than where they are made, which would keep the consensus waiting.
    layouts, alpha = ["classical_mds", "metric_mds"], facts["maps"]["consensus"]["alpha"]
    scored = team.map(lambda name: scores(work, maps[name], alpha, team), zip(layouts))
    facts["maps"] |= dict(zip(layouts, scored, strict=True))
    facts["scales"] = scales(work, params).tolist()
    facts["seeds"] = [repeat_seed(params, r) for r in range(size)]
    return Output(maps, facts)


def _notes(affinities: dict[str, Any]) -> list[str]:
    notes = list(affinities["warnings"])
    if (pieces := affinities["n_pieces"]) > 1:
        notes.append(
            f"The neighbour graph is in {pieces:,} pieces with no link between them, so the gaps "
            "between those pieces on the map mean nothing."
        )
    return notes
