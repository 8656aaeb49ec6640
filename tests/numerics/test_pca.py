import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.decomposition import PCA

from tests.oracles import manifold
from tsnemble.numerics.neighbours import pca
from tsnemble.numerics.threads import open_threads


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("shape", [(900, 8), (900, 300), (12, 300)])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_components_are_those_of_a_full_svd(form, shape, offset, threads, monkeypatch):
    monkeypatch.setattr(pca, "_VALUES_PER_BLOCK", 1)
    X = manifold(*shape)

    projection = pca.Projection.fit(form(X + offset), 5, threads)

    found = projection.apply(form(X + offset), threads) / projection.scale
    np.testing.assert_allclose(found, PCA(5, svd_solver="full").fit_transform(X), atol=1e-5)


def test_a_far_row_takes_no_axis(threads):
    X = np.r_[np.full((1, 300), 1e8), manifold(900, 300)]
    projection = pca.Projection.fit(X, 5, threads)
    np.testing.assert_allclose(
        projection.axes.T, PCA(5, svd_solver="full").fit(X[1:]).components_, atol=1e-5
    )


def test_axes_beyond_the_datas_room_are_zero(threads):
    axes = pca.Projection.fit(manifold(50, 2), 3, threads).axes
    np.testing.assert_allclose(axes.T @ axes, np.diag([1, 1, 0]), atol=1e-12)


def test_any_threads_give_the_same_bits(monkeypatch):
    monkeypatch.setattr(pca, "_VALUES_PER_BLOCK", 1)
    found = []
    for n_jobs in (1, 3):
        with open_threads(n_jobs) as threads:
            found.append(pca.Projection.fit(manifold(3000, 100), 5, threads).axes)
    np.testing.assert_array_equal(*found)
