"""Stores that releases wrote must open, whole, in every later one. Never rewrite these files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import oracles
from tsnemble import open_result
from tsnemble.store.run import FORMAT_VERSION

STORES = Path(__file__).parent / "stores"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_store_opens_as_it_was_written(version, tmp_path):
    shutil.unpack_archive(STORES / f"format-{version}.zip", tmp_path)

    result = open_result(tmp_path)

    written = pd.read_csv(tmp_path / "embedding.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(result.to_frame(), written, check_dtype=False)
    assert result.groups["sentence"].size == written["label"].nunique()
    assert (
        result.groups["verdict"].tolist()
        == pd.read_csv(tmp_path / "groups.csv")["verdict"].tolist()
    )
    expected = oracles.median_distances(result.repeats, result.scales)
    np.testing.assert_allclose(result.distances[:], expected, rtol=1e-5)
    assert "<html" in result.report_html()
