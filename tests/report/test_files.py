"""What the command line leaves in its folder."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from sklearn.metrics import adjusted_rand_score

from tests.report.conftest import clusters, fit
from tests.report.reader import lasso
from tsnemble import annotate, open_result
from tsnemble.cli.run import embed, run


@pytest.fixture
def data(tmp_path):
    X, which = clusters(3, 30)
    np.savez(tmp_path / "data.npz", X=X, labels=np.array(["A", "B", "=C()"])[which])
    np.save(tmp_path / "umap.npy", X[:, :2])
    return tmp_path


def invoke(command, data, *options):
    arguments = [data / "data.npz", "-o", data / "out", "--random-state", 0, "-q", *options]
    outcome = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0
    return outcome.output


def test_an_ensemble_writes_its_measures_and_verdicts(data):
    said = invoke(run, data, "--n-repeats", 2, "--compare", data / "umap.npy")
    result, out = open_result(data / "out"), data / "out"
    rows, groups = pd.read_csv(out / "embedding.csv"), pd.read_csv(out / "groups.csv")
    assert [*rows][:7] == ["id", "x", "y", "stability", "label", "faithfulness", "wander"]
    assert [*rows][7:] == ["cluster", "between"]
    np.testing.assert_array_equal(rows["stability"].astype(np.float32), result.stability)
    assert groups["label"].tolist() == ["'=C()", "A", "B"]
    assert [*groups][-2:] == ["verdict", "sentence"]
    assert (out / "report.html").read_text("utf-8") == result.report_html()
    assert "All 3 groups stand apart" in said
    assert "Your map keeps" in said
    assert "maps of data.npz</h1>" in result.report_html()
    assert str(data) not in result.report_html()
    texts = [node.text for node in ElementTree.parse(out / "map.svg").iterfind(".//{*}text")]
    assert texts == ["Consensus", "Label", "=C()", "A", "B"]
    methods = (out / "methods.txt").read_text("utf-8")
    for part in ("from data.npz", "as they were read", "perplexity 29.67", "Hinton G (2008)"):
        assert part in methods

    script = (
        "import sys, tsnemble; tsnemble.open_result(sys.argv[1]).report_html();"
        "sys.exit(str({'numba', 'matplotlib'} & {*sys.modules} or '') or None)"
    )
    subprocess.run([sys.executable, "-c", script, out], check=True)


def test_without_labels_the_files_are_on_the_found_clusters(data):
    invoke(embed, data)
    X, which = clusters(3, 30)
    np.savez(data / "data.npz", X=X)
    said, out = invoke(embed, data), data / "out"
    assert "3 clusters were found" in said
    assert not (out / "groups.csv").exists()
    assert pd.read_csv(out / "clusters.csv")["rows"].tolist() == [30] * 3
    assert adjusted_rand_score(which, pd.read_csv(out / "embedding.csv")["cluster"]) == 1
    assert set(pd.read_csv(out / "markers.csv")["label"]) == {0, 1, 2}
    assert "p_value" not in pd.read_csv(out / "pairs.csv")
    assert "djusted p" not in (out / "report.html").read_text("utf-8")


def test_a_single_map_is_never_called_stable(data, show):
    said = invoke(embed, data)
    result, out = open_result(data / "out"), data / "out"
    assert (result.stability, result.wander, result.agreement) == (None, None, None)
    assert result.faithfulness.mean() == pytest.approx(result.scores["recall"].item())
    page = show((out / "report.html").read_text("utf-8")).locator("body").inner_text()
    assert "On this one map it is one piece" in page
    tables = [(out / name).read_text("utf-8") for name in ("embedding.csv", "groups.csv")]
    assert not re.search("stab(le|ility)", " ".join([said, page, *tables]), re.IGNORECASE)


def cells(most):
    """Three types of 30 cells. Each type has its own 30 of 90 genes raised."""
    which = np.arange(90) // 30
    counts = np.random.default_rng(0).poisson(0.5 + 5 * (which[:, None] == which)).clip(0, most)
    obs = pd.DataFrame({"kind": np.array([*"ABC"])[which], "day": np.arange(90) % 2}).rename(str)
    genes = pd.DataFrame(index=[f"G{n}" for n in range(90)])
    return anndata.AnnData(counts.astype(np.float32), obs, genes)


def test_marker_genes_come_into_the_page_by_themselves(show):
    result = annotate(adata := cells(most=99), labels="kind", n_repeats=2, random_state=0)
    totals = adata.X.sum(axis=1)
    name = result.markers["feature"][0]
    expected = np.log1p(adata[:, name].X.ravel() / totals * np.median(totals))
    np.testing.assert_allclose(result.features[name], expected, rtol=1e-5)

    page = show(result)
    expect(page.locator("#holds")).to_contain_text(name)
    lasso(page, np.arange(30))
    page.locator("#summary button.line", has_text=name).first.click()
    expect(page.locator("#colour-by option:checked")).to_have_text(name)


def test_genotypes_and_plain_tables_come_in_only_when_shown(data, show):
    result = annotate(cells(most=2), labels="kind", show="G7", n_repeats=2, random_state=0)
    page = show(result)
    kinds = page.locator("#colour-by optgroup")
    assert kinds.evaluate_all("(all) => all.map((x) => x.label)")[-2:] == ["Measures", "Shown"]
    expect(kinds.last).to_have_text("G7")
    assert not fit(cells(most=99).to_df()).features


def test_an_anndata_keeps_the_verdicts(tmp_path):
    result = annotate(adata := cells(most=99), labels=["kind", "day"], n_repeats=2, random_state=0)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    kept = anndata.read_h5ad(tmp_path / "cells.h5ad")
    groups = kept.uns["tsnemble"]["groups"]
    assert groups["label"].tolist() == [*"ABC01"]
    assert groups["verdict"].tolist() == ["apart"] * 3 + ["mixed"] * 2
    assert kept.uns["tsnemble"]["pairs"]["relation"].iloc[-1] == "mixed"
    assert {*kept.obs["tsnemble_verdict"]} == {"apart"}
    assert adjusted_rand_score(kept.obs["tsnemble_cluster"], result.labels) == 1
