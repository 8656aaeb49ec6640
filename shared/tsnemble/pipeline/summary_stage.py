"""The last stage: every map turned onto the main one, with all the scores in one place."""

from typing import Any

from tsnemble.numerics.geometry import aligned
from tsnemble.numerics.measures.layouts import resized, usual_radius
from tsnemble.numerics.threads import Threads
from tsnemble.params import EnsembleParams
from tsnemble.pipeline.check_stages import given_map
from tsnemble.pipeline.map_stages import best_repeat, scores
from tsnemble.pipeline.matrix_stages import scales
from tsnemble.pipeline.seeds import repeat_seed
from tsnemble.pipeline.tasks import Task, repeat_names, task_name
from tsnemble.pipeline.workspace import Workspace
from tsnemble.store.run import Output


def summary(work: Workspace, task: Task, threads: Threads) -> Output:
    run, params = work.run, work.run.params(task.size)
    facts: dict[str, Any] = {}
    sources, repeats = {"embedding": "embedding"}, []
    if isinstance(params, EnsembleParams):
        size = params.n_repeats
        sources = {
            "consensus": task_name("consensus", size),
            "best": best_repeat(work, params),
            "best_refined": task_name("best_refined", size),
            "spectral": "spectral",
            "classical_mds": task_name("classical_mds", size),
            "metric_mds": task_name("metric_mds", size),
        }
        repeats = repeat_names(size)
        facts["scales"] = scales(work, params).tolist()
        facts["seeds"] = [repeat_seed(params, r) for r in range(size)]

    (main_name, main), *others = ((name, run.array(s, "map")) for name, s in sources.items())
    maps = {main_name: main} | {name: aligned(y, main) for name, y in others}
    known = {name: run.facts(source) for name, source in sources.items()}
    # Scored here rather than where they are made, which would keep the consensus waiting.
    unscored = {name: y for name, y in maps.items() if "cost" not in known[name]}
    if (theirs := given_map(work)) is not None:
        maps["compare"] = aligned(theirs, main) if theirs.shape == main.shape else theirs
        unscored["compare"] = resized(theirs, usual_radius(main))
    alpha = known[main_name]["alpha"]
    scored = threads.map(lambda y: scores(work, y, alpha, threads), zip(unscored.values()))
    known |= dict(zip(unscored, scored, strict=True))
    known |= {name: run.facts(name) for name in repeats}
    return Output(maps, facts | {"maps": known, "notes": _notes(run.facts("affinities"), known)})


def _notes(affinities: dict[str, Any], maps: dict[str, dict[str, Any]]) -> list[str]:
    notes = list(affinities["warnings"])
    if (pieces := affinities["n_pieces"]) > 1:
        notes.append(
            f"The neighbour graph is in {pieces:,} pieces with no link between them, so the gaps "
            "between those pieces on the map mean nothing."
        )
    if rates := [facts["lowered_rate"] for facts in maps.values() if "lowered_rate" in facts]:
        notes.append(
            f"The learning rate diverged on so few rows, and was lowered to {rates[0]:.3g}."
        )
    return notes
