"""Each measure against a plain restatement of its definition."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group

from tsnemble.judging.agreement import Agreement
from tsnemble.numerics.measures import layouts
from tsnemble.numerics.measures.nearby import Nearby
from tsnemble.numerics.measures.recall import faithfulness, recall
from tsnemble.numerics.measures.stability import neighbour_overlap
from tsnemble.numerics.threads import Threads
from tsnemble.result import Distances


def nearest(points, k):
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1)[:, :k]


def shares(left, right):
    return np.array([len({*a} & {*b}) / len(a) for a, b in zip(left, right, strict=True)])


@settings(max_examples=80)
@given(
    n=st.integers(2, 600),
    dims=st.integers(1, 3),
    kind=st.sampled_from(["normal", "far-flung", "lattice", "stacked", "one spot"]),
    seed=st.integers(0, 99),
)
def test_the_search_finds_the_nearest(n, dims, kind, seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=(n, dims))
    y = {
        "normal": y,
        "far-flung": y * 10.0 ** rng.integers(-4, 6, (n, 1)),
        "lattice": np.round(2 * y),
        "stacked": np.where(rng.random((n, 1)) < 0.6, y[0], y),
        "one spot": 0 * y,
    }[kind].astype(np.float32)
    counts = rng.integers(1, min(n, 130), n)
    distances = cdist(y, y)
    np.fill_diagonal(distances, np.inf)

    found, reach = Nearby(y).graph(counts, Threads())

    for row, k in enumerate(counts):
        expected = np.sort(distances[row])[:k]
        assert len({*found[row, :k]}) == k
        assert (found[row, k:] == row).all()
        np.testing.assert_allclose(np.sort(distances[row, found[row, :k]]), expected, rtol=1e-5)
        assert reach[row] == pytest.approx(expected[-1] ** 2, rel=1e-5)


def test_faithfulness_is_the_share_of_neighbours_kept():
    X = np.random.default_rng(0).normal(size=(2500, 4)).astype(np.float32)
    y, neighbours = X[:, :2].copy(), nearest(X, 40).astype(np.int32)
    expected = shares(neighbours, nearest(y, 40))
    np.testing.assert_allclose(faithfulness(neighbours, y, Threads()), expected, atol=1e-6)
    assert recall(neighbours, y, Threads()) == pytest.approx(expected.mean())


def test_stability_is_the_mean_overlap_of_two_repeats():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(5, 300, 2)) * np.array([0.1, 0.1, 0.1, 0.1, 1])[:, None, None]
    repeats = (rng.normal(size=(300, 2)) + noise).astype(np.float32)
    lists = [nearest(y, 20) for y in repeats]
    pairs = {(a, b): shares(lists[a], lists[b]) for a, b in combinations(range(5), 2)}

    halves = np.arange(5) % 2
    overlap = neighbour_overlap(repeats, np.ones((5, 300), bool), halves, halves, 20, Threads())

    np.testing.assert_allclose(overlap.by_point, np.mean([*pairs.values()], axis=0), atol=1e-6)
    even = (pairs[0, 2] + pairs[0, 4] + pairs[2, 4]) / 3
    np.testing.assert_allclose(overlap.by_half, [even, pairs[1, 3]], atol=1e-6)
    by_repeat = [np.mean([s for pair, s in pairs.items() if r in pair]) for r in range(5)]
    np.testing.assert_allclose(overlap.by_repeat, by_repeat)


@pytest.mark.parametrize("size", [5, 70])
def test_stability_counts_a_row_only_where_it_was_optimised(size):
    rng, n = np.random.default_rng(0), 60
    repeats = (rng.normal(size=(n, 2)) + 0.3 * rng.normal(size=(size, n, 2))).astype(np.float32)
    counted = (np.arange(size)[:, None] + np.arange(n)) % 4 > 0
    kinds, listed = (np.arange(size) < 2).astype(int), np.zeros((size, n, n))
    for r, rows in enumerate(map(np.flatnonzero, counted)):
        listed[r, rows[:, None], rows[nearest(repeats[r, rows], 15)]] = 1
    others = 1 - np.eye(size)
    shared = np.einsum("rij,sij,rs->rsi", listed, listed, others)
    possible = np.einsum("rij,si,sj,rs->rsi", listed, counted, counted, others)
    repeats[~counted] = 0  # where they were placed must not matter

    overlap = neighbour_overlap(repeats, counted, np.arange(size) % 2, kinds, 20, Threads())

    np.testing.assert_allclose(overlap.by_point, shared.sum((0, 1)) / possible.sum((0, 1)), 1e-6)
    np.testing.assert_allclose(overlap.by_repeat, shared.sum((1, 2)) / possible.sum((1, 2)))
    alike = kinds[:, None] == kinds
    by_kind = [shared[pairs].sum() / possible[pairs].sum() for pairs in (alike, ~alike)]
    np.testing.assert_allclose(overlap.by_kind, by_kind)


def test_wander_sees_a_moved_point_but_not_a_turned_map():
    rng = np.random.default_rng(0)
    main = rng.normal(size=(5000, 3))
    moved = np.stack([main] * 4)
    moved[:, 0, 0] += [-1, -1, 1, 1]
    repeats = np.stack(
        [(r + 1) * y @ ortho_group.rvs(3, random_state=r) + 10 * r for r, y in enumerate(moved)]
    ).astype(np.float32)

    turns = np.stack([layouts.turn_onto(y, main.astype(np.float32)) for y in repeats])
    wander = layouts.wander(repeats, np.ones((4, 5000), bool), turns)

    assert wander[0] == pytest.approx(np.std([-1, -1, 1, 1], ddof=1) / np.sqrt(3), rel=0.02)
    assert wander[1:].max() < 0.005
    counted = np.ones((4, 5000), bool)
    counted[2:, 0] = False
    assert layouts.wander(repeats, counted, turns).max() < 0.005


def test_correlations_take_only_what_both_count():
    rng = np.random.default_rng(0)
    rows, counted = rng.normal(size=200) + rng.normal(size=(4, 200)), rng.random((4, 200)) < 0.6
    expected = pd.DataFrame(np.where(counted, rows, np.nan).T).corr()
    np.testing.assert_allclose(layouts.correlations(rows, counted), expected)


def test_halves_agree_as_their_signal_to_noise_predicts():
    rng = np.random.default_rng(0)
    distances = rng.normal(size=20_000) + 2 * rng.normal(size=(8, 20_000))
    # The mean of four has noise of variance 4 / 4, beside a signal of variance 1.
    assert layouts.between_halves(distances, "mean") == pytest.approx(0.5, abs=0.02)


def agreement(neighbours, layout=None, halves_layout=0.99, unsettled=()):
    facts = {
        "k": 90,
        "repeats": {"neighbours": neighbours, "layout": layout or [0.9] * len(neighbours)},
    }
    halves = {"halves_layout": halves_layout, "halves_stability": 0.02}
    return Agreement.judged(facts | halves, list(unsettled))


def test_an_outlier_is_far_below_the_rest_and_not_merely_last():
    assert agreement([0.80, 0.81, 0.60, 0.79, 0.80]).outliers == [2]
    assert agreement([0.8] * 5, [0.9, 0.91, 0.9, 0.89, 0.5]).outliers == [4]
    assert agreement([0.80, 0.80, 0.79, 0.80, 0.80]).outliers == []
    assert agreement([0.5, 0.6, 0.7, 0.8, 0.9]).outliers == []


def test_repeats_are_enough_only_if_their_halves_agree():
    assert agreement([0.8] * 4).enough_repeats
    assert not agreement([0.8] * 3).enough_repeats
    assert not agreement([0.8] * 4, halves_layout=0.7).enough_repeats
    assert not agreement([0.8] * 4, unsettled=["B"]).enough_repeats


@pytest.mark.parametrize("rows", [3, -1, slice(2, 9, 3), [4, 1, 4], [[0], [5], [0]], ...])
@pytest.mark.parametrize("columns", [7, slice(None, None, -1), [2, 2, 8], np.arange(12) % 4 == 0])
def test_distances_are_indexed_as_an_array_is(rows, columns):
    repeats = np.random.default_rng(0).normal(size=(3, 12, 2)).astype(np.float32)
    expected = np.median([cdist(y, y) for y in repeats], axis=0)[rows, columns]
    found = Distances(repeats, np.ones(3), "median")[rows, columns]
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=1e-5)
