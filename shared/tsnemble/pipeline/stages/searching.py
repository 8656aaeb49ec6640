"""The stage that finds each row's neighbours, and its parts.

As a rule nothing later reads the data. So this also takes all else that the maps need of it: a PCA
start, the layout term's patches, and the distances that score a layout.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tsnemble.dataset import Matrix
from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.measures.distance_ranks import RankedPairs
from tsnemble.numerics.neighbours.lists import Lists, Share
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.numerics.neighbours.precomputed import is_graph
from tsnemble.numerics.neighbours.search import Index, Search
from tsnemble.params import linked_neighbours, scored_neighbours
from tsnemble.pipeline.layout import Layout, layout_of_sample, spread_layout
from tsnemble.pipeline.mapping import pca_start_of
from tsnemble.pipeline.preparation import Prepared
from tsnemble.pipeline.tasks import search_shares, task_name
from tsnemble.pipeline.workspace import Context, Part
from tsnemble.plan import searched_neighbours
from tsnemble.store.run import Output

LoadData = Callable[[], Prepared]


@dataclass(frozen=True)
class Indexed:
    index: Index
    reduced: "Matrix | None"  # the components, which spare the other parts the reducing
    start: Floats | None
    warnings: list[str]
    preprocessing: str
    dominant: list[int]


@dataclass(frozen=True)
class Sampled:
    """What a sample of the rows tells of the long distances."""

    layout: Layout | None
    pairs: RankedPairs | None


def index(context: Context, load_data: LoadData) -> Indexed:
    params, threads, first = context.params, context.threads, context.plan.members[0]
    data, k = load_data(), searched_neighbours(params, context.n_rows) + 1
    found = context.workspace.shared("search", lambda: Search(data.space(), k, threads))
    reduced = data.features if data.projection or params.preprocess == "counts" else None
    start = pca_start_of(data, first, params, threads) if first.init == "pca" else None
    done = data.recipe.describe() if data.recipe else ""
    return Indexed(found.index, reduced, start, data.warnings, done, data.dominant)


def pilot(context: Context, index: Part[Indexed], load_data: LoadData) -> Sampled:
    space = _search(context, index, load_data).space
    pairs = None if is_graph(space, space.features) else RankedPairs.of(space)
    return Sampled(layout_of_sample(space, context.params, context.threads), pairs)


def search(context: Context, index: Part[Indexed], load_data: LoadData) -> Share:
    """One share of the rows asks. Any row may be among their neighbours."""
    params, n = context.params, context.n_rows
    needed, rows = linked_neighbours(n, params.perplexity or 0), search_shares(params, n)
    found = _search(context, index, load_data)
    return Share.found(found, needed, context.threads, rows[context.index])


def neighbours(
    context: Context,
    index: Part[Indexed],
    pilot: Part[Sampled],
    shares: list[Part[Share]],
    load_data: LoadData,
) -> Output:
    params, threads, n = context.params, context.threads, context.n_rows
    indexed = replace(index(), reduced=None)
    space = _search(context, index, load_data).space
    with threads.alongside(pilot, [()]) as sampled:
        if len(shares) == 1:
            lists, working = Lists.of(whole := shares[0]()), whole._asdict()
        else:
            order = indexed.index.cells.order if indexed.index.cells else np.arange(n, dtype="i4")
            lists = Lists(order, searched_neighbours(params, n), shares)
            working = {"rows": order}
        nearest = lists.nearest(scored_neighbours(n), threads)
    layout, notes = spread_layout(sampled[0].layout, space, nearest, params, threads)
    if pairs := sampled[0].pairs:
        working |= pairs._asdict()
    if layout:
        working |= {f"patch_{name}": array for name, array in vars(layout.patches).items()}
        working["patch_places"] = layout.places
    if indexed.start is not None:
        working["init"] = indexed.start
    facts = {
        "notes": [*indexed.warnings, *notes],
        "preprocessing": indexed.preprocessing,
        "dominant": indexed.dominant,
        "from_graph": pairs is None,
        "layout_weight": layout.weight if layout else 0.0,
        "k": lists.k,
        "shares": [task_name("search", i) for i in range(len(shares)) if len(shares) > 1],
    }
    return Output({"nearest": nearest}, facts, working)


def _search(context: Context, index: Part[Indexed], load_data: LoadData) -> Search:
    """The one that `index` made, or in another process one like it."""

    def take_up() -> Search:
        indexed, params = index(), context.params
        if indexed.reduced is None or context.workspace.prepared:
            space = load_data().space()
        else:
            space = space_of(indexed.reduced, params.metric)
        k = searched_neighbours(params, context.n_rows) + 1
        return Search(space, k, context.threads, indexed.index)

    return context.workspace.shared("search", take_up)
