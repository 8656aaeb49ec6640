"""Data in memory as a file that the server reads back to the same bits."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset import Dataset
from tsnemble.dataset.names import as_names
from tsnemble.errors import InputError
from tsnemble.pipeline.validation import as_map


def pack(dataset: Dataset, path: Path) -> dict[str, Any]:
    """Write an .npz, and return the form fields to upload it with."""
    x = dataset.features
    arrays: dict[str, Any] = {"X": x}
    if not isinstance(x, np.ndarray):  # as SciPy saves it
        parts = {part: getattr(x, part) for part in ("data", "indices", "indptr", "shape")}
        arrays = {"format": b"csr", **parts}
    fields: dict[str, Any] = {"transpose": False, "reading": list(dataset.reading)}
    for role, names in [("ids", dataset.ids), ("labels", dataset.labels)]:
        if names is not None:
            arrays[role] = _without_objects(names)
            fields[role] = role
    np.savez(path, **arrays)
    return fields


def as_npy_files(labels: Any, compare: Any, n_rows: int) -> dict[str, tuple[str, bytes]]:
    """The parts of a request to judge."""
    arrays = {}
    if (names := as_names(labels, n_rows, "labels")) is not None:
        arrays["labels_file"] = _without_objects(names)
    if compare is not None:
        arrays["compare_file"] = as_map(compare, "compare", n_rows)
    if not arrays:
        raise InputError("Give labels to judge, a map to compare, or both.")
    files = {}
    for field, array in arrays.items():
        np.save(content := io.BytesIO(), array)
        files[field] = f"{field}.npy", content.getvalue()
    return files


def _without_objects(names: NDArray[Any]) -> NDArray[Any]:
    """Objects would be pickled."""
    return names.astype(str) if names.dtype == object else names
