"""What the service and its clients say to each other.

In the examples, `client` is a `Client`, `data` an upload of 150 rows, and `job` an ensemble on it.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from tsnemble.params import EnsembleParams, Kind, MapParams
from tsnemble.progress import StageProgress
from tsnemble.sdk.documented import Documented

ID_PATTERN = "^[0-9a-f]{20}$"
Id = Annotated[str, Field(pattern=ID_PATTERN, examples=["01a2b3c4d5e6f708192a"])]
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class _Request(Documented):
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
    """What decides one map.

    Example:
        >>> EmbeddingJobParams(perplexity=10).metric
        'euclidean'
    """


class EnsembleJobParams(_RemoteParams, EnsembleParams):
    """What decides an ensemble and its consensus.

    Example:
        >>> EnsembleJobParams().n_repeats
        10
    """


class EmbeddingRequest(_Request):
    """A request for one map.

    Example:
        >>> request = EmbeddingRequest(kind="embedding", dataset=data.id)
    """

    kind: Literal["embedding"]
    """Tells the two requests apart."""
    dataset: Id
    """The upload to map."""
    params: EmbeddingJobParams = Field(default_factory=EmbeddingJobParams)
    """Those that are left out take their defaults."""


class EnsembleRequest(_Request):
    """A request for an ensemble.

    Example:
        >>> request = EnsembleRequest(kind="ensemble", dataset=data.id, params={"n_repeats": 5})
    """

    kind: Literal["ensemble"]
    """Tells the two requests apart."""
    dataset: Id
    """The upload to map."""
    params: EnsembleJobParams = Field(default_factory=EnsembleJobParams)
    """Those that are left out take their defaults."""


JobRequest = EmbeddingRequest | EnsembleRequest


class MoreRepeats(_Request):
    """A request to extend an ensemble.

    Example:
        >>> MoreRepeats(n_repeats=10).model_dump()
        {'n_repeats': 10}
    """

    n_repeats: int = Field(ge=1, examples=[10])
    """How many repeats to add."""


class DatasetInfo(Documented):
    """An upload, as `Client.upload` returns it.

    Example:
        >>> data.rows
        150
    """

    id: Id
    """Names it in a request."""
    name: str = Field(examples=["cells.csv"])
    """The name of its file."""
    created: datetime
    """When it was uploaded."""
    rows: int
    """How many cells or samples it has."""
    features: int
    """How many columns are mapped."""
    reading: tuple[str, ...] = Field(examples=[["Read 2,700 rows of 50 features."]])
    """What was read and what was left out, in sentences."""
    digest: str
    """A checksum of its values."""
    duplicate_rows: int
    """How many rows are copies of another."""
    values: Literal["counts", "intensities", "distances"] | None = None
    """What the format says that the values are, which `preprocess="auto"` goes by."""
    objection: str = ""
    """Why a job on it is refused until it chooses `preprocess`, if it is."""
    labels: tuple[str, ...] | None = None
    """The names of its label columns."""
    shown: tuple[str, ...] = ()
    """The names of the columns that are carried into a job's CSV and report."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The reader's options that were chosen, with the name of any labels file."""


class JobStatus(Documented):
    """How a job is doing, as `Job.status` returns it.

    Example:
        >>> job.wait().state
        'succeeded'
    """

    id: Id
    """Finds the job again."""
    kind: Kind
    """One map, or an ensemble."""
    dataset: Id
    """The upload that it maps."""
    name: str
    """The name of the dataset's file."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The reader's options that its dataset was uploaded with."""
    labels: tuple[str, ...] = ()
    """The names of the label columns that it judges."""
    rows: int
    """How many cells or samples it maps."""
    features: int = 0
    """How many columns they have."""
    params: dict[str, Any]
    """With the seed and every default filled in."""
    revision: int = 1
    """Grows when repeats are added or the labels are changed. Cancelling that work undoes it."""
    result_revision: int | None = None
    """The newest revision that has succeeded. Its result is offered whatever the state is now."""
    result_repeats: int | None = None
    """How many repeats that result has."""
    created: datetime
    """When it was submitted."""
    ended: datetime | None = None
    """When this revision ended."""
    state: State
    """One of queued, running, succeeded, failed and cancelled."""
    progress: float
    """The share of the work that is done, from 0 to 1."""
    stages: list[StageProgress]
    """The progress of each stage."""
    error: str | None = None
    """Why the job failed."""
    bad_input: bool = False
    """Whether it failed for its data or parameters, so that it would fail again."""

    @property
    def has_ended(self) -> bool:
        """Whether it is neither queued nor running."""
        return self.state not in ("queued", "running")


class _Page(Documented):
    total: int
    """How many there are on all pages."""
    next: Id | None
    """Pass this as `before` for the next page."""


class JobPage(_Page):
    """One page of the list of jobs.

    Example:
        >>> page = JobPage(items=[job.status()], total=1, next=None)
    """

    items: list[JobStatus]
    """The newest first."""


class DatasetPage(_Page):
    """One page of the list of uploads.

    Example:
        >>> page = DatasetPage(items=[data], total=1, next=None)
    """

    items: list[DatasetInfo]
    """The newest first."""


class MapPoints(Documented):
    """A map, with its rows in the input's order.

    Example:
        >>> points = MapPoints(ids=["cell1"], labels=None, points=[[0.5, -2.0]])
    """

    ids: list[str | int | float | bool]
    """Each row's id, or else its number."""
    labels: list[str | int | float | bool] | None
    """Each row's label, if the job has labels."""
    points: list[list[float]]
    """Each row's place on the map."""


class PlacedRows(Documented):
    """New rows on a job's map.

    Example:
        >>> placed = PlacedRows(columns={"id": [0], "x": [0.5], "y": [-2.0], "novelty": [0.1]})
    """

    columns: dict[str, list[str | int | float | bool | None]]
    """As in `placed.csv`: `id`, the map's axes, `novelty`, and any labels and shown columns."""


class DistanceRows(Documented):
    """Some rows of the matrix of median distances.

    Example:
        >>> rows = DistanceRows(start=0, stop=1, distances=[[0.0, 1.5]])
    """

    start: int
    """The first row, counted from 0."""
    stop: int
    """The row after the last."""
    distances: list[list[float]]
    """From each of these rows to every row."""


class ServiceInfo(Documented):
    """A server, as `Client.about` returns it.

    Example:
        >>> client.about().max_upload_bytes > 0
        True
    """

    version: str
    """Its release of tsnemble."""
    needs_token: bool
    """Whether requests must carry a token."""
    max_upload_bytes: int
    """The largest upload that it takes."""


class Problem(Documented):
    """An RFC 9457 problem document.

    Example:
        >>> problem = Problem(title="Not Found", status=404, detail="There is no job 7.")
    """

    type: str = "about:blank"
    """Always about:blank: the status says what kind of problem it is."""
    title: str
    """The name of the HTTP status."""
    status: int
    """Its number."""
    detail: str
    """A sentence that names the cause."""
