import numpy as np
import pandas as pd
import pytest

from tsnemble.readers.options import ReadOptions
from tsnemble.readers.read import read_dataset


@pytest.fixture
def frame():
    """Thirty samples in three groups, with five features that include zeros."""
    rng = np.random.default_rng(1)
    values = rng.normal(3, 3, (30, 5)).clip(0).round(3)
    table = pd.DataFrame(values, columns=[f"gene{i}" for i in range(1, 6)])
    table.insert(0, "group", rng.permutation(["A", "naïve T", "Größe"] * 10))
    table.insert(0, "sample", [f"S{i:02}" for i in range(1, 31)])
    return table


@pytest.fixture
def X(frame):
    return frame.filter(like="gene").to_numpy()


@pytest.fixture
def read(tmp_path):
    """Read text, bytes or what a function writes, from a file whose name gives nothing away."""

    def save(content, name):
        path = tmp_path / name
        if callable(content):
            with path.open("w+b") as file:
                content(file)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(content, *, limits=None, labels_file=None, **options):
        second = None if labels_file is None else save(labels_file, "second")
        path = save(content, "upload")
        return read_dataset(path, ReadOptions(**options), labels_file=second, limits=limits)

    return read
