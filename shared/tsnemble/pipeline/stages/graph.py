"""The stages that link the rows, and the reading of what they store."""

from typing import Any

import numpy as np
import scipy.sparse

from tsnemble.numerics.affinities.building import Affinities
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.neighbours.lists import Neighbours
from tsnemble.numerics.threads import Threads
from tsnemble.params import scored_neighbours
from tsnemble.pipeline.preparation import Prepared, affinities_of, neighbours_of, pca_start_of
from tsnemble.pipeline.workspace import Context, Stored
from tsnemble.store.run import Output

_CSR = ("data", "indices", "indptr")


def neighbours(context: Context, data: Prepared) -> Output:
    """As a rule the only stage that reads the data, so a PCA start is made here too."""
    found, first = neighbours_of(data, context.params, context.threads), context.plan.members[0]
    working = found._asdict()
    if first.init == "pca":
        working["init"] = pca_start_of(data, first, context.params, context.threads)
    nearest = found.indices[:, : scored_neighbours(context.n_rows)].copy()
    from_graph = context.params.metric == "precomputed" and scipy.sparse.issparse(data.features)
    return Output({"nearest": nearest}, {"notes": data.warnings, "from_graph": from_graph}, working)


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
