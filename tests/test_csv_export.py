import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsnemble.csv_export import write_csv


def rows(frame, delimiter=","):
    file = io.BytesIO()
    write_csv(frame, file)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline=""), delimiter=delimiter))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "-1-1"])
def test_a_formula_stays_text_in_cells_and_headers(text, dtype):
    assert rows(pd.DataFrame({text: [text]}, dtype=dtype)) == [["'" + text]] * 2


@pytest.mark.parametrize("text", ["-1", "+2.5", "-1e-3", "007", "NA", "CD4+ T", 'a,"b"\nc', "é"])
def test_other_text_is_unchanged(text):
    assert rows(pd.DataFrame({"label": [text], "n": [-1]}))[1] == [text, "-1"]


@settings(derandomize=True, deadline=None)
@given(st.text(' =@;,"\t\r\na'), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whichever_separator_opens_the_file(text, delimiter):
    cells = [
        cell for row in rows(pd.DataFrame({"x": [1], "id": [text]}), delimiter) for cell in row
    ]
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in cells)


def test_numbers_read_back_to_the_same_bits(tmp_path):
    values = np.random.default_rng(0).normal(size=100_003)
    frame = pd.DataFrame({"x": values * 1e-9, "y": values.astype(np.float32), "ok": values > 0})
    write_csv(frame, tmp_path / "map.csv")
    back = pd.read_csv(tmp_path / "map.csv", dtype={"y": np.float32}, float_precision="round_trip")
    pd.testing.assert_frame_equal(back, frame, check_exact=True)


def test_missing_values_are_empty_and_no_rows_leave_a_header():
    frame = pd.DataFrame({"x": [np.nan], "label": [None]})
    assert rows(frame) == [["x", "label"], ["", ""]]
    assert rows(frame[:0]) == [["x", "label"]]
