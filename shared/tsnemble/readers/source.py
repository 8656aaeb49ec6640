"""What every format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tsnemble.errors import InputError
from tsnemble.readers.choosing import matching
from tsnemble.readers.options import ReadOptions
from tsnemble.wording import quoted, quoted_list

TRANSPOSED = "Transposed: each of the file's columns is a row here."


@dataclass(frozen=True)
class Annotation:
    """Ids or labels."""

    values: Any
    origin: str  # where in the file they are, such as "column 'group'"


@dataclass
class Source:
    """A file's matrix with samples as rows, not yet checked, and what came with it."""

    matrix: Any
    summary: str = ""  # which of the file's parts the matrix is
    ids: Annotation | None = None
    labels: Annotation | None = None
    notes: list[str] = field(default_factory=list)

    def reading(self) -> list[str]:
        origins = [
            f"The {role} are in {names.origin}." if names else f"There are no {role}."
            for role, names in (("ids", self.ids), ("labels", self.labels))
        ]
        return [*filter(None, [self.summary]), *origins, *self.notes]


def matrix_source(matrix: Any, options: ReadOptions, names: Sequence[str] = ()) -> Source:
    """Apply `transpose`, `features` and `drop` to a matrix whose features may have `names`."""
    source = Source(matrix.T, notes=[TRANSPOSED]) if options.transpose else Source(matrix)
    if (options.features or options.drop) and matrix.ndim == 2:
        names = names or [str(i + 1) for i in range(source.matrix.shape[1])]
        every = set(range(len(names)))
        kept = (matching(options.features, names) or every) - matching(options.drop, names)
        indexable = source.matrix if isinstance(matrix, np.ndarray) else source.matrix.tocsr()
        source.matrix = indexable[:, sorted(kept)]
        source.notes += left_out([names[i] for i in sorted(every - kept)], "as asked")
    return source


def refuse_column_options(options: ReadOptions) -> None:
    if wanted := options.ids or options.labels:
        raise InputError(
            f"The file holds only a matrix, with no column called {quoted(wanted)}; "
            "labels can come from a second file."
        )


def ask_orientation(sign: str) -> InputError:
    return InputError(
        f"{sign}, so the samples may be the file's columns; "
        "map those with --transpose, or the rows with --no-transpose."
    )


def left_out(names: Sequence[str], why: str) -> list[str]:
    return [f"Left out {why}: {quoted_list(names)}."] if names else []
