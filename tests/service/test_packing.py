"""Data in memory on its way to a server."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tsnemble import InputError
from tsnemble.dataset import as_dataset
from tsnemble.dataset.names import as_column
from tsnemble.readers.read import read
from tsnemble.sdk.packing import pack, packed_columns

X = np.random.default_rng(0).normal(size=(5000, 10)).astype(np.float32)
TEXT = ["γ" * 10_000, *(f"c{i}" for i in range(1, 4999)), "null\0"]


def test_one_long_id_takes_only_its_own_room_and_comes_back(tmp_path):
    pack(as_dataset(pd.DataFrame(X, TEXT)), path := tmp_path / "data.npz")
    assert path.stat().st_size < 270_000  # 200,000 are the matrix
    assert read(path).ids.tolist() == TEXT


def test_so_does_a_long_label_or_shown_value(tmp_path):
    column = pd.Series(TEXT, TEXT)
    assert len(packed_columns(column, column)) < 260_000
    pack(as_dataset(X, TEXT), path := tmp_path / "data.npz")
    assert read(path).labels.tolist() == TEXT


@pytest.mark.parametrize("kind", [list, tuple, pd.Series, pl.Series])
@pytest.mark.parametrize("what", ["labels", "values"])
def test_no_text_is_padded_in_memory_either(kind, what):
    column = kind(TEXT)
    tracemalloc.start()
    names = as_column(column, len(TEXT), what)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert names.tolist() == TEXT
    assert peak < 5e6  # padded, it is 200 MB


def test_half_a_character_is_refused():
    with pytest.raises(InputError, match="not valid Unicode"):
        packed_columns(["\ud800", "a"], None)
