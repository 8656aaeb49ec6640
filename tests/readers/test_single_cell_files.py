"""Files as Cell Ranger, Seurat, scanpy and featureCounts leave them."""

import gzip
import io

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from tests.readers.test_formats import matrix_market
from tsnemble.errors import InputError
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.read import read_dataset

RNG = np.random.default_rng(0)
BARCODES = ["".join(RNG.choice(list("ACGT"), 16)) + "-1" for _ in range(20)]
GENES = ["ACTB", "IDS", "ID2", "RPL13", *(f"CD{i}" for i in range(26))]
COUNTS = pd.DataFrame(RNG.poisson(2, (20, 30)), BARCODES, GENES)
PCS = pd.DataFrame(RNG.normal(size=(20, 4)).round(3), BARCODES, ["PC_1", "PC_2", "PC_3", "PC_4"])
TEXT = h5py.string_dtype()


@pytest.mark.parametrize(
    "table",
    [
        COUNTS.to_csv(),
        COUNTS.T.to_csv(),
        COUNTS.T.to_csv(sep="\t", index_label=False),
        COUNTS.T.set_axis(range(100, 130)).to_csv(index_label="GENE"),
        COUNTS.T.to_parquet(),
    ],
    ids=["cells by genes", "write.csv", "write.table", "numbered genes", "parquet"],
)
def test_cells_are_mapped_whichever_way_the_table_lies(read, table):
    data = read(table)
    assert_array_equal(data.features, COUNTS)
    assert data.ids.tolist() == BARCODES
    assert data.labels is None
    assert "--preprocess counts" in data.objection


@pytest.mark.parametrize(
    ("table", "sign"),
    [
        (COUNTS.reset_index(drop=True).T.add_prefix("s"), "rows are genes"),
        (COUNTS.T.reset_index(drop=True), "columns are barcodes"),
    ],
)
def test_one_sign_of_a_turned_table_is_a_question(read, table, sign):
    with pytest.raises(InputError, match=f"{sign}.* --transpose.* --no-transpose"):
        read(table.to_csv())
    assert_array_equal(read(table.to_csv(), transpose=True).features, COUNTS)
    assert_array_equal(read(table.to_csv(), transpose=False).features, COUNTS.T)


def test_what_describes_the_genes_does_not_become_a_sample(read):
    about = pd.DataFrame({"entrez_id": range(30), "Chr": 1, "Start": 5, "Length": 900}, GENES)
    data = read(about.join(COUNTS.T).to_csv(index_label="Geneid"), transpose=True, drop="ACTB")
    assert_array_equal(data.features, COUNTS.drop(columns="ACTB"))


@pytest.mark.parametrize(
    ("prefix", "genes", "end"), [("", "features", ".gz"), ("GSM1_", "genes", "")]
)
def test_a_10x_folder_gives_cells_with_their_barcodes(tmp_path, prefix, genes, end):
    path = tmp_path / f"{prefix}matrix.mtx{end}"
    content = matrix_market(scipy.sparse.csc_array(COUNTS.T))
    path.write_bytes(gzip.compress(content) if end else content)
    for kind, columns in (("barcodes", [BARCODES]), (genes, [range(30), GENES])):
        beside = tmp_path / f"{prefix}{kind}.tsv{end}"
        pd.DataFrame(columns).T.to_csv(beside, sep="\t", header=False, index=False)
    data = read_dataset(path, ReadOptions(features="CD*"))
    assert_array_equal(data.features.toarray(), COUNTS.filter(like="CD"))
    assert data.ids.tolist() == BARCODES
    assert read_dataset(path, ReadOptions(transpose=False)).shape == (30, 20)


def test_a_10x_matrix_alone_is_known_by_its_mark_or_questioned(read):
    counts = scipy.sparse.csc_array(RNG.poisson(0.1, (12_000, 9)))
    marked = matrix_market(counts).replace(b"%\n", b'%metadata_json: {"format_version": 2}\n', 1)
    assert_array_equal(read(marked).features.toarray(), counts.T.toarray())
    with pytest.raises(InputError, match=r"10x.*--transpose"):
        read(matrix_market(counts))
    assert read(matrix_market(counts.tocsr())).shape == (12_000, 9)


def test_an_integer_may_have_an_exponent_in_matrix_market(read):
    content = "%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 1e5\n2 2 3\n"
    assert read(content).features.toarray().tolist() == [[100_000, 0], [0, 3]]


