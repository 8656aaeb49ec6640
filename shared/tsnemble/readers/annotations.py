"""Which of the columns beside the features are the ids, the labels and those to show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset.matrix import dense
from tsnemble.errors import InputError
from tsnemble.readers.choosing import absent, find, meant_by, split
from tsnemble.readers.names import label_rank, names_labels, names_rows
from tsnemble.readers.source import AS_ASKED, AS_EMPTY, AS_LISTS, Column, Features, Source, left_out
from tsnemble.wording import quoted, quoted_list

_MOST_SHOWN = 200  # columns; each is a list in the report


@dataclass
class Annotations:
    ids: Column | None
    labels: list[Column] = field(default_factory=list)
    shown: dict[str, Any] = field(default_factory=dict)

    def label_values(self) -> dict[str, NDArray[Any]]:
        return {column.name: _label_values(column) for column in self.labels}

    def sentences(self, columns: Sequence[Column]) -> list[str]:
        """What was taken, and which of `columns` were left out."""
        said = [f"The ids are in {self.ids.title}." if self.ids else "There are no ids."]
        said += [f"The labels are in {c.title}." for c in self.labels] or ["There are no labels."]
        said += [f"Shown beside the map: {quoted_list(list(self.shown))}."] * bool(self.shown)
        unused: dict[str, list[str]] = {}
        for column in sorted(columns, key=lambda column: column.aside == AS_ASKED):
            if column.aside and not (
                column in (self.ids, *self.labels) or column.name in self.shown
            ):
                unused.setdefault(column.aside, []).append(column.name)
        return said + [note for why, names in unused.items() for note in left_out(names, why)]


def choose_ids(source: Source, wanted: str | None, labels: Sequence[str]) -> Column | None:
    if source.ids and wanted in (None, source.ids.name):
        return source.ids
    if wanted:
        return named(wanted, source.columns)
    taken = [named(name, source.columns) for name in labels]
    return likeliest_ids([column for column in source.columns if column not in taken])


def choose_labels(columns: Sequence[Column], wanted: Sequence[str]) -> list[Column]:
    """Those `wanted`, or else the best named as labels, or else the first whose values recur."""
    if wanted:
        return list(dict.fromkeys(named(name, columns) for name in wanted))
    ranks = {c: (_is_constant(c), label_rank(c.name)) for c in columns if c.candidate}
    groups = [c for c in ranks if names_labels(c.name) or not (ranks[c][0] or c.variety > 0.5)]
    return sorted(groups, key=ranks.__getitem__)[:1]


def choose_shown(source: Source, patterns: str | None) -> dict[str, Any]:
    """Columns by name, or else genes. A lone * is every column that is not mapped."""
    names, shown = [column.name for column in source.columns], dict[str, Any]()
    measured: Features | None = None
    for pattern in split(patterns, names):
        if pattern == "*":
            columns = [c for c in source.columns if c.aside not in ("", AS_EMPTY, AS_LISTS)]
        elif not (columns := [source.columns[i] for i in meant_by(pattern, names)]):
            measured = measured or (source.measured() if source.measured else Features(None))
            if not (found := meant_by(pattern, measured.names, measured.aliases)):
                raise absent(pattern, [*names, *measured.names], "column or feature")
            _check_few(len(shown) + len(found))
            shown |= _values_of(measured, found)
        _check_few(len(shown) + len(columns))
        shown |= {column.name: column.numbers_or_values for column in columns}
    return shown


def choose_as_fitted(
    source: Source, labels: Sequence[str], shown: Sequence[str]
) -> tuple[list[Column], dict[str, Any]]:
    """Of a map's labels and shown columns, those that rows to be placed on it also have."""
    held = {column.name: column for column in source.columns}
    values = {name: held[name].numbers_or_values for name in shown if name in held}
    if len(values) < len(shown) and source.measured:
        measured = source.measured()
        found = [i for i, name in enumerate(measured.names) if name in shown and name not in held]
        values |= _values_of(measured, found)
    return [held[name] for name in labels if name in held], values


def _values_of(measured: Features, columns: Sequence[int]) -> dict[str, Any]:
    values = dense(measured.columns(columns))
    return {measured.names[i]: values[:, place] for place, i in enumerate(columns)}


def named(wanted: str, columns: Sequence[Column]) -> Column:
    if not columns:
        raise InputError(
            f"The file holds only a matrix, with no column called {quoted(wanted)}; "
            "labels can come from a second file."
        )
    return columns[find(wanted, [column.name for column in columns])]


def likeliest_ids(columns: Sequence[Column]) -> Column | None:
    """One that is named as ids, or else the first that is more than a count of the rows."""
    varied = [c for c in columns if names_rows(c.name) or not names_labels(c.name)]
    varied = [c for c in varied if c.candidate and c.variety > 0.5]  # some may be repeated
    unique = [c for c in varied if c.variety == 1]
    return min(
        unique or varied, key=lambda c: (not names_rows(c.name), is_counter(c)), default=None
    )


def _label_values(column: Column) -> NDArray[Any]:
    """Cluster 1 is 1 even where it was saved as 1.0 or 1.000e+00."""
    x = np.asarray(column.parse()) if column.parse else column.values
    whole = x.dtype.kind == "f" and (abs(x) < 1e9).all() and (np.floor(x) == x).all()
    return x.astype(np.int64) if whole else column.values


def _is_constant(column: Column) -> bool:
    return column.variety <= 0.5 and len(pd.unique(column.values)) == 1


def is_counter(column: Column) -> bool:
    return column.values.dtype.kind in "iu" and bool((np.diff(column.values) == 1).all())


def _check_few(count: int) -> None:
    if count > _MOST_SHOWN:
        raise InputError(f"--show takes up to {_MOST_SHOWN} columns, but these are {count:,}.")
