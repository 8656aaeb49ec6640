"""The stage that links the rows, and the reading of what it stores."""

from typing import Any

import numpy as np
import scipy.sparse

from tsnemble.numerics.affinities.building import Affinities, count_pieces
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.mapping import affinities_of
from tsnemble.pipeline.preparation import Prepared
from tsnemble.pipeline.stages.linking import as_neighbours
from tsnemble.pipeline.workspace import Context, Stored
from tsnemble.store.run import Output

_CSR = ("data", "indices", "indptr")


def affinities(context: Context, neighbours: Stored, data: Prepared | None = None) -> Output:
    built = affinities_of(as_neighbours(neighbours), data, context.params, context.threads)
    pieces = count_pieces(
        as_neighbours(neighbours),
        neighbours["nearest"],
        context.params.perplexity or 0,
        context.threads,
    )
    arrays: dict[str, Any] = {"order": built.order}
    for name, matrix in [("joint", built.joint), ("costed", built.costed)]:
        if isinstance(matrix, np.ndarray):
            arrays[name] = matrix
        elif matrix is not None:
            arrays |= {f"{name}_{part}": getattr(matrix, part) for part in _CSR}
    return Output({}, {"entropy": built.entropy, "n_pieces": pieces}, arrays)


def as_packed(stored: Stored, threads: Threads) -> PackedAffinities:
    return stored.converted(_pack, threads)


def _pack(stored: Stored, threads: Threads) -> PackedAffinities:
    order = stored["order"]

    def matrix(name: str) -> scipy.sparse.csr_array | None:
        if f"{name}_data" not in stored:
            return stored.get(name)
        parts = tuple(stored[f"{name}_{part}"] for part in _CSR)
        return scipy.sparse.csr_array(parts, shape=(len(order), len(order)))

    plain = Affinities(matrix("joint"), matrix("costed"), order, stored.facts["entropy"])
    return PackedAffinities.of(plain, threads)
