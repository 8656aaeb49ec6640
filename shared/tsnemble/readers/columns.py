"""Which columns of a table are its ids, its labels and its features."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tsnemble.dataset import counted
from tsnemble.errors import InputError
from tsnemble.readers.cells import NUMBER, Kind, Table, matches
from tsnemble.readers.layout import NO_ROWS
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import (
    Source,
    find,
    label_rank,
    left_out,
    listed,
    matching,
    names_features,
    names_ids,
    names_labels,
    names_nothing,
    quoted,
)


@dataclass(frozen=True)
class Column:
    """One column, and the evidence for what it is."""

    table: Table
    index: int
    name: str

    @property
    def title(self) -> str:
        named = self.table.names and self.table.names[self.index]
        return f"column {quoted(self.name)}" if named else self.name

    @cached_property
    def text(self) -> pa.Array:
        return self.table.text(self.index)

    @cached_property
    def variety(self) -> float:
        """The share of its cells that differ from all above them, going by the first 100,000."""
        cells = self.text[:100_000]
        return len(cells.unique()) / len(cells)

    @property
    def is_constant(self) -> bool:
        return not self.is_varied and len(self.text.unique()) == 1

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How many cells there are of each `Kind`."""
        return np.bincount(self.table.kinds[:, self.index], minlength=len(Kind))

    @property
    def numbers(self) -> NDArray[Any]:
        return self.table.numbers[:, self.index]

    @property
    def is_empty(self) -> bool:
        return bool(self.counts[Kind.EMPTY] == len(self.numbers))

    @property
    def has_fractions(self) -> bool:
        return bool((np.floor(self.numbers) < self.numbers).any())

    @property
    def is_unnamed(self) -> bool:
        return self.table.names is not None and names_nothing(self.table.names[self.index])

    @property
    def is_counter(self) -> bool:
        numbers = self.numbers
        return len(numbers) > 4 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    @property
    def is_varied(self) -> bool:
        """Whether it could name the rows, allowing for some that are repeated."""
        return self.variety > 0.5

    @property
    def is_measurement(self) -> bool:
        """Whether the cells are meant as features. A stray word must not change the answer."""
        first, name = self.index == 0, self.name
        if names_ids(name) or (first and (self.table.row_names or self.is_unnamed)):
            return False
        if names_labels(name):
            return self.has_fractions and not self.counts[Kind.WORD]
        if (first or self.is_unnamed) and (self.is_counter or self._is_zero_padded):
            return len(self.table.numbers.T) == 1
        if not self.table.kinds[:, self.index].any():
            return True
        measured = self.counts[Kind.NUMBER] + self.counts[Kind.UNREADABLE]
        return not self.is_empty and (measured >= self.counts[Kind.WORD] or self.has_fractions)

    @property
    def _is_zero_padded(self) -> bool:
        return not self.has_fractions and bool(matches(self.text, "^0[0-9]+$").any())

    def values(self) -> NDArray[Any]:
        """The cells as integers if that changes none of them, or else as text."""
        if matches(self.text, "^(0|-?[1-9][0-9]{0,17})$").all():
            return np.asarray(self.text.cast(pa.int64()))
        return np.asarray(self.text.to_numpy(zero_copy_only=False))

    def label_values(self) -> NDArray[Any]:
        """Like `values`, but cluster 1 is 1 even where it was saved as 1.0 or 1.000e+00."""
        if (
            not self.has_fractions
            and matches(self.text, r"^-?[0-9]{1,9}\.[0-9]+(e\+0[0-9])?$").all()
        ):
            return self.numbers.astype(np.int64)
        return self.values()


def columns_of(table: Table) -> list[Column]:
    if not len(table.numbers):
        raise InputError(NO_ROWS)
    return [Column(table, i, name) for i, name in enumerate(table.column_names())]


def pick_ids(columns: list[Column]) -> Column | None:
    """One that is named as ids, or else the first that is more than a count of the rows."""
    varied = [c for c in columns if (names_ids(c.name) or not names_labels(c.name)) and c.is_varied]
    unique = [c for c in varied if c.variety == 1]
    return min(unique or varied, key=lambda c: (not names_ids(c.name), c.is_counter), default=None)


def pick_labels(columns: list[Column]) -> Column | None:
    """The best named as labels, or else the first whose values recur."""
    groups = [c for c in columns if names_labels(c.name) or not (c.is_constant or c.is_varied)]
    return min(groups, key=lambda c: (c.is_constant, label_rank(c.name)), default=None)


