"""The parameters of a run, declared and validated once for every interface."""

import math
import secrets
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tsnemble.errors import InputError

MIN_ROWS = 4
DEFAULT_PERPLEXITY = 30.0
RECALL_NEIGHBOURS = 40
COUNTS_GENES, COUNTS_COMPONENTS = 2_000, 50  # what `preprocess="counts"` keeps
NOVEL = 0.99  # a placed row of higher novelty is unlike the mapped ones
FULL_CONSENSUS_ROWS = 6_000  # `consensus="auto"` turns to landmarks above this

Kind = Literal["embedding", "ensemble"]
MetricName = Literal[
    "euclidean", "cosine", "correlation", "manhattan", "precomputed",
    # The rest of scikit-learn's.
    "braycurtis", "canberra", "chebyshev", "cityblock", "dice", "hamming", "haversine", "jaccard",
    "l1", "l2", "mahalanobis", "minkowski", "nan_euclidean", "rogerstanimoto", "russellrao",
    "seuclidean", "sokalsneath", "sqeuclidean", "yule",
]  # fmt: skip
Init = Literal["pca", "random", "spectral", "supplied"]
Preprocess = Literal["auto", "none", "counts", "arcsinh", "standardize"]
Auto = Literal["auto"]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0, le=1000)] | Auto
_LAYOUT_WEIGHT = (
    "a number from 0 to 1,000, or auto: how strongly distances between clusters follow the "
    "data's; 0 is plain t-SNE; auto suits it to the data, and is 0 under the classic schedule"
)
_RECIPES = {"counts": "counts", "intensities": "arcsinh"}
# These metrics ask whether values are zero or equal, which a recipe would destroy.
CATEGORICAL_METRICS = (
    "dice",
    "hamming",
    "jaccard",
    "rogerstanimoto",
    "russellrao",
    "sokalsneath",
    "yule",
)
TAKEN_AS_GIVEN = "precomputed", *CATEGORICAL_METRICS
SCALE_FREE = "seuclidean", "mahalanobis", "canberra"
# Under any other, sparse rows are written out in full.
SPARSE_METRICS = (
    "euclidean", "l2", "minkowski", "nan_euclidean", "sqeuclidean", "manhattan", "l1", "cityblock",
    "cosine", "correlation", "precomputed",
)  # fmt: skip
_Model = TypeVar("_Model", bound=BaseModel)


class Described(Protocol):
    """What is known of data without loading it: see `Dataset`."""

    @property
    def values(self) -> str | None: ...
    @property
    def objection(self) -> str: ...
    @property
    def fewest_entries(self) -> int | None: ...


def linked_neighbours(n_rows: int, perplexity: float) -> int:
    """How many of a row's neighbours attract it."""
    return min(n_rows - 1, math.ceil(3 * perplexity))


