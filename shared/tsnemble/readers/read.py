"""The one reader of users' files, for the command line and the service."""

from pathlib import Path

import numpy as np

from tsnemble.dataset import Dataset, as_dataset
from tsnemble.readers.options import Limits, ReadOptions


def read_dataset(
    path: Path,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    labels_file: Path | None = None,
    name: str | None = None,
    limits: Limits | None = None,
) -> Dataset:
    """Read an .npz with the arrays `X` and `labels`, or an .npy."""
    arrays = np.load(path, allow_pickle=False)
    if isinstance(arrays, np.ndarray):
        return as_dataset(arrays)
    return as_dataset(arrays["X"], arrays.get("labels"))
