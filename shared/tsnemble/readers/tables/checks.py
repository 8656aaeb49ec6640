"""Refusals of features that would give a wrong map."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.names import embedding_stems, names_quality
from tsnemble.readers.tables.cells import NUMBER, Kind, Table
from tsnemble.readers.tables.columns import Column
from tsnemble.wording import counted, quoted, quoted_list


def check_cells(table: Table, features: list[Column], ids: Column | None) -> None:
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


def check_unambiguous(features: list[Column], others: list[Column], labels: Column | None) -> None:
    """Refuse numbers that are often saved beside the features, and seldom meant among them."""
    names = [column.name for column in features]
    stems = embedding_stems(names)
    if stems and (strays := [name for name in names if not name.startswith(stems[0])]):
        axes = quoted(stems[0] + "*")
        doubt, advice = (
            f"The embedding {axes} stands beside {quoted_list(strays)}",
            f"--features {axes}",
        )
    elif 0 < len(quality := list(filter(names_quality, names))) < len(names):
        doubt, advice = (
            f"Measures of quality ({quoted_list(quality)}) stand among the rest",
            "--drop",
        )
    elif not labels and (codes := _group_codes(features)):
        doubt = f"The few whole numbers in {codes.title} may be labels"
        advice = f"--labels {codes.index + 1} or --drop {codes.index + 1}"
    elif len(features) == 1 and len(others) > 1 and not any(c.is_varied for c in others):
        doubt, advice = "Each row seems to be one value of a long table", "a column per feature"
    else:
        return
    raise InputError(f"{doubt}; use {advice}, or --features '*' to map them all.")


def _group_codes(features: list[Column]) -> Column | None:
    """A first or last column of 0, 1, 2, beside features that all have fractions."""
    for column, rest in (features[-1], features[:-1]), (features[0], features[1:]):
        if len(rest) > 1 and not column.has_fractions and all(c.has_fractions for c in rest):
            codes = np.unique(column.numbers)
            few = 1 < len(codes) <= min(50, len(column.numbers) / 5)
            if few and abs(codes[0]) <= 1 and (np.diff(codes) == 1).all():
                return column
    return None


def check_not_totals(matrix: NDArray[Any], table: Table) -> None:
    """Refuse a last row that is the sum of the others, in too many cells for chance."""
    above, last = matrix[:-1, :20], matrix[-1, :20]
    if len(above) < 10 or np.count_nonzero(last) < 3:
        return
    with np.errstate(all="ignore"):
        adds_up = all(np.isclose(x.sum(), y, 1e-3, 0) for x, y in zip(above.T, last, strict=True))
    if adds_up and np.count_nonzero(above) > 2 * len(last):
        raise InputError(f"Remove {table.place(len(above))}: it is the sum of the other rows.")
