"""From raw values to a map, and new rows onto it, through the estimators."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

import tsnemble
from tests import oracles
from tests.readers import instruments
from tsnemble import TSNE, InputError
from tsnemble.params import MapParams
from tsnemble.pipeline import limits

COUNTS, KINDS = instruments.cell_counts(240, 300, types=4)
X, LABELS = oracles.clusters(300)


def fit(data, **options):
    return TSNE(**{"random_state": 0, "max_iter": 60} | options).fit(data)


def test_auto_goes_by_the_format_and_leaves_an_array_alone(tmp_path):
    cells = tsnemble.read(instruments.write_10x_h5(tmp_path / "cells.h5", COUNTS))
    raw = scipy.sparse.csr_array(COUNTS.to_numpy(np.float32))
    assert_array_equal(fit(cells).embedding_, fit(raw, preprocess="counts").embedding_)
    assert_array_equal(fit(cells, preprocess="none").embedding_, fit(raw).embedding_)
    assert not np.array_equal(fit(cells).embedding_, fit(raw).embedding_)


@pytest.mark.parametrize(
    ("options", "by_hand"),
    [
        ({"preprocess": "standardize"}, StandardScaler().fit(X).transform),
        (
            {"preprocess": "arcsinh", "cofactor": 3, "pca_components": 4},
            lambda x: np.arcsinh(x / 3),
        ),
    ],
)
def test_transform_does_to_new_rows_what_fit_did(options, by_hand):
    model = pickle.loads(pickle.dumps(fit(X, **options)))
    plain = fit(by_hand(X), pca_components=options.get("pca_components"))
    new = X[:30] + 0.2
    assert_allclose(model.transform(new), plain.transform(by_hand(new)), atol=0.05)
    assert_allclose(model.novelty(new), plain.novelty(by_hand(new)), atol=0.01)


def test_cells_are_placed_by_type_whatever_their_depth_and_gene_order(tmp_path):
    model = fit(tsnemble.read(instruments.write_10x_h5(tmp_path / "x", COUNTS)), max_iter=300)
    new, kinds = instruments.cell_counts(40, 300, types=4, seed=1)
    places = model.transform((3 * new).iloc[:, ::-1].assign(other=5))
    nearest = NearestNeighbors(n_neighbors=1).fit(model.embedding_).kneighbors(places)[1]
    assert_array_equal(KINDS[nearest.ravel()], kinds)
    with pytest.raises(InputError, match=r"lack 1 feature .* 'G7'"):
        model.transform(new.drop(columns="G7"))
    with pytest.raises(InputError, match="raw counts, but the new rows are processed"):
        model.transform(np.log1p(new))


def held_out(data, labels, absent, **options):
    """The novelty of new rows, and whether each is of the kind that the fit lacked."""
    new = np.arange(len(labels)) % 4 == 3
    model = fit(data[~new & (labels != absent)], max_iter=1, **options)
    return model.novelty(data[new]), labels[new] == absent


DIGITS = load_digits(return_X_y=True)
CELLS = instruments.cell_counts(600, 300, types=5)
# The third cluster is the first, but for a column in which no fitted row varies much.
HIDDEN = np.c_[
    np.where(LABELS[:, None] == 2, X - X[LABELS == 2].mean(0) + X[LABELS == 0].mean(0), X),
    9 * (LABELS == 2),
]


@pytest.mark.parametrize(
    ("data", "labels", "options"),
    [
        (*DIGITS, {}),
        (*DIGITS, {"metric": "cosine"}),
        (scipy.sparse.csr_array(DIGITS[0]), DIGITS[1], {}),
        (CELLS[0].to_numpy(), CELLS[1], {"preprocess": "counts"}),
        (HIDDEN, LABELS, {"pca_components": 2}),
    ],
)
def test_novelty_tells_a_cluster_that_was_held_out(data, labels, options):
    novelty, is_absent = held_out(data, labels, 2, **options)
    assert roc_auc_score(is_absent, novelty) > 0.95
    assert 0 <= novelty.min() <= novelty.max() <= 1


def test_rows_like_the_fitted_ones_spread_evenly_and_ignore_each_other():
    rows = np.random.default_rng(0).normal(size=(2000, 10))
    model = fit(rows[:1000], max_iter=1)
    novelty = model.novelty(rows[1000:])
    assert_allclose(np.quantile(novelty, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.05)
    assert_array_equal(model.novelty(rows[1000:1003]), novelty[:3])


def test_neighbour_lists_are_a_precomputed_graph():
    search = NearestNeighbors(n_neighbors=31).fit(X)
    model = fit(search.kneighbors(X)[::-1], max_iter=300)
    graph = search.kneighbors_graph(X, mode="distance")
    assert model.perplexity_ == 10
    assert_array_equal(
        model.embedding_, fit(graph, metric="precomputed", perplexity=10, max_iter=300).embedding_
    )
    new = search.kneighbors(np.r_[X[:5], X[:5] + 50])
    assert_array_equal(model.transform(new)[:5], model.embedding_[:5])
    assert model.novelty(new)[:5].max() < 0.99 < model.novelty(new)[5:].min()


def test_a_frame_of_vectors_is_fitted_and_placed():
    frame = pd.DataFrame({"text": "t", "vector": list(X)})
    assert_array_equal(fit(frame).transform(frame[:9]), fit(X).embedding_[:9])


@pytest.mark.parametrize("options", [{"pca_components": 5}, {"preprocess": "standardize"}])
def test_a_row_of_fill_values_is_named(options):
    with pytest.warns(UserWarning, match="Row 7, counting from 0, may hold a fill value"):
        y = fit(np.insert(X, 7, 9.97e36, axis=0), max_iter=None, **options).embedding_
    assert oracles.purity(np.delete(y, 7, axis=0), LABELS) > 0.99
    with pytest.raises(InputError, match="Row 7, counting from 0"):
        fit(np.insert(X, 7, -1e308, axis=0), **options)


@pytest.mark.parametrize("components", [None, 30])
def test_the_memory_estimate_holds_for_very_wide_data(components):
    wide = scipy.sparse.random_array((200, 100_000), density=1e-3, format="csr", rng=0)
    fit(wide[:50, :5000], max_iter=1)  # the kernels are loaded
    tracemalloc.start()
    fit(wide, pca_components=components, max_iter=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    estimate = limits.search_bytes(
        MapParams(pca_components=components).resolve(*wide.shape), wide.shape, wide.nnz
    )
    assert peak < estimate < 2 * peak


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preprocess": "log"}, "preprocess must be auto, none, counts"),
        ({"cofactor": 5}, "cofactor is for preprocess='arcsinh'"),
        ({"preprocess": "counts"}, "negative values"),
    ],
)
def test_what_cannot_be_preprocessed_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(X, **options)
