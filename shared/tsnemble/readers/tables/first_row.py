"""Whether a first row of numbers is data, or names such as pandas' 0, 1, 2 or wavelengths."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.names import names_features, names_ids, names_labels
from tsnemble.readers.tables.cells import is_measured


def is_header(row: list[str], others: list[list[str]], numeric: list[int], place: str) -> bool:
    """Judge `row` by the `others` below it, and ask where that leaves a doubt."""
    if not others or len(row) != len(others[0]):
        return False
    for i, cell in enumerate(row):
        telling = names_ids(cell) or names_labels(cell) or names_features(cell) or not (i or cell)
        if telling and not any(other[i] == cell for other in others):
            # An empty corner above fractions is a missing value instead.
            return bool(cell) or 0 not in numeric or could_name_rows([o[0] for o in others])

    numeric = [i for i in numeric if is_measured(row[i])][:200]
    if not numeric:
        return False
    cells = pd.Series([x[i].replace(",", ".") for x in (row, *others) for i in numeric])
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float).reshape(-1, len(numeric))
    first, rest = values[0], values[1:]
    plain = all(row[i].lstrip("-").isdigit() for i in numeric)  # 1990, but not 1990.0
    with np.errstate(all="ignore"):
        counts = plain and first[0] in (0, 1) and _counts_up(first)
        whole_rows = sum(all(x[i].lstrip("-").isdigit() for i in numeric) for x in others)
        if counts and (whole_rows < len(rest) or len(first) >= 8) and not _counts_up(rest[-1], 2):
            return True
        distinct = len(rest) > 5 and len(set(first)) == len(first) > 1
        doubtful = (
            (counts and first[0] == 0 and len(first) > 1)
            or (distinct and ((plain and not whole_rows) or _lies_far_off(first, rest)))
            or (_is_scale(first) and not any(map(_is_scale, rest)))
        )
    if doubtful:
        raise InputError(
            f"The numbers in {place} are unlike the rest, so they may be column names or data; "
            "say which with --header yes or --header no."
        )
    return False


def could_name_rows(cells: Sequence[str]) -> bool:
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _counts_up(values: NDArray[Any], fewest: int = 1) -> bool:
    return len(values) >= fewest and bool((np.diff(values) == 1).all())


def _is_scale(values: NDArray[Any]) -> bool:
    """Many values in order, or a few at even steps."""
    steps = np.diff(values).round(9)
    ordered = (steps > 0).all() or (steps < 0).all()
    return bool(ordered and (len(values) >= 10 or (len(values) >= 4 and len(set(steps)) == 1)))


def _lies_far_off(first: NDArray[Any], rest: NDArray[Any]) -> bool:
    """As years, masses and gene numbers do: in most columns, well outside the others' range."""
    low, high = rest.min(axis=0), rest.max(axis=0)
    beyond = np.maximum(first - high, low - first)
    return bool((beyond > 2 * (high - low)).mean() > 0.75)
