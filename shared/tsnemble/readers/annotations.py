"""Which of the columns beside the features are the ids, the labels and those to show."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset.matrix import dense
from tsnemble.dataset.names import id_index, rows_by_id
from tsnemble.errors import InputError
from tsnemble.readers.choosing import absent, find, meant_by, split
from tsnemble.readers.names import label_rank, names_labels, names_nothing, names_rows
from tsnemble.readers.source import AS_ASKED, AS_EMPTY, AS_LISTS, Column, Features, Source, left_out
from tsnemble.wording import counted, quoted, quoted_list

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
            values = dense(measured.columns(found))
            shown |= {measured.names[i]: values[:, place] for place, i in enumerate(found)}
        _check_few(len(shown) + len(columns))
        shown |= {column.name: column.numbers_or_values for column in columns}
    return shown


def join_labels(
    columns: Sequence[Column], wanted: Sequence[str], ids: Column | None, rows: int
) -> tuple[list[Column], list[Column], list[str]]:
    """Put a second file's columns in the order of the data: by id if both have ids.

    Return its labels, all of its columns, and what there is to say of them.
    """
    asked = choose_labels(columns, wanted) if wanted else []
    rest = [column for column in columns if column not in asked and column.candidate]
    key = _key(rest, ids) if len(rest) + len(asked) > 1 else None
    rest = [column for column in rest if column is not key]
    if not (labels := asked or (rest if len(rest) == 1 else choose_labels(rest, ()))):
        names = quoted_list([column.name for column in columns])
        raise InputError(f"Choose the column with --labels from {names}.")

    held = len(labels[0].values)
    if ids and key and (_shared(key, ids) or not (_is_counter(key) and _is_unnamed(key))):
        for column in labels:
            order = rows_by_id(ids.values, key.values, column.values, key.title)
        how = f"matched by the ids in {key.title}"
    elif held == rows:
        order, how = np.arange(rows), "taken in order"
    else:
        raise InputError(
            f"The data has {rows:,} rows and needs as many labels, but there are {held:,}."
        )
    joined = {c: _reordered(c, order, how) for c in columns if c in labels or c in rest}
    unused = held - len(np.unique(order))
    notes = [f"Left out {counted(unused, 'label')} for which the data has no row."] * bool(unused)
    return [joined[column] for column in labels], list(joined.values()), notes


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
        unique or varied, key=lambda c: (not names_rows(c.name), _is_counter(c)), default=None
    )


def _key(columns: Sequence[Column], ids: Column | None) -> Column | None:
    """The column that holds the most of the data's ids, or else the one that looks like ids."""
    shared = {c: _shared(c, ids) for c in columns if ids and c.variety > 0.5}
    if any(shared.values()):
        return max(shared, key=shared.__getitem__)
    return likeliest_ids([c for c in columns if np.asarray(c.numbers_or_values).dtype.kind != "f"])


def _shared(column: Column, ids: Column) -> int:
    return int(id_index(ids.values).isin(id_index(column.values)).sum())


def _reordered(column: Column, order: NDArray[np.intp], how: str) -> Column:
    return replace(
        column,
        title=f"{column.title} of the labels file, {how}",
        load=lambda: column.values[order],
        parse=lambda: np.asarray(column.numbers_or_values)[order],
        aside="the labels file's other columns",
    )


def _label_values(column: Column) -> NDArray[Any]:
    """Cluster 1 is 1 even where it was saved as 1.0 or 1.000e+00."""
    x = np.asarray(column.parse()) if column.parse else column.values
    whole = x.dtype.kind == "f" and (abs(x) < 1e9).all() and (np.floor(x) == x).all()
    return x.astype(np.int64) if whole else column.values


def _is_constant(column: Column) -> bool:
    return column.variety <= 0.5 and len(pd.unique(column.values)) == 1


def _is_counter(column: Column) -> bool:
    return column.values.dtype.kind in "iu" and bool((np.diff(column.values) == 1).all())


def _is_unnamed(column: Column) -> bool:
    return names_nothing(column.name) or column.name == column.title


def _check_few(count: int) -> None:
    if count > _MOST_SHOWN:
        raise InputError(f"--show takes up to {_MOST_SHOWN} columns, but these are {count:,}.")
