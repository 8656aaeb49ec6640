"""What the rows can be coloured by: ways to group them, and scales that measure them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import as_text
from tsnemble.grouping import FEW_VALUES, Grouping
from tsnemble.judging.judgement import Tables
from tsnemble.report.result_data import (
    ResultData,
    carried_columns,
    cluster_columns,
    label_grouping,
    tables_shown,
)

OWN = "column:"  # before a user's name, which could be one of ours

Kind: TypeAlias = Literal["Labels", "Found clusters", "Measures", "Shown", "Features"]

# Each measure's title, its doubtful end and its good end.
_MEASURES = {
    "stability": ("Stability", 0, 1),
    "faithfulness": ("Faithfulness", 0, 1),
    "wander": ("Wander", 1, 0),
    "between": ("Between clusters", 0.5, 0),
}
_MEANINGS = {
    "stability": "The share of a row’s map neighbours that two repeats have in common.",
    "faithfulness": "The share of a row’s neighbours in the data that the main map keeps.",
    "wander": "How far a row’s place varies among the repeats; 1 is the radius of the map.",
    "between": "How far a row lies between two clusters in the data, as a doublet does.",
}


@dataclass(frozen=True)
class Groups:
    kind: Kind
    title: str
    grouping: Grouping
    tables: Tables | None = None  # if they were judged

    @property
    def names(self) -> list[str]:
        """Of every code, the last being that of the rows in no group."""
        rest = "no cluster" if self.grouping.found else "no label"
        return [*map(as_text, self.grouping.names), rest]


@dataclass(frozen=True)
class Scale:
    """The ramp runs from `dark` to `light`. Of a measure, dark is the doubtful end."""

    kind: Kind
    title: str
    values: NDArray[Any]
    dark: float
    light: float
    meaning: str
    cofactor: float = 0  # if there is one, the ramp is even in arcsinh(value / cofactor)


Colouring: TypeAlias = Groups | Scale


def colourings_of(result: ResultData) -> Iterator[tuple[str, Colouring]]:
    """Each with its key. The first is the one to begin with."""
    every = chain(_ours(result), _users(result))
    return ((key, colouring) for key, colouring in every if not is_empty(colouring))


def _ours(result: ResultData) -> Iterator[tuple[str, Colouring]]:
    judged = {"cluster" if result.cluster_tables else "label": tables_shown(result)}
    for name in list(result.label_columns)[:1]:
        usual = "Cluster" if result.labels_are_clusters else "Label"
        title = usual if name == "labels" else name
        yield "label", _of_grouping("Labels", title, label_grouping(result), judged.get("label"))
    for key, level in cluster_columns(result).items():
        if level.max() > 0:  # one cluster alone tells nothing
            title = key.replace("_level_", ", level ").capitalize()
            yield key, Groups("Found clusters", title, Grouping.of_clusters(level), judged.get(key))
    for key, (title, dark, light) in _MEASURES.items():
        if (values := getattr(result, key)) is not None and (key != "between" or values.any()):
            yield key, Scale("Measures", title, values, dark, light, _MEANINGS[key])


def _users(result: ResultData) -> Iterator[tuple[str, Colouring]]:
    for name, values in (carried := carried_columns(result)).items():
        if name in result.label_columns:
            tables = result.further_tables.get(name)
            yield OWN + name, _of_grouping("Labels", name, Grouping.of(values), tables)
        else:
            yield OWN + name, colouring_by(name, values)
    meaning = "On the scale on which the markers were ranked, so after any normalising."
    for name, values in result.features.items():
        if name not in carried:
            yield OWN + name, _scale("Features", name, values, meaning, even=True)


def colouring_by(name: str, values: NDArray[Any]) -> Colouring:
    """Fractions are amounts however few they are, and so are many whole numbers."""
    kind = values.dtype.kind
    amounts = kind == "f" or (kind in "iu" and len(pd.unique(values)) > FEW_VALUES)
    grouping = Grouping(values=values.astype(float)) if amounts else Grouping.of(values)
    return _of_grouping("Shown", name, grouping, None)


def _of_grouping(kind: Kind, title: str, grouping: Grouping, tables: Tables | None) -> Colouring:
    if grouping.values is None:
        return Groups(kind, title, grouping, tables)
    meaning = "These labels vary continuously, so there are no groups to judge."
    return _scale(kind, title, grouping.values, meaning if kind == "Labels" else "As it was given.")


def _scale(kind: Kind, title: str, values: NDArray[Any], meaning: str, even: bool = False) -> Scale:
    """Raw counts and intensities have long tails, which would leave nearly every point dark."""
    finite = values[np.isfinite(values)]
    low, middle, high = np.quantile(finite, [0.01, 0.5, 0.99]) if len(finite) else (0, 0, 1)
    if high <= low:  # a rare gene, say
        low, high = finite.min(), max(finite.max(), finite.min() + max(1, abs(low) / 1000))
    long_tail = not even and high - middle > 4 * (middle - low) and abs(low) < high / 10
    cofactor = float(max(-low, high / 50)) if long_tail else 0
    meaning += " The colours are on an arcsinh scale." if long_tail else ""
    values = np.where(np.isinf(values), np.nan, values)
    return Scale(kind, title, values, float(low), float(high), meaning, cofactor)


def is_empty(colouring: Colouring) -> bool:
    if isinstance(colouring, Groups):
        return not colouring.grouping.names
    return bool(np.isnan(colouring.values).all())
