"""Borders, clusters and markers in the data alone, against brute force and known truth."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors

from tsnemble.judging.borders.graph import shared_neighbour_graph
from tsnemble.judging.borders.islets import own_neighbours
from tsnemble.judging.borders.populations import patches
from tsnemble.judging.borders.relations import relate
from tsnemble.judging.borders.widths import territories, widths
from tsnemble.judging.clusters import find_clusters
from tsnemble.judging.criteria import RELATIONS
from tsnemble.judging.moments import Moments, effect_sizes
from tsnemble.numerics.threads import Threads, open_threads


def neighbours_of(X):
    search = NearestNeighbors(n_neighbors=min(40, (len(X) - 1) // 2))
    return search.fit(X).kneighbors()[1].astype(np.int32)


def graph_of(X):
    return shared_neighbour_graph(neighbours_of(X), Threads())


def blobs(places, sizes, dims=2, seed=0):
    """Unit Gaussians along the first axis."""
    which = np.repeat(np.arange(len(places)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(which), dims))
    X[:, 0] += np.array(places)[which]
    return X, which


def relations(found):
    names = np.array(RELATIONS)[found.relation]
    return dict(zip(zip(found.a, found.b, strict=True), names, strict=True))


def test_the_graph_follows_its_formula():
    lists = neighbours_of(blobs([0], [120], 6)[0])
    closeness = 31 * np.eye(120)
    np.put_along_axis(closeness, lists[:, :30], np.arange(30, 0, -1), axis=1)
    shared = np.minimum(closeness[:, None], closeness).sum(axis=2) / closeness.sum(axis=1)
    weights = shared**1.5 * (np.sqrt(closeness * closeness.T) + 0.05 * (closeness + closeness.T))
    np.fill_diagonal(weights, 0)
    weights /= np.outer(weights.sum(axis=1), weights.sum(axis=1)) ** 0.25
    graph = shared_neighbour_graph(lists, Threads())
    np.testing.assert_allclose(graph.toarray(), weights, rtol=1e-5)


def test_widths_of_two_cliques_have_a_closed_form():
    """However t rows are taken from a clique of m, t (m − t) links join them to the rest."""
    links = scipy.linalg.block_diag(np.ones((8, 8)), np.ones((20, 20))) - np.eye(28)
    links[7, 8] = links[8, 7] = 0.5
    found = widths(scipy.sparse.csr_array(links, dtype=np.float32), np.repeat([0, 1], [8, 20]))
    cuts = [np.arange(m) * (m - np.arange(m)) for m in (8, 20)]
    np.testing.assert_allclose(found.inside, [np.average(cut, weights=cut) for cut in cuts])
    assert found.links.toarray().tolist() == [[0, 0.5], [0.5, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_territories_are_settled_and_patches_are_their_components(seed):
    graph = graph_of(blobs([0, 9], [150, 150], seed=seed)[0])
    codes = territories(graph, np.random.default_rng(seed).integers(4, size=300))
    votes = graph @ np.eye(4)[codes]
    np.testing.assert_allclose(votes[np.arange(300), codes], votes.max(axis=1), rtol=1e-5)
    expected = connected_components(graph.toarray() * (codes[:, None] == codes))[1]
    assert adjusted_rand_score(expected, patches(graph, codes)) == 1


def structureless(rng):
    time = rng.random((1500, 1))
    yield from (rng.normal(size=(1500, dims)) for dims in (2, 5, 50))
    yield rng.random((1500, 3))
    yield rng.standard_t(3, (1500, 10))
    yield rng.lognormal(size=(1500, 8))
    yield np.c_[np.cos(9 * time), np.sin(9 * time), 3 * time] + 0.03 * rng.normal(size=(1500, 3))
    yield np.eye(10)[rng.integers(3, size=1500)] * 15 * time + rng.normal(size=(1500, 10))


def test_slices_of_one_population_have_no_border():
    for X in structureless(np.random.default_rng(0)):
        graph = graph_of(X)
        assert find_clusters(neighbours_of(X), Threads()).levels.tolist() == [[0] * len(X)]
        for count in (2, 15):
            codes = KMeans(count, random_state=0).fit_predict(X)
            found = relate(graph, codes)
            assert not found.distinct.any()
            assert set(relations(found).values()) <= {"continuum", "mixed"}
            assert found.p_value.min() > 0.05


@pytest.mark.parametrize(
    ("distance", "relation"), [(0, "mixed"), (2, "continuum"), (4, "valley"), (6, "gap")]
)
def test_two_gaussians_part_as_they_move_away(distance, relation):
    X, which = blobs([0, distance], [500, 500], 10)
    found = relate(graph_of(X), which)
    assert relations(found) == {(0, 1): relation}
    assert found.distinct.tolist() == [distance >= 4] * 2
    assert found.apart.tolist() == [distance >= 6] * 2
    assert (found.p_value[0] < 0.05) == (distance >= 4)


@pytest.mark.parametrize("k", [6, 9])
def test_a_thin_graph_shows_real_clusters_and_no_others(k):
    def levels(X):
        return find_clusters(neighbours_of(X)[:, :k], Threads()).levels

    for dims in (2, 5):
        assert not levels(blobs([0], [2000], dims, seed=1)[0]).any()
    X, which = blobs([0, 6, 16], [1000, 500, 20], 10)
    assert adjusted_rand_score(which, levels(X)[0]) > 0.95


def test_close_relatives_do_not_hide_that_together_they_are_far_from_the_rest():
    X, which = blobs([0, 2, 9], [400] * 3, 10)
    found = relate(graph_of(X), which)
    assert (relations(found)[0, 1], relations(found)[1, 2]) == ("continuum", "gap")
    assert found.distinct.tolist() == [False, False, True]


def test_long_clusters_are_found():
    X, which = make_moons(800, noise=0.07, random_state=0)
    assert adjusted_rand_score(which, find_clusters(neighbours_of(X), Threads()).levels[0]) > 0.99


def test_the_digits_are_distinct_and_are_found_without_labels():
    X, digits = load_digits(return_X_y=True)
    graph = graph_of(X)
    clusters = find_clusters(neighbours_of(X), Threads()).levels[0]
    assert relate(graph, digits).distinct.sum() >= 8
    assert adjusted_rand_score(digits, clusters) > 0.8
    assert relate(graph, clusters).distinct.all()
    assert (np.diff(np.bincount(clusters)) <= 0).all()


def test_the_hierarchy_has_types_and_their_subtypes():
    X, which = blobs([0, 4.2, 30, 34.2, 60], [500] * 5, 10)
    fine, coarse = find_clusters(neighbours_of(X), Threads()).levels
    assert (fine.max(), coarse.max()) == (4, 2)
    assert adjusted_rand_score(which, fine) > 0.9
    assert adjusted_rand_score(which // 2, coarse) == 1


@pytest.mark.parametrize("dims", [2, 30])
def test_many_islands_smaller_than_a_neighbour_list_are_apart(dims):
    X, which = blobs(20 * np.arange(50), [10] * 50, dims)
    assert own_neighbours(neighbours_of(X)).tolist() == [9] * 500
    assert relate(graph_of(X), which).apart.all()


def test_chance_clumps_on_a_line_are_no_islets():
    lines = np.random.default_rng(0).random((10, 1000, 1))
    assert sum((own_neighbours(neighbours_of(line)) < 40).any() for line in lines) <= 1


@pytest.mark.parametrize("doublets", [10, 150])
def test_doublets_lie_between_clusters_even_when_they_form_one(doublets):
    X, which = blobs([0, 12], [500, 500], 20)
    rows = np.r_[X, (X[which == 0][:doublets] + X[which == 1][:doublets]) / 2]
    between = find_clusters(neighbours_of(rows), Threads()).between
    assert roc_auc_score(np.arange(len(rows)) >= 1000, between) > 0.95
    assert 0 <= between.min() < between.max() <= 1


def test_the_shortcuts_for_large_data_find_the_same_clusters(monkeypatch):
    X, which = blobs([0, 7, 30], [600, 300, 20], 10)
    rows = np.random.default_rng(0).permutation(len(X))
    lists = neighbours_of(X[rows])
    plain = find_clusters(lists, Threads())
    for module in ("clusters", "borders.graph"):
        monkeypatch.setattr(f"tsnemble.judging.{module}.LARGE", 0)
    quick = find_clusters(lists, Threads())
    assert adjusted_rand_score(which[rows], quick.levels[0]) > 0.99
    np.testing.assert_allclose(quick.between, plain.between, atol=0.02)


def test_any_number_of_threads_gives_the_same_bits():
    lists = neighbours_of(blobs([0, 5], [9000, 9000])[0])
    with open_threads(3) as several:
        one, three = (find_clusters(lists, t) for t in (Threads(), several))
    np.testing.assert_array_equal(one.levels, three.levels)
    np.testing.assert_array_equal(one.between, three.between)


@pytest.mark.parametrize("form", [lambda X: X + 1e9, scipy.sparse.csr_array])
def test_effect_sizes_are_cohens(form):
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=200)
    X = rng.poisson(rng.gamma(1, size=(3, 7))[codes]).astype(float)
    moments = Moments.of(form(X), codes, Threads())

    def cohen(a, b):
        return (a.mean(0) - b.mean(0)) / np.sqrt((a.var(0, ddof=1) + b.var(0, ddof=1)) / 2)

    rest = [cohen(X[codes == g], X[codes != g]) for g in range(3)]
    other = [cohen(X[codes == g], X[codes == (g + 1) % 3]) for g in range(3)]
    np.testing.assert_allclose(effect_sizes(moments, moments.of_all_but(np.arange(3))), rest)
    np.testing.assert_allclose(effect_sizes(moments, moments.of_groups(np.array([1, 2, 0]))), other)
