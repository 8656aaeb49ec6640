"""From `layout_weight` to a layout term, in the stages and in `TSNE` alike."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tsnemble.numerics.affinities.building import sparse_affinities
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.arrays import Flags, Floats, Ints
from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.layout.pilot import Pilot, is_rolled_up, relative_strength
from tsnemble.numerics.layout.term import LayoutTerm
from tsnemble.numerics.neighbours.lists import Lists, Neighbours
from tsnemble.numerics.neighbours.precomputed import is_graph
from tsnemble.numerics.neighbours.spaces import Space, smallest
from tsnemble.numerics.optimiser.initialization import scattered_start
from tsnemble.numerics.threads import Threads
from tsnemble.params import MapParams, linked_neighbours, scored_neighbours
from tsnemble.pipeline.preparation import neighbours_of

_SAMPLE_ROWS = 1_000
_LEAST_PILOT_PERPLEXITY = 10.0


@dataclass(frozen=True)
class Layout:
    weight: float
    patches: Patches
    places: Floats  # (K, d): where the patches settled on a small map

    def among(self, sampled: Flags) -> Self:
        kept = np.unique(self.patches.of_rows[sampled])
        return replace(self, patches=self.patches.among(sampled), places=self.places[kept])

    def start(self, seed: int) -> Floats:
        return scattered_start(self.places[self.patches.of_rows], np.random.default_rng(seed))

    def term(self, affinities: PackedAffinities) -> LayoutTerm:
        return LayoutTerm(self.patches, self.weight, affinities.order)


def neighbours_and_layout(
    space: Space, params: MapParams, threads: Threads
) -> tuple[Lists, Layout | None, list[str]]:
    """Both are found side by side. The notes say why there is no layout, if one was asked for."""
    with threads.alongside(layout_of_sample, [(space, params, threads)]) as found:
        lists = neighbours_of(space, params, threads)
    nearest = lists.nearest(scored_neighbours(len(space)) if found[0] else 0, threads)
    return lists, *spread_layout(found[0], space, nearest, params, threads)


def spread_layout(
    of_sample: Layout | None, space: Space, nearest: Ints, params: MapParams, threads: Threads
) -> tuple[Layout | None, list[str]]:
    """From the sample to all the rows, along the links to their `nearest`."""
    if not params.layout_weight:
        return None, []
    if is_graph(space, space.features):
        return None, [
            "A neighbour graph has no long distances to follow, so the layout term is off."
        ]
    if of_sample is None:
        return None, ["Nearly all rows are the same, so the layout term is off."]
    patches = of_sample.patches.spread(_sample(space), space, nearest, threads)
    weight = of_sample.weight
    if params.layout_weight == "auto":
        if is_rolled_up(patches):
            note = (
                "The data is curved like a rolled-up sheet, which following straight-line "
                "distances would tear, so the layout term is off."
            )
            return None, [note]
        weight *= relative_strength(patches, of_sample.patches)
    return replace(of_sample, weight=weight, patches=patches), []


def layout_of_sample(space: Space, params: MapParams, threads: Threads) -> Layout | None:
    """It is too small to share among threads, and reports no progress."""
    if not params.layout_weight or is_graph(space, space.features):
        return None
    return _of_sample(space, _sample(space), params, Threads(watch=lambda *_: threads.watch()))


def _sample(space: Space) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(len(space))[:_SAMPLE_ROWS])


def _of_sample(space: Space, sample: Ints, params: MapParams, threads: Threads) -> Layout | None:
    assert params.perplexity, "the parameters are resolved"
    n, squared = len(sample), space.squared(space.features[sample], sample)
    scaled = max(params.perplexity * n / len(space), _LEAST_PILOT_PERPLEXITY)
    perplexity = min(params.perplexity, scaled)
    others = np.where(np.eye(n, dtype=bool), np.inf, squared)
    everyone = np.broadcast_to(np.arange(n, dtype=np.int32), others.shape)
    neighbours = Neighbours.of(*smallest(everyone, others, linked_neighbours(n, perplexity)))
    patches = Patches.of(squared, neighbours.indices)
    if len(patches.shares) < 2:
        return None
    affinities = PackedAffinities.of(
        sparse_affinities(Lists.of(neighbours), perplexity, threads), threads
    )
    pilot = Pilot(patches, affinities, params.n_components, threads)
    weight = pilot.bearable_weight() if params.layout_weight == "auto" else params.layout_weight
    return Layout(weight, pilot.patches, pilot.places(weight))
