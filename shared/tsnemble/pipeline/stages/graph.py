"""The stage that links the rows, and the reading of what it stores."""

from typing import Any

import numpy as np
import scipy.sparse

from tsnemble.numerics.affinities.building import Affinities, Calibrated, Linking, count_pieces
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.threads import Threads
from tsnemble.pipeline.mapping import affinities_of
from tsnemble.pipeline.preparation import Prepared
from tsnemble.pipeline.stages.linking import as_neighbours
from tsnemble.pipeline.workspace import Context, Part, Stored
from tsnemble.store.run import Output

_CSR = ("data", "indices", "indptr")


def calibration(context: Context, neighbours: Stored) -> Calibrated:
    share = as_neighbours(neighbours).shares[context.index]()
    return Calibrated.joined(share.map(_linking(context).calibrate, context.threads))


def affinities(
    context: Context,
    neighbours: Stored,
    shares: list[Part[Calibrated]],
    data: Prepared | None = None,
) -> Output:
    """The exact method has no `shares`, and needs the `data`."""
    params, threads, lists = context.params, context.threads, as_neighbours(neighbours)
    if shares:
        built = _linking(context).join([share() for share in shares], lists.order, threads)
    else:
        built = affinities_of(lists, data, params, threads)
    pieces = None
    if not neighbours.facts["layout_weight"]:  # which would give their gaps a meaning
        pieces = count_pieces(lists, neighbours["nearest"], params.perplexity or 0, threads)
    arrays: dict[str, Any] = {"order": built.order}
    for name, matrix in [("joint", built.joint), ("costed", built.costed)]:
        if isinstance(matrix, np.ndarray):
            arrays[name] = matrix
        elif matrix is not None:
            arrays |= {f"{name}_{part}": getattr(matrix, part) for part in _CSR}
    return Output({}, {"entropy": built.entropy, "n_pieces": pieces}, arrays)


def _linking(context: Context) -> Linking:
    return Linking(np.ones(context.n_rows, bool), context.params.perplexity or 0)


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
