"""10x matrices, loom, zarr and FCS, alone, in archives and several at once."""

import json
import shutil
from pathlib import Path

import anndata
import FlowCal.io
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
import scanpy
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from tests.readers import instruments
from tests.readers.instruments import DETECTORS, MARKERS, SPILLOVER, acquired, fcs, spill_keyword
from tsnemble.errors import InputError
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.read import read_dataset

GENES, KINDS = instruments.cell_counts(30, 100)
CITE = GENES.assign(AB1=GENES.G1 * 90, AB2=GENES.G40 * 70)
SIGNALS, _ = instruments.stained()
RAW = acquired(SIGNALS @ SPILLOVER)


def read_path(path, **options):
    return read_dataset(path, ReadOptions(**options))


@pytest.mark.parametrize("old", [False, True])
def test_a_10x_folder_its_h5_and_its_archives_are_one_data_set(tmp_path, old):
    counts = GENES if old else CITE
    outs = tmp_path / "outs"
    folder = instruments.write_10x_folder(outs / "filtered_matrices" / "hg19", counts, old)
    instruments.write_10x_folder(outs / "raw_matrices" / "hg19", counts[::-1], old)
    h5 = instruments.write_10x_h5(tmp_path / "cells.h5", counts, old)
    archives = [Path(shutil.make_archive(tmp_path / "all", x, outs)) for x in ("zip", "gztar")]
    data = read_path(h5)
    assert_array_equal(data.features.toarray(), scanpy.read_10x_h5(h5).X.toarray())
    assert_array_equal(data.features.toarray(), GENES)
    assert (data.values, data.ids.tolist()) == ("counts", list(GENES.index))
    assert old or "'Antibody Capture' features, which are not genes: 'AB1'" in data.reading[-1]
    for path in (folder, outs, next(folder.glob("matrix*")), *archives):
        same = read_path(path)
        assert (same.digest, same.feature_names, same.values) == (
            data.digest,
            tuple(GENES),
            "counts",
        )


def test_other_feature_types_can_be_mapped_or_shown(tmp_path):
    h5 = instruments.write_10x_h5(tmp_path / "cells.h5", CITE)
    assert_array_equal(read_path(h5, features="AB*").features.toarray(), CITE[["AB1", "AB2"]])
    data = read_path(h5, show="ab2,ENSG00000000007")
    assert_array_equal(pd.DataFrame(data.shown), CITE[["AB2", "G7"]])
    assert (list(data.shown), data.digest) == (["AB2", "G7"], read_path(h5).digest)


def test_two_genomes_need_a_choice(tmp_path):
    h5 = instruments.write_10x_h5(tmp_path / "cells.h5", GENES, True, ["hg19", "mm10"])
    with pytest.raises(InputError, match=r"--use-rep.*'hg19' and 'mm10'"):
        read_path(h5)
    assert read_path(h5, use_rep="mm10").shape == GENES.shape


def test_samples_are_stacked_by_gene_and_labelled_by_file(tmp_path):
    instruments.write_10x_folder(tmp_path / "day0" / "outs", GENES)
    instruments.write_10x_folder(tmp_path / "day7" / "outs", GENES.iloc[:20, ::-1])
    data = read_path(tmp_path, show="G3")
    assert_array_equal(data.features.toarray(), pd.concat([GENES, GENES[:20]]))
    assert_array_equal(data.shown["G3"], [*GENES.G3, *GENES.G3[:20]])
    assert data.labels.tolist() == ["day0"] * 30 + ["day7"] * 20
    assert data.ids[30] == f"day7:{GENES.index[0]}"


def test_empty_droplets_are_objected_to(tmp_path):
    droplets = np.random.default_rng(0).poisson(0.05, (2000, 100))
    raw = pd.DataFrame(
        np.r_[np.tile(GENES, (5, 1)), droplets], instruments.barcodes(2150), list(GENES)
    )
    assert "empty droplets" in read_path(instruments.write_10x_h5(tmp_path / "x", raw)).objection


def test_loom(tmp_path):
    with h5py.File(path := tmp_path / "cells.loom", "w") as root:
        root.create_dataset("matrix", data=GENES.T.astype(float), chunks=(8, 8))
        root["layers/scaled"] = GENES.T / 7
        root["row_attrs/Gene"] = np.array(GENES.columns, "S")
        root["col_attrs/CellID"] = np.array(GENES.index, "S")
        root["col_attrs/Clusters"] = np.array(["&#947;&#948; T", "B", "NK"], "S")[KINDS]
        root["col_attrs/Depth"] = GENES.sum(axis=1).to_numpy()[:, None]
    data = read_path(path, show="*")
    assert_array_equal(data.features.toarray(), GENES)
    assert (data.values, data.feature_names, data.ids[0]) == (
        "counts",
        tuple(GENES),
        GENES.index[0],
    )
    assert data.labels[:3].tolist() == ["γδ T", "B", "NK"]
    assert_array_equal(data.shown["Depth"], GENES.sum(axis=1))
    assert read_path(path, use_rep="scaled").values is None