def table_source(table: Table, options: ReadOptions) -> Source:
    if options.transpose:
        table = _transposed(table)
    columns, names = columns_of(table), table.column_names()
    ids, labels = (columns[find(x, names)] if x else None for x in (options.ids, options.labels))
    given = {column.index for column in (ids, labels) if column}
    chosen, dropped = matching(options.features, names), matching(options.drop, names) - given

    features, others = [], []
    for column in columns:
        if column.index in given or column.index in dropped:
            continue
        if column.index in chosen or (column.is_measurement and not chosen):
            features.append(column)
        elif column.is_measurement:
            dropped.add(column.index)
        else:
            others.append(column)
    empty = [column.name for column in others if column.is_empty]
    others = [column for column in others if not column.is_empty]
    ids = ids or pick_ids(others)
    labels = labels or pick_labels([column for column in others if column is not ids])
    if not features:
        raise InputError(f"The file has no columns of numbers to map; it has {listed(names)}.")
    _check_cells(table, features, ids)

    notes = [f"The features are {listed([c.name for c in features])}."] if table.names else []
    for role, picked in (("ids", ids), ("labels", labels)):
        if picked:
            numeric = picked.index not in given and not picked.table.kinds[:, picked.index].any()
            aside = ", set aside from the features" if numeric else ""
            notes.append(f"The {role} are in {picked.title}{aside}.")
    rest = [column for column in others if column is not ids and column is not labels]
    notes += left_out([c.name for c in rest if c.counts[Kind.WORD]], "as text")
    notes += left_out([c.name for c in rest if not c.counts[Kind.WORD]], "as row numbers or codes")
    notes += left_out(empty, "as empty")
    notes += left_out([names[i] for i in sorted(dropped)], "as asked")
    notes += table.notes
    wide = len(features) > len(table.numbers) and not labels
    if not options.transpose and (wide or (ids and names_features(ids.name))):
        notes.append("If the samples are the file's columns, use --transpose.")
    row_ids = ids.values() if ids else None
    row_labels = labels.label_values() if labels else None
    matrix = _compact(table.numbers, [column.index for column in features])
    if _ends_in_totals(matrix):
        raise InputError(f"Remove {table.place(len(matrix) - 1)}: it is the sum of the other rows.")
    return Source(matrix, row_ids, row_labels, notes)


def _compact(numbers: NDArray[Any], features: list[int]) -> NDArray[Any]:
    """Move the features to the front of the memory of `numbers`, which spoils the rest."""
    if len(features) == numbers.shape[1]:
        return numbers
    matrix = numbers.ravel()[: len(numbers) * len(features)].reshape(len(numbers), -1)
    step, columns = 2**16 // numbers.shape[1] + 1, np.array(features)
    for start in range(0, len(matrix), step):
        matrix[start : start + step] = numbers[start : start + step].take(columns, axis=1)
    return matrix


def _ends_in_totals(matrix: NDArray[Any]) -> bool:
    """Whether the last row is the sum of the others, in too many cells for chance."""
    above, last = matrix[:-1, :20], matrix[-1, :20]
    if len(above) < 10 or np.count_nonzero(last) < 3:
        return False
    with np.errstate(all="ignore"):
        adds_up = all(np.isclose(x.sum(), y, 1e-3, 0) for x, y in zip(above.T, last, strict=True))
    return adds_up and int(np.count_nonzero(above)) > 2 * len(last)


def _check_cells(table: Table, features: list[Column], ids: Column | None) -> None:
    """Refuse the first feature cell that is a word, or else all that are missing."""
    spoiled = table.kinds.max(axis=0)
    features = [column for column in features if spoiled[column.index]]
    if not features:
        return
    kinds = table.kinds[:, [column.index for column in features]]
    words = kinds >= Kind.UNREADABLE.value
    bad = words if words.any() else kinds != Kind.NUMBER.value
    row, index = divmod(int(bad.argmax()), len(features))
    column = features[index]
    name = f" ({quoted(ids.text[row].as_py())})" if ids else ""
    place = f"{table.place(row)}{name}, {column.title}"
    if row == 0 and len(features) > 1 and (table.kinds[0] != Kind.NUMBER).all():
        raise InputError(
            f"There is no number in {table.place(0)}; "
            "remove it if it is a second header or a row of units."
        )
    if bad is not words:
        count = counted(int(bad.sum()), "missing value")
        raise InputError(f"The file has {count} (empty, NA, NaN or inf), the first at {place}.")

    cell = column.text[row].as_py()
    if any(re.fullmatch(pattern, cell) for pattern in NUMBER.values()):
        raise InputError(
            f"At {place}, the decimal mark of {quoted(cell)} is ambiguous or unlike the rest; "
            "use one throughout, and name it with --decimal point or --decimal comma."
        )
    raise InputError(
        f"At {place}, {quoted(cell)} is not a number; "
        "correct it, or use --drop or --labels if the column is not a feature."
    )


def _transposed(table: Table) -> Table:
    """Make each sample's column a row. The header becomes the first column."""
    columns = columns_of(table)
    # Rows of labels put words in every column, so a column is judged by most of its cells.
    is_text = 2 * (table.kinds >= Kind.EMPTY.value).sum(axis=0) > len(table.kinds)
    first = columns[0]
    codes = not first.has_fractions and first.variety == 1  # as Entrez ids are
    codes = codes and table.names is not None and all(c.has_fractions for c in columns[1:9])
    is_text[0] |= codes or names_features(first.name) or not first.is_measurement
    samples = [column.index for column in columns if not is_text[column.index]]
    others = [column for column in columns if is_text[column.index]]
    if not samples:
        raise InputError("The file has no columns of numbers to transpose.")
    titles = pick_ids(others)
    names = titles.text.to_pylist() if titles else None
    notes = [*table.notes, "Transposed: each of the file's columns is a row here."]
    notes += left_out([c.name for c in others if c is not titles], "before transposing")
    numbers, kinds = table.numbers.T[samples], table.kinds.T[samples]

    def text(row: int) -> pa.Array:
        return pa.array([table.text(column)[row].as_py() for column in samples])

    def place(row: int) -> str:
        return f"sample {row + 1}, the file's column {samples[row] + 1}"

    if table.names is None:
        return Table(names, numbers, kinds, text, place, notes=notes)
    header = pa.array([table.names[column] for column in samples])
    return Table(
        ["header row", *(names or [""] * len(table.numbers))],
        np.insert(numbers, 0, np.nan, axis=1),
        np.insert(kinds, 0, Kind.WORD, axis=1),
        lambda column: text(column - 1) if column else header,
        place,
        row_names=True,
        notes=notes,
    )
