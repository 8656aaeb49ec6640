"""What the service and its clients say to each other."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tsnemble.params import EnsembleParams, Kind, MapParams
from tsnemble.progress import StageProgress

ID_PATTERN = "^[0-9a-f]{20}$"
Id = Annotated[str, Field(pattern=ID_PATTERN, examples=["01a2b3c4d5e6f708192a"])]
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class _Request(_Model):
    model_config = ConfigDict(extra="forbid")


class _RemoteParams(_Request):
    """What differs on a server: a map is a dataset's id, and the cores are its own."""

    init: Literal["pca", "random", "spectral"] | Id = "pca"
    """pca, random, spectral, or the id of a dataset that holds a single map's start."""
    compare: Id | None = None
    """The id of a dataset that holds another map of the same rows, to score beside ours."""
    n_jobs: int | None = Field(None, exclude=True)
    """Accepted and ignored: the server decides."""
    verbose: int = Field(0, exclude=True)
    """Accepted and ignored: the job's status gives its progress."""


class EmbeddingJobParams(_RemoteParams, MapParams):
    """What decides one map."""


class EnsembleJobParams(_RemoteParams, EnsembleParams):
    """What decides an ensemble and its consensus."""


class EmbeddingRequest(_Request):
    kind: Literal["embedding"]
    dataset: Id
    params: EmbeddingJobParams = Field(default_factory=EmbeddingJobParams)


class EnsembleRequest(_Request):
    kind: Literal["ensemble"]
    dataset: Id
    params: EnsembleJobParams = Field(default_factory=EnsembleJobParams)


JobRequest = EmbeddingRequest | EnsembleRequest


class MoreRepeats(_Request):
    n_repeats: int = Field(ge=1, examples=[10])
    """How many repeats to add."""


class DatasetInfo(_Model):
    id: Id
    name: str = Field(examples=["cells.csv"])
    created: datetime
    rows: int
    features: int
    reading: tuple[str, ...] = Field(examples=[["Read 2,700 rows of 50 features."]])
    """What was read and what was left out, in sentences."""
    digest: str
    duplicate_rows: int
    values: Literal["counts", "intensities", "distances"] | None = None
    """What the format says that the values are, which `preprocess="auto"` goes by."""
    objection: str = ""
    """Why a job on it is refused until it chooses `preprocess`, if it is."""
    labels: tuple[str, ...] | None = None
    """The names of its label columns."""
    shown: tuple[str, ...] = ()
    """The names of the columns that are carried into a job's CSV and report."""
    options: dict[str, Any] = {}
    """The reader's options that were chosen, with the name of any labels file."""


class JobStatus(_Model):
    id: Id
    kind: Kind
    dataset: Id
    name: str
    """The name of the dataset's file."""
    options: dict[str, Any] = {}
    """The reader's options that its dataset was uploaded with."""
    labels: tuple[str, ...] = ()
    """The names of the label columns that it judges."""
    rows: int
    features: int = 0
    params: dict[str, Any]
    """With the seed and every default filled in."""
    revision: int = 1
    """Grows when repeats are added or the labels are changed. Cancelling that work undoes it."""
    result_revision: int | None = None
    """The newest revision that has succeeded. Its result is offered whatever the state is now."""
    result_repeats: int | None = None
    """How many repeats that result has."""
    created: datetime
    ended: datetime | None = None
    state: State
    progress: float
    """The share of the work that is done, from 0 to 1."""
    stages: list[StageProgress]
    error: str | None = None
    """Why the job failed."""
    bad_input: bool = False
    """Whether it failed for its data or parameters, so that it would fail again."""

    @property
    def has_ended(self) -> bool:
        return self.state not in ("queued", "running")


class _Page(_Model):
    total: int
    next: Id | None
    """Pass this as `before` for the next page."""


class JobPage(_Page):
    items: list[JobStatus]


class DatasetPage(_Page):
    items: list[DatasetInfo]


class MapPoints(_Model):
    """A map, with its rows in the input's order."""

    ids: list[str | int | float | bool]
    labels: list[str | int | float | bool] | None
    points: list[list[float]]


class PlacedRows(_Model):
    columns: dict[str, list[str | int | float | bool | None]]
    """As in `placed.csv`: `id`, the map's axes, `novelty`, and any labels and shown columns."""


class DistanceRows(_Model):
    start: int
    stop: int
    distances: list[list[float]]


class ServiceInfo(_Model):
    version: str
    needs_token: bool
    max_upload_bytes: int


class Problem(_Model):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """A sentence that names the cause."""