@pytest.fixture
def adata():
    obs = pd.DataFrame({"kind": pd.Categorical(KINDS), "donor": ["a", "b"] * 15}, GENES.index)
    data = anndata.AnnData(scipy.sparse.csr_matrix(GENES.astype("f4")), obs, GENES.T[[]])
    data.obsm["X_pca"] = np.random.default_rng(0).normal(size=(30, 4))
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield data


@pytest.mark.filterwarnings("ignore:.*zarr")
def test_anndata_reads_the_same_from_zarr_and_under_any_compression(tmp_path, adata):
    adata.write_zarr(tmp_path / "cells.zarr")
    adata.write_h5ad(tmp_path / "cells.h5ad", compression=hdf5plugin.FILTERS["zstd"])
    adata.write_h5ad(tmp_path / "gzip.h5ad", compression="gzip")
    zipped = Path(shutil.make_archive(tmp_path / "cells", "zip", tmp_path, "cells.zarr"))
    for path in (tmp_path / "cells.zarr", *tmp_path.glob("*.h5ad"), zipped):
        data = read_path(path, labels=["donor", "kind"], show="G5")
        assert_array_equal(data.features, adata.obsm["X_pca"])
        assert_array_equal(pd.DataFrame(data.label_columns), adata.obs[["donor", "kind"]])
        assert_array_equal(data.shown["G5"], GENES.G5)
        assert (data.values, read_path(path, use_rep="X").values) == (None, "counts")


@pytest.mark.filterwarnings("ignore:.*zarr")
def test_a_zarr_store_is_never_unpickled(tmp_path, adata):
    adata.write_zarr(store := tmp_path / "cells.zarr")
    metadata = {"filters": [{"id": "pickle"}]}
    (store / "obsm" / "X_pca" / ".zarray").write_text(json.dumps(metadata))
    with pytest.raises(InputError, match="pickled"):
        read_path(store)


def test_the_layout_of_anndata_0_14_is_read_or_asks_for_that_version(tmp_path, adata):
    path = tmp_path / "cells.h5ad"
    if hasattr(anndata, "WriteCompat"):
        adata.write_h5ad(path, compat="0.14")
        assert_array_equal(read_path(path).features, adata.obsm["X_pca"])
        return
    adata.write_h5ad(path)
    with h5py.File(path, "r+") as root:
        root["obs"].attrs["encoding-version"] = "0.3.0"
    with pytest.raises(InputError, match="upgrade anndata"):
        read_path(path)


@pytest.mark.parametrize(
    ("version", "dtype"), [("2.0", ">u2"), ("3.0", ">f4"), ("3.0", "<u4"), ("3.1", "<f8")]
)
def test_fcs_values_are_those_of_another_reader(tmp_path, version, dtype):
    events = pd.DataFrame(np.random.default_rng(0).uniform(0, 1023, (50, 4)), columns=DETECTORS)
    logarithmic = {"P1E": "4,1"} if "u" in dtype else {}
    (path := tmp_path / "x").write_bytes(fcs(events, None, version, dtype, P2G=2, **logarithmic))
    expected = FlowCal.transform.to_rfi(FlowCal.io.FCSData(str(path)))
    assert_allclose(read_path(path).features, np.asarray(expected), rtol=1e-12)


@pytest.mark.parametrize("order", "<>")
def test_fcs_integers_of_24_bits(tmp_path, order):
    events = pd.DataFrame(np.random.default_rng(0).integers(2**20, size=(50, 4)), columns=DETECTORS)
    wide = fcs(events, None, "3.0", f"{order}u4", P1R=2**20, P2R=2**24, P3R=2**18, P4R=10**6, P2G=2)
    head, octets = wide[:4096], np.frombuffer(wide[4096:], np.uint8).reshape(-1, 4)
    head = head.replace(b"B|32", b"B|24").replace(b"4895", b"4695")  # where the events end
    (path := tmp_path / "x").write_bytes(head + np.delete(octets, 3 * (order == "<"), 1).tobytes())
    expected = np.asarray(FlowCal.transform.to_rfi(FlowCal.io.FCSData(str(path))))
    assert_array_equal(expected[:, 0], events[DETECTORS[0]])
    assert_allclose(read_path(path).features, expected, rtol=1e-12)


