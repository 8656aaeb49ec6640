"""The marker genes and cytometry channels whose values for each row come into the report unasked.

Other features may be personal, as genotypes are, so they come only through `show`. No store holds
these values: they are added to a result where its data is at hand.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import pandas as pd

from tsnemble.dataset import Dataset, Genes, Matrix
from tsnemble.dataset.matrix import dense
from tsnemble.dataset.values import Indexable
from tsnemble.judging.markers import Features
from tsnemble.numerics.threads import Threads, open_threads
from tsnemble.pipeline.preparation import comparable
from tsnemble.rejudging import with_markers
from tsnemble.report.result_data import AnyResult, ResultData, params_of, tables_shown

_MOST_FEATURES = 60  # a panel of up to this many channels comes whole
_TRIAL_ROWS = 50


class MappedData(Protocol):
    """A `Dataset`, or a server's upload, whose features are loaded only if they are asked for."""

    @property
    def features(self) -> Matrix: ...
    @property
    def feature_names(self) -> tuple[str, ...]: ...
    @property
    def is_assay(self) -> bool: ...


def with_features(
    result: AnyResult, dataset: MappedData, genes: Genes | None, threads: Threads
) -> AnyResult:
    """On the scale on which the markers were ranked. `genes` are those behind components."""
    params = params_of(result)
    measured = genes and Features(*genes)
    of_cells = dataset.is_assay or params.preprocess in ("counts", "arcsinh")
    if not measured and of_cells and dataset.feature_names:
        measured = Features(comparable(dataset.features, params, threads), dataset.feature_names)
    if not measured or _are_genotypes(measured.matrix):
        return result
    names = measured.names if len(measured.names) <= _MOST_FEATURES else _top_markers(result)
    columns = {name: place for place, name in enumerate(measured.names)}
    names = sorted({*names} & columns.keys(), key=str.casefold)
    values = dense(measured.matrix[:, [columns[name] for name in names]]).astype(np.float32)
    return replace(result, features=dict(zip(names, values.T, strict=True)))


def completed(result: AnyResult, dataset: Dataset, n_jobs: int | None) -> AnyResult:
    """A server's result with what only this machine has, since the genes did not travel."""
    if genes := dataset.load_genes and dataset.load_genes():
        result = with_markers(result, *genes, n_jobs)
    with open_threads(n_jobs) as threads:
        return with_features(result, dataset, genes, threads)


def _top_markers(result: ResultData) -> Sequence[str]:
    """Every group's best, then every group's second best, and so on."""
    every = [tables.markers for tables in (tables_shown(result), *result.further_tables.values())]
    ranked = [
        markers.assign(rank=markers.groupby(["label", "against"]).cumcount())
        for markers in every
        if markers is not None and len(markers)
    ]
    if not ranked:
        return []
    higher = pd.concat(ranked).query("effect > 0")
    best = higher.sort_values(["rank", "effect"], ascending=[True, False])["feature"]
    return list(best.drop_duplicates()[:_MOST_FEATURES])


def _are_genotypes(matrix: Indexable) -> bool:
    """They may be saved like counts, but a row has only 0, 1 and 2, however it was scaled."""
    rows = dense(matrix[:: max(1, matrix.shape[0] // _TRIAL_ROWS)])
    return matrix.shape[1] > 3 and all(len(np.unique(row)) <= 3 for row in rows)
