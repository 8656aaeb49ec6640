"""What 10x Genomics' matrices share, whether they are in a folder or in an .h5."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import Column, Features, Source, matrix_source
from tsnemble.wording import quoted

_GENES = "Gene Expression"


def tenx_source(
    features: Features, types: Sequence[str], barcodes: Sequence[str], options: ReadOptions
) -> Source:
    source = matrix_source(features, options, other_feature_types(types))
    source.mark_as_genes()
    if len(barcodes):
        source.ids = Column("barcode", "the list of barcodes", lambda: barcodes)
    return source


def sort_genes(matrix: Any) -> Any:
    """Sort each cell's entries in place. Cell Ranger's are backwards, which is quick to undo."""
    starts, stops = matrix.indptr[:-1], matrix.indptr[1:]
    cells = np.flatnonzero(stops - starts > 1)
    cells = cells[matrix.indices[starts[cells]] > matrix.indices[stops[cells] - 1]]
    for start, stop in zip(starts[cells].tolist(), stops[cells].tolist(), strict=True):
        for entries in (matrix.indices[start:stop], matrix.data[start:stop]):
            entries[:] = entries[::-1]
    matrix.sort_indices()
    return matrix


def other_feature_types(types: Any) -> dict[str, list[int]]:
    """Antibodies, guides and peaks are on scales of their own, and stay out of a map of genes."""
    others: dict[str, list[int]] = {}
    for i, kind in enumerate(types if _GENES in set(types) else ()):
        if kind != _GENES:
            others.setdefault(f"as {quoted(str(kind))} features, which are not genes", []).append(i)
    return others