def test_raw_events_are_compensated_and_only_markers_are_mapped(read):
    content = fcs(RAW, MARKERS, SPILL=spill_keyword())
    data = read(content, show="Time,PE-A")
    assert_allclose(data.features, SIGNALS, atol=0.01)
    assert (data.feature_names, data.values) == (tuple(MARKERS.values()), "intensities")
    assert_allclose(pd.DataFrame(data.shown), np.c_[RAW.Time, SIGNALS[:, 1]], atol=0.01)
    assert_allclose(read(content, compensate=False).features, RAW[DETECTORS], rtol=1e-6)
    chosen = read(content, features="FSC-A,CD19,APC-A").features
    assert_allclose(chosen, np.c_[RAW["FSC-A"], SIGNALS[:, 1:3]], atol=0.01)


@pytest.mark.parametrize(
    ("values", "prefix", "kind"),
    [
        (SIGNALS, "", "intensities"),
        (SIGNALS, "Comp-", "intensities"),
        (np.arcsinh(SIGNALS / 150), "", None),
    ],
)
def test_nothing_is_done_to_events_twice(read, values, prefix, kind):
    events = acquired(values).rename(columns={name: prefix + name for name in DETECTORS})
    data = read(fcs(events, SPILLOVER=spill_keyword()))
    assert_allclose(data.features, values, rtol=1e-6)
    assert data.values == kind


def test_a_mass_cytometers_other_channels_stay_out(read):
    rng = np.random.default_rng(0)
    names = "Time", "Event_length", "Nd142Di", "Sm147Di", "Center", "Offset", "Width", "Residual"
    events = pd.DataFrame(rng.exponential(90, (60, 8)), columns=names).assign(label=[1, 2, 3] * 20)
    data = read(fcs(events, {"Nd142Di": "142Nd_CD19"}))
    assert data.feature_names == ("142Nd_CD19", "Sm147Di")
    assert data.labels.tolist() == [1, 2, 3] * 20


def test_each_fcs_file_has_its_own_compensation_and_is_a_label(tmp_path):
    other = np.eye(4) + (SPILLOVER - np.eye(4)).T
    (tmp_path / "a.fcs").write_bytes(fcs(RAW, MARKERS, SPILL=spill_keyword()))
    reordered = acquired(SIGNALS[:80] @ other).iloc[:, ::-1]
    (tmp_path / "b.fcs").write_bytes(fcs(reordered, MARKERS, SPILL=spill_keyword(other)))
    (tmp_path / "._b.fcs").write_bytes(b"from macOS")
    (gates := tmp_path / "gates.csv").write_text("T\nB\n" * 240)
    for paths in (tmp_path, [tmp_path / "a.fcs", tmp_path / "b.fcs"]):
        data = read_dataset(paths)
        assert_allclose(data.features, np.r_[SIGNALS, SIGNALS[:80]], atol=0.01)
        assert data.labels.tolist() == ["a.fcs"] * 400 + ["b.fcs"] * 80
    gated = read_dataset(tmp_path, labels_file=gates).label_columns
    assert [column[1] for column in gated.values()] == ["B", "a.fcs"]

    (tmp_path / "c.fcs").write_bytes(fcs(RAW, MARKERS | {"PE-A": "CD20"}))
    with pytest.raises(InputError, match=r"'a.fcs' and 'c.fcs' has 'CD19' and 'CD20'.*--features"):
        read_dataset(tmp_path)
    assert read_path(tmp_path, features="CD3,CD14").shape == (880, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (fcs(RAW)[:-40], "cannot be read as FCS"),
        (fcs(RAW, TOT=500), "declares 500 events, but holds 400"),
        (fcs(RAW, TOT=10**12), "the limit of"),
        (fcs(RAW, SPILL="2,PE-A,APC-A,1,1,1,1"), "spillover"),
        (fcs(RAW, SPILL="2,PE-A,Cy5-A,1,0.1,0,1"), "'Cy5-A'; use --no-compensate"),
    ],
    ids=["cut short", "miscounted", "too large", "singular", "lacking a channel"],
)
def test_a_damaged_fcs_file_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_what_an_archive_holds_shares_the_limit(tmp_path):
    folder = tmp_path / "tubes"
    folder.mkdir()
    for name in "abcdefgh":
        (folder / f"{name}.fcs").write_bytes(fcs(RAW))
    for kind in ("zip", "gztar"):
        archive = Path(shutil.make_archive(folder, kind, folder))
        assert read_dataset(archive).shape == (3200, 4)
        with pytest.raises(InputError, match="the limit of"):
            read_dataset(archive, limits=Limits(max_bytes=100_000))
