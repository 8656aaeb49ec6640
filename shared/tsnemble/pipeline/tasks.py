"""Which tasks make a run, and what each needs first. Light enough for the API to import.

    affinities ─┬ repeats ─┬ median tiles ─ classical MDS ─ metric MDS ─ consensus ─ measures ─┐
                │          ├ best refined ─────────────────────────────────────────────────────┤
                │          └ groups ───────────────────────────────────────────────────────────┤
                └ spectral ────────────────────────────────────────────────────────────── summary

A task that depends on the number of repeats has it in its name. So resuming, recovering and adding
repeats are one operation: run what is not done.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import groupby

from tsnemble.params import EnsembleParams, MapParams
from tsnemble.progress import StageProgress

N_LANDMARKS = 256
_TILE_VALUES = 2**22
_MOST_MEDIAN_TASKS = 32


@dataclass(frozen=True)
class Task:
    stage: str
    size: int | None = None  # the number of repeats that it combines
    index: int | None = None  # among its stage's tasks
    needs: tuple[str, ...] = ()
    weight: float = 1.0  # its work, roughly, in maps

    @property
    def name(self) -> str:
        return task_name(self.stage, self.size, self.index)


def task_name(stage: str, *numbers: int | None) -> str:
    return "-".join([stage, *(str(number) for number in numbers if number is not None)])


def repeat_names(size: int) -> list[str]:
    return [task_name("repeat", index) for index in range(size)]


def n_landmarks(n_rows: int) -> int:
    return min(n_rows, N_LANDMARKS)


@dataclass(frozen=True)
class MedianLayout:
    """The distance matrix: every row against every row, or against the landmarks."""

    n_rows: int
    n_columns: int

    @classmethod
    def of(cls, params: EnsembleParams, n_rows: int) -> "MedianLayout":
        return cls(n_rows, n_rows if params.consensus == "full" else n_landmarks(n_rows))

    @property
    def tile_rows(self) -> int:
        return min(self.n_rows, max(1, _TILE_VALUES // self.n_columns))

    @property
    def tiles(self) -> list[tuple[int, int]]:
        starts = range(0, self.n_rows, self.tile_rows)
        return [(start, min(start + self.tile_rows, self.n_rows)) for start in starts]

    @property
    def n_tasks(self) -> int:
        """Task t writes every `n_tasks`-th tile, from tile t on."""
        return min(len(self.tiles), _MOST_MEDIAN_TASKS)


def tasks_of(params: MapParams, n_rows: int) -> list[Task]:
    """Every task of a run with resolved `params`, the most urgent first; the last ends the run."""
    affinities = Task("affinities", weight=1.5)
    if not isinstance(params, EnsembleParams):
        embedding = Task("embedding", needs=_names(affinities))
        checks = [Task(s, needs=_names(embedding), weight=0.02) for s in ("groups", "measures")]
        return [affinities, embedding, *checks, Task("summary", needs=_names(*checks), weight=0.02)]

    size, n_medians = params.n_repeats, MedianLayout.of(params, n_rows).n_tasks
    matrix = n_rows / 6000 if params.consensus == "full" else 0.1
    repeats = [Task("repeat", None, index, _names(affinities)) for index in range(size)]
    all_repeats = _names(*repeats)
    medians = [Task("median", size, t, all_repeats, matrix / n_medians) for t in range(n_medians)]
    classical = Task("classical_mds", size, needs=_names(*medians), weight=matrix)
    metric = Task("metric_mds", size, needs=_names(classical), weight=matrix)
    consensus = Task("consensus", size, needs=_names(metric))
    best_refined = Task("best_refined", size, needs=all_repeats)
    spectral = Task("spectral", needs=_names(affinities))
    groups = Task("groups", size, needs=all_repeats, weight=0.04 * size)
    measures = Task("measures", size, needs=_names(consensus), weight=0.03 * size)
    ends = [best_refined, spectral, groups, measures]
    summary = Task("summary", size, needs=_names(consensus, *ends), weight=0.1)
    chain = [*medians, classical, metric, consensus]
    return [affinities, *repeats, *chain, *ends, summary]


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


def _names(*tasks: Task) -> tuple[str, ...]:
    return tuple(task.name for task in tasks)
