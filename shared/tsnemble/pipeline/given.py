"""A map that comes in a file of its own, such as `init` or `compare`."""

from typing import Any

import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import Matrix
from tsnemble.errors import InputError


def in_order_of(ids: NDArray[Any] | None, points: Matrix, own_ids: NDArray[Any] | None) -> Matrix:
    """Match the points to the data's rows by id, or by position if they have no id in common."""
    if ids is None or own_ids is None or len(ids) != len(own_ids):
        return points
    wanted, held = pd.Index(ids).astype(str), pd.Index(own_ids).astype(str)
    if wanted.equals(held) or not (found := wanted.isin(held)).any():
        return points
    if not (found.all() and wanted.is_unique):
        odd = wanted[~found | wanted.duplicated()][0]
        raise InputError(
            f"The given map's ids match the data's only in part: {odd!r} is missing or repeated."
        )
    rows = held.get_indexer(wanted)
    return points[rows]
