"""Labels for rows that were read earlier."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.dataset.names import as_names
from tsnemble.readers.files import blamed_on, opened
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.read import _relabel
from tsnemble.readers.source import Annotation, Source


def read_labels(
    path: Path, options: ReadOptions, ids: NDArray[Any] | None, n_rows: int, limits: Limits
) -> NDArray[Any] | None:
    """One label for each row: by id if the file and the rows have ids, or else in order."""
    source = Source(np.empty((n_rows, 0)), ids=None if ids is None else Annotation(ids, ""))
    with blamed_on(path), opened(path, limits) as file:
        _relabel(source, file, options)
    return as_names(source.labels and source.labels.values, n_rows, "labels")
