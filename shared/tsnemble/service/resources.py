"""What a task needs, which decides its class, and which tasks can run together."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from tsnemble.params import COUNTS_COMPONENTS, DEFAULT_PERPLEXITY, SPARSE_METRICS
from tsnemble.pipeline import limits
from tsnemble.pipeline.tasks import Task
from tsnemble.service.stored_job import StoredJob

# Work is counted in rows mapped once at the default settings: some 30,000 a second on one core.
_SMALL_WORK = 60_000
_SMALL_BYTES, _LARGE_BYTES = 2**30, 4 * 2**30
# Each of these costs about as much as one such row.
_ITERATIONS = 500
_EXACT_PAIRS = 1_000  # in every iteration
_PREPARED_VALUES = 300
_COMPARED_VALUES, _COMPARED_BY_SCIPY = 500_000, 20_000


class ResourceClass(StrEnum):
    SMALL = "small"  # of a job that takes seconds
    STANDARD = "standard"
    LARGE = "large"  # in memory


@dataclass(frozen=True)
class Need:
    resource_class: ResourceClass
    memory: int = 0  # bytes

    @property
    def is_small(self) -> bool:
        return self.resource_class == ResourceClass.SMALL


def fit_together(needs: Iterable[Need], slots: int, memory: int) -> bool:
    """One small task has a slot of its own. A task that is too large for any company runs alone."""
    sharing = sorted(needs, key=lambda need: need.is_small)
    if sharing and sharing[-1].is_small:
        sharing.pop()
    return len(sharing) <= 1 or (len(sharing) <= slots and sum(n.memory for n in sharing) <= memory)


def need_of(job: StoredJob, task: Task, whole_work: float) -> Need:
    values, resident = job.record.n_values, job.record.data_bytes
    memory = limits.task_bytes(job.params, job.run.shape, values, resident, task)
    if whole_work <= _SMALL_WORK and memory <= _SMALL_BYTES:
        return Need(ResourceClass.SMALL, memory)
    return Need(ResourceClass.LARGE if memory > _LARGE_BYTES else ResourceClass.STANDARD, memory)


def work_of(job: StoredJob) -> float:
    """Roughly, all that the job takes: preparing the data, the search, and the maps."""
    params, (rows, columns), values = job.params, job.run.shape, job.record.n_values
    if params.pca_components or params.preprocess == "counts":
        columns = params.pca_components or COUNTS_COMPONENTS
    elif params.metric in SPARSE_METRICS:
        columns = 1 if params.metric == "precomputed" else values // rows
    rate = _COMPARED_VALUES if params.metric in SPARSE_METRICS else _COMPARED_BY_SCIPY
    search = rows * min(rows, 10_000) * columns / rate  # more rows than that are not all compared

    links = max(1, (params.perplexity or 0) / DEFAULT_PERPLEXITY)
    if params.method == "exact":
        links = max(1, rows / _EXACT_PAIRS)
    one_map = rows * links * (params.max_iter or _ITERATIONS) / _ITERATIONS
    return values / _PREPARED_VALUES + search + one_map * sum(task.weight for task in job.tasks)
