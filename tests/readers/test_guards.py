"""Files that are damaged, too large, or that ask for more than to be read."""

import gzip
import io
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from anndata.io import write_elem
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.readers.test_formats import matrix_market, workbook
from tsnemble.errors import InputError
from tsnemble.readers.options import Limits

LIMITS = Limits(max_bytes=2**20, max_rows=10_000, max_columns=500)
VALUES = np.arange(24.0).reshape(8, 3) ** 1.5
TABLE = pd.DataFrame(VALUES, [f"r{i}" for i in range(8)], ["a", "b", "c"]).assign(group="g")


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def npy_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return written(lambda file: np.lib.format.write_array_header_1_0(file, header))


def zipped(name, content):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)

    return write


def hdf5(add_matrix):
    def write(file):
        with h5py.File(file, "w") as root:
            write_elem(root, "obs", pd.DataFrame(index=TABLE.index.astype(object)))
            add_matrix(root)

    return write


def far_cell(file):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)


def repeated_text(file):
    text = pa.DictionaryArray.from_arrays(np.zeros(5000, np.int32), ["x" * 10_000])
    pq.write_table(pa.table({"a": np.arange(5000), "b": text}), file, store_schema=False)


def sparse_npz(**changes):
    parts = {"format": b"csr", "shape": (2, 2), "data": [1.0], "indices": [0], "indptr": [0, 1, 1]}
    return lambda file: np.savez(file, **parts | changes)


TOO_LARGE = {
    "gzip": gzip.compress(b"0" * 2**22),
    "zip": zipped("X.npy", b"0" * 2**22),
    "npy": npy_header((10**9, 10**3)),
    "npz": zipped("X.npy", npy_header((10**9, 10**3))),
    "sparse npz": sparse_npz(shape=(2, 10**12)),
    "mtx shape": "%%MatrixMarket matrix coordinate real general\n9999999999 2 1\n1 1 1\n",
    "mtx entries": "%%MatrixMarket matrix coordinate real general\n9 2 99999999999\n1 1 1\n",
    "h5ad": hdf5(lambda root: root.create_dataset("X", (10**9, 10**3), "f4", chunks=(9, 9))),
    "xlsx": far_cell,
    "parquet rows": pd.DataFrame({"a": np.zeros(20_000)}).to_parquet,
    "parquet text": repeated_text,
    "rows": "a\n" + "1.5\n2.5\n" * 5001,
    "columns": ("1.5," * 501 + "\n") * 3,
    "blank lines": "1.5," * 400 + "\n" * 9000,
}


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_small_file_that_holds_too_much_is_refused(read, kind):
    with pytest.raises(InputError, match="the limit of"):
        read(TOO_LARGE[kind], limits=LIMITS)


def test_limits_apply_to_the_rows_as_they_are_mapped(read):
    limits = Limits(max_rows=3, max_columns=8)
    assert read(lambda file: np.save(file, VALUES), limits=limits, transpose=True).shape == (3, 8)


