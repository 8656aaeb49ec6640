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
from tsnemble.numerics import affinities, neighbours
from tsnemble.numerics.calibration import calibrate
from tsnemble.numerics.spaces import space_of
from tsnemble.numerics.starts import pca_start, spectral_start
from tsnemble.numerics.team import open_team

SCIPY_NAMES = {"manhattan": "cityblock"}


def as_matrix(linked, links):
    """The links as a dense matrix, in the data's own order."""
    n, slots = len(linked.order), np.arange(len(links.weights))
    slices = np.searchsorted(links.starts, slots, "right") - 1
    columns = links.targets if len(links.targets) else (slots - links.starts[slices]) // 16
    entries = links.weights, (16 * slices + slots % 16, columns)
    places = np.argsort(linked.order)
    return scipy.sparse.coo_array(entries, (n + 16, n)).toarray()[np.ix_(places, places)]


def manifold(n, width, seed=0):
    rng = np.random.default_rng(seed)
    return np.tanh(rng.normal(size=(n, 5)) @ rng.normal(0, 0.5, (5, width)))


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
def test_joint_affinities(form, metric, exact, team):
    X = np.maximum(manifold(130, 30) + 0.2, 0)
    build = affinities.dense_affinities if exact else affinities.sparse_affinities

    linked = build(space_of(form(X), metric), 8, team)

    metric = SCIPY_NAMES.get(metric, metric)
    P = oracles.joint(X, 8, None if exact else 24, metric)
    np.testing.assert_allclose(as_matrix(linked, linked.links), P, atol=1e-3 * P.max())
    assert linked.entropy == pytest.approx(-xlogy(P, P).sum(), abs=1e-4)
    assert oracles.overlap(linked.neighbours, oracles.nearest(X, 40, metric)) > 0.999


@pytest.mark.parametrize("metric", ["chebyshev", "seuclidean", "mahalanobis"])
def test_scikit_learns_other_metrics(metric, team):
    X = manifold(700, 4)
    found, _ = neighbours.find_neighbours(space_of(X, metric), 10, team)
    assert oracles.overlap(found, oracles.nearest(X, 10, metric)) > 0.999


def test_thinning_keeps_symmetry_and_sums(team, monkeypatch):
    monkeypatch.setattr(affinities, "_THIN_ABOVE", 0)
    X = manifold(600, 10)

    linked = affinities.sparse_affinities(space_of(X, "euclidean"), 30, team)

    P, thinned = oracles.joint(X, 30, 90), as_matrix(linked, linked.links)
    halves = as_matrix(linked, linked.unthinned) / 2
    np.testing.assert_array_equal(thinned, thinned.T)
    np.testing.assert_allclose(halves + halves.T, P, atol=1e-3 * P.max())
    assert np.count_nonzero(thinned) < 0.7 * np.count_nonzero(P)
    assert (thinned * cdist(X, X)).sum() == pytest.approx((P * cdist(X, X)).sum(), rel=0.01)


CASES = {
    "narrow": (lambda: manifold(3000, 20), "euclidean"),
    "wide": (lambda: manifold(3000, 200), "euclidean"),
    "noise": (lambda: np.random.default_rng(0).normal(size=(3000, 40)), "euclidean"),
    "cosine": (lambda: manifold(3000, 20), "cosine"),
    "manhattan": (lambda: manifold(3000, 20), "manhattan"),
    "sparse": (lambda: scipy.sparse.csr_array(np.maximum(manifold(3000, 150), 0)), "correlation"),
    "offset": (lambda: manifold(3000, 20) + 1e9, "euclidean"),
    "tiny": (lambda: manifold(3000, 20).astype(np.float32) * 1e-25, "euclidean"),
    "far row": (lambda: np.r_[manifold(3000, 20), np.full((1, 20), 1e8)], "euclidean"),
    "far halves": (lambda: manifold(3000, 20) + 1e8 * (np.arange(3000) % 2)[:, None], "euclidean"),
    "copies": (lambda: np.r_[manifold(2000, 20), np.zeros((1000, 20))], "euclidean"),
    "mostly copies": (lambda: np.r_[manifold(500, 20), np.zeros((2500, 20))], "euclidean"),
    "line": (lambda: manifold(3000, 1), "euclidean"),
}


@pytest.mark.parametrize("exact_up_to", [0, 10_000])
@pytest.mark.parametrize("case", CASES)
def test_neighbour_recall(case, exact_up_to, team, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", exact_up_to)
    monkeypatch.setattr(neighbours, "_CELL_ROWS", 24)
    make, metric = CASES[case]
    X = make()

    found, _ = neighbours.find_neighbours(space_of(X, metric), 30, team)

    assert (found != np.arange(len(found))[:, None]).all()
    assert (np.diff(np.sort(found), axis=1) > 0).all()
    X = X.toarray() if case == "sparse" else X.astype(float)
    distances = cdist(X[::5], X, SCIPY_NAMES.get(metric, metric))
    reach = np.sort(distances)[:, 30:31] * (1 + 1e-6)
    near_enough = np.take_along_axis(distances, found[::5], 1) <= reach
    assert near_enough.mean() >= (0.9995 if exact_up_to else 0.98)


def test_the_inverted_file_gives_the_same_bits_on_any_threads(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 0)
    monkeypatch.setattr(neighbours, "_CELL_ROWS", 24)
    results = []
    for n_jobs in (1, 3):
        with open_team(n_jobs) as team:
            space = space_of(manifold(3000, 20), "euclidean")
            results.append(neighbours.find_neighbours(space, 30, team))
    np.testing.assert_array_equal(*results)


def test_pieces_are_counted(team):
    space = space_of(oracles.clusters(90)[0], "euclidean")
    assert affinities.sparse_affinities(space, 5, team).n_pieces == 3
    assert affinities.sparse_affinities(space, 15, team).n_pieces == 1


def test_spectral_start_is_the_laplacian_eigenmap(team):
    X = np.random.default_rng(0).uniform(size=(200, 2)) * [3, 2]
    linked, P = (
        affinities.dense_affinities(space_of(X, "euclidean"), 20, team),
        oracles.joint(X, 20),
    )

    start = spectral_start(linked, 2, np.random.default_rng(0), team)

    expected = scipy.linalg.eigh(P, np.diag(P.sum(axis=1)))[1][:, [-2, -3]]
    expected /= np.linalg.norm(expected, axis=0)
    np.testing.assert_allclose(start * np.sign((start * expected).sum(axis=0)), expected, atol=1e-3)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_pca_start(form, team):
    X = manifold(200, 12)
    start = pca_start(form(X), 2, np.random.default_rng(0), team)
    expected = PCA(2).fit_transform(X)
    np.testing.assert_allclose(abs(start), abs(expected) * 1e-4 / expected[:, 0].std(), atol=1e-6)
