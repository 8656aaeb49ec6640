import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from click.testing import CliRunner

from tests import oracles
from tsnemble import EnsembleTSNE, InputError, annotate, open_result
from tsnemble.cli import tsnemble

X, LABELS = oracles.clusters(90)
QUICK = {"n_repeats": 2, "max_iter": 80, "random_state": 0}


@pytest.fixture
def adata():
    obs = pd.DataFrame({"kind": pd.Categorical(np.array(["B", "NK", "T"])[LABELS])})
    cells = anndata.AnnData(scipy.sparse.csr_matrix(X), obs.rename(index="cell-{}".format))
    cells.obsm["X_pca"], cells.layers["doubled"], cells.uns["mine"] = X[:, :4].copy(), 2 * X, 1
    return cells


@pytest.mark.parametrize(("use_rep", "features"), [(None, X[:, :4]), ("doubled", 2 * X)])
def test_annotate(adata, use_rep, features, tmp_path):
    result = annotate(adata, use_rep=use_rep, labels="kind", **QUICK)

    np.testing.assert_array_equal(
        adata.obsm["X_tsnemble"], EnsembleTSNE(**QUICK).fit_transform(features)
    )
    np.testing.assert_array_equal(adata.obs["tsnemble_stability"], result.stability)
    assert result.ids.tolist() == adata.obs_names.tolist()
    assert sorted(result.groups.index) == ["B", "NK", "T"]
    adata.write_h5ad(tmp_path / "cells.h5ad")
    params = anndata.read_h5ad(tmp_path / "cells.h5ad").uns["tsnemble"]["params"]
    assert (params["use_rep"], params["random_state"]) == (use_rep or "X_pca", 0)


def test_a_map_to_compare_is_named_by_its_key(adata, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adata.obsm["X_umap"] = X[:, 1:4].copy()
    adata.write_h5ad("cells.h5ad")
    arguments = ["embed", "cells.h5ad", "-o", "out", "--compare", "X_umap"]
    CliRunner().invoke(tsnemble, arguments, catch_exceptions=False)
    for result in (open_result("out"), annotate(adata, compare="X_umap", **QUICK)):
        np.testing.assert_allclose(result.maps["compare"], X[:, 1:4], rtol=1e-6)


@pytest.mark.parametrize("options", [{"use_rep": "X_umap"}, {"compare": "u"}, {"labels": "leiden"}])
def test_an_unknown_name_lists_the_known(adata, options):
    with pytest.raises(InputError, match=r"X_pca|kind"):
        annotate(adata, **options)


@pytest.mark.parametrize("command", ["run --n-repeats 2", "embed"])
def test_the_command_line_annotates_a_copy(adata, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    adata.write_h5ad("cells.h5ad")
    original = (tmp_path / "cells.h5ad").read_bytes()

    arguments = f"{command} cells.h5ad -o out --max-iter 80".split()
    CliRunner().invoke(tsnemble, arguments, catch_exceptions=False)

    copy, result = anndata.read_h5ad("out/annotated.h5ad"), open_result("out")
    assert (tmp_path / "cells.h5ad").read_bytes() == original
    np.testing.assert_array_equal(copy.obsm["X_tsnemble"], result.embedding)
    np.testing.assert_array_equal(copy.obs["tsnemble_faithfulness"], result.faithfulness)
    np.testing.assert_array_equal(copy.layers["doubled"], 2 * X)
    assert copy.obs["kind"].tolist() == adata.obs["kind"].tolist()
    assert set(copy.uns) == {"mine", "tsnemble"}
