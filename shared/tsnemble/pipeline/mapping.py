"""How parameters turn neighbours into affinities and a start, in the stages and in `TSNE` alike."""

import numpy as np

from tsnemble.numerics.affinities.building import Affinities, Linking, dense_affinities
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Flags, Floats
from tsnemble.numerics.neighbours.lists import Lists
from tsnemble.numerics.optimiser.initialization import pca_start, random_start, spectral_start
from tsnemble.numerics.threads import Threads
from tsnemble.params import MapParams
from tsnemble.pipeline.preparation import Prepared
from tsnemble.plan import Member


def affinities_of(
    lists: Lists,
    data: Prepared | None,
    params: MapParams,
    threads: Threads,
    sampled: Flags | None = None,
) -> Affinities:
    """Of a repeat's `sampled` rows, or else of all. Only the exact method looks at `data`."""
    assert params.perplexity, "the parameters are resolved"
    rows = np.ones(len(lists.order), bool) if sampled is None else sampled
    if data and params.method == "exact":
        return dense_affinities(data.space(), np.flatnonzero(rows), params.perplexity, threads)
    return Linking(rows, params.perplexity, sampled is not None).affinities(lists, threads)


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
