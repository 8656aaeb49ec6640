"""Data in memory as a file that the server reads back to the same bits."""

from pathlib import Path
from typing import Any

import numpy as np

from tsnemble.dataset import Dataset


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
            arrays[role] = names.astype(str) if names.dtype == object else names
            fields[role] = role
    np.savez(path, **arrays)
    return fields
