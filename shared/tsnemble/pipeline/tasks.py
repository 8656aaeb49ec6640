"""Which tasks carry out a plan, and what each is handed. Light enough for the API to import.

    neighbours ─ affinities ─┬ repeats ─┬ median ─ classical MDS ─ metric MDS ─ consensus ─┐
                             │          └ best ─ best refined ─────────────────────────────┤
                             └ spectral ───────────────────────────────────────────────────┤
    neighbours ─ clusters ──────────── verdicts ─ comparison ─ summary and measures ───────┘

Long stages hand most of their work to *parts*: one for each share of the rows, or for each repeat.
In a large run each part is a task. In a small one it is inline: the stage just calls it.

A task's name holds whatever its output depends on that a revision can change. So resuming,
recovering, adding repeats and changing the labels are one operation: run what is not done.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Literal, TypeAlias, cast

from tsnemble.params import MapParams
from tsnemble.pipeline.shares import shares_of
from tsnemble.pipeline.tiling import Tiling
from tsnemble.plan import Member, Plan
from tsnemble.progress import StageProgress
from tsnemble.store.run import INPUTS, Run

# A task, several of one stage, or the name of an output that came with the request.
Input: TypeAlias = "Task | list[Task] | str | None"
# The user's rows, ready for the search; the same if asked for; as they were given; the distances.
Uses: TypeAlias = tuple[Literal["data", "load_data", "features", "matrix"], ...]


@dataclass(frozen=True, eq=False)
class Task:
    """A call of the function `stage`, whose keyword arguments are `inputs` and `uses`."""

    stage: str
    key: tuple[int | str, ...] = ()  # tells it from the stage's other tasks
    inputs: Mapping[str, Input] = field(default_factory=dict)
    uses: Uses = ()
    index: int = 0  # among its stage's tasks in this plan
    weight: float = 1.0  # its work, roughly, in maps
    part: bool = False  # it returns any record, which only the tasks that take it understand
    inline: bool = False  # and it is computed by each of those, so it is not stored

    @cached_property
    def name(self) -> str:
        return task_name(self.stage, *self.key)

    @cached_property
    def needs(self) -> set[str]:
        """The tasks that must be done first."""
        lists = (each if isinstance(each, list) else [each] for each in self.inputs.values())
        given = [task for tasks in lists for task in tasks if isinstance(task, Task)]
        return {name for task in given for name in (task.needs if task.inline else [task.name])}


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


def search_shares(params: MapParams, n_rows: int) -> list[slice]:
    """Distances that are given need no search."""
    return [slice(0, n_rows)] if params.metric == "precomputed" else shares_of(n_rows)


def tasks_of(run: Run) -> list[Task]:
    """Every task of a run's plan, the most urgent first. Each comes after those that it needs."""
    plan, params, n_rows = run.plan, run.params, run.shape[0]
    of_all_pairs: Uses = ("data",) if params.method == "exact" else ()
    linking, graph = _linking(params, n_rows, of_all_pairs)

    def repeat(index: int, member: Member) -> Task:
        starts: dict[str, Input] = {"pca": graph["neighbours"], "supplied": INPUTS}
        inputs = graph | {"start": starts.get(member.init)}
        return Task("repeat", (index,), inputs, of_all_pairs if params.varies else (), index)

    repeats = [repeat(*numbered) for numbered in enumerate(plan.members)]
    between, maps = list[Task](), {"embedding": repeats[0]}
    if plan.size > 1:
        between, maps = _combining(repeats, graph, params, n_rows)
    every = [*linking, *repeats, *between, *_checking(plan, n_rows, graph, repeats, maps)]
    return [task for task in every if not task.inline]


def _parts(
    stage: str,
    key: tuple[int | str, ...],
    inputs: list[dict[str, Input]],
    weight: float,
    inline: bool,
    uses: Uses = (),
) -> list[Task]:
    """One part for each of `inputs`. They share the `weight`."""
    return [
        Task(stage, (*key, index), own, uses, index, weight / len(inputs), True, inline)
        for index, own in enumerate(inputs)
    ]


