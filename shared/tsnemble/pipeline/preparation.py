"""How parameters turn data into a map. The stages and `TSNE` both follow these steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.affinities.graph import Affinities, dense_affinities, sparse_affinities
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.neighbours.metrics import Metric, space_of
from tsnemble.numerics.neighbours.pca import Projection
from tsnemble.numerics.neighbours.precomputed import looks_like_distances
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.optimiser.initialization import pca_start, random_start, spectral_start
from tsnemble.numerics.threads import Threads
from tsnemble.params import MapParams


@dataclass(frozen=True, eq=False)
class Prepared:
    """The data as its neighbours are sought: reduced if that was asked for, and under a metric."""

    features: Matrix
    projection: Projection | None
    metric: Metric
    metric_options: Mapping[str, Any] | None

    def space(self) -> Space:
        """A new one each time, since it holds a copy of the rows."""
        return space_of(self.features, self.metric, self.metric_options)

    def transform(self, rows: Matrix, threads: Threads) -> Matrix:
        """New rows, in the form that `features` have."""
        if self.projection:
            return self.projection.apply(rows, threads)
        wanted_dense = isinstance(self.features, np.ndarray) and self.metric != "precomputed"
        return rows.toarray() if wanted_dense and not isinstance(rows, np.ndarray) else rows


def prepare(
    features: Matrix,
    params: MapParams,
    threads: Threads,
    metric: Metric | None = None,
    metric_options: Mapping[str, Any] | None = None,
) -> Prepared:
    """`metric` and `metric_options` are for what `params` cannot hold, such as a function."""
    projection = None
    if params.pca_components:
        projection = Projection.fit(features, params.pca_components, threads)
        features = projection.apply(features, threads)
    return Prepared(features, projection, metric or params.metric, metric_options)


def warnings_about(features: Matrix, params: MapParams) -> list[str]:
    if params.metric == "precomputed" or not looks_like_distances(features):
        return []
    return ["The data looks like a distance matrix: if it is one, use metric='precomputed'."]


def affinities_of(data: Prepared, params: MapParams, threads: Threads) -> Affinities:
    assert params.perplexity, "the parameters are resolved"
    build = dense_affinities if params.method == "exact" else sparse_affinities
    return build(data.space(), params.perplexity, threads)


def start_of(
    params: MapParams, affinities: Affinities, data: Prepared | None, threads: Threads
) -> Floats:
    """The start that `params.init` names. Only the PCA start looks at `data`."""
    rng, dims = np.random.default_rng(params.random_state), params.n_components
    if params.init == "random":
        return random_start(len(affinities.order), dims, rng)
    if params.init == "spectral":
        return spectral_start(affinities, dims, rng, threads)
    assert data, "the PCA start needs the data"
    return pca_start(data.features, dims, rng, threads)
