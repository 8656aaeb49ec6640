import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.manifold import smacof

from tests import oracles
from tsnemble.numerics.consensus import mds
from tsnemble.numerics.consensus.median import reduce_distances
from tsnemble.numerics.threads import blocks


def tiled(matrix, rows=17):
    return mds.Tiles(blocks(len(matrix), rows), lambda start, stop: matrix[start:stop])


def noisy_distances(n=90, dims=2):
    rng = np.random.default_rng(0)
    repeats = rng.normal(size=(n, dims)) * [5, 3, 2][:dims] + rng.normal(0, 0.7, (5, n, dims))
    return oracles.median_distances(repeats, np.ones(5)).astype(np.float32)


@settings(max_examples=60)
@given(
    st.integers(1, 35), st.integers(2, 140), st.integers(1, 3), st.integers(1, 50), st.booleans()
)
def test_tiles_match_numpy_over_pdist(size, n, dims, tile_rows, median):
    rng, statistic = np.random.default_rng(size), "median" if median else "mean"
    repeats, scales = rng.normal(size=(size, n, dims)).astype(np.float32), rng.uniform(1, 2, size)

    tiles = [
        reduce_distances(repeats[:, start:stop], repeats, scales, statistic)
        for start, stop in blocks(n, tile_rows)
    ]

    expected = oracles.median_distances(repeats, scales, statistic)
    np.testing.assert_allclose(np.vstack(tiles), expected, rtol=2e-6)


def test_rows_that_are_longer_than_a_block():
    repeats = np.random.default_rng(0).normal(size=(5, 30_001, 2)).astype(np.float32)
    expected = np.median([cdist(y[:3], y) for y in repeats], axis=0)
    found = reduce_distances(repeats[:, :3], repeats, np.ones(5), "median")
    np.testing.assert_allclose(found, expected, rtol=2e-6)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_classical_mds_matches_dense_numpy(dims, threads):
    D = noisy_distances(dims=dims)
    J = np.eye(len(D)) - 1 / len(D)
    values, vectors = np.linalg.eigh(-0.5 * J @ D.astype(float) ** 2 @ J)
    expected = (vectors[:, -dims:] * np.sqrt(values[-dims:]))[:, ::-1]

    np.testing.assert_allclose(
        abs(mds.classical_mds(tiled(D), dims, threads)), abs(expected), atol=1e-3
    )


@pytest.mark.parametrize("dims", [2, 3])
def test_metric_mds_matches_scikit_learn(dims, threads):
    D = noisy_distances(dims=dims)
    start = mds.classical_mds(tiled(D), dims, threads)
    expected, _ = smacof(D.astype(float), n_components=dims, init=start, n_init=1, eps=1e-12)

    found = mds.metric_mds(tiled(D), start, threads)

    assert oracles.stress(D, found) < 1.001 * oracles.stress(D, expected)
    assert oracles.stress(D, found) < 0.95 * oracles.stress(D, start)
    np.testing.assert_allclose(pdist(found), pdist(expected), atol=0.05)


def test_landmarks_recover_a_flat_configuration(threads):
    y, landmarks = np.random.default_rng(0).normal(size=(200, 2)), np.arange(0, 200, 10)
    D = cdist(y, y[landmarks]).astype(np.float32)
    found = mds.Landmarks.of(D[landmarks], 2, threads).triangulated(D)
    np.testing.assert_allclose(pdist(found), pdist(y), atol=1e-3)


def test_landmarks_come_close_to_the_full_stress(threads):
    D, landmarks = noisy_distances(300), np.arange(0, 300, 4)
    columns = np.ascontiguousarray(D[:, landmarks])
    scaled = mds.Landmarks.of(columns[landmarks], 2, threads)
    start = scaled.triangulated(columns).astype(float)

    found = mds.settled(columns, start, scaled.metric)

    least = smacof(D.astype(float), init=start, n_init=1, eps=1e-9)[0]
    assert oracles.stress(D, found) < 1.05 * oracles.stress(D, least) < oracles.stress(D, start)
