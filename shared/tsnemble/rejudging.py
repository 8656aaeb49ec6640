"""Other labels, or other features, for a finished result. See its methods for the arguments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import as_columns, as_matrix
from tsnemble.dataset.names import column_names
from tsnemble.errors import InputError, StoreError
from tsnemble.grouping import Grouping
from tsnemble.judging.clusters import find_clusters
from tsnemble.judging.judge import Measured, judge_columns
from tsnemble.judging.markers import Features, marker_table
from tsnemble.numerics.threads import Threads, open_threads
from tsnemble.pipeline.preparation import comparable
from tsnemble.plan import RELABELLED
from tsnemble.report.result_data import (
    AnyResult,
    ResultData,
    cluster_columns,
    concluded,
    label_grouping,
    labelled_by,
    mapped_data,
    params_of,
)


def judged(result: AnyResult, labels: Any, data: Any, n_jobs: int | None) -> AnyResult:
    neighbours, found = _neighbours(result), _are_clusters(labels, result)
    columns = as_columns(labels, result.ids, len(result.ids))
    first = next(iter(columns.values()), None)
    grouping = Grouping.of_clusters(np.asarray(first)) if found else Grouping.of(first)
    per_row = {name: getattr(result, name) for name in ("stability", "faithfulness", "wander")}
    with open_threads(n_jobs) as threads:
        features = None if data is None else _features(result, data, threads)
        if (levels := result.cluster_levels) is None:  # release 0.1.0 found none
            clusters = find_clusters(neighbours, threads)
            levels = clusters.levels
            result = replace(result, cluster_levels=levels, between=clusters.between)
        measured = Measured(
            neighbours,
            levels,
            result.repeats,
            result.sampled,
            result.repeat_settings["perplexity"].to_numpy(),
            result.maps.get("compare"),
            {name: values for name, values in per_row.items() if values is not None},
            result.agreement.as_facts() if result.agreement else None,
        )
        judgement = judge_columns(grouping, columns, measured, features, threads)
    read = result.manifest["data"]
    reading = list(dict.fromkeys([*read["reading"], RELABELLED]))
    changes = {"data": read | {"reading": reading}, "criteria": judgement.criteria}
    fields = concluded(judgement, of_labels=bool(grouping.names))
    return replace(result, label_columns=columns, manifest=result.manifest | changes, **fields)


def with_markers(
    result: AnyResult, features: Any, names: Sequence[str], n_jobs: int | None
) -> AnyResult:
    matrix, names = as_matrix(features), [*map(str, names)] or column_names(features)
    if matrix.shape != (wanted := (len(result.ids), len(names) or matrix.shape[1])):
        raise InputError(f"features must have the shape {wanted}, but has {matrix.shape}.")
    further = {
        name: replace(
            tables, markers=with_markers(labelled_by(result, name), matrix, names, n_jobs).markers
        )
        for name, tables in result.further_tables.items()
    }
    result = replace(result, further_tables=further)
    tables, grouping = result.cluster_tables, label_grouping(result)
    if tables and result.clusters is not None:
        grouping = Grouping.of_clusters(result.clusters)
    if not grouping.names:
        return result
    with open_threads(n_jobs) as threads:
        markers = marker_table(Features(matrix, names), grouping, _neighbours(result), threads)
    if tables:
        return replace(result, cluster_tables=replace(tables, markers=markers))
    return replace(result, markers=markers)


def _neighbours(result: ResultData) -> NDArray[np.int32]:
    if result.neighbours is None:
        raise StoreError(
            "Judging needs each row's neighbours, which a result downloaded from tsnemble "
            "0.1.0 lacks: fetch it from the upgraded server, or run it again."
        )
    return result.neighbours


def _are_clusters(labels: Any, result: ResultData) -> bool:
    """The user's own labels may happen to equal the clusters, and then keep their p-values."""
    return isinstance(labels, np.ndarray | pd.Series) and any(
        np.array_equal(labels, level) and (np.shares_memory(labels, level) or level.min() < 0)
        for level in cluster_columns(result).values()
    )


def _features(result: ResultData, data: Any, threads: Threads) -> Features:
    try:
        dataset = mapped_data(result, data)
    except InputError as error:
        raise InputError(
            f"{error} For other features of the same rows, use with_markers."
        ) from None
    if genes := dataset.load_genes and dataset.load_genes():
        return Features(*genes)
    return Features(comparable(dataset.features, params_of(result), threads), dataset.feature_names)