def scored_neighbours(n_rows: int) -> int:
    """How many of a row's neighbours its recall is judged on."""
    return min(RECALL_NEIGHBOURS, (n_rows - 1) // 2)


def validated(model: type[_Model], values: Mapping[str, Any]) -> _Model:
    """Build `model`, or say in one sentence what is wrong with the first bad value."""
    try:
        return model(**values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        if name not in model.model_fields:
            raise InputError(f"{name} is not a parameter here.") from None
        allowed, colon, _ = str(model.model_fields[name].description).partition(":")
        if not colon:
            raise InputError(f"{name} is {values[name]!r}. {error.errors()[0]['msg']}.") from None
        raise InputError(f"{name} must be {allowed}, but is {values[name]!r}.") from None


class MapParams(BaseModel):
    """What decides one t-SNE map. Each description completes "<name> must be …" up to its colon."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    kind: ClassVar[Kind] = "embedding"

    n_components: int = Field(
        2, ge=1, le=3, description="1, 2 or 3: the number of dimensions of the map"
    )
    perplexity: float | None = Field(
        None,
        ge=1,
        description="a number from 1 to one less than the rows: roughly how many neighbours each "
        "row has; by default 30, or less with under 91 rows",
    )
    metric: MetricName = Field(
        "euclidean",
        description="the name of a metric: how distances between rows are measured, such as "
        "euclidean, cosine, correlation, manhattan or another of scikit-learn's; precomputed if "
        "the data is a distance matrix or a sparse neighbour graph",
    )
    init: Init = Field(
        "pca",
        description="pca, random, spectral or an array: where a single map starts; an ensemble's "
        "repeats ignore it",
    )
    alpha: Annotated[float, Field(ge=0, le=100)] | Auto = Field(
        1.0,
        description="a number from 0 to 100, or auto to learn it: the kernel's tail weight; 1 is "
        "t-SNE, more gives tighter clusters, and less tears a trajectory less",
    )
    layout_weight: Weight = Field(0.0, description=_LAYOUT_WEIGHT)
    method: Literal["auto", "exact"] = Field(
        "auto",
        description="auto or exact: fast approximate forces, or every pair of rows, for small data",
    )
    schedule: Literal["auto", "classic"] = Field(
        "auto",
        description="auto or classic: the fast optimiser, or the original t-SNE recipe, which "
        "suits a few thousand rows at most",
    )
    early_exaggeration: Annotated[float, Field(ge=1)] | Auto = Field(
        "auto", description="a number of 1 or more, or auto: the factor on attraction at the start"
    )
    learning_rate: Positive | Auto = Field(
        "auto",
        description="a positive number or auto: one step size for all points, in scikit-learn's "
        "units; auto gives each point its own, which is faster",
    )
    max_iter: int | None = Field(
        None,
        ge=1,
        description="a positive whole number: how many iterations to run; by default the schedule "
        "decides",
    )
    preprocess: Preprocess = Field(
        "auto",
        description="auto, none, counts, arcsinh or standardize: what is done to the values "
        "first; auto is counts (normalise, log, PCA) for raw counts in a single-cell file, "
        "arcsinh for a raw FCS file, and otherwise none",
    )
    cofactor: Positive | None = Field(
        None,
        description="a positive number: c in arcsinh(x / c); by default the width of the noise "
        "around zero, and at least 5",
    )
    pca_components: int | None = Field(
        None,
        ge=1,
        description="a positive whole number: reduce the data to this many principal components "
        "first; by default 50 for counts, and otherwise no reduction",
    )
    random_state: int | None = Field(
        None,
        ge=0,
        lt=2**64,
        description="a whole number from 0 to 2**64 - 1: the seed; by default one is drawn and "
        "recorded",
    )
    device: Literal["cpu", "cuda"] = Field(
        "cpu", description="cpu or cuda: where to compute; this release has only cpu"
    )

    @property
    def n_maps(self) -> int:
        """How many members the run's plan has."""
        return 1

    @property
    def varies(self) -> bool:
        """Whether its members differ in their rows and perplexity."""
        return False

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        return validated(cls, values)

    def suited_to(self, data: Described) -> Self:
        """Fill in what follows from the kind of data, or stop at a file that needs a choice."""
        settled: dict[str, Any] = {}
        if data.values == "distances":
            if self.metric not in ("euclidean", "precomputed"):
                raise InputError(
                    f"The data is a neighbour graph, so it takes no {self.metric} metric."
                )
            settled["metric"] = "precomputed"
            if not self.perplexity and (
                entries := data.fewest_entries
            ):  # one may be the row itself
                settled["perplexity"] = max(1.0, min(DEFAULT_PERPLEXITY, (entries - 1) // 3))
        elif self.preprocess == "auto" and self.metric not in TAKEN_AS_GIVEN:
            if data.objection and (data.values or self.metric not in SCALE_FREE):
                raise InputError(data.objection)
            settled["preprocess"] = _RECIPES.get(data.values or "", "none")
        return self.model_copy(update=settled)

    def resolve(self, n_rows: int, n_features: int) -> Self:
        """Refuse what cannot work on data of this shape, and fill in what depends on it."""
        if self.device == "cuda":
            raise InputError("device='cuda' is not available: this release runs on the CPU only.")
        if n_rows < MIN_ROWS:
            raise InputError(
                f"A map needs at least {MIN_ROWS} rows, but the data has {n_rows} sample(s)."
            )
        perplexity = self.perplexity or min(DEFAULT_PERPLEXITY, (n_rows - 1) / 3)
        if perplexity > n_rows - 1:
            raise InputError(
                f"perplexity must be from 1 to {n_rows - 1} for {n_rows} rows, "
                f"but is {perplexity:g}."
            )
        precomputed = self.metric == "precomputed"
        if precomputed and n_rows != n_features:
            raise InputError(
                "metric='precomputed' needs a square distance matrix, "
                f"but this one is {n_rows} × {n_features}."
            )
        if precomputed and self.pca_components:
            raise InputError("pca_components needs features, but metric='precomputed' has none.")
        preprocess = "none" if self.preprocess == "auto" else self.preprocess
        if precomputed and preprocess != "none":
            raise InputError("preprocess needs features, but metric='precomputed' has none.")
        if self.cofactor and preprocess != "arcsinh":
            raise InputError(f"cofactor is for preprocess='arcsinh', but this is {preprocess!r}.")
        if (self.pca_components or 0) > min(n_rows, n_features):
            raise InputError(
                f"pca_components must be at most {min(n_rows, n_features)} for {n_rows} rows "
                f"of {n_features} features, but is {self.pca_components}."
            )
        seed = secrets.randbits(32) if self.random_state is None else self.random_state
        init = "spectral" if precomputed and self.init == "pca" else self.init
        settled: dict[str, Any] = {"perplexity": perplexity, "random_state": seed}
        settled |= {"init": init, "preprocess": preprocess}
        if self.schedule == "classic" and self.layout_weight == "auto":
            settled["layout_weight"] = 0.0
        return self.model_copy(update=settled)


class EnsembleParams(MapParams):
    """What decides an ensemble and its consensus."""

    kind: ClassVar[Kind] = "ensemble"

    n_repeats: int = Field(
        10, ge=2, description="a whole number of 2 or more: how many maps to make"
    )
    layout_weight: Weight = Field("auto", description=_LAYOUT_WEIGHT)
    vary: Literal["auto", "seed"] = Field(
        "auto",
        description="auto or seed: the repeats differ in their seed, rows and perplexity, or in "
        "the seed alone; auto is seed under the classic schedule",
    )
    statistic: Literal["median", "mean"] = Field(
        "median", description="median or mean: how the repeats' distances are combined"
    )
    consensus: Literal["auto", "full", "landmark"] = Field(
        "auto",
        description="auto, full or landmark: use every pair's distance, or only distances to "
        f"landmarks; auto is full up to {FULL_CONSENSUS_ROWS:,} rows",
    )

    @property
    def n_maps(self) -> int:
        return self.n_repeats

    @property
    def varies(self) -> bool:
        return self.vary == "auto"

    def resolve(self, n_rows: int, n_features: int) -> Self:
        if self.init == "supplied":
            raise InputError("init cannot be an array: an ensemble's repeats start at random.")
        settled = {"vary": "seed"} if self.schedule == "classic" else {}
        if self.consensus == "auto":
            settled["consensus"] = "full" if n_rows <= FULL_CONSENSUS_ROWS else "landmark"
        return super().resolve(n_rows, n_features).model_copy(update=settled)


PARAMS: dict[Kind, type[MapParams]] = {"embedding": MapParams, "ensemble": EnsembleParams}
