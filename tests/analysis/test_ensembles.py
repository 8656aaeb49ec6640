"""Whole ensembles on data whose truth is known."""

import re
from itertools import product

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph

from tests.analysis.test_clusters import blobs
from tests.analysis.test_measures import nearest, shares
from tsnemble import EnsembleTSNE, annotate
from tsnemble.errors import InputError


def fit(X, labels=None, compare=None, n_repeats=4, **params):
    model = EnsembleTSNE(n_repeats=n_repeats, random_state=0, **params)
    return model.fit(X, labels, compare=compare).result_


@pytest.mark.parametrize(("dims", "n_components"), [(2, 2), (30, 2), (10, 1), (10, 3)])
def test_separate_clusters_are_each_one_piece_and_apart(dims, n_components):
    X, which = blobs([0, 20, 40], [200, 80, 20], dims)
    groups = fit(X, which, n_components=n_components).groups
    assert groups["one_piece"].tolist() == [4] * 3
    assert groups["apart"].all()
    assert set(groups["verdict"]) == {"apart"}


@pytest.mark.parametrize("dims", [2, 20])
def test_a_blob_has_no_group_apart_however_stable_it_is(dims):
    X, _ = blobs([0], [500], dims)
    cut = fit(X, KMeans(4, random_state=0).fit_predict(X))
    at_random = fit(X, np.random.default_rng(0).integers(4, size=500))
    assert not cut.groups["apart"].any()
    assert not at_random.groups["apart"].any()
    assert set(at_random.groups["verdict"]) == {"mixed"}
    np.testing.assert_array_equal(cut.embedding, at_random.embedding)
    np.testing.assert_array_equal(cut.stability, at_random.stability)


@pytest.mark.parametrize("sizes", [[100, 100, 100], [150, 100, 30], [25, 25, 25]])
def test_one_label_on_two_distant_clusters_is_split(sizes):
    X, which = blobs([0, 20, 40], sizes, 10)
    groups = fit(X, np.array([*"ABA"])[which]).groups
    assert groups.loc["A", ["one_piece", "verdict"]].tolist() == [0, "split"]
    assert groups.loc["B", "one_piece"] == 4


def test_points_midway_between_clusters_are_less_stable_than_the_cores():
    """On average: now and then the data puts such points in the same place in every repeat."""
    midway, cores = [], []
    for dims, gap, count in product([2, 10], [6, 12], [10, 30]):
        X, which = blobs([-gap, gap, 0], [120, 120, count], dims)
        from_centre = np.linalg.norm(blobs([0], [len(X)], dims)[0], axis=1)
        stability = fit(X, n_repeats=6).stability
        midway.append(stability[which == 2].mean())
        cores.append(stability[(which < 2) & (from_centre < np.median(from_centre))].mean())
    assert np.mean(midway) < np.mean(cores) - 0.02


def test_another_map_is_scored_alike_in_any_units():
    X, which = blobs([0, 20], [100, 100], 5)
    ours = fit(X, which, X[:, :3])
    expected = shares(nearest(X, 40), nearest(X[:, :3], 40)).mean()
    assert ours.scores.loc["compare", "recall"] == pytest.approx(expected, abs=1e-3)
    assert ours.groups["apart_in_compare"].all()
    again = fit(X, which, ours.embedding * 1e-25).scores
    np.testing.assert_allclose(again.loc["compare"], again.loc["consensus"], rtol=0.01)
    blind = fit(X, which, X[:, 1:2])
    assert not blind.groups["apart_in_compare"].any()


def test_another_map_in_the_wrong_order_is_questioned():
    X, which = blobs([0, 20], [200, 200], 3)
    shuffled = np.random.default_rng(0).permutation(X[:, :2])
    for theirs, questioned in ((X[:, :2], False), (shuffled, True)):
        said = " ".join(fit(X, which, theirs, n_repeats=2).findings())
        assert ("are its rows in order?" in said) == questioned


def test_any_number_of_threads_gives_the_same_bits():
    X, which = blobs([0, 4, 20], [1000, 1000, 200], 5)
    one, three = (fit(X, which, max_iter=100, n_jobs=n_jobs) for n_jobs in (1, 3))
    pd.testing.assert_frame_equal(one.to_frame(), three.to_frame(), check_exact=True)
    pd.testing.assert_frame_equal(one.groups, three.groups, check_exact=True)
    assert one.report_html() == three.report_html()


