"""What a report or a figure is about, and what its parts are called."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import Columns, Dataset, as_dataset
from tsnemble.errors import InputError
from tsnemble.grouping import Grouping
from tsnemble.judging.agreement import Agreement
from tsnemble.judging.judgement import Judgement, Tables
from tsnemble.params import PARAMS, MapParams, scored_neighbours

Map = NDArray[np.float32]

# The maps that are set side by side: a title, and how each came about.
MAP_TITLES = {
    "embedding": ("t-SNE map", "one run"),
    "consensus": ("Consensus", "refined from the repeats’ combined distances"),
    "best": ("Best repeat", "the repeat of lowest cost on all rows"),
    "best_refined": ("Best repeat, refined", "one more run from there"),
    "spectral": ("Spectral start", "one plain run from the Laplacian eigenmap"),
    "compare": ("Your map", "as given"),
}


@dataclass(frozen=True, eq=False, repr=False)
class ResultData:
    """The data of a `tsnemble.Result`, which explains it and adds the ways to show it."""

    maps: dict[str, Map]
    repeats: Map
    scales: NDArray[np.float64]
    scores: pd.DataFrame
    history: dict[str, pd.DataFrame]
    ids: NDArray[Any]
    label_columns: Columns
    manifest: dict[str, Any]
    faithfulness: Map
    groups: pd.DataFrame
    sampled: NDArray[np.bool_]
    repeat_settings: pd.DataFrame
    neighbours: NDArray[np.int32] | None
    stability: Map | None = None
    wander: Map | None = None
    turns: NDArray[np.float64] | None = None
    agreement: Agreement | None = None
    pairs: pd.DataFrame | None = None
    markers: pd.DataFrame | None = None
    cluster_levels: NDArray[np.int32] | None = None
    between: Map | None = None
    cluster_tables: Tables | None = None
    labels_are_clusters: bool = False
    further_tables: dict[str, Tables] = field(default_factory=dict)  # on the other label columns
    shown: Columns = field(default_factory=dict)
    feature_names: tuple[str, ...] = ()
    features: Columns = field(default_factory=dict)  # marker genes or channels; never stored

    @property
    def source(self) -> str:
        """The name of the data's file, if it came from one."""
        return str(self.manifest["data"].get("name", ""))

    @property
    def labels(self) -> NDArray[Any] | None:
        return next(iter(self.label_columns.values()), None)

    @property
    def clusters(self) -> NDArray[np.int32] | None:
        return None if self.cluster_levels is None else self.cluster_levels[0]


def concluded(judgement: Judgement, of_labels: bool) -> dict[str, Any]:
    """A judgement as the fields of a result, whose `groups` are only ever its labels'."""
    tables = judgement.tables if of_labels else Tables.empty()
    return vars(tables) | {
        "cluster_tables": None if of_labels else judgement.tables,
        "labels_are_clusters": of_labels and judgement.of_clusters,
        "agreement": judgement.agreement,
        "further_tables": judgement.further,
    }


AnyResult = TypeVar("AnyResult", bound=ResultData)


def labelled_by(result: AnyResult, name: str) -> AnyResult:
    """The result with one of its label columns alone."""
    fields: dict[str, Any] = {
        "label_columns": {name: result.label_columns[name]},
        "further_tables": {},
    }
    if name != next(iter(result.label_columns)):
        fields |= vars(result.further_tables.get(name) or Tables.empty())
        fields |= {"cluster_tables": None, "labels_are_clusters": False}
    return replace(result, **fields)


def params_of(result: ResultData) -> MapParams:
    """They were validated once, perhaps by another release."""
    return PARAMS[result.manifest["kind"]].model_construct(**result.manifest["params"])


def mapped_data(result: ResultData, data: Any) -> Dataset:
    """`data`, once its digest has shown it to be what was mapped."""
    given = as_dataset(data)
    for dataset in (given, replace(given, ids=result.ids)):
        if dataset.digest == result.manifest["data"]["digest"]:
            return replace(dataset, feature_names=given.feature_names or result.feature_names)
    raise InputError("data is not what this result was made from.")


def carried_columns(result: ResultData) -> Columns:
    """The user's columns besides the first labels, by name."""
    return {**dict(list(result.label_columns.items())[1:]), **result.shown}


def cluster_columns(result: ResultData) -> dict[str, NDArray[np.int32]]:
    """Each level of the hierarchy, by the name that it has in tables and plots."""
    if (levels := result.cluster_levels) is None:
        return {}
    return {f"cluster_level_{n}" if n else "cluster": level for n, level in enumerate(levels)}


def label_grouping(result: ResultData) -> Grouping:
    if result.labels is not None and result.labels_are_clusters:
        return Grouping.of_clusters(result.labels)
    return Grouping.of(result.labels)


def tables_shown(result: ResultData) -> Tables:
    """Those on the labels, or on the found clusters if the labels name no groups."""
    return result.cluster_tables or Tables(result.groups, result.pairs, result.markers)


def shows_clusters(result: ResultData) -> bool:
    return result.labels_are_clusters or result.cluster_tables is not None


def main_name(result: ResultData) -> str:
    return next(iter(result.maps))


def neighbours_scored(result: ResultData) -> int:
    return scored_neighbours(len(result.ids))


def side_by_side(result: ResultData) -> list[str]:
    """The names of the maps to compare, the user's beside the main one."""
    names = [name for name in MAP_TITLES if name in result.maps]
    return sorted(names, key=lambda name: name not in (main_name(result), "compare"))
