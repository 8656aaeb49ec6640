"""The layout term's parts, against their definitions."""

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import spearmanr

from tests import oracles
from tsnemble.numerics.layout.patches import Patches
from tsnemble.numerics.layout.stress import Stress, gradient
from tsnemble.numerics.layout.term import LayoutTerm
from tsnemble.numerics.measures.distance_ranks import RankedPairs
from tsnemble.numerics.neighbours.metrics import space_of


def patches_of(X):
    return Patches.of(cdist(X, X, "sqeuclidean"), oracles.nearest(X, 20))


def by_axis(points):
    return np.ascontiguousarray(np.pad(points, [(0, 0), (0, 3 - points.shape[1])]).T, np.float32)


def test_patches_are_k_means_of_the_distances():
    X = oracles.manifold(500, 6)
    patches = patches_of(X)
    centres = np.array([X[patches.of_rows == a].mean(axis=0) for a in range(len(patches.shares))])
    np.testing.assert_allclose(patches.distances, cdist(centres, centres), atol=1e-6)
    assert (cdist(X, centres).argmin(axis=1) == patches.of_rows).mean() > 0.97
    assert patches.links.sum(axis=1) == pytest.approx(patches.shares)


def test_patches_reach_a_piece_of_the_graph_that_the_sample_missed(threads):
    X, which = oracles.clusters(300)
    sample, neighbours = np.flatnonzero(which < 2)[::2], oracles.nearest(X, 10).astype(np.int32)

    whole = patches_of(X[sample]).spread(sample, space_of(X, "euclidean"), neighbours, threads)

    nearest = sample[cdist(X, X[sample]).argmin(axis=1)]
    assert (whole.of_rows == whole.of_rows[nearest]).mean() > 0.99
    assert (whole.of_rows[which == 2] == whole.of_rows[nearest[which == 2]]).all()


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_the_force_is_the_gradient_of_the_stress(dims):
    rng = np.random.default_rng(dims)
    centres, shares, targets = rng.normal(size=(9, dims)), rng.dirichlet([5] * 9), rng.random(36)
    weights = squareform(np.outer(shares, shares), checks=False)

    def energy(flat):
        return 0.5 * weights @ (pdist(flat.reshape(-1, dims)) - 2 * targets) ** 2

    expected = scipy.optimize.approx_fprime(centres.ravel(), energy).reshape(-1, dims)
    found = gradient(
        by_axis(centres), shares.astype("f4"), squareform(targets).astype("f4"), np.float32(2)
    )
    np.testing.assert_allclose(found[:dims].T * shares[:, None], expected, atol=1e-5)


def test_only_the_order_of_the_distances_counts():
    points = np.random.default_rng(0).normal(size=(30, 2))
    each = np.arange(30)
    stress = Stress(Patches(each, squareform(np.exp(pdist(points))), np.eye(30), each))
    assert stress.targets(by_axis(7 * points))[1] < 1e-9
    assert stress.targets(by_axis(points[::-1]))[1] > 0.2
    assert spearmanr(pdist(stress.best_arrangement(2)), pdist(points)).statistic > 0.995


@settings(max_examples=15)
@given(st.integers(2, 3), st.integers(0, 99))
def test_the_term_moves_whole_patches_and_not_the_map(dims, seed):
    rng = np.random.default_rng(seed)
    patches = patches_of(oracles.manifold(200, 5, seed))
    places = rng.normal(size=(len(patches.shares), dims))
    places *= 20 / np.linalg.norm(places, axis=1, keepdims=True)  # so that none lies far out
    order, pull = rng.permutation(200), np.zeros((200, dims), np.float32)
    y = rng.normal(places[patches.of_rows[order]] + 5)

    LayoutTerm(patches, 3, order)(y.astype(np.float32), pull, np.ones(200, np.float32))

    first_of_patch = np.unique(patches.of_rows[order], return_index=True)[1]
    np.testing.assert_array_equal(pull, pull[first_of_patch[patches.of_rows[order]]])
    size, centred = np.abs(pull).sum(), y - y.mean(axis=0)
    assert size > 0
    assert np.abs(pull.sum(axis=0)).max() < 1e-4 * size
    assert abs((pull * centred).sum()) < 1e-3 * size


@pytest.mark.parametrize(("n", "tolerance"), [(300, 1e-6), (1500, 0.015)])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "hamming"])
def test_the_layout_score_is_spearmans_correlation(n, tolerance, metric):
    X = np.round(oracles.manifold(n, 9) * (1e6 if metric != "hamming" else 2))
    y = X[:, :2].astype(np.float32) + np.random.default_rng(0).random((n, 2), np.float32)
    ranked = RankedPairs.of(space_of(X, metric))
    expected = spearmanr(pdist(X, metric), pdist(y)).statistic
    assert ranked.correlation(y) == pytest.approx(expected, abs=tolerance)
    assert ranked.correlation(0 * y) == 0
