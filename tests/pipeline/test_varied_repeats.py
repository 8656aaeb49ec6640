"""Repeats that differ in their rows and their perplexity."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu
from sklearn.neighbors import kneighbors_graph

from tests import oracles
from tsnemble import EnsembleTSNE
from tsnemble.judging.causes import varies_with
from tsnemble.numerics.neighbours.lists import Lists
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.params import EnsembleParams
from tsnemble.plan import members_of, sampled_rows

X = oracles.manifold(400, 10)


def planned(n_rows, graph_neighbours=None, **values):
    params = EnsembleParams(**values).resolve(n_rows, 5)
    members = members_of(params, n_rows, graph_neighbours)
    sampled = [sampled_rows(params, *numbered, n_rows) for numbered in enumerate(members)]
    return members, np.array(sampled)


def fit(X, labels=None, **params):
    return EnsembleTSNE(**{"n_repeats": 4, "random_state": 0, **params}).fit(X, labels).result_


@given(st.integers(25, 3000), st.integers(4, 23), st.integers(0, 2**64 - 1))
def test_every_row_is_in_two_repeats_and_more_repeats_change_none(n_rows, size, seed):
    members, sampled = planned(n_rows, n_repeats=size, random_state=seed)
    more, more_sampled = planned(n_rows, n_repeats=size + 5, random_state=seed)

    assert sampled.sum(axis=0).min() >= 2
    assert sampled.sum(axis=1).tolist() == [member.rows for member in members]
    np.testing.assert_allclose(sampled.mean(axis=1), 0.75, atol=1 / n_rows)
    assert more[:size] == members
    np.testing.assert_array_equal(more_sampled[:size], sampled)
    assert len({member.perplexity for member in members}) == size
    assert len({rows.tobytes() for rows in sampled[:4]}) == 4


@given(st.integers(4, 2000), st.floats(0, 1))
def test_perplexities_span_a_factor_of_four_where_the_rows_allow(n_rows, share):
    given = 1 + share**4 * (n_rows - 2)
    members, _ = planned(n_rows, n_repeats=2, perplexity=given, random_state=0)
    low, high = (member.perplexity for member in members)
    assert 1 <= low <= high <= members[0].rows - 1 + 1e-9
    if 2 < given < n_rows / 6 and n_rows > 50:
        assert low < given < high
        assert high >= 4 * low


def test_each_round_and_each_seed_deals_other_rows():
    first, second = (planned(500, n_repeats=8, random_state=seed)[1] for seed in (0, 1))
    assert len({rows.tobytes() for rows in [*first, *second]}) == 16


@pytest.mark.parametrize("values", [{"vary": "seed"}, {"schedule": "classic"}])
def test_the_articles_ensemble_varies_the_seed_alone(values):
    members, sampled = planned(500, random_state=0, **values)
    assert sampled.all()
    assert {member.perplexity for member in members} == {30}


def test_a_samples_neighbours_are_those_of_a_search_in_it(threads):
    sampled = np.random.default_rng(0).random(len(X)) < 0.75
    lists = Lists.found(space_of(X, "euclidean"), 40, 40, threads)

    found = lists.among(sampled, np.flatnonzero(sampled), 30, threads)

    real = np.isfinite(found.squared)
    np.testing.assert_array_equal(found.indices[real], oracles.nearest(X[sampled], 30)[real])
    np.testing.assert_array_equal(found.indices[~real], np.nonzero(~real)[0])
    assert 0.9 < real.mean() < 1


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_a_repeat_is_the_t_sne_of_its_own_rows_at_its_own_perplexity(method):
    result = fit(X, method=method, perplexity=12)
    assert result.repeat_settings["perplexity"].tolist() == pytest.approx([6, 24, 12, 72**0.5])
    whole = oracles.joint(X, 12, 36 if method == "auto" else None)
    for r, (y, rows) in enumerate(zip(result.repeats, result.sampled, strict=True)):
        perplexity = result.repeat_settings["perplexity"][r]
        links = min(54, int(np.ceil(3 * perplexity))) if method == "auto" else None
        own = oracles.cost(oracles.joint(X[rows], perplexity, links), y[rows])
        assert result.history[f"repeat-{r}"]["cost"].iloc[-1] == pytest.approx(own, abs=0.01)
        scored = result.scores.loc[f"repeat-{r}", "cost"]
        assert scored == pytest.approx(oracles.cost_at_best_scale(whole, y), abs=2e-3)
        # A row that was left out lands among its nearest rows.
        in_data = cdist(X[~rows], X[rows]).argsort(axis=1)[:, :15]
        on_map = cdist(y[~rows], y[rows]).argmin(axis=1)
        assert (in_data == on_map[:, None]).any(axis=1).mean() > 0.95


def test_a_rare_group_is_still_judged():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [400, 12, 7])
    data = rng.normal(size=(len(labels), 10)) + 20 * np.eye(3, 10)[labels]
    groups = fit(data, labels, n_repeats=8).groups
    assert groups[["distinct", "apart_in_data"]].all(axis=None)
    # The layout term narrows the gaps around such small islands.
    assert set(groups["verdict"]) <= {"apart", "understated"}
    plain = fit(data, labels, n_repeats=8, layout_weight=0).groups
    assert plain["verdict"].tolist() == ["apart"] * 3


@pytest.mark.parametrize(
    ("k", "perplexity", "subsets", "said"),
    [(180, 30, True, []), (90, 30, True, ["perplexity"]), (15, 5, False, ["rows", "perplexity"])],
)
def test_a_graph_varies_what_it_can_and_says_so(k, perplexity, subsets, said):
    graph = kneighbors_graph(X, k, mode="distance")
    result = fit(graph, metric="precomputed", perplexity=perplexity, max_iter=100)
    notes = [note for note in result.manifest["notes"] if "too few neighbours" in note]
    assert len(notes) == len(said)
    assert all(word in note for word, note in zip(said, notes, strict=True))
    assert result.sampled.all() != subsets
    assert result.repeat_settings["perplexity"].nunique() == 4


def test_the_findings_say_what_was_varied():
    said = " ".join(fit(X, max_iter=100).findings())
    assert "its own seed, sample (a random 75% of the rows) and perplexity (15 to 60)" in said
    assert "Repeats of similar perplexity share" in said
    assert "differ only in their seed" in " ".join(fit(X, max_iter=100, vary="seed").findings())


def test_a_weakness_is_put_down_to_the_perplexity_only_with_evidence():
    perplexities = np.random.default_rng(0).permutation(np.geomspace(15, 60, 10))
    rank = perplexities.argsort().argsort()
    held = np.column_stack([rank >= 0, rank < 6, rank > 0, rank % 3 == 1, rank != 4])
    expected = ["", "perplexity", "perplexity or sample", "sample", "sample"]
    assert varies_with(held, perplexities).tolist() == expected
    assert varies_with(held, np.full(10, 30.0)).tolist() == ["", *["seed"] * 4]
    patterns = (np.arange(1, 1023)[None] >> np.arange(10)[:, None] & 1).astype(bool)[:, ::7]
    test = {"method": "asymptotic", "use_continuity": False}
    p_values = [mannwhitneyu(rank[yes], rank[~yes], **test).pvalue for yes in patterns.T]
    np.testing.assert_array_equal(
        varies_with(patterns, perplexities) == "perplexity", np.less(p_values, 0.05)
    )
