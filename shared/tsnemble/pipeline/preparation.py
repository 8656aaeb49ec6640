"""How parameters turn data into affinities and a start, in the stages and in `TSNE` alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.dataset.matrix import dense
from tsnemble.numerics.affinities.building import Affinities, dense_affinities, sparse_affinities
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Floats, Ints
from tsnemble.numerics.neighbours.lists import Neighbours
from tsnemble.numerics.neighbours.metrics import Metric, needs_dense_rows, space_of
from tsnemble.numerics.neighbours.pca import Projection
from tsnemble.numerics.neighbours.precomputed import looks_like_distances
from tsnemble.numerics.neighbours.spaces import Space
from tsnemble.numerics.optimiser.initialization import pca_start, random_start, spectral_start
from tsnemble.numerics.threads import Threads
from tsnemble.params import MapParams, linked_neighbours
from tsnemble.plan import Member, searched_neighbours


@dataclass(frozen=True, eq=False)
class Prepared:
    """The data as its neighbours are sought: reduced if that was asked for, and under a metric."""

    features: Matrix
    projection: Projection | None
    metric: Metric
    metric_options: Mapping[str, Any] | None
    warnings: list[str]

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
    projection, warnings = None, []
    if params.metric != "precomputed" and looks_like_distances(features):
        warnings.append(
            "The data looks like a distance matrix: if it is one, use metric='precomputed'."
        )
    if params.pca_components:
        projection = Projection.fit(features, params.pca_components, threads)
        features = projection.apply(features, threads)
    if needs_dense_rows(metric or params.metric, metric_options):
        features = dense(features)
    return Prepared(features, projection, metric or params.metric, metric_options, warnings)


def neighbours_of(space: Space, params: MapParams, threads: Threads) -> Neighbours:
    assert params.perplexity, "the parameters are resolved"
    linked = linked_neighbours(len(space), params.perplexity)
    return Neighbours.of(space, linked, searched_neighbours(params, len(space)), threads)


def affinities_of(
    neighbours: Neighbours,
    data: Prepared | None,
    params: MapParams,
    threads: Threads,
    rows: Ints | None = None,
) -> Affinities:
    """Of these `rows`, or else of all. Only the exact method looks at `data`."""
    assert params.perplexity, "the parameters are resolved"
    if data and params.method == "exact":
        rows = np.arange(len(neighbours.indices)) if rows is None else rows
        return dense_affinities(data.space(), rows, neighbours, params.perplexity, threads)
    return sparse_affinities(neighbours, params.perplexity, threads)


def pca_start_of(data: Prepared, member: Member, params: MapParams, threads: Threads) -> Floats:
    return pca_start(
        data.features, params.n_components, np.random.default_rng(member.seed), threads
    )


def start_of(
    affinities: PackedAffinities, member: Member, params: MapParams, threads: Threads
) -> tuple[Floats, list[str]]:
    """A random or a spectral start, with what the user should know of it."""
    rng, dims = np.random.default_rng(member.seed), params.n_components
    if member.init == "random":
        return random_start(member.rows, dims, rng), []
    start, converged = spectral_start(affinities, dims, rng, threads)
    note = "The spectral start did not converge, so that map began partly at random."
    return start, [] if converged else [note]
