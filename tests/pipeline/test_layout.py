"""Maps with the layout term, on data whose true arrangement is known."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits, make_swiss_roll
from sklearn.neighbors import kneighbors_graph

from tests import oracles
from tsnemble import TSNE, EnsembleTSNE


def families(each=40):
    """Sixteen clusters in four families, far enough apart that no neighbour links two of them."""
    rng = np.random.default_rng(0)
    centres = np.repeat(8 * rng.normal(size=(4, 20)), 4, axis=0) + 3 * rng.normal(size=(16, 20))
    which = np.arange(16).repeat(each)
    return centres[which] + rng.normal(size=(len(which), 20)), which


X, WHICH = families()
OPTIONS = {"perplexity": 10, "random_state": 0}


def layout(y, metric="euclidean"):
    return spearmanr(pdist(X, metric), pdist(y)).statistic


def reach(y):
    radii = np.linalg.norm(y - y.mean(axis=0), axis=1)
    return radii.max() / np.sqrt(np.mean(radii**2))


def test_the_consensus_has_a_true_and_repeatable_layout_and_keeps_its_neighbours():
    plain = TSNE(init="random", **OPTIONS).fit_transform(X)
    first, second = (
        EnsembleTSNE(n_repeats=4, perplexity=10, random_state=seed).fit(X, compare=plain).result_
        for seed in (0, 1)
    )
    assert layout(first.embedding) > 0.8 > 0.5 > layout(plain)
    assert oracles.recall(X, first.embedding, 10) > oracles.recall(X, plain, 10) - 0.015
    assert np.corrcoef(pdist(first.embedding), pdist(second.embedding))[0, 1] > 0.95
    assert first.scores["layout"]["compare"] == pytest.approx(layout(plain), abs=0.02)
    assert first.scores["layout"].notna().all()
    assert "The overall layout broadly follows the data" in " ".join(first.findings())
    assert not first.manifest["notes"]


def test_without_the_term_the_layout_is_not_to_be_read():
    result = EnsembleTSNE(n_repeats=2, layout_weight=0, **OPTIONS).fit(X).result_
    assert "The overall layout hardly follows the data" in " ".join(result.findings())
    assert "gaps between those pieces on the map mean nothing" in result.manifest["notes"][0]


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "cosine"},
        {"metric": "chebyshev"},
        {"metric": "precomputed"},
        {"n_components": 1},
        {"n_components": 3},
        {"alpha": 0.5},
        {"alpha": 3},
        {"alpha": "auto"},
        {"method": "exact"},
        {"schedule": "classic"},
    ],
    ids=str,
)
def test_the_term_itself_arranges_a_map_from_a_random_start(options):
    precomputed = options.get("metric") == "precomputed"
    data, metric = (cdist(X, X), "euclidean") if precomputed else (X, options.get("metric"))
    without, with_it = (
        TSNE(init="random", layout_weight=weight, **OPTIONS, **options).fit_transform(data)
        for weight in (0, 4)
    )
    assert layout(with_it, metric or "euclidean") > layout(without, metric or "euclidean") + 0.15
    assert oracles.purity(with_it, WHICH) > 0.97


def test_far_outliers_are_not_flung():
    far = np.r_[X, X[:3] * [[30], [-1e3], [1e8]]]
    with pytest.warns(UserWarning, match="fill value"):
        model = EnsembleTSNE(n_repeats=2, **OPTIONS).fit(far)
    assert reach(model.embedding_) < 2.5
    assert layout(model.embedding_[:-3]) > 0.8


def test_auto_leaves_a_rolled_up_sheet_alone():
    roll = make_swiss_roll(1500, random_state=0)[0]
    with pytest.warns(UserWarning, match="rolled-up sheet"):
        model = TSNE(layout_weight="auto", max_iter=50, random_state=0).fit(roll)
    assert model.layout_weight_ == 0
    np.testing.assert_array_equal(
        model.embedding_, TSNE(max_iter=50, random_state=0).fit_transform(roll)
    )


def test_islands_that_doublets_chain_together_are_no_sheet():
    centres, first = 25 * np.eye(8, 20), np.arange(7).repeat(6)
    chain = np.r_[centres.repeat(120, axis=0), (centres[first] + centres[first + 1]) / 2]
    chain += np.random.default_rng(0).normal(size=chain.shape)
    assert TSNE(layout_weight="auto", max_iter=1).fit(chain).layout_weight_ > 0


def test_auto_takes_only_as_much_as_the_cost_allows():
    P, costs = oracles.joint(X, 10, 30), {}
    for weight in (0, "auto", 100):
        y = TSNE(layout_weight=weight, **OPTIONS).fit_transform(X)
        costs[weight] = oracles.cost_at_best_scale(P, y)
    assert costs["auto"] < 1.05 * costs[0] < costs[100]
    assert TSNE(layout_weight="auto", max_iter=1).fit(oracles.manifold(300, 2)).layout_weight_ > 5


def test_a_graph_has_no_layout_term_and_says_so():
    graph = kneighbors_graph(X, 60, mode="distance")
    model = EnsembleTSNE(n_repeats=2, metric="precomputed", max_iter=50, **OPTIONS).fit(graph)
    assert model.layout_weight_ == 0
    assert model.result_.scores["layout"].isna().all()
    assert "no long distances to follow" in model.result_.manifest["notes"][0]
    assert "nan" not in " ".join(model.result_.findings()).split()


def test_one_map_and_the_classic_schedule_stay_plain():
    assert TSNE(max_iter=1).fit(X).layout_weight_ == 0
    classic = EnsembleTSNE(n_repeats=2, schedule="classic", max_iter=1).fit(X)
    assert classic.result_.manifest["params"]["layout_weight"] == classic.layout_weight_ == 0


def test_a_cluster_is_not_parted_at_its_neck():
    """The fives are written in two ways, which few rows join."""
    X, digit = load_digits(return_X_y=True)
    result = EnsembleTSNE(n_repeats=4, random_state=0).fit(X, digit).result_
    assert "torn" not in set(result.groups["verdict"])
