"""What every format is read into: a matrix, and the columns that came with it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import Values
from tsnemble.dataset.names import as_names
from tsnemble.dataset.values import are_counts
from tsnemble.errors import InputError
from tsnemble.readers.choosing import matching
from tsnemble.readers.names import names_labels
from tsnemble.readers.options import ReadOptions
from tsnemble.wording import quoted, quoted_list

TRANSPOSED = "Transposed: each of the file's columns is a row here."
MAY_NEED_TRANSPOSING = "If the samples are the file's columns, use --transpose."
# Why a column is left out, where more than one module has to know.
AS_ASKED, AS_EMPTY, AS_LISTS = "as asked", "as empty", "as lists or records"


@dataclass(frozen=True, eq=False)
class Column:
    """A value for each row, which may serve as ids, as labels or to be shown."""

    name: str
    title: str  # where in the file it is, such as "obs column 'group'"
    load: Callable[[], Any]
    aside: str = ""  # completes "Left out …" if it is not used; empty for a feature
    candidate: bool = False  # whether it may be taken for the ids or the labels unasked
    parse: Callable[[], Any] | None = None  # gives numbers that the file holds as text

    @cached_property
    def values(self) -> NDArray[Any]:
        """As they were written."""
        values = self.load()
        return as_names(values, len(values), "values")

    @property
    def numbers_or_values(self) -> Any:
        return self.parse() if self.parse else self.load()

    @cached_property
    def variety(self) -> float:
        """The share of its values that differ from all above them, going by the first 100,000."""
        return len(pd.unique(first := self.values[:100_000])) / len(first)


@dataclass(frozen=True)
class Features:
    """A matrix with samples as rows. Features may have names, and aliases such as gene ids."""

    matrix: Any
    names: Sequence[str] = ()
    aliases: Sequence[str] = ()

    def columns(self, kept: Sequence[int]) -> Any:
        if list(kept) == list(range(self.matrix.shape[1])):
            return self.matrix
        sliceable = self.matrix.tocsr() if hasattr(self.matrix, "tocsr") else self.matrix
        return sliceable[:, kept]


@dataclass
class Source:
    """A file's matrix with samples as rows, not yet checked, and what came with it."""

    matrix: Any
    summary: str = ""  # which of the file's parts the matrix is
    feature_names: Sequence[str] = ()
    positions: Sequence[int] = ()  # of the features among the file's columns, if some are left out
    values: Values | None = None
    is_embedding: bool = False  # its axes may rightly differ in scale
    is_assay: bool = False  # the features are genes, or a cytometer's channels
    genes_key: str = ""  # the file's matrix of genes, if the features are components of it
    is_stacked: bool = False  # of several files, whose names are its last column
    columns: list[Column] = field(default_factory=list)
    ids: Column | None = None  # where the format has a place for them
    measured: Callable[[], Features] | None = None  # every gene or channel, mapped or not
    notes: list[str] = field(default_factory=list)

    def mark_as_genes(self) -> None:
        """Only in such a matrix are whole numbers taken for counts of molecules."""
        self.is_assay, self.values = True, "counts" if are_counts(self.matrix) else None


def matrix_source(
    features: Features, options: ReadOptions, aside: Mapping[str, Collection[int]] | None = None
) -> Source:
    """Apply `features` and `drop`. Without `features`, leave out what is `aside`, by reason."""
    if len(shape := features.matrix.shape) != 2:
        raise InputError(f"The array's shape is {shape}; save a 2-D matrix, a row for each sample.")
    source = Source(features.matrix, feature_names=features.names, measured=lambda: features)
    if not (options.features or options.drop or aside):
        return source
    names = features.names or [f"column {i + 1}" for i in range(shape[1])]
    every = set(range(len(names)))
    unwanted = every - (matching(options.features, names, features.aliases) or every)
    unwanted |= matching(options.drop, names, features.aliases)
    reasons = {
        why: x for why, x in (aside or {}).items() if why == AS_ASKED or not options.features
    }
    reasons[AS_ASKED] = unwanted.union(reasons.get(AS_ASKED, ()))
    for reason, columns in reasons.items():
        source.notes += left_out([names[i] for i in sorted(columns)], reason)
    kept = source.positions = sorted(every.difference(*reasons.values()))
    source.matrix = features.columns(kept)
    source.feature_names = [names[i] for i in kept] if features.names else ()
    return source


def array_source(matrix: Any, options: ReadOptions) -> Source:
    """A bare matrix, whose samples may be its columns."""
    source = matrix_source(Features(matrix.T if options.transpose else matrix), options)
    source.notes[:0] = [TRANSPOSED] * bool(options.transpose)
    return source


def metadata(name: str, values: pd.Series, kind: str) -> Column:
    """A column that the format keeps apart from its matrix. It may be labels if it makes groups."""
    coded = values.dtype.kind == "O" or (names_labels(name) and values.dtype.kind != "f")
    groups = coded and 1 < values.nunique(dropna=False) < len(values)
    return Column(name, f"{kind} {quoted(name)}", lambda: values, f"the other {kind}s", groups)


def refuse_transposing(options: ReadOptions, kind: str) -> None:
    if options.transpose:
        raise InputError(f"{kind} says which are its samples, so --transpose does not apply.")


def ask_orientation(sign: str) -> InputError:
    return InputError(
        f"{sign}, so the samples may be the file's columns; "
        "map those with --transpose, or the rows with --no-transpose."
    )


def left_out(names: Sequence[str], why: str) -> list[str]:
    return [f"Left out {why}: {quoted_list(names)}."] if names else []
