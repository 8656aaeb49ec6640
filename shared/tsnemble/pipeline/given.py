"""A map that comes in a file of its own, such as `init` or `compare`."""

from typing import Any

import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import Matrix


def in_order_of(ids: NDArray[Any] | None, points: Matrix, own_ids: NDArray[Any] | None) -> Matrix:
    """Match the points to the data's rows by id if both name the same rows, or else by position."""
    if ids is None or own_ids is None or len(ids) != len(own_ids):
        return points
    wanted, held = pd.Index(ids).astype(str), pd.Index(own_ids).astype(str)
    if not (held.is_unique and wanted.is_unique) or (rows := held.get_indexer(wanted)).min() < 0:
        return points
    return points[rows]