@pytest.mark.parametrize(
    ("table", "extra", "message"),
    [
        (PCS, {"age": np.arange(20) ** 2}, r"'PC_\*' stands beside 'age'"),
        (PCS, {"UMAP_1": PCS.PC_1, "UMAP_2": PCS.PC_2}, "'UMAP_1' and 'UMAP_2'"),
        (COUNTS, {"nCount_RNA": COUNTS.sum(axis=1)}, "quality .'nCount_RNA'"),
        (PCS.add_prefix("v"), {"state": [0, 1] * 10}, "'state' may be labels"),
    ],
)
def test_numbers_saved_beside_the_features_are_questioned(read, table, extra, message):
    content = table.assign(**extra).to_csv()
    with pytest.raises(InputError, match=message):
        read(content)
    assert_array_equal(read(content, drop=",".join(extra)).features, table)
    assert_array_equal(read(content, features="*").features, table.assign(**extra))


def test_a_long_table_is_refused(read):
    with pytest.raises(InputError, match="long table"):
        read(COUNTS.stack().rename_axis(["barcode", "gene"]).rename("count").to_csv())


@pytest.fixture
def h5ad(tmp_path):
    """The bytes of an .h5ad with these parts, which `edit` may then change through h5py."""

    def write(edit=None, obs=None, **parts):
        parts = {"X": COUNTS.to_numpy(), "var": pd.DataFrame(index=GENES)} | parts
        data = anndata.AnnData(obs=pd.DataFrame(obs, BARCODES), **parts)
        with anndata.settings.override(allow_write_nullable_strings=True):
            data.write_h5ad(path := tmp_path / "cells.h5ad")
        if edit:
            with h5py.File(path, "r+") as root:
                edit(root)
        return path.read_bytes()

    return write


def test_every_matrix_of_an_h5ad_can_be_chosen(read, h5ad):
    X = COUNTS.to_numpy()
    raw = {"X": scipy.sparse.csc_matrix(X[:, ::-1]), "var": pd.DataFrame(index=GENES[::-1])}
    frame = PCS.assign(n=pd.array([1, 2] * 10))
    content = h5ad(X=None, raw=raw, layers={"both": X}, obsm={"both": frame})
    with pytest.raises(InputError, match="no X; choose from 'both', 'layers/both' and 'raw'"):
        read(content)
    assert_array_equal(read(content, use_rep="raw", features="ACTB").features.toarray(), X[:, :1])
    assert_array_equal(read(content, use_rep="layers/both").features, X)
    assert_array_equal(read(content, use_rep="both", drop="n").features, PCS)


def test_an_x_that_was_saved_as_none_is_no_matrix(read, h5ad):
    content = io.BytesIO(h5ad(X=None, obsm={"pcs": PCS.to_numpy()}))
    with h5py.File(content, "r+") as root:
        anndata.io.write_elem(root, "X", None)
    with pytest.raises(InputError, match="no X; choose from 'pcs'"):
        read(content.getvalue())


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Categorical(["T", None] * 10), ["T", ""]),
        (pd.array(["T", None] * 10, "string"), ["T", ""]),
        (pd.array([3, None] * 10), ["3", ""]),
        (pd.Categorical([3, 1] * 10), [3, 1]),
    ],
)
def test_labels_in_obs_are_a_column_that_makes_groups(read, h5ad, column, expected):
    useless = {"label": pd.Categorical(["x"] * 20), "cell_type": pd.Categorical(BARCODES)}
    assert read(h5ad(obs=useless | {"cluster": column})).labels.tolist() == expected * 10


@pytest.mark.filterwarnings("ignore:.*without encoding metadata")
def test_an_h5ad_from_anndata_0_7(read, h5ad):
    def as_0_7(root):
        del root["obs"]
        root["X"].attrs.clear()
        root["obs/_index"], root["obs/louvain"] = np.array(BARCODES, TEXT), [1, -1] * 10
        root["obs/__categories/louvain"] = np.array(["T", "B"], TEXT)
        root["obs/louvain"].attrs["categories"] = root["obs/__categories/louvain"].ref
        root["obs"].attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
        root["obs"].attrs.update({"_index": "_index", "column-order": np.array(["louvain"], TEXT)})

    data = read(h5ad(as_0_7))
    assert_array_equal(data.features, COUNTS)
    assert (data.ids.tolist(), data.labels.tolist()) == (BARCODES, ["B", ""] * 10)


def test_other_hdf5_files_are_told_what_to_do(read, h5ad):
    def as_0_6(root):
        for name in ("obs", "obsm"):
            del root[name]
            root[name] = np.zeros(20, [("index", "S4"), ("X_pca", "f4", 2)])

    with pytest.raises(InputError, match=r"before AnnData 0\.7"):
        read(h5ad(as_0_6))
    with pytest.raises(InputError, match="Cell Ranger"):
        read(h5ad(lambda root: root.move("obs", "matrix")))