def test_clusters_are_found_without_labels_and_can_be_judged():
    X, which = blobs([0, 20, 40], [200, 80, 30], 10)
    result = fit(X, n_repeats=2)
    assert result.clusters.tolist() == which.tolist()
    assert result.groups.empty
    assert result.pairs.empty
    assert result.findings()[0].startswith("3 clusters were found")
    again = result.judge(result.clusters, data=X)
    pd.testing.assert_frame_equal(again.groups, result.cluster_tables.groups)
    pd.testing.assert_frame_equal(again.markers, result.cluster_tables.markers)
    assert again.groups["sentence"][0].startswith("Cluster 0 ")
    assert result.judge(which).groups["sentence"][0].startswith("Group 0 ")

    result.clusters[:2] = -1
    assert result.judge(result.clusters.copy()).groups["rows"].tolist() == [198, 80, 30]


def test_the_findings_say_where_labels_and_clusters_disagree():
    X, which = blobs([0, 20, 40], [300, 100, 100], 10)
    labels = np.where(which > 0, "C", np.where(X[:, 1] > 0, "A", "B"))
    said = fit(X, labels, n_repeats=2).findings()
    assert said[0].startswith("1 of 3 groups is distinct in the data, and it stands apart.")
    assert "more than one cluster: C (2 clusters)." in said[1]
    assert re.search("Labels that slice cluster 0: (A and B|B and A)", said[1])


def test_markers_need_the_data_and_may_be_other_features():
    X, which = blobs([0, 20, 40], [100] * 3, 4)
    X[which == 1, 2] += 8
    result = fit(X, which, n_repeats=2)
    top = result.markers.groupby(["label", "against"])["feature"].first()
    assert (top[1, "rest"], top[2, "closest"]) == ("feature 2", "feature 0")
    assert "p_value" not in result.markers

    assert (bare := result.judge(which > 0)).markers is None
    assert "no marker features" in bare.report_html()
    with pytest.raises(InputError, match="not what this result was made from"):
        result.judge(which, data=X + 1)
    genes = scipy.sparse.csr_array(np.eye(3)[which])
    markers = result.with_markers(genes, ["CD3", "CD14", "CD19"]).markers
    assert markers.groupby("label")["feature"].first().tolist() == ["CD3", "CD14", "CD19"]


def test_many_duplicates_come_with_a_warning():
    X, _ = blobs([0], [100], 5)
    for rows, warned in ((X, False), (np.r_[X, X], True)):
        said = " ".join(fit(rows, n_repeats=2).findings())
        assert ("100 of the 200 rows are copies" in said) == warned


def test_a_few_duplicates_come_with_a_warning_if_they_could_be_a_cluster():
    X, _ = blobs([0, 20], [150, 150], 5)
    for copies, warned in ((2, False), (15, True)):
        said = " ".join(fit(np.r_[X, X[[0] * copies]], n_repeats=2, max_iter=50).findings())
        assert ("rows are copies" in said) == warned


def test_the_findings_say_that_a_graph_is_thin():
    X, _ = blobs([0], [200], 5)
    for k, warned in ((9, True), (14, False)):
        graph = kneighbors_graph(X, k, mode="distance")
        result = fit(graph, n_repeats=2, metric="precomputed", perplexity=3, max_iter=50)
        assert (f"only {k} neighbours for each row" in " ".join(result.findings())) == warned


def test_the_findings_name_what_another_map_joins_and_cuts():
    X, which = blobs([0, 20, 40], [150] * 3, 5)
    theirs = X[:, :2] - [20, 0] * (which == 1)[:, None]
    theirs[(which == 2) & (X[:, 1] > 0)] += 30
    said = " ".join(fit(X, np.array([*"ABC"])[which], theirs, n_repeats=2).findings())
    assert "cuts in pieces, though the data does not: C." in said
    assert "It joins what the data parts: A with B." in said


def test_annotate_writes_the_clusters_and_marks_them_by_genes():
    X, which = blobs([0, 20], [90, 60], 5)
    adata = anndata.AnnData(np.eye(2)[which], var=pd.DataFrame(index=["CD3E", "MS4A1"]))
    adata.obsm["X_pca"] = X
    markers = annotate(adata, n_repeats=2, random_state=0).cluster_tables.markers
    assert adata.obs["tsnemble_cluster"].tolist() == which.astype(str).tolist()
    assert markers.groupby("label")["feature"].first().tolist() == ["CD3E", "MS4A1"]
