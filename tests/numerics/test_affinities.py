import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from sklearn.decomposition import PCA

from tests import oracles
from tests.numerics import affinities_of
from tests.oracles import SCIPY_NAMES, manifold
from tsnemble.numerics.affinities import building, packed
from tsnemble.numerics.affinities.calibration import calibrate
from tsnemble.numerics.affinities.packed import PackedAffinities
from tsnemble.numerics.neighbours.lists import Lists
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.numerics.optimiser.initialization import pca_start, spectral_start


def as_matrix(linked, links):
    """The links as a dense matrix, in the data's own order."""
    n, slots = len(linked.order), np.arange(len(links.words))
    slices = np.searchsorted(links.starts, slots, "right") - 1
    roots, columns = np.divmod(links.words, 2**links.bits)
    columns = (slots - links.starts[slices]) // 16 if links.dense else columns
    entries = links.unit * roots.astype(float) ** 2, (16 * slices + slots % 16, columns)
    places = np.argsort(linked.order)
    return scipy.sparse.coo_array(entries, (n + 16, n)).toarray()[np.ix_(places, places)]


@settings(max_examples=40)
@given(st.integers(5, 200), st.floats(0.05, 0.9), st.floats(-20, 20), st.integers(0, 99))
def test_every_row_reaches_its_perplexity(k, share, log_scale, seed):
    rng = np.random.default_rng(seed)
    squared = (rng.random((6, k)) ** 3 + rng.choice([0, 1e6])) * 10**log_scale
    perplexity = 1.2 + share * (k - 2)

    p = calibrate(squared, perplexity).astype(float)

    np.testing.assert_allclose(-xlogy(p, p).sum(axis=1), np.log(perplexity), atol=1e-5)
    np.testing.assert_allclose(p[0], oracles.conditional(squared[0], perplexity), atol=1e-4)


def test_more_ties_than_the_perplexity_share_the_weight():
    p = calibrate(np.array([[0.0] * 10 + [1.0] * 5]), 3)
    np.testing.assert_allclose(p, [[0.1] * 10 + [0] * 5], atol=1e-7)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "manhattan"])
@pytest.mark.parametrize("exact", [False, True])
def test_joint_affinities(form, metric, exact, threads):
    X = np.maximum(manifold(130, 30) + 0.2, 0)

    linked = PackedAffinities.of(affinities_of(form(X), 8, threads, exact, metric), threads)

    metric = SCIPY_NAMES.get(metric, metric)
    P = oracles.joint(X, 8, None if exact else 24, metric)
    np.testing.assert_allclose(as_matrix(linked, linked.links), P, atol=1e-3 * P.max())
    assert linked.entropy == pytest.approx(-xlogy(P, P).sum(), abs=1e-4)


def test_thinning_keeps_symmetry_and_sums(threads, monkeypatch):
    monkeypatch.setattr(building, "_THIN_ABOVE", 0)
    monkeypatch.setattr(packed, "_ROUGH_ABOVE", 0)
    X = manifold(600, 10)

    linked = PackedAffinities.of(affinities_of(X, 30, threads), threads)

    P, thinned = oracles.joint(X, 30, 90), as_matrix(linked, linked.links)
    halves = as_matrix(linked, linked.costed) / 2
    np.testing.assert_array_equal(thinned, thinned.T)
    np.testing.assert_allclose(halves + halves.T, P, atol=1e-3 * P.max())
    assert np.count_nonzero(thinned) < 0.7 * np.count_nonzero(P)
    assert (thinned * cdist(X, X)).sum() == pytest.approx((P * cdist(X, X)).sum(), rel=0.01)
    rough = as_matrix(linked, linked.rough)
    np.testing.assert_array_equal(rough, rough.T)
    assert np.count_nonzero(rough) < 25 * len(X)
    assert (rough * cdist(X, X)).sum() == pytest.approx((P * cdist(X, X)).sum(), rel=0.03)


def test_pieces_are_counted(threads):
    X = oracles.clusters(90)[0]
    lists = Lists.found(space_of(X, "euclidean"), 45, 45, threads)
    assert building.count_pieces(lists, lists.nearest(10, threads), 5, threads) == 3
    assert building.count_pieces(lists, lists.nearest(10, threads), 15, threads) == 1


def test_spectral_start_is_the_laplacian_eigenmap(threads):
    X = np.random.default_rng(0).uniform(size=(200, 2)) * [3, 2]
    linked, P = (
        PackedAffinities.of(affinities_of(X, 20, threads, exact=True), threads),
        oracles.joint(X, 20),
    )

    start, converged = spectral_start(linked, 2, np.random.default_rng(0), threads)

    assert converged
    expected = scipy.linalg.eigh(P, np.diag(P.sum(axis=1)))[1][:, [-2, -3]]
    expected /= np.linalg.norm(expected, axis=0)
    np.testing.assert_allclose(start * np.sign((start * expected).sum(axis=0)), expected, atol=1e-3)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_pca_start(form, threads):
    X = manifold(200, 12)
    start = pca_start(form(X), 2, np.random.default_rng(0), threads)
    expected = PCA(2).fit_transform(X)
    np.testing.assert_allclose(abs(start), abs(expected) * 1e-4 / expected[:, 0].std(), atol=1e-6)
