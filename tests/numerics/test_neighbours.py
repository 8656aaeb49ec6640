import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array as sparse
from scipy.spatial.distance import cdist

from tests.oracles import SCIPY_NAMES, manifold
from tsnemble.numerics.neighbours import probing, scanning, search
from tsnemble.numerics.neighbours.geometric import GEOMETRIC
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.numerics.threads import open_threads


def rectified(n, width):
    return np.maximum(manifold(n, width), 0)


def assert_finds_the_nearest(space, X, queries, among, k, metric):
    """Ties may go either way, and a space may scale its distances."""
    found, squared = space.nearest(queries, among, k)

    queries = queries if isinstance(queries, np.ndarray) else queries.toarray()
    options = {"seuclidean": {"V": X.var(axis=0)}}.get(metric, {})
    if metric == "mahalanobis":
        options = {"VI": np.linalg.inv(np.cov(X.T))}
    distances = cdist(queries, X, SCIPY_NAMES.get(metric, metric), **options)
    least, noise = np.sort(distances[:, among])[:, :k], 1e-4 * distances.max() + 1e-12
    assert np.isin(found, among).all()
    assert (np.diff(np.sort(found)) > 0).all()
    np.testing.assert_allclose(np.take_along_axis(distances, found, 1), least, atol=noise)
    factor = least.max() / np.sqrt(squared.max() or 1)
    np.testing.assert_allclose(np.sqrt(squared) * factor, least, atol=noise)


@settings(max_examples=120)
@given(
    st.sampled_from(GEOMETRIC),
    st.sampled_from([np.asarray, sparse]),
    st.tuples(st.integers(1, 140), st.integers(1, 700), st.integers(3, 40)),
    st.floats(0, 1),
    st.sampled_from([0, 6]),
)
def test_the_kernels_at_any_shape(metric, form, shape, share, decimals):
    n_queries, n_candidates, width = shape
    rng = np.random.default_rng(shape)
    X = (rng.normal(size=(800, width)) * (rng.random((800, width)) < 0.4)).round(decimals)
    X[:, 0] = 5 + np.arange(800) % 3  # so that every row has an angle
    queries, among = form(X[:n_queries]), rng.permutation(800)[:n_candidates]
    k = max(1, round(share**2 * n_candidates))

    assert_finds_the_nearest(space_of(form(X), metric), X, queries, among, k, metric)


@pytest.mark.parametrize("metric", ["chebyshev", "minkowski", "seuclidean", "mahalanobis"])
def test_scikit_learns_other_metrics(metric):
    X = manifold(700, 4) * [1e-3, 1, 1, 1e3] + 50
    assert_finds_the_nearest(space_of(X, metric), X, X[:50] * 1.001, np.arange(700), 10, metric)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_constant_column_counts_for_nothing_when_whitened(metric):
    X = manifold(200, 4)
    padded = np.c_[X, np.full(200, 0.1)]
    assert_finds_the_nearest(space_of(X, metric), X, X, np.arange(200), 10, metric)
    found = [space_of(rows, metric).nearest(rows, np.arange(200), 10)[0] for rows in (X, padded)]
    np.testing.assert_array_equal(*found)


CASES = {
    "narrow": (lambda: manifold(3000, 20), "euclidean"),
    "wide": (lambda: manifold(3000, 200), "euclidean"),
    "noise": (lambda: np.random.default_rng(0).normal(size=(3000, 40)), "euclidean"),
    "cosine": (lambda: manifold(3000, 20), "cosine"),
    "manhattan": (lambda: manifold(3000, 20), "manhattan"),
    "sparse": (lambda: sparse(rectified(3000, 150)), "correlation"),
    "chebyshev": (lambda: manifold(3000, 20), "chebyshev"),
    "sparse, offset": (lambda: sparse(np.c_[rectified(3000, 30), np.full(3000, 1e3)]), "euclidean"),
    "sparse, manhattan": (lambda: sparse(rectified(3000, 150)), "manhattan"),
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
def test_neighbour_recall(case, exact_up_to, threads, monkeypatch):
    monkeypatch.setattr(search, "EXACT_UP_TO", exact_up_to)
    monkeypatch.setattr(scanning, "CELL_ROWS", 24)
    monkeypatch.setattr(probing, "CELL_ROWS", 24)
    make, metric = CASES[case]
    X = make()

    found, _ = search.find_neighbours(space_of(X, metric), 30, threads)

    assert (found != np.arange(len(found))[:, None]).all()
    assert (np.diff(np.sort(found), axis=1) > 0).all()
    X = X.toarray() if "sparse" in case else X.astype(float)
    distances = cdist(X[::5], X, SCIPY_NAMES.get(metric, metric))
    reach = np.sort(distances)[:, 30:31] * (1 + 1e-6)
    near_enough = np.take_along_axis(distances, found[::5], 1) <= reach
    assert near_enough.mean() >= (0.9995 if exact_up_to else 0.98)


def test_rows_between_or_outside_the_clusters_find_their_neighbours(threads):
    rng = np.random.default_rng(0)
    X = rng.normal(0, 3, (40, 50))[rng.integers(40, size=30_000)] + rng.normal(size=(30_000, 50))
    X[:100] = (X[100:200] + X[200:300]) / 2
    X[100:200] = rng.normal(0, 3, (100, 50))

    found, _ = search.find_neighbours(space_of(X, "euclidean"), 90, threads)

    true = np.argsort(cdist(X[:200], X))[:, 1:91]
    kept = np.array([np.isin(*lists).mean() for lists in zip(true, found, strict=False)])
    assert kept[:100].mean() > 0.95
    assert kept[100:].mean() > 0.85


def test_sparse_manhattan_takes_wide_indices():
    X = rectified(50, 20)
    rows = sparse((X[X > 0], np.nonzero(X)), X.shape)
    assert rows.indices.dtype == np.int64
    squared = space_of(rows, "manhattan").squared(rows, slice(None))
    expected = cdist(X, X, "cityblock") ** 2
    np.testing.assert_allclose(squared / squared.max(), expected / expected.max(), atol=1e-12)


def test_a_far_query_does_not_blur_the_others_distances():
    X = manifold(200, 5)
    space = space_of(X, "euclidean")
    alone, beside = (space.squared(q, slice(None))[0] for q in (X[:1], X[:2] + np.c_[[0, 1e20]]))
    np.testing.assert_allclose(beside, alone, rtol=1e-9)


def test_cells_give_the_same_bits_on_any_threads(monkeypatch):
    monkeypatch.setattr(search, "EXACT_UP_TO", 0)
    monkeypatch.setattr(scanning, "CELL_ROWS", 24)
    monkeypatch.setattr(probing, "CELL_ROWS", 24)
    results = []
    for n_jobs in (1, 3):
        with open_threads(n_jobs) as threads:
            space = space_of(manifold(3000, 20), "euclidean")
            results.append(search.find_neighbours(space, 30, threads))
    np.testing.assert_array_equal(*results)
