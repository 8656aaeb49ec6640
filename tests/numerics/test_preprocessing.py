import pickle
import tracemalloc

import anndata
import numpy as np
import pytest
import scanpy
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.preprocessing import StandardScaler

from tests.readers.instruments import cell_counts, stained
from tsnemble.dataset.matrix import dense
from tsnemble.dataset.values import LogNormalised
from tsnemble.errors import InputError
from tsnemble.numerics.preprocessing import counts
from tsnemble.numerics.preprocessing.counts import Counts
from tsnemble.numerics.preprocessing.scaling import Arcsinh, Standardize
from tsnemble.numerics.threads import Threads, open_threads

COUNTS = scipy.sparse.csr_array(cell_counts(200, 2600)[0].to_numpy(np.float32))
ALONE = Threads()


def test_counts_give_scanpys_genes_and_components():
    adata = anndata.AnnData(COUNTS.toarray())
    scanpy.pp.normalize_total(adata)
    scanpy.pp.log1p(adata)
    scanpy.pp.highly_variable_genes(adata, n_top_genes=2000)
    scanpy.pp.pca(adata, 50)
    recipe, components = Counts.fit(COUNTS, None, ALONE)
    assert_array_equal(recipe.genes, np.flatnonzero(adata.var.highly_variable))
    assert_allclose(pdist(components), pdist(adata.obsm["X_pca"]), rtol=1e-3)


def test_counts_depend_on_neither_threads_nor_form_nor_the_other_new_cells(monkeypatch):
    monkeypatch.setattr(counts, "_ENTRIES_PER_BLOCK", 9_000)
    given, results = COUNTS[:, :300], []
    for n_jobs, form in ((1, given), (2, given.toarray())):
        with open_threads(n_jobs) as threads:
            results.append(Counts.fit(form, 10, threads))
    (recipe, components), (_, again) = results
    assert_array_equal(components, again)
    assert_array_equal(given.toarray(), COUNTS[:, :300].toarray())
    recipe = pickle.loads(pickle.dumps(recipe))
    assert_allclose(recipe.apply(given[[7]] * 3, ALONE), components[[7]], atol=1e-5)


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.csr_array.toarray])
def test_counts_are_never_copied_whole(monkeypatch, form):
    monkeypatch.setattr(counts, "_ENTRIES_PER_BLOCK", 9_000)
    given = form(scipy.sparse.vstack([COUNTS[:, :100]] * 150, "csr"))
    Counts.fit(given[:50], 2, ALONE)  # compiling takes memory too
    tracemalloc.start()
    Counts.fit(given, 2, ALONE)[0].leftovers(given)
    part = LogNormalised(given)[:, [3, 7]]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * given.size / 2

    adata = anndata.AnnData(dense(given).copy())
    scanpy.pp.normalize_total(adata)
    scanpy.pp.log1p(adata)
    assert_allclose(part.toarray(), adata.X[:, [3, 7]], rtol=1e-5)


def test_an_empty_cell_is_kept_and_scaled_values_are_refused():
    with_empty = np.r_[COUNTS[:20, :9].toarray(), np.zeros((1, 9), np.float32)]
    assert np.isfinite(Counts.fit(with_empty, None, ALONE)[1]).all()
    with pytest.raises(InputError, match="negative values"):
        Counts.fit(with_empty - 1, None, ALONE)


def test_the_cofactor_spans_the_noise_round_zero():
    signals = stained(4000)[0]  # unstained events are normal, at 50 ± 60
    assert 75 <= Arcsinh.fit(signals, None).cofactor <= 90
    assert Arcsinh.fit(abs(signals), None).cofactor == 5
    assert_allclose(Arcsinh.fit(signals, 150).apply(signals, ALONE), np.arcsinh(signals / 150))
    sparse = Arcsinh.fit(COUNTS, None).apply(COUNTS, ALONE)
    assert_allclose(sparse.toarray(), np.arcsinh(COUNTS.toarray() / 5))


@pytest.mark.parametrize("sparse", [False, True])
def test_standardizing_is_scikit_learns_whatever_a_fill_value_says(sparse):
    X = np.c_[COUNTS[:, :20].toarray(), np.full(200, 0.1)]
    expected = StandardScaler(with_mean=not sparse).fit_transform(X)
    filled = np.r_[X, [[9.97e36] + [1] * 19 + [0.1]]]
    form = scipy.sparse.csr_array if sparse else np.asarray
    actual = Standardize.fit(form(filled)).apply(form(X), ALONE)
    assert_allclose(actual.toarray() if sparse else actual, expected, atol=1e-9)
