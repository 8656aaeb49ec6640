"""What every interface checks before it starts a run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsnemble.dataset import Matrix, as_matrix
from tsnemble.errors import InputError
from tsnemble.params import PARAMS, Kind, MapParams

SuppliedMaps = dict[str, NDArray[np.float32]]  # `init` and `compare`, where the user gave them


def parse_request(
    kind: Kind, values: Mapping[str, Any], n_rows: int
) -> tuple[MapParams, SuppliedMaps]:
    """Validate what a user asked for, and set the arrays in it apart from the parameters."""
    values, maps = dict(values), {}
    if (other := values.pop("compare", None)) is not None:
        maps["compare"] = as_map(other, "compare", n_rows)
    if not isinstance(init := values.get("init", "pca"), str):
        maps["init"], values["init"] = as_map(init, "init", n_rows), "supplied"
    elif init == "supplied":
        raise InputError("init must be pca, random, spectral or an array, but is 'supplied'.")
    params = PARAMS[kind].parse(values)
    if "init" in maps and (dims := maps["init"].shape[1]) != params.n_components:
        raise InputError(f"init has {dims} columns, but n_components is {params.n_components}.")
    return params, maps


def as_map(values: Any, name: str, n_rows: int) -> NDArray[np.float32]:
    """A map that the user gave: one finite point for each row."""
    try:
        matrix = as_matrix(values)
    except InputError as error:
        raise InputError(f"{name} is not a map. {error}") from None
    if matrix.shape[0] != n_rows or matrix.shape[1] > 3:
        raise InputError(
            f"{name} must have {n_rows:,} rows of 1 to 3 numbers, but its shape is {matrix.shape}."
        )
    points = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    if np.abs(points).max() > 1e9:
        raise InputError(f"{name} has coordinates beyond ±1e9: scale it down.")
    return points.astype(np.float32)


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
