"""Verdicts on data and maps made to order, so that the two can be made to disagree."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from tests.analysis.test_clusters import blobs, graph_of, neighbours_of
from tsnemble.grouping import Grouping
from tsnemble.judging.borders.relations import relate
from tsnemble.judging.clusters import find_clusters
from tsnemble.judging.judge import Measured
from tsnemble.judging.judge import judge as judge_grouping
from tsnemble.numerics.threads import Threads


def judgement(X, labels, maps, compare=None):
    neighbours, size = neighbours_of(X), len(maps)
    agreement = {
        "k": 40,
        "repeats": {"neighbours": [1] * size, "layout": [1] * size},
        "halves_layout": 1,
        "halves_stability": 0,
    }
    run = Measured(
        neighbours,
        find_clusters(neighbours, Threads()).levels,
        np.float32(maps),
        np.ones((size, len(X)), bool),
        np.full(size, 30.0),
        None if compare is None else np.float32(compare),
        {},
        agreement,
    )
    return judge_grouping(Grouping.of(np.asarray(labels)), run, None, Threads())


def judge(*arguments):
    found = judgement(*arguments)
    return found.tables.groups, found.agreement.unsettled_groups


@pytest.mark.parametrize("dims", [2, 3, 5, 10, 50])
@pytest.mark.parametrize("n", [400, 4000])
def test_no_slice_of_a_blob_is_distinct(dims, n):
    X, _ = blobs([0], [n], dims)
    graph = graph_of(X)
    slices = [KMeans(k, random_state=0).fit_predict(X) for k in (2, 3, 8)]
    by_chance = np.random.default_rng(1).random(n) < 0.05
    shell = np.linalg.norm(X, axis=1) > np.sqrt(dims)
    for labels in (*slices, by_chance, shell, X[:, 0] > 1.6):
        assert not relate(graph, labels.astype(np.int32)).distinct.any()


@pytest.mark.parametrize("noise", [0, 0.1])
def test_stages_of_a_trajectory_are_not_apart_though_few_links_cross(noise):
    rng = np.random.default_rng(0)
    time = rng.random(5000)
    X = np.column_stack([np.cos(9 * time), np.sin(9 * time), 3 * time])
    groups, _ = judge(X + noise * rng.normal(size=X.shape), (8 * time).astype(int), [X[:, 1:]] * 2)
    assert groups["own_share_in_data"].min() > 0.85
    assert not groups["distinct"].any()
    assert groups["continuum"].nunique() == 1


@pytest.mark.parametrize(("gap", "apart"), [(3, False), (8, True)])
@pytest.mark.parametrize("dims", [2, 30])
def test_clusters_are_apart_once_a_valley_parts_them(gap, apart, dims):
    X, which = blobs([0, gap], [900, 300], dims)
    assert relate(graph_of(X), which.astype(np.int32)).apart.tolist() == [apart] * 2


def test_a_sentence_counts_the_repeats():
    X, which = blobs([0, 20, 100, 130], [100] * 4)
    moved = X + np.where(which == 0, 60, 0)[:, None] * [0, 1] + (which == 0)[:, None] * [130, 0]
    groups, _ = judge(X, np.array([*"CBDE"])[which], [X] * 9 + [moved])
    assert groups.loc["B", "sentence"] == (
        "Group B is parted from all others by a gap in the data, which no link crosses. "
        "It stands apart in 10 of 10 repeats. It is one piece in 10 of 10 repeats."
    )
    assert groups.loc["B", "next_to"] == "C (9); D (1)"
    assert groups["verdict"].tolist() == ["apart"] * 4


def test_gaps_that_only_the_maps_have_are_not_believed():
    X, _ = blobs([0], [800])
    right, top = X[:, 0] > 0, X[:, 1] > 0
    cut = [X + 20 * right[:, None]] * 4
    assert judge(X, right, cut)[0]["verdict"].tolist() == ["overstated"] * 2
    assert not judge(X, right, cut)[0]["apart"].any()
    assert judge(X, top, cut)[0]["verdict"].tolist() == ["touching"] * 2  # nothing makes it a group
    assert judge(X, top, [X] * 4)[0]["verdict"].tolist() == ["touching"] * 2


def test_a_real_group_that_the_maps_break_is_torn():
    X, which = blobs([0, 20], [400, 400])
    cut = X + 20 * ((which == 1) & (X[:, 1] > 0))[:, None]
    groups, _ = judge(X, which, [cut] * 2)
    assert groups["verdict"].tolist() == ["apart", "torn"]
    assert groups["whole_in_data"].all()


def test_a_valley_makes_groups_distinct_however_the_maps_draw_it():
    X, which = blobs([0, 4], [500, 500], 10)
    close, clear = blobs([0, 2], [500, 500])[0], blobs([0, 20], [500, 500])[0]
    tables = judgement(X, which, [clear, clear, clear, close]).tables
    assert tables.groups["verdict"].tolist() == ["distinct"] * 2
    assert "a valley parts it from group 1 (adjusted p < 0.001)" in tables.groups["sentence"][0]
    assert tables.pairs.drop(columns="p_value").to_numpy().tolist() == [[0, 1, "valley", 0.75]]


def test_a_group_with_sub_clusters_is_apart_and_says_so():
    X, which = blobs([0, 4.5, 30], [500] * 3, 10)
    groups, _ = judge(X, which // 2, [blobs([0, 12, 40], [500] * 3)[0]] * 2)
    assert groups[["verdict", "n_clusters"]].to_numpy().tolist() == [["apart", 2], ["apart", 1]]
    assert groups["sentence"][0].endswith("It has 2 sub-clusters.")


def test_a_label_with_a_twelfth_of_its_rows_elsewhere_is_split():
    X, which = blobs([0, 30, 40], [341, 30, 500])
    groups, _ = judge(X, which // 2, [X] * 2)
    assert groups.loc[0, ["one_piece", "verdict"]].tolist() == [0, "split"]


def test_a_label_on_both_ends_of_a_trajectory_is_split():
    X = np.random.default_rng(0).random((1500, 2)) * [20, 1]
    groups, _ = judge(X, np.abs(X[:, 0] - 10) < 5, [X] * 2)
    assert groups["verdict"].tolist() == ["split", "touching"]


def test_another_map_is_faulted_for_what_it_joins_and_cuts():
    X, which = blobs([0, 20, 40, 60], [300] * 4)
    theirs = X - 20 * (which == 1)[:, None] * [1, 0] + 30 * ((which == 2) & (X[:, 1] > 0))[:, None]
    groups, _ = judge(X, np.array([*"ABCD"])[which], [X] * 2, theirs)
    assert groups["joined_in_compare"].tolist() == ["B", "A", "", ""]
    assert groups["torn_in_compare"].tolist() == [False, False, True, False]


def test_a_large_map_is_sampled_without_losing_a_rare_group(monkeypatch):
    monkeypatch.setattr("tsnemble.judging.criteria.MAP_ROWS", 500)
    monkeypatch.setattr("tsnemble.judging.borders.graph.LARGE", 500)
    X, which = blobs([0, 2, 20, 40], [2000, 2000, 2000, 12])
    groups, _ = judge(X, which, [X] * 2)
    assert groups["verdict"].tolist() == ["touching", "touching", "apart", "apart"]


def test_a_thousand_labels():
    X, which = blobs(20 * np.arange(1000), [12] * 1000)
    assert judge(X, which, [X] * 2)[0]["apart"].all()
    shuffled = judgement(X, np.random.default_rng(0).permutation(which), [X] * 2).tables
    assert not shuffled.groups["distinct"].any()
    assert set(shuffled.groups["verdict"]) == {"mixed"}


def test_a_gap_that_the_maps_hide_is_reported():
    X, which = blobs([0, 20], [300, 300])
    crowded, _ = blobs([0, 2], [300, 300])
    groups, unsettled = judge(X, which, [X, crowded, X, crowded])
    assert groups["verdict"].tolist() == ["understated"] * 2
    assert groups["apart_in_repeats"].tolist() == [2, 2]
    assert unsettled == [0, 1]


def test_a_few_strays_neither_split_a_group_nor_join_two():
    X, which = blobs([0, 20], [300, 300])
    which[:6] = 1
    assert judge(X, which, [X] * 2)[0]["verdict"].tolist() == ["apart"] * 2


@pytest.mark.parametrize("size", [12, 16, 22])
def test_a_doublet_does_not_join_a_small_island_to_the_mainland(size):
    X, which = blobs([0, 7, 14], [500, 1, size], 20)
    assert relate(graph_of(X), (which == 2).astype(np.int32)).apart.all()


@pytest.mark.parametrize(("gap", "verdict"), [(0, "too small"), (20, "apart")])
def test_a_tiny_group_gets_a_clear_verdict_or_none(gap, verdict):
    X, _ = blobs([0], [300])
    tip = np.argsort(np.argsort(-X[:, 0])) < 8
    X[tip, 0] += gap
    assert judge(X, tip, [X] * 2)[0]["verdict"].tolist()[1] == verdict


def test_small_clumps_of_strays_are_no_border():
    X, which = blobs([0, 20], [3000, 3000])
    for centre in ([1, 0], [-1, 0], [0, 1], [0, -1]):
        which[np.linalg.norm(X - centre, axis=1) < 0.35] = 1
    groups, _ = judge(X, which, [X] * 2)
    assert groups["verdict"].tolist() == ["apart"] * 2


def test_a_detached_scrap_of_two_groups_does_not_join_them():
    X, which = blobs([0, 20, 40], [2000, 2000, 80])
    which[which == 2] = X[which == 2, 0] > 40
    assert judge(X, which, [X] * 2)[0]["verdict"].tolist() == ["apart"] * 2


def test_rows_on_one_spot_are_one_piece():
    X, which = blobs([0, 20], [300, 300])
    X[which == 0] = 0
    assert judge(X, which, [X] * 2)[0]["one_piece"].tolist() == [2, 2]


def test_unlabelled_rows_are_no_group_but_are_in_the_way():
    X, which = blobs([0, 20], [400, 200])
    labels = np.where(which == 1, "B", np.where(X[:, 1] > 0, "A", "")).astype(object)
    groups, _ = judge(X, labels, [X] * 2)
    assert groups["verdict"].to_dict() == {"A": "touching", "B": "apart"}
    assert "border with the unlabelled rows" in groups.loc["A", "sentence"]


def test_one_label_and_singletons():
    X, which = blobs([0, 20], [200, 200])
    assert judge(X, 0 * which, [X] * 2)[0]["verdict"].tolist() == ["split"]
    alone = judge(X[:200], which[:200], [X[:200]] * 2)[0]
    assert (alone["verdict"].tolist(), alone["apart"].tolist()) == (["only group"], [False])
    which[0] = 2
    assert judge(X, which, [X] * 2)[0]["verdict"].tolist() == ["apart", "apart", "too small"]


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (np.array(["c10", "c2", "", "B", "a"], object), ["a", "B", "c2", "c10"]),
        (np.array(["10", "9", "-1", ""], object), ["-1", "9", "10"]),
        (np.array([True, False]), [False, True]),
        (np.array([0.5, 0.1] * 10), [0.1, 0.5]),
        (np.arange(3000) % 1000, list(range(1000))),
        (np.array(["", ""], object), []),
    ],
)
def test_labels_that_name_groups(labels, names):
    grouping = Grouping.of(labels)
    assert (grouping.names, grouping.values) == (names, None)
    assert [[*names, ""][code] for code in grouping.codes] == labels.tolist()


def test_labels_that_measure_something():
    for labels in (np.linspace(0, 1, 20), np.arange(200)):
        np.testing.assert_array_equal(Grouping.of(labels).values, labels)
    with_gap = Grouping.of(np.array(["0.25", "", "1.5", "0.75"], object))
    np.testing.assert_array_equal(with_gap.values, [0.25, np.nan, 1.5, 0.75])
    assert not with_gap.names
