import gzip
import io

import anndata
import numpy as np
import pandas as pd
import polars
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from tsnemble.dataset import as_dataset
from tsnemble.errors import InputError
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.read import read_dataset


def workbook(**sheets):
    def write(file):
        with pd.ExcelWriter(file, engine="openpyxl") as book:
            for name, (table, style) in sheets.items():
                table.to_excel(book, sheet_name=name, **{"index": False} | style)

    return write


def matrix_market(matrix):
    file = io.BytesIO()
    scipy.io.mmwrite(file, matrix)
    return file.getvalue()


NOTES = pd.DataFrame({"About": ["Made in", 2024]}), {}
TABLES = {
    "xlsx": lambda f: workbook(data=(f, {})),
    "xlsx with an index and a margin": lambda f: workbook(
        data=(f, {"index": True, "startrow": 2, "startcol": 1})
    ),
    "xlsx after notes": lambda f: workbook(notes=NOTES, data=(f, {})),
    "xlsx of text": lambda f: workbook(data=(f.map(lambda x: str(x).replace(".", ",")), {})),
    "parquet": lambda f: f.to_parquet,
    "parquet with an index": lambda f: (
        f.set_index("sample").astype({"group": "category"}).to_parquet
    ),
    "parquet with a filtered index": lambda f: f.set_axis(np.arange(30) ** 2).to_parquet,
    "parquet from polars": lambda f: polars.from_pandas(f).write_parquet,
    "npz": lambda f: (
        lambda file: np.savez(
            file, data=f.iloc[:, 2:], sample=f["sample"].tolist(), labels=f["group"].tolist()
        )
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_format_gives_the_same_data_set(read, frame, X, kind):
    assert read(TABLES[kind](frame)).digest == as_dataset(X, frame["group"], frame["sample"]).digest


def test_a_workbook_names_its_sheets_and_rows(read, frame):
    spoiled = frame.astype({"gene2": object})
    spoiled.loc[4, "gene2"] = "1,5"
    book = workbook(first=(frame, {}), second=(spoiled, {"startrow": 2}))
    assert "Left out the other sheets: 'second'." in read(book).reading
    with pytest.raises(InputError, match=r"row 8 \('S05'\), column 'gene2'"):
        read(book, use_rep="second")


def test_parquet_keeps_float32_and_refuses_nulls(read, frame):
    single = frame.astype(dict.fromkeys(frame.columns[2:], np.float32))
    assert read(single.to_parquet).features.dtype == np.float32
    assert read(single.assign(n=2**24 + 1).to_parquet).features[0, -1] == 2**24 + 1
    with pytest.raises(InputError, match=r"row 2 \('S02'\), column 'n'"):
        read(frame.assign(n=pd.array([1, None] * 15)).to_parquet)


def test_npy_in_any_order(read, X):
    assert_array_equal(read(lambda f: np.save(f, np.asfortranarray(X))).features, X)
    assert_array_equal(read(lambda f: np.save(f, X.T), transpose=True, drop="1").features, X[:, 1:])
    with pytest.raises(InputError, match="second file"):
        read(lambda f: np.save(f, X), labels="group")


def test_an_npz_with_two_matrices_needs_a_choice(read, X):
    def save(file):
        np.savez(file, raw=X, scaled=2 * X, y=np.arange(30, dtype=np.uint8) % 3)

    with pytest.raises(InputError, match=r"--use-rep.*'raw', 'scaled' and 'y'"):
        read(save)
    data = read(save, use_rep="scaled")
    assert_array_equal(data.features, 2 * X)
    assert data.labels.tolist() == [0, 1, 2] * 10
    assert "Left out the other arrays: 'raw'." in data.reading


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "mtx", "mtx.gz"])
def test_sparse_files_stay_sparse(read, X, form):
    matrix = scipy.sparse.coo_array(X.T)
    content = {"mtx": matrix_market(matrix), "mtx.gz": gzip.compress(matrix_market(matrix))}.get(
        form, lambda file: scipy.sparse.save_npz(file, matrix.asformat(form))
    )
    features = read(content, transpose=True).features
    assert features.format == "csr"
    assert_array_equal(features.toarray(), X)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
@pytest.mark.parametrize("sign", [0, 1, -1])
def test_every_kind_of_matrix_market(read, X, form, sign):
    """SciPy saves only a triangle of a symmetric or skew matrix."""
    matrix = X[:5] + sign * X[:5].T
    content = matrix_market(form(matrix))
    assert (b"symmetric" in content) == bool(sign)
    for text in (content, content.replace(b" ", b" \t ").replace(b"\n", b" \r\n")):
        assert_array_equal(scipy.sparse.coo_array(read(text).features).toarray(), matrix)
    pattern = "%%MatrixMarket matrix coordinate pattern general\n2 3 2\n1 2\n2 3\n"
    assert read(pattern).features.toarray().tolist() == [[0, 1, 0], [0, 0, 1]]


