"""Which tasks carry out a plan, and what each is handed. Light enough for the API to import.

    neighbours ─ affinities ─┬ repeats ─┬ median ─ classical MDS ─ metric MDS ─ consensus ─┐
                             │          └ best ─ best refined ─────────────────────────────┤
                             └ spectral ───────────────────────────────────────────────────┤
    neighbours ─ clusters ──────────── verdicts ─ comparison ─ summary and measures ───────┘

A task's name holds whatever its output depends on that a revision can change. So resuming,
recovering, adding repeats and changing the labels are one operation: run what is not done.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Literal, TypeAlias

from tsnemble.params import MapParams
from tsnemble.pipeline.tiling import Tiling
from tsnemble.plan import Member, Plan
from tsnemble.progress import StageProgress
from tsnemble.store.run import INPUTS, Run

# A task, several of one stage, or the name of an output that came with the request.
Input: TypeAlias = "Task | list[Task] | str | None"
# The user's rows, ready for the search; the same as they were given; the distance matrix.
Uses: TypeAlias = tuple[Literal["data", "features", "matrix"], ...]


@dataclass(frozen=True, eq=False)
class Task:
    """A call of the function `stage`, whose keyword arguments are `inputs` and `uses`."""

    stage: str
    key: tuple[int | str, ...] = ()  # tells it from the stage's other tasks
    inputs: Mapping[str, Input] = field(default_factory=dict)
    uses: Uses = ()
    index: int = 0  # among its stage's tasks in this plan
    weight: float = 1.0  # its work, roughly, in maps

    @cached_property
    def name(self) -> str:
        return task_name(self.stage, *self.key)

    @cached_property
    def needs(self) -> set[str]:
        """The tasks that must be done first."""
        lists = (each if isinstance(each, list) else [each] for each in self.inputs.values())
        return {task.name for tasks in lists for task in tasks if isinstance(task, Task)}


def task_name(stage: str, *key: int | str) -> str:
    return "-".join(map(str, [stage, *key]))


def repeat_name(index: int) -> str:
    return task_name("repeat", index)


def last_task(revision: int) -> str:
    """Once this is done, the revision has a result."""
    return task_name("verdicts", revision)


def supplied_outputs(plan: Plan) -> list[str]:
    """What came with the requests. No task can compute these again."""
    return [name for name in (INPUTS, plan.labels, plan.shown, plan.compare) if name]


def tasks_of(run: Run) -> list[Task]:
    """Every task of a run's plan, the most urgent first. Each comes after those that it needs."""
    plan, params, size = run.plan, run.params, run.plan.size
    neighbours = Task("neighbours", uses=("data",))
    of_all_pairs: Uses = ("data",) if params.method == "exact" else ()
    affinities = Task("affinities", (), {"neighbours": neighbours}, of_all_pairs, weight=0.5)
    graph: dict[str, Input] = {"neighbours": neighbours, "affinities": affinities}

    def repeat(index: int, member: Member) -> Task:
        starts: dict[str, Input] = {"pca": neighbours, "supplied": INPUTS}
        inputs = graph | {"start": starts.get(member.init)}
        return Task("repeat", (index,), inputs, of_all_pairs if params.varies else (), index)

    repeats = [repeat(*numbered) for numbered in enumerate(plan.members)]
    between, maps = list[Task](), {"embedding": repeats[0]}
    if size > 1:
        between, maps = _combining(repeats, graph, params, run.shape[0])
    main = next(iter(maps.values()))

    measured: dict[str, Input] = {"neighbours": neighbours, "repeats": repeats}
    measures = Task("measures", (size,), measured | {"main": main}, weight=0.03 * size)
    summary = Task("summary", (size,), {**graph, "repeats": repeats, **maps}, weight=0.1)
    ends, comparison = [measures, summary], None
    if plan.compare:
        both: dict[str, Input] = graph | {"main": main, "theirs": plan.compare}
        ends.append(comparison := Task("comparison", (size, plan.compare), both, weight=0.1))
    judged = measured | {"measures": measures, "summary": summary, "comparison": comparison}
    clusters = Task("clusters", (), {"neighbours": neighbours}, weight=0.5)
    judged |= {"clusters": clusters, "labels": plan.labels}
    verdicts = Task("verdicts", (plan.revision,), judged, ("features",), weight=0.04 * size)
    return [neighbours, affinities, *repeats, *between, clusters, *ends, verdicts]


def _combining(
    repeats: list[Task], graph: dict[str, Input], params: MapParams, n_rows: int
) -> tuple[list[Task], dict[str, Task]]:
    """The tasks that make an ensemble of the repeats, and its maps by name, the main one first."""
    key, tiling = (len(repeats),), Tiling.of(params, n_rows)
    weight = max(0.1, tiling.n_columns / 6000)
    of_repeats: dict[str, Input] = {"repeats": repeats}

    def on_matrix(stage: str, **inputs: Input) -> Task:
        return Task(stage, key, of_repeats | inputs, ("matrix",), weight=weight)

    medians = [
        Task("median", (*key, index), of_repeats, ("matrix",), index, weight / tiling.n_tasks)
        for index in range(tiling.n_tasks)
    ]
    classical = on_matrix("classical_mds", tiles=medians)
    metric = on_matrix("metric_mds", start=classical)
    consensus = Task("consensus", key, graph | of_repeats | {"start": metric})
    best = Task("best", key, of_repeats, weight=0.01)
    refined = Task("best_refined", key, graph | {"start": best})
    spectral = Task("spectral", (), graph)
    tasks = [*medians, classical, metric, consensus, best, refined, spectral]
    maps = consensus, best, refined, spectral, classical, metric
    return tasks, {task.stage: task for task in maps}


def ready(tasks: Iterable[Task], done: Set[str]) -> list[Task]:
    """The tasks that are not done, and need nothing that is not, however indirectly."""
    settled: set[str] = set()
    due = []
    for task in tasks:  # each comes after what it needs
        if settled.issuperset(task.needs):
            if task.name in done:
                settled.add(task.name)
            else:
                due.append(task)
    return due


def progress_of(
    tasks: list[Task], done: Set[str], running: Mapping[str, float]
) -> list[StageProgress]:
    """Progress by stage. `running` gives the share of each running task that is done."""
    whole, stages = sum(task.weight for task in tasks), []
    for stage, group in groupby(tasks, lambda task: task.stage):
        members = list(group)
        shares = [1 if task.name in done else running.get(task.name, 0) for task in members]
        finished = sum(task.name in done for task in members)
        weight = sum(task.weight for task in members) / whole
        stages.append(
            StageProgress(stage, finished, len(members), sum(shares) / len(shares), weight)
        )
    return stages
