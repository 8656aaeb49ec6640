import pickle

import numpy as np
import pandas as pd
import polars
import pytest
import scipy.sparse
import sklearn.manifold
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests import oracles
from tsnemble import TSNE, EnsembleTSNE, InputError
from tsnemble.numerics.neighbours import probing, scanning, search
from tsnemble.params import EnsembleParams, MapParams

X, LABELS = oracles.clusters()
NEW, NEW_LABELS = oracles.clusters(60, seed=1)


@parametrize_with_checks([TSNE(), EnsembleTSNE(n_repeats=2, max_iter=60)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "model"), [(TSNE, MapParams), (EnsembleTSNE, EnsembleParams)]
)
def test_defaults_are_those_declared(estimator, model):
    assert model().model_dump().items() <= estimator().get_params().items()


def test_a_script_for_scikit_learn_runs():
    options = sklearn.manifold.TSNE(random_state=np.random.RandomState(0), n_jobs=-1).get_params()
    assert oracles.purity(TSNE(**options).fit_transform(X), LABELS) == 1


def test_a_function_or_options_as_the_metric():
    def embed(**options):
        return TSNE(random_state=0, max_iter=1, **options).fit(X[:60]).kl_divergence_

    expected = embed(metric="manhattan")
    assert embed(metric=lambda a, b: abs(a - b).sum()) == pytest.approx(expected, rel=1e-4)
    assert embed(metric="minkowski", metric_params={"p": 1}) == pytest.approx(expected, rel=1e-4)
    assert embed(metric="minkowski") != pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("estimator", [TSNE(), EnsembleTSNE(n_repeats=2)])
def test_pipelines_and_frames(estimator):
    frame = pd.DataFrame(X, index=[f"r{i}" for i in range(len(X))]).add_prefix("g")
    pipeline = make_pipeline(StandardScaler(), estimator).set_output(transform="pandas")
    mapped = pipeline.fit_transform(frame)
    prefix = type(estimator).__name__.lower()
    assert mapped.columns.tolist() == [f"{prefix}0", f"{prefix}1"]
    pd.testing.assert_frame_equal(pipeline.transform(frame[:9]), mapped[:9])


def test_polars_gives_the_same_map():
    maps = [TSNE(random_state=0, max_iter=20).fit_transform(d) for d in (X, polars.DataFrame(X))]
    np.testing.assert_array_equal(*maps)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "alpha must be a number from 0 to 100, or auto"),
        ({"metric": "cosin"}, "metric must be"),
        ({"init": np.zeros((5, 2))}, "init must have 240 rows"),
        ({"init": np.zeros((240, 3))}, "init has 3 columns"),
        ({"pca_components": 9}, "at most 8"),
        ({"learning_rate": float("nan")}, "learning_rate must be"),
        ({"metric": "precomputed"}, "square"),
        ({"device": "cuda"}, "CPU only"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(InputError, match=message):
        TSNE(**options).fit(X)


def graph_of(rows):
    return NearestNeighbors(n_neighbors=95).fit(X).kneighbors_graph(rows, mode="distance")


@pytest.mark.parametrize(
    ("options", "form"),
    [
        ({}, np.asarray),
        ({"metric": "correlation", "n_components": 3}, np.asarray),
        ({"metric": "chebyshev", "alpha": 0}, np.asarray),
        ({"pca_components": 4}, np.asarray),
        ({"metric": "mahalanobis"}, np.asarray),
        ({}, scipy.sparse.csr_array),
        ({"metric": "manhattan"}, scipy.sparse.csr_array),
        ({"metric": "correlation"}, scipy.sparse.csr_array),
        ({"metric": "precomputed"}, lambda rows: cdist(rows, X)),
        ({"metric": "precomputed"}, graph_of),
    ],
)
@pytest.mark.parametrize("by_cells", [False, True])
def test_transform(options, form, by_cells, monkeypatch):
    if by_cells:
        monkeypatch.setattr(search, "EXACT_UP_TO", 0)
        monkeypatch.setattr(scanning, "ROWS_PER_NEIGHBOUR", 2)
        monkeypatch.setattr(probing, "CELL_ROWS", 8)
    model = TSNE(random_state=0, **options).fit(form(X))
    before = model.embedding_.copy()

    placed = model.transform(form(NEW))

    assert KNeighborsClassifier(5).fit(before, LABELS).score(placed, NEW_LABELS) == 1
    alone = np.vstack([model.transform(form(NEW[i : i + 1])) for i in range(0, 60, 7)])
    np.testing.assert_allclose(alone, placed[::7], atol=1e-5)
    np.testing.assert_array_equal(model.transform(form(X[::-1])), before[::-1])
    np.testing.assert_array_equal(model.embedding_, before)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "manhattan"])
def test_long_sparse_rows_get_their_own_places(metric):
    counts = np.random.default_rng(0).poisson(0.4, (80, 15_000))
    rows = scipy.sparse.csr_array(np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True)))
    model = TSNE(metric=metric, init="random", random_state=0, max_iter=100).fit(rows)
    np.testing.assert_array_equal(model.transform(rows), model.embedding_)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("value", [1e9, -9.97e36, 1e300])
def test_a_new_row_out_of_all_range_is_refused(metric, value):
    rows = NEW.copy()
    rows[7, 3] = value
    with pytest.raises(InputError, match=r"Row 7,.* million times"):
        TSNE(metric=metric, max_iter=10).fit(X).transform(rows)


def test_transform_follows_a_refit_and_adds_nothing_to_a_pickle():
    model = TSNE(random_state=0, max_iter=20)
    for rows in (X, X[::-1] + 1):
        before = pickle.dumps(model.fit(rows))
        np.testing.assert_array_equal(model.transform(rows), model.embedding_)
        assert pickle.dumps(model) == before


def test_new_digits_land_among_their_kind():
    data, digits = load_digits(return_X_y=True)
    new = np.arange(len(data)) % 6 == 0
    model = EnsembleTSNE(n_repeats=2, random_state=0).fit(data[~new])
    judge = KNeighborsClassifier(5).fit(model.embedding_, digits[~new])
    assert judge.score(model.transform(data[new]), digits[new]) > 0.96


def test_verbose_reports_each_stage(capsys):
    TSNE(verbose=1, max_iter=10).fit(X)
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == [
        "affinities",
        "embedding",
    ]