def test_a_sparse_npz_can_hold_ids_and_labels(read, frame, X):
    matrix = scipy.sparse.csr_array(X)
    parts = {
        part: getattr(matrix, part) for part in ("format", "shape", "data", "indices", "indptr")
    }
    names = {"ids": frame["sample"].tolist(), "labels": frame["group"].tolist()}
    data = read(lambda file: np.savez(file, **parts, **names), ids="ids", labels="labels")
    assert data.digest == as_dataset(matrix, **names).digest


@pytest.fixture
def h5ad(tmp_path, frame, X):
    obs = frame.set_index("sample")[["group"]].assign(batch=[1, 2] * 15, depth=X.sum(axis=1))
    data = anndata.AnnData(scipy.sparse.csr_matrix(X), obs, pd.DataFrame(index=frame.columns[2:]))
    data.layers["counts"], data.obsm["X_pca"] = X.round(), X[:, :3].copy()
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(tmp_path / "cells.h5ad")
    return (tmp_path / "cells.h5ad").read_bytes()


def test_h5ad_says_which_matrix_it_used(read, h5ad, frame, X):
    data = read(h5ad)
    assert data.digest == as_dataset(X[:, :3], frame["group"], frame["sample"]).digest
    assert "The matrix is 'obsm/X_pca'." in data.reading
    assert_array_equal(read(h5ad, use_rep="X", drop="gene1").features.toarray(), X[:, 1:])
    assert_array_equal(read(h5ad, use_rep="counts").features, X.round())
    assert read(h5ad, labels="batch").labels.tolist() == [1, 2] * 15
    with pytest.raises(InputError, match="it has 'X', 'X_pca' and 'counts'"):
        read(h5ad, use_rep="X_umap")


def test_messages_use_the_name_that_the_user_knows(tmp_path):
    with pytest.raises(InputError, match=r"^mine\.csv: .*No such file") as error:
        read_dataset(tmp_path / "upload", ReadOptions(), name="mine.csv")
    assert str(tmp_path) not in str(error.value)


def test_a_workbook_shows_its_errors_and_passes_over_hidden_sheets(read, frame, X):
    def save(file):
        with pd.ExcelWriter(file, engine="openpyxl") as book:
            frame.assign(ratio="#DIV/0!").to_excel(book, sheet_name="draft")
            frame.to_excel(book, sheet_name="final")
            book.sheets["draft"].sheet_state, book.book.active = "hidden", 1

    assert_array_equal(read(save).features, X)
    with pytest.raises(InputError, match="'#DIV/0!' is not a number"):
        read(save, use_rep="draft")


def test_what_parquet_marks_as_no_measurement_is_not_a_feature(read, frame, X):
    table = frame.iloc[:, 2:].assign(
        run=np.arange(30) // 2 * 5,
        well=[3, 8] * 15,
        state=pd.Categorical([2, 7, 9] * 10),
        took=pd.to_timedelta(np.arange(30) ** 2, "s"),
        notes=[[1, 2]] * 30,
    )
    assert_array_equal(read(table.set_index(["run", "well"]).to_parquet).features, X)


def test_a_column_of_targets_is_not_a_second_matrix(read, X):
    data = read(lambda file: np.savez(file, data=X, target=np.arange(30)[:, None] % 3))
    assert_array_equal(data.features, X)
    assert data.labels.tolist() == [0, 1, 2] * 10


def test_a_large_npy_stays_on_disk_and_outlives_its_name(read, tmp_path, monkeypatch):
    X = np.random.default_rng(0).normal(size=(500, 8))
    monkeypatch.setattr("tsnemble.readers.formats.npy._MAPPED_FROM_BYTES", X.nbytes)
    monkeypatch.setattr("tsnemble.readers.read.memory_bytes", lambda: X.nbytes - 1)
    for needs_a_copy in (np.asfortranarray(X), X.astype(int), X.astype(">f8")):
        with pytest.raises(InputError, match="the limit of"):
            read(lambda file, array=needs_a_copy: np.save(file, array))
    data = read(lambda file: np.save(file, X))
    (tmp_path / "upload").unlink()
    assert isinstance(data.features.base, np.memmap)
    assert data.digest == as_dataset(X).digest


def test_only_the_chosen_matrix_of_an_h5ad_has_to_fit_in_memory(read, h5ad, monkeypatch):
    monkeypatch.setattr("tsnemble.readers.read.memory_bytes", lambda: len(h5ad) // 2)
    assert read(h5ad).shape == (30, 3)
