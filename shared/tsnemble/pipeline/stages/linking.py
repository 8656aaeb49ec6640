"""The stages that link the rows, and the reading of what they store."""

from dataclasses import fields

from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.measures.distance_ranks import RankedPairs
from tsnemble.numerics.neighbours.lists import Lists, Share
from tsnemble.numerics.neighbours.precomputed import is_graph
from tsnemble.params import scored_neighbours
from tsnemble.pipeline.layout import Layout, neighbours_and_layout
from tsnemble.pipeline.mapping import pca_start_of
from tsnemble.pipeline.preparation import Prepared
from tsnemble.pipeline.workspace import Context, Stored
from tsnemble.store.run import Output


def neighbours(context: Context, data: Prepared) -> Output:
    """As a rule the only stage that reads the data, so it also takes all else that the maps need of
    it: a PCA start, the layout term's patches, and the distances that score a layout."""
    params, threads, first = context.params, context.threads, context.plan.members[0]
    space = data.space()
    found, layout, notes = neighbours_and_layout(space, params, threads)
    working = found.shares[0]()._asdict()
    if not (from_graph := is_graph(space, space.features)):
        working |= RankedPairs.of(space)._asdict()
    if layout:
        working |= {f"patch_{name}": array for name, array in vars(layout.patches).items()}
        working["patch_places"] = layout.places
    if first.init == "pca":
        working["init"] = pca_start_of(data, first, params, threads)
    facts = {
        "notes": [*data.warnings, *notes],
        "preprocessing": data.recipe.describe() if data.recipe else "",
        "dominant": data.dominant,
        "from_graph": from_graph,
        "layout_weight": layout.weight if layout else 0.0,
    }
    nearest = found.nearest(scored_neighbours(context.n_rows), threads)
    return Output({"nearest": nearest}, facts, working)


def as_neighbours(stored: Stored) -> Lists:
    return Lists.of(Share(stored["rows"], stored["indices"], stored["squared"]))


def as_layout(stored: Stored) -> Layout | None:
    if not (weight := stored.facts["layout_weight"]):
        return None
    patches = Patches(*(stored[f"patch_{field.name}"] for field in fields(Patches)))
    return Layout(weight, patches, stored["patch_places"])


def as_ranked_pairs(stored: Stored) -> RankedPairs | None:
    return None if stored.facts["from_graph"] else RankedPairs(stored["pairs"], stored["ranks"])
