"""Refusals of features that would give a wrong map."""

import re

import numpy as np

from tsnemble.errors import InputError
from tsnemble.readers.annotations import choose_labels, likeliest_ids
from tsnemble.readers.names import embedding_axis, names_quality
from tsnemble.readers.source import Column
from tsnemble.readers.tables.cells import NUMBER, UNREADABLE, Table
from tsnemble.wording import counted, quoted, quoted_list


def check_cells(table: Table, features: list[int], columns: list[Column]) -> None:
    """Refuse the first feature cell that is a word, or else all that are missing, or sums."""
    if not table.kinds.max(axis=0)[features].any():
        above, last = table.numbers[:-1, features[:20]], table.numbers[-1, features[:20]]
        many = len(above) >= 10 and np.count_nonzero(last) >= 3  # or it could be chance
        with np.errstate(all="ignore"):
            adds_up = many and np.allclose(above.sum(axis=0), last, 1e-3, 0)
        if adds_up and np.count_nonzero(above) > 2 * len(last):
            raise InputError(f"Remove {table.place(len(above))}: it is the sum of the other rows.")
        return
    kinds = table.kinds[:, features]
    bad = words if (words := kinds >= UNREADABLE).any() else kinds > 0
    row, index = divmod(int(bad.argmax()), len(features))
    ids, cell = likeliest_ids(columns), table.text(features[index])[row].as_py()
    name = f" ({quoted(str(ids.values[row]))})" if ids else ""
    place = f"{table.place(row)}{name}, {table.title(features[index])}"
    if row == 0 and len(features) > 1 and table.kinds[0].all():
        fault = f"There is no number in {table.place(0)}"
        raise InputError(f"{fault}; remove it if it is a second header or a row of units.")
    if bad is not words:
        count = counted(int(bad.sum()), "missing value")
        raise InputError(f"The file has {count} (empty, NA, NaN or inf), the first at {place}.")
    if any(re.fullmatch(pattern, cell) for pattern in NUMBER.values()):
        raise InputError(
            f"At {place}, the decimal mark of {quoted(cell)} is ambiguous or unlike the rest; "
            "use one throughout, and name it with --decimal point or --decimal comma."
        )
    raise InputError(
        f"At {place}, {quoted(cell)} is not a number; "
        "correct it, or use --drop or --labels if the column is not a feature."
    )


def check_unambiguous(
    table: Table, features: list[int], columns: list[Column], labelled: bool
) -> None:
    """Refuse numbers that are often saved beside the features, on no scale that betrays them."""
    names, others = [table.column_names[i] for i in features], [c for c in columns if c.candidate]
    stems = (axis[1] for axis in map(embedding_axis, names) if axis)
    stem = min((x for x in stems if f"{x}1" in names and f"{x}2" in names), default="")
    if strays := [name for name in names if not name.startswith(stem)]:
        doubt = f"The embedding {quoted(stem + '*')} stands beside {quoted_list(strays)}"
        doubt += f"; use --features {quoted(stem + '*')}"
    elif 0 < len(quality := list(filter(names_quality, names))) < len(names):
        doubt = f"Measures of quality ({quoted_list(quality)}) stand among the rest; use --drop"
    elif not labelled and (n := _group_codes(table, features)) and not choose_labels(others, ()):
        doubt = f"The few whole numbers in {table.title(n - 1)} may be labels"
        doubt += f"; use --labels {n} or --drop {n}"
    elif len(features) == 1 and len(others) > 1 and all(c.variety <= 0.5 for c in others):
        doubt = "Each row seems to be one value of a long table; use a column per feature"
    else:
        return
    raise InputError(f"{doubt}, or --features '*' to map them all.")


def _group_codes(table: Table, features: list[int]) -> int:
    """The position of a first or last column of 0, 1, 2, among features with fractions, or 0."""
    for i in filter(table.is_whole, (features[-1], features[0]) if features[2:] else ()):
        codes = np.unique(table.numbers[:, i])
        few = 1 < len(codes) <= min(50, len(table.numbers) / 5) and abs(codes[0]) <= 1
        if few and (np.diff(codes) == 1).all() and sum(map(table.is_whole, features)) == 1:
            return i + 1
    return 0