def test_nothing_is_unpickled(read, tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    objects = np.array([Marker()] * 8)
    with pytest.raises(InputError, match="pickled"):
        read(lambda file: np.save(file, objects))
    with pytest.raises(InputError, match="pickled"):
        read(lambda file: np.savez(file, X=VALUES, labels=objects), labels="labels")
    assert "pickled" in " ".join(read(lambda f: np.savez(f, X=VALUES, labels=objects)).reading)
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("kind", ["link", "storage", "virtual", "loop"])
def test_an_h5ad_cannot_point_elsewhere(read, tmp_path, kind):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as root:
        root["X"] = VALUES

    def add_matrix(root):
        if kind == "link":
            root["X"] = h5py.ExternalLink(other, "X")
        elif kind == "storage":
            root.create_dataset("X", (8, 3), "u1", external=[(other, 0, 24)])
        elif kind == "virtual":
            layout = h5py.VirtualLayout((8, 3), "f8")
            layout[:] = h5py.VirtualSource(other, "X", (8, 3))
            root.create_virtual_dataset("X", layout)
        else:
            root["X"] = root["/"]

    hdf5(add_matrix)(tmp_path / "cells.h5ad")
    with pytest.raises(InputError, match="'X' is a link"):
        read((tmp_path / "cells.h5ad").read_bytes())


@pytest.mark.parametrize("changes", [{"indices": [7]}, {"indptr": [0, 10**6, 0]}])
def test_sparse_indices_are_not_trusted(read, changes):
    with pytest.raises(InputError, match="cannot be read"):
        read(sparse_npz(**changes))


@pytest.mark.parametrize("entry", ["2 2 1,5\n", "2 2 1.5E", "2 2 1 7", "2 2 1\0\n", "2 2\n"])
def test_a_bad_matrix_market_entry_is_not_read_in_part(read, entry):
    start = "%%MatrixMarket matrix coordinate real general\n% note\n2 2 2\n1 1 3\n"
    assert read(start + "2 2 1.5 ").features.toarray().tolist() == [[3, 0], [0, 1.5]]
    with pytest.raises(InputError, match="Line 5"):
        read(start + entry)


def test_a_file_that_stalls_the_hdf5_library_is_refused(read, monkeypatch):
    monkeypatch.setattr("tsnemble.readers.formats.hdf5.PATIENCE_SECONDS", 1)
    content = written(hdf5(lambda root: write_elem(root, "X", VALUES)))
    first_string = content.index(b"GCOL") + 16  # an entry of no length is read for ever
    with pytest.raises(InputError, match="damaged"):
        read(content[:first_string] + bytes(16) + content[first_string + 16 :])


SAMPLES = [
    TABLE.to_csv().encode(),
    TABLE.to_csv(sep=" ", decimal=",").encode("utf-16"),
    gzip.compress(TABLE.to_csv().encode(), mtime=0),
    TABLE.to_parquet(),
    written(workbook(data=(TABLE, {}))),
    written(lambda file: np.save(file, VALUES)),
    written(lambda file: np.savez(file, X=VALUES, labels=np.arange(8))),
    written(lambda file: scipy.sparse.save_npz(file, scipy.sparse.csc_array(VALUES), False)),
    matrix_market(scipy.sparse.coo_array(VALUES)),
    written(hdf5(lambda root: write_elem(root, "X", VALUES))),
]
PIECES = [*',;\t |"#\n\r\0', "\n", "\n", "1", "0", "2.5", "3,5", "1e999", "NA", "id", "x", "Total"]


@st.composite
def damaged(draw):
    sample = draw(st.sampled_from(SAMPLES))
    start, patch = draw(st.integers(0, len(sample))), draw(st.binary(max_size=4))
    return sample[:start] + patch + sample[start + draw(st.sampled_from([len(patch), 0, 10**6])) :]


@settings(
    derandomize=True, deadline=None, max_examples=500, suppress_health_check=list(HealthCheck)
)
@given(
    st.binary() | st.lists(st.sampled_from(PIECES)).map("".join) | damaged(),
    st.sampled_from([{}, {"transpose": True}, {"header": "yes"}, {"header": "no"}]),
)
def test_any_bytes_give_a_table_or_one_sentence(read, content, options):
    try:
        features = read(content, limits=LIMITS, **options).features
    except InputError as error:
        message = str(error)
    else:
        assert np.isfinite(features.max())
        return
    assert message.isprintable()
    assert message.endswith(".")


def test_a_format_loads_no_other_formats_library(tmp_path):
    np.save(tmp_path / "x.npy", VALUES)
    code = (
        "import pathlib, sys; from tsnemble.readers.read import read_dataset; "
        "read_dataset(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path / "x.npy"], text=True)
    libraries = {"anndata", "pyarrow.csv", "pyarrow.parquet", "python_calamine", "scipy.io"}
    assert not libraries & set(loaded.split())


def test_the_options_load_nothing_heavy():
    code = "import sys, tsnemble.readers.options; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
