"""The .npz in which the client sends what it holds in memory, read back to the same bits.

Beside any matrix `X` and the `ids`, it has the columns `labels_0`, …, `shown_0`, …, and in
`tsnemble` the JSON of what `About` lists. Text is in that JSON, under the name that its array would
have: NumPy would pad every row to the longest, or pickle it.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel

from tsnemble.dataset import Columns, Dataset, Values, as_columns, as_rows
from tsnemble.errors import InputError
from tsnemble.readers.files import PACKED, File, parsing
from tsnemble.readers.formats import npz
from tsnemble.readers.options import ReadOptions


class About(BaseModel):
    labels: list[str] = []
    shown: list[str] = []
    feature_names: tuple[str, ...] = ()
    values: Values | None = None
    objection: str = ""
    reading: tuple[str, ...] = ()
    texts: dict[str, list[str]] = {}


def read_packed(file: File) -> Dataset:
    matrix = npz.read(file, ReadOptions()).matrix
    file.limits.check_shape(*matrix.shape)
    about, arrays = _load(file)
    rows = as_rows(matrix, ids=arrays.get("ids"))
    labels, shown = _columns(about, arrays, None, rows.shape[0])
    if len(about.feature_names) not in (0, rows.shape[1]):
        raise InputError("The file's feature names do not fit its matrix.")
    said = about.model_dump(exclude={"labels", "shown", "texts"})
    return replace(rows, label_columns=labels, shown=shown, **said)


def read_packed_columns(file: File, ids: NDArray[Any] | None, rows: int) -> tuple[Columns, Columns]:
    """The labels and the columns to show, in the order of the rows that have `ids`."""
    return _columns(*_load(file), ids, rows)


def _load(file: File) -> tuple[About, dict[str, NDArray[Any]]]:
    headers = npz.checked_headers(file)
    with parsing("a client's archive"), np.load(file.path, allow_pickle=False) as archive:
        about = About.model_validate_json(archive[PACKED].tobytes())
        names = [
            f"{role}_{i}" for role in ("labels", "shown") for i in range(len(getattr(about, role)))
        ]
        names += [name for name in headers if name.endswith("ids")]
        texts = {name: np.array(text, object) for name, text in about.texts.items()}
        return about, {name: archive[name] for name in names if name not in texts} | texts


def _columns(
    about: About, arrays: dict[str, NDArray[Any]], ids: NDArray[Any] | None, rows: int
) -> tuple[Columns, Columns]:
    def given(role: str) -> dict[str, Any]:
        columns = {}
        for i, name in enumerate(getattr(about, role)):
            values, index = arrays[f"{role}_{i}"], arrays.get(f"{role}_{i}_ids")
            with parsing("a client's archive"):
                columns[name] = values if index is None else pd.Series(values, index)
        return columns

    return as_columns(given("labels"), ids, rows), as_columns(given("shown"), ids, rows, "values")
