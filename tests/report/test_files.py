"""What the command line leaves in its folder."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

from tests.report.conftest import clusters
from tsnemble import open_result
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

    script = (
        "import sys, tsnemble; tsnemble.open_result(sys.argv[1]).report_html();"
        "sys.exit(str({'numba', 'matplotlib', 'bokeh'} & {*sys.modules} or '') or None)"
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
