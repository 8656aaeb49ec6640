"""How parameters turn data into a map. The stages and `TSNE` both follow these steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.affinities import Affinities, dense_affinities, sparse_affinities
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.pca import Projection
from tsnemble.numerics.precomputed import check_distances, check_not_negative, looks_like_distances
from tsnemble.numerics.spaces import Metric, Space, space_of
from tsnemble.numerics.starts import pca_start, random_start, spectral_start
from tsnemble.numerics.team import Team
from tsnemble.params import MapParams

_PCA_ROWS = 100_000  # `pca_components` finds its axes from at most this many rows


@dataclass(frozen=True)
class Prepared:
    """The data as its neighbours are sought: reduced if that was asked for, and under a metric."""

    space: Space
    projection: Projection | None

    def likewise(self, rows: Matrix, team: Team) -> Matrix:
        """New rows, in the form that the space's own have."""
        if self.projection:
            return self.projection.apply(rows, team)
        if self.space.metric == "precomputed":
            check_not_negative(rows)
        elif isinstance(self.space.features, np.ndarray) and not isinstance(rows, np.ndarray):
            return rows.toarray()
        return rows


def prepare(
    features: Matrix,
    params: MapParams,
    team: Team,
    metric: Metric | None = None,
    metric_options: Mapping[str, Any] | None = None,
) -> Prepared:
    """`metric` and `metric_options` are for what `params` cannot hold, such as a function."""
    projection = None
    if params.metric == "precomputed":
        check_distances(features)
    if params.pca_components:
        projection = Projection.fit(features, params.pca_components, _PCA_ROWS)
        features = projection.apply(features, team)
    return Prepared(space_of(features, metric or params.metric, metric_options), projection)


def warnings_about(features: Matrix, params: MapParams) -> list[str]:
    if params.metric == "precomputed" or not looks_like_distances(features):
        return []
    return ["The data looks like a distance matrix: if it is one, use metric='precomputed'."]


def link(space: Space, params: MapParams, team: Team) -> Affinities:
    assert params.perplexity, "the parameters are resolved"
    build = dense_affinities if params.method == "exact" else sparse_affinities
    return build(space, params.perplexity, team)


def start_of(params: MapParams, affinities: Affinities, space: Space | None, team: Team) -> Floats:
    """The start that `params.init` names. Only the PCA start looks at `space`."""
    rng, dims = np.random.default_rng(params.random_state), params.n_components
    if params.init == "random":
        return random_start(len(affinities.order), dims, rng)
    if params.init == "spectral":
        return spectral_start(affinities, dims, rng, team)
    assert space, "the PCA start needs the data"
    return pca_start(space.features, dims, rng, team)
