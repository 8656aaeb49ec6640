"""From an instrument's files to a folder of results, and the same through `annotate`."""

import json
import shlex
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from tests import oracles
from tests.readers import instruments
from tsnemble import EnsembleTSNE, InputError, annotate, open_result
from tsnemble.cli import tsnemble

COUNTS, KINDS = instruments.cell_counts(300, 400)
X, LABELS = oracles.clusters(120)
QUICK = {"n_repeats": 2, "max_iter": 80, "random_state": 0}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments):
    command = f"run -q --n-repeats 2 --max-iter 80 --random-state 0 {arguments}"
    return CliRunner().invoke(tsnemble, shlex.split(command), catch_exceptions=False).stdout


def test_counts_give_their_types_and_not_their_depths():
    instruments.write_10x_folder(Path("cells"), COUNTS)
    instruments.write_10x_h5(Path("cells.h5"), COUNTS)
    printed = run("cells -o out --show G3")
    result = open_result("out")
    assert adjusted_rand_score(KINDS, result.clusters) == 1
    median = f"median total of {np.median(COUNTS.sum(axis=1)):,g}"
    for text in (printed, Path("out/manifest.json").read_text(), result.report_html()):
        assert median in text
    assert_array_equal(pd.read_csv("out/embedding.csv")["G3"], COUNTS["G3"])
    markers = pd.read_csv("out/markers.csv").query("against == 'rest' and effect > 0")
    kinds = KINDS[np.unique(result.clusters, return_index=True)[1]]
    assert_array_equal(markers["feature"].str[1:].astype(int) // 30, kinds[markers["label"]])

    run("cells.h5 -o same")
    assert_array_equal(open_result("same").embedding, result.embedding)
    assert not Path("same/annotated.h5ad").exists()


def test_next_weeks_tube_is_placed_on_the_finished_map():
    signals, kinds = instruments.stained(600)
    tubes = {
        "a": signals[:300][kinds[:300] < 3],
        "b": signals[300:400][kinds[300:400] < 3],
        "new": signals[400:],
    }
    for name, values in tubes.items():
        events = instruments.acquired(values @ instruments.SPILLOVER).iloc[
            :, :: -1 if name == "new" else 1
        ]
        content = instruments.fcs(events, instruments.MARKERS, SPILL=instruments.spill_keyword())
        Path(f"{name}.fcs").write_bytes(content)
    run("a.fcs b.fcs -o out")
    before = sorted(Path("out/result.zarr/done").iterdir())
    assert "Placed 200 new rows" in run("a.fcs b.fcs -o out --place new.fcs")
    assert sorted(Path("out/result.zarr/done").iterdir()) == before

    result, placed = open_result("out"), pd.read_csv("out/placed.csv")
    assert result.groups.index.tolist() == ["a.fcs", "b.fcs"]
    assert "compensated with" in result.report_html().partition('id="methods"')[2]
    unseen, fitted = kinds[400:] == 3, kinds[:400][kinds[:400] < 3]
    assert placed["novelty"][unseen].min() > 0.99 > placed["novelty"][~unseen].quantile(0.9)
    distances = np.linalg.norm(placed[["x", "y"]].to_numpy()[:, None] - result.embedding, axis=2)
    assert_array_equal(fitted[distances.argmin(axis=1)][~unseen], kinds[400:][~unseen])


@pytest.fixture
def table():
    frame = pd.DataFrame(X).add_prefix("m").rename("r{}".format).rename_axis("id")
    about = {"kind": np.array(["T", "B", "NK"])[LABELS], "day": np.arange(120) // 60}
    frame = frame.assign(**about, note=[f"<b>note {i}" for i in range(120)], patient="Ada Secret")
    frame.to_csv("data.csv")
    return frame


def test_labels_and_shown_columns_change_on_the_same_maps(table):
    run("data.csv -o out --labels kind --labels day")
    first = open_result("out")
    groups = pd.read_csv("out/groups.csv")
    assert groups["column"].tolist() == ["kind"] * 3 + ["day"] * 2
    assert groups["distinct"].tolist() == [True] * 3 + [False] * 2
    pd.testing.assert_frame_equal(
        first.labelled_by("day").groups, first.judge(table["day"][::-1]).groups
    )
    assert "The groups in day" in first.report_html()

    run("data.csv -o out --labels day --labels kind --show note --show m2")
    assert_array_equal(open_result("out").repeats, first.repeats)
    written = pd.read_csv("out/embedding.csv", float_precision="round_trip")
    assert_array_equal(
        written[["label", "kind", "note", "m2"]], table[["day", "kind", "note", "m2"]]
    )
    page = Path("out/report.html").read_text()
    assert "note 119" in page
    assert "<b>note" not in page
    assert not any("Ada Secret" in path.read_text() for path in Path("out").glob("*.[cjh]*"))


def test_new_rows_of_a_table_are_matched_by_name(table):
    table[:5].iloc[:, ::-1].assign(extra=np.nan).to_csv("new.csv")
    run("data.csv -o out --drop day --place new.csv")
    placed, mapped = pd.read_csv("out/placed.csv"), pd.read_csv("out/embedding.csv")
    assert list(placed) == ["id", "x", "y", "novelty", "label"]
    assert_array_equal(placed.drop(columns="novelty"), mapped[["id", "x", "y", "label"]][:5])
    table.drop(columns="m3").to_csv("new.csv")
    with pytest.raises(InputError, match=r"new\.csv: .* lack 1 feature .* 'm3'"):
        run("data.csv -o other --drop day --place new.csv")
    assert not Path("other").exists()


def test_a_clock_stops_a_file_and_is_named_in_an_array(table):
    timed = table.filter(like="m").assign(Time=np.arange(120) ** 2)
    timed.to_csv("timed.csv")
    with pytest.raises(InputError, match=r"'Time' would decide .* --drop Time"):
        run("timed.csv -o out")
    run("timed.csv -o out --preprocess none")
    as_given = EnsembleTSNE(**QUICK).fit(timed).result_
    assert_array_equal(open_result("out").embedding, as_given.embedding)
    assert "little but 'Time'" in as_given.findings()[0]
    run("timed.csv -o scaled --preprocess standardize")
    assert not json.loads(Path("scaled/manifest.json").read_text())["data"]["dominant"]


@pytest.fixture
def adata():
    obs = pd.DataFrame({"kind": KINDS, "donor": ["a", "b"] * 150}, COUNTS.index).astype("category")
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield anndata.AnnData(scipy.sparse.csr_matrix(COUNTS.astype("f4")), obs, COUNTS.T[[]])


def test_annotate_reads_an_anndata_as_the_command_line_reads_its_file(adata):
    adata.write_h5ad("cells.h5ad")
    run("cells.h5ad -o out --labels kind --labels donor --show G3")
    result = annotate(adata, labels=["kind", "donor"], show="G3", **QUICK)
    assert result.manifest["params"]["preprocess"] == "counts"
    pd.testing.assert_frame_equal(result.to_frame(), open_result("out").to_frame())
    assert result.labelled_by("donor").groups["verdict"].tolist() == ["mixed"] * 2


def test_markers_are_genes_where_components_are_mapped(adata):
    adata.obsm["X_pca"] = np.eye(3)[KINDS] * 9 + np.random.default_rng(0).normal(size=(300, 3))
    adata.write_h5ad("cells.h5ad", **{"compat": "0.14"} if hasattr(anndata, "WriteCompat") else {})
    run("cells.h5ad -o out --labels kind")
    markers = open_result("out").markers
    pd.testing.assert_frame_equal(annotate(adata, labels="kind", **QUICK).markers, markers)
    assert int(markers["feature"][0][1:]) < 30
    assert_array_equal(
        anndata.read_h5ad("out/annotated.h5ad").obsm["X_tsnemble"], adata.obsm["X_tsnemble"]
    )


def test_a_graph_in_obsp_is_mapped_as_a_graph(adata):
    graph = kneighbors_graph(oracles.clusters(300)[0], 14, mode="distance")
    adata.obsp["distances"], adata.obsp["connectivities"] = graph, graph.sign()
    expected = EnsembleTSNE(metric="precomputed", perplexity=4, **QUICK).fit_transform(graph)
    assert_array_equal(annotate(adata, use_rep="distances", **QUICK).embedding, expected)
    with pytest.raises(InputError, match="holds similarities"):
        annotate(adata, use_rep="connectivities")


def test_a_backed_anndata_is_mapped_and_a_part_of_one_is_refused(adata):
    adata.write_h5ad("cells.h5ad")
    backed = anndata.read_h5ad("cells.h5ad", backed="r")
    with pytest.raises(InputError, match="to_memory"):
        annotate(backed[:100], **QUICK)
    assert_array_equal(annotate(backed, **QUICK).embedding, annotate(adata, **QUICK).embedding)
