"""How parameters turn data into neighbours, in the stages and in `TSNE` alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.dataset.matrix import dense
from tsnemble.dataset.scales import dominant_columns, far_rows
from tsnemble.dataset.values import Indexable, LogNormalised
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles
from tsnemble.numerics.neighbours.dense import WHITENED
from tsnemble.numerics.neighbours.lists import Lists
from tsnemble.numerics.neighbours.metrics import Metric, needs_dense_rows, space_of
from tsnemble.numerics.neighbours.pca import Projection
from tsnemble.numerics.neighbours.precomputed import looks_like_distances
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.preprocessing.counts import Counts
from tsnemble.numerics.preprocessing.scaling import Arcsinh, Standardize
from tsnemble.numerics.threads import Threads
from tsnemble.params import SCALE_FREE, TAKEN_AS_GIVEN, MapParams, linked_neighbours
from tsnemble.plan import searched_neighbours
from tsnemble.wording import counted

Recipe: TypeAlias = Counts | Arcsinh | Standardize

_TOO_FAR = 1e100  # times the usual row: the squares of the others' distances would be 0


@dataclass(frozen=True, eq=False)
class Prepared:
    """The data as its neighbours are sought: preprocessed, reduced, and under a metric."""

    features: Matrix
    recipe: Recipe | None
    projection: Projection | None
    leftovers: Doubles | None  # for each row, a measure of what a reduction left out of it
    metric: Metric
    metric_options: Mapping[str, Any] | None
    warnings: list[str]
    dominant: list[int]  # columns that decide nearly all of the distances

    def space(self) -> Space:
        """A new one each time, since it holds a copy of the rows."""
        return space_of(self.features, self.metric, self.metric_options)

    def transform(self, rows: Matrix, threads: Threads) -> Matrix:
        """New rows, in the form that `features` have."""
        return self.transform_with_leftovers(rows, threads)[0]

    def transform_with_leftovers(
        self, rows: Matrix, threads: Threads
    ) -> tuple[Matrix, Doubles | None]:
        leftovers = self.recipe.leftovers(rows) if isinstance(self.recipe, Counts) else None
        rows = self.recipe.apply(rows, threads) if self.recipe else rows
        if self.projection:
            return _reduced(self.projection, rows, threads)
        wanted_dense = isinstance(self.features, np.ndarray) and self.metric != "precomputed"
        return dense(rows) if wanted_dense else rows, leftovers


def prepare(
    features: Matrix,
    params: MapParams,
    threads: Threads,
    metric: Metric | None = None,
    metric_options: Mapping[str, Any] | None = None,
) -> Prepared:
    """`metric` and `metric_options` are for what `params` cannot hold, such as a function."""
    metric, warnings = metric or params.metric, _warnings(features, params)
    recipe: Recipe | None = None
    projection = leftovers = None
    dominant = []
    if params.preprocess == "counts":
        recipe, components = Counts.fit(features, params.pca_components, threads)
        features, leftovers = components, recipe.leftovers(features)
    elif params.preprocess == "arcsinh":
        features = (recipe := Arcsinh.fit(features, params.cofactor)).apply(features, threads)
    elif params.preprocess == "standardize":
        features = (recipe := Standardize.fit(features)).apply(features, threads)
    elif metric not in (*TAKEN_AS_GIVEN, *SCALE_FREE):
        dominant = dominant_columns(features)
    if params.pca_components and params.preprocess != "counts":
        projection = Projection.fit(features, params.pca_components, threads)
        features, leftovers = _reduced(projection, features, threads)
    if needs_dense_rows(metric, metric_options):
        features = dense(features)
    return Prepared(
        features, recipe, projection, leftovers, metric, metric_options, warnings, dominant
    )


def comparable(features: Matrix, params: MapParams, threads: Threads) -> Indexable:
    """Each feature on the scale on which it was mapped, for groups to be compared on."""
    if params.preprocess == "arcsinh":
        return Arcsinh.fit(features, params.cofactor).apply(features, threads)
    return LogNormalised(features) if params.preprocess == "counts" else features


def _reduced(projection: Projection, rows: Matrix, threads: Threads) -> tuple[Doubles, Doubles]:
    components = projection.apply(rows, threads)
    return components, projection.leftovers(rows, components, threads)


def _warnings(features: Matrix, params: MapParams) -> list[str]:
    """What is odd about the data. A row that no map could bear is refused."""
    if params.metric == "precomputed":
        return []
    if looks_like_distances(features):
        return ["The data looks like a distance matrix: if it is one, use metric='precomputed'."]
    far, ratio = far_rows(features)
    if not len(far):
        return []
    rows = f"Row {far[0]}, counting from 0," + f" and {counted(len(far) - 1, 'other')}" * (
        len(far) > 1
    )
    said = (
        f"{rows} may hold a fill value for missing data: its size is over a million times the usual"
    )
    if ratio > _TOO_FAR or params.metric in WHITENED or params.preprocess == "counts":
        raise InputError(
            f"{said}, beside which the other rows cannot be mapped. Remove or mend it."
        )
    return [f"{said}."]


def neighbours_of(space: Space, params: MapParams, threads: Threads) -> Lists:
    assert params.perplexity, "the parameters are resolved"
    linked = linked_neighbours(len(space), params.perplexity)
    return Lists.found(space, linked, searched_neighbours(params, len(space)), threads)
