"""The stages that link the rows, and the reading of what they store."""

from dataclasses import fields
from typing import Any

import numpy as np
import scipy.sparse

from tsnemble.numerics.affinities.building import Affinities
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.measures.distance_ranks import RankedPairs
from tsnemble.numerics.neighbours.lists import Neighbours
from tsnemble.numerics.neighbours.precomputed import is_graph
from tsnemble.numerics.threads import Threads
from tsnemble.params import scored_neighbours
from tsnemble.pipeline.layout import Layout, neighbours_and_layout
from tsnemble.pipeline.preparation import Prepared, affinities_of, pca_start_of
from tsnemble.pipeline.workspace import Context, Stored
from tsnemble.store.run import Output

_CSR = ("data", "indices", "indptr")


def neighbours(context: Context, data: Prepared) -> Output:
    """As a rule the only stage that reads the data, so it also takes all else that the maps need of
    it: a PCA start, the layout term's patches, and the distances that score a layout."""
    params, threads, first = context.params, context.threads, context.plan.members[0]
    space = data.space()
    found, layout, notes = neighbours_and_layout(space, params, threads)
    working = found._asdict()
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
    nearest = found.indices[:, : scored_neighbours(context.n_rows)].copy()
    return Output({"nearest": nearest}, facts, working)


def affinities(context: Context, neighbours: Stored, data: Prepared | None = None) -> Output:
    built = affinities_of(as_neighbours(neighbours), data, context.params, context.threads)
    arrays: dict[str, Any] = {"order": built.order}
    for name, matrix in [("joint", built.joint), ("conditional", built.conditional)]:
        if isinstance(matrix, np.ndarray):
            arrays[name] = matrix
        elif matrix is not None:
            arrays |= {f"{name}_{part}": getattr(matrix, part) for part in _CSR}
    return Output({}, {"entropy": built.entropy, "n_pieces": built.n_pieces}, arrays)


def as_neighbours(stored: Stored) -> Neighbours:
    return Neighbours(stored["indices"], stored["squared"])


def as_layout(stored: Stored) -> Layout | None:
    if not (weight := stored.facts["layout_weight"]):
        return None
    patches = Patches(*(stored[f"patch_{field.name}"] for field in fields(Patches)))
    return Layout(weight, patches, stored["patch_places"])


def as_ranked_pairs(stored: Stored) -> RankedPairs | None:
    return None if stored.facts["from_graph"] else RankedPairs(stored["pairs"], stored["ranks"])


def as_packed(stored: Stored, threads: Threads) -> PackedAffinities:
    return stored.converted(_pack, threads)


def _pack(stored: Stored, threads: Threads) -> PackedAffinities:
    order = stored["order"]

    def matrix(name: str) -> scipy.sparse.csr_array | None:
        if f"{name}_data" not in stored:
            return stored.get(name)
        parts = tuple(stored[f"{name}_{part}"] for part in _CSR)
        return scipy.sparse.csr_array(parts, shape=(len(order), len(order)))

    plain = Affinities(matrix("joint"), matrix("conditional"), order, **stored.facts)
    return PackedAffinities.of(plain, threads)
