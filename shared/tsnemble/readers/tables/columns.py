"""A table's columns, and the evidence for what each of them is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.names import label_rank, names_codes, names_ids, names_labels, names_nothing
from tsnemble.readers.tables.cells import Kind, Table, matches
from tsnemble.readers.tables.layout import NO_ROWS
from tsnemble.wording import quoted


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
        x = self.numbers
        spans_rows = len(x) > 4 and x[-1] - x[0] == len(x) - 1
        return bool(spans_rows and x[0] % 1 == 0 and (np.diff(x) == 1).all())

    @property
    def is_varied(self) -> bool:
        """Whether it could name the rows, allowing for some that are repeated."""
        return self.variety > 0.5

    @property
    def is_text(self) -> bool:
        """A stray word among measurements must not make it so."""
        if not self.table.kinds[:, self.index].any():
            return False
        measured = self.counts[Kind.NUMBER] + self.counts[Kind.UNREADABLE]
        return self.is_empty or (measured < self.counts[Kind.WORD] and not self.has_fractions)

    @property
    def is_measurement(self) -> bool:
        """Whether the cells are meant as features, and not as text, codes or row numbers."""
        first, name = self.index == 0, self.name
        if self.index in self.table.marked or (first and (self.is_unnamed or names_ids(name))):
            return False
        is_axis = name in ("y", "Y") and bool({"x", "X"} & set(self.table.names or ()))
        if self.is_unnamed or names_codes(name) or (names_labels(name) and not is_axis):
            return self.has_fractions and not self.counts[Kind.WORD]
        counts_rows = self.is_counter and (first or self.table.names)
        if counts_rows or (first and self._is_zero_padded):
            return len(self.table.numbers.T) == 1
        return not self.is_text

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