def _linking(params: MapParams, n_rows: int, uses: Uses) -> tuple[list[Task], dict[str, Input]]:
    """The tasks that make the neighbour graph, and the two that every map takes."""
    count = len(search_shares(params, n_rows))
    small, loading = count == 1, cast(Uses, ("load_data",))
    index = Task("index", uses=loading, weight=0.2, part=True, inline=small)
    pilot = Task("pilot", (), {"index": index}, loading, weight=0.1, part=True, inline=small)
    searches = _parts("search", (), [{"index": index}] * count, 0.6, small, loading)
    found: dict[str, Input] = {"index": index, "pilot": pilot, "shares": searches}
    neighbours = Task("neighbours", (), found, loading, weight=1 if small else 0.1)
    lists: dict[str, Input] = {"neighbours": neighbours}
    shares = _parts("calibration", (), [lists] * (0 if uses else count), 0.1, small)
    affinities = Task("affinities", (), lists | {"shares": shares}, uses, weight=0.2)
    tasks = [index, pilot, *searches, neighbours, *shares, affinities]
    return tasks, lists | {"affinities": affinities}


def _combining(
    repeats: list[Task], graph: dict[str, Input], params: MapParams, n_rows: int
) -> tuple[list[Task], dict[str, Task]]:
    """The tasks that make an ensemble of the repeats, and its maps by name, the main one first."""
    key, of_repeats = (len(repeats),), dict[str, Input](repeats=repeats)
    if tiling := Tiling.of(params, n_rows):
        weight, count = max(0.1, n_rows / 6000), tiling.n_tasks
        first = [
            Task("median", (*key, index), of_repeats, ("matrix",), index, weight / count)
            for index in range(count)
        ]
        classical = Task("classical_mds", key, {"tiles": first}, ("matrix",), weight=weight)
        metric = Task(
            "metric_mds", key, of_repeats | {"start": classical}, ("matrix",), weight=weight
        )
    else:
        first = _parts("placing", key, [of_repeats] * len(shares_of(n_rows)), 0.2, inline=False)
        classical = Task("classical_mds", key, {"shares": first}, weight=0.01)
        metric = Task("metric_mds", key, {"shares": first}, weight=0.01)
    consensus = Task("consensus", key, graph | of_repeats | {"start": metric})
    best = Task("best", key, of_repeats, weight=0.01)
    refined = Task("best_refined", key, graph | {"start": best})
    spectral = Task("spectral", (), graph)
    tasks = [*first, classical, metric, consensus, best, refined, spectral]
    maps = consensus, best, refined, spectral, classical, metric
    return tasks, {task.stage: task for task in maps}


def _checking(
    plan: Plan, n_rows: int, graph: dict[str, Input], repeats: list[Task], maps: dict[str, Task]
) -> list[Task]:
    """The tasks that measure and judge. The short ones come last, to fill the gaps at the end."""
    size, count, main = plan.size, len(shares_of(n_rows)), next(iter(maps.values()))
    small, lists = count == 1, dict[str, Input](neighbours=graph["neighbours"])
    borders = Task("borders", (), lists, weight=0.1, part=True, inline=small)
    clusters = Task("clusters", (), {"borders": borders}, weight=0.5)

    of_repeats: dict[str, Input] = {"repeats": repeats}
    overlaps = _parts("overlap", (size,), [of_repeats] * count * (size > 1), 0.05 * size, small)
    measured: dict[str, Input] = lists | of_repeats | {"main": main, "shares": overlaps}
    measures = Task("measures", (size,), measured, weight=0.1 + small * 0.03 * size)
    summary = Task("summary", (size,), {**graph, **of_repeats, **maps}, weight=0.1)
    ends, comparison = [measures, summary], None
    if plan.compare:
        both: dict[str, Input] = graph | {"main": main, "theirs": plan.compare}
        ends.append(comparison := Task("comparison", (size, plan.compare), both, weight=0.1))

    groups: dict[str, Input] = lists | {"clusters": clusters, "labels": plan.labels}
    key = (plan.labels or "clusters",)
    bordered = groups | {"borders": borders}
    relations = Task("relations", key, bordered, weight=0.1, part=True, inline=small)
    surveys = _parts("survey", key, [groups | {"repeat": x} for x in repeats], 0.03 * size, small)
    judged: dict[str, Input] = groups | of_repeats | {"measures": measures, "summary": summary}
    judged |= {"comparison": comparison, "relations": relations, "surveys": surveys}
    weight = 0.1 + small * 0.03 * size
    verdicts = Task("verdicts", (plan.revision,), judged, ("features",), weight=weight)
    return [borders, clusters, *overlaps, relations, *surveys, *ends, verdicts]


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
