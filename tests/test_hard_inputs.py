"""Data on which other t-SNE tools crash, hang or silently go wrong, on each of our paths."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.spatial.distance import cdist, pdist
from sklearn.neighbors import kneighbors_graph

from tests import oracles
from tsnemble import TSNE, EnsembleTSNE, InputError
from tsnemble.dataset import as_matrix
from tsnemble.numerics.affinities import building
from tsnemble.numerics.forces import repulsion
from tsnemble.numerics.neighbours import probing, scanning, search
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.numerics.threads import open_threads
from tsnemble.params import MapParams
from tsnemble.pipeline import limits

X, LABELS = oracles.clusters(300)
D = cdist(X, X)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=["small", "large", "exact"])
def fit(request, monkeypatch):
    """Fits by one path; "large" moves every switch between methods below these few rows."""
    if request.param == "large":
        monkeypatch.setattr(repulsion, "_ALL_PAIRS_UP_TO", 30)
        monkeypatch.setattr(repulsion, "_CALLS_COST", 0)
        monkeypatch.setattr(building, "_THIN_ABOVE", 30)
        monkeypatch.setattr(search, "EXACT_UP_TO", 30)
        monkeypatch.setattr(scanning, "ROWS_PER_NEIGHBOUR", 2)
        monkeypatch.setattr(scanning, "CELL_ROWS", 4)
        monkeypatch.setattr(probing, "CELL_ROWS", 4)
    method = "exact" if request.param == "exact" else "auto"
    return lambda data, **options: TSNE(method=method, random_state=0, **options).fit(data)


def assert_as_good(y, fit, rows=X):
    k = len(rows) // 7  # within a cluster, since the clusters' own places are chance
    assert oracles.recall(rows, y, k) > oracles.recall(rows, fit(rows).embedding_, k) - 6 / len(
        rows
    )


def test_all_rows_the_same(fit):
    with pytest.raises(InputError, match="rows are the same"):
        fit(np.ones((200, 4)))


def test_duplicates_are_kept_and_counted():
    result = EnsembleTSNE(n_repeats=2, random_state=0).fit(np.r_[X, X[:5]]).result_
    assert result.manifest["data"]["duplicate_rows"] == 5
    assert oracles.purity(result.embedding, np.r_[LABELS, LABELS[:5]]) == 1


@pytest.mark.parametrize("copy", [X[0], np.zeros(8)])
@pytest.mark.parametrize("count", [300, 1500])
def test_many_copies_land_together(fit, copy, count):
    model = fit(np.r_[X, np.tile(copy, (count, 1))])
    kinds = np.r_[LABELS, np.full(count, 3)]
    assert model.kl_divergence_ >= 0
    assert oracles.purity(model.embedding_, kinds) > 0.98
    copies = model.embedding_[300:]
    assert np.median(pdist(copies[::5])) < 0.25 * np.median(pdist(model.embedding_[:300]))


def test_missing_values(fit):
    data = X.copy()
    data[7, 2] = np.nan
    with pytest.raises(InputError, match=r"1 missing.*row 7, column 2"):
        fit(data)


@pytest.mark.parametrize(
    "data",
    [
        X * 1e25,
        X * 1e-25,
        X * 1e300,
        X * 1e-300,
        np.float32(X * 1e36),
        np.float32(X * 1e-30),
        X + 1e9,
    ],
)
def test_extreme_scales_and_offsets(fit, data):
    assert_as_good(fit(data).embedding_, fit)


def test_values_that_span_all_of_float32(fit):
    assert_as_good(fit(np.float32((X - 6) / abs(X - 6).max() * 3.4e38)).embedding_, fit)


def test_a_large_offset_in_float32(fit):
    data = np.float32(X + 1e4)
    assert_as_good(fit(data).embedding_, fit, data.astype(float))


@pytest.mark.parametrize("value", [1e8, 1e20, 9.97e36])
@pytest.mark.parametrize("n", [60, 300])
def test_one_row_very_far_away(fit, value, n):
    data = np.r_[np.full((1, 8), value), X[:n]]
    assert_as_good(fit(data).embedding_[1:], fit, X[:n])


def test_one_row_very_far_away_does_not_spoil_the_reduction(fit):
    y = fit(np.r_[np.full((1, 8), 1e8), X], pca_components=5).embedding_
    assert oracles.purity(y[1:], LABELS) == 1


@pytest.mark.parametrize("gap", [1e4, 1e9])
def test_a_small_group_far_away_keeps_its_structure(fit, gap):
    assert oracles.purity(fit(np.r_[X, X[:60] + gap]).embedding_[300:], LABELS[:60]) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_a_large_offset_in_sparse_form(fit, metric):
    y = fit(scipy.sparse.csr_array(X + 1e9), metric=metric).embedding_
    assert oracles.purity(y, LABELS) == 1


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_extreme_scales_under_other_metrics(fit, scale):
    assert oracles.purity(fit(X * scale, metric="chebyshev").embedding_, LABELS) == 1


def test_half_a_distance_matrix_or_a_graph_without_distances(fit):
    with pytest.raises(InputError, match="one triangle"):
        fit(np.triu(D), metric="precomputed")
    with pytest.raises(InputError, match="must be distances"):
        fit(kneighbors_graph(X, 95), metric="precomputed")


def test_large_nearly_equal_distances(fit):
    assert_as_good(fit(D + 5000 * (D > 0), metric="precomputed").embedding_, fit)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, bool])
def test_narrow_types_give_the_map_of_their_floats(fit, dtype, metric):
    data = np.c_[np.clip(X * 15 + 60, 0, 255), np.ones(300)]
    data = (np.tile(data, 3) > np.repeat([0, 55, 70], 9) if dtype is bool else data).astype(dtype)
    maps = [fit(d, metric=metric, max_iter=30).embedding_ for d in (data, data.astype(float))]
    np.testing.assert_array_equal(*maps)


def test_memory_layout_changes_nothing(fit, tmp_path):
    np.save(tmp_path / "X.npy", X)
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    forms = [frozen, np.repeat(X, 2, axis=1)[:, ::2], np.load(tmp_path / "X.npy", "r"), X.tolist()]
    expected = fit(X, max_iter=30).embedding_
    for data in forms:
        np.testing.assert_array_equal(fit(data, max_iter=30).embedding_, expected)
        np.testing.assert_array_equal(data, oracles.clusters(300)[0])


@pytest.mark.parametrize("data", [X[:, :1], np.c_[X[:, :1], np.ones((300, 3))]])
def test_one_feature(fit, data):
    assert oracles.recall(data, fit(data).embedding_) > 0.8


@pytest.mark.parametrize("n", [0, 1, 3, 4, 5, 10, 16, 17, 40])
def test_few_rows(fit, n):
    if n < 4:
        with pytest.raises(InputError, match="sample"):
            fit(X[:n])
    else:
        model = fit(X[:n])
        assert model.perplexity_ == (n - 1) / 3
        assert n < 10 or oracles.purity(model.embedding_, LABELS[:n]) == 1
        assert pdist(model.embedding_).max() > 1


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_the_smallest_ensemble(dims):
    result = EnsembleTSNE(dims, n_repeats=2, random_state=0).fit(X[:4]).result_
    assert all(np.isfinite(y).all() and y.shape == (4, dims) for y in result.maps.values())


@pytest.mark.parametrize("perplexity", [0.5, 299.5])
def test_impossible_perplexity(fit, perplexity):
    with pytest.raises(InputError, match=r"perplexity must be .*from 1 to"):
        fit(X, perplexity=perplexity)


@pytest.mark.parametrize("perplexity", [1, 299])
def test_the_ends_of_the_perplexitys_range(fit, perplexity):
    assert np.isfinite(fit(X, perplexity=perplexity).embedding_).all()


@pytest.mark.parametrize("init", ["pca", "random"])
def test_noise_is_spread_out(fit, init):
    distances = pdist(fit(np.random.default_rng(0).normal(size=(80, 50)), init=init).embedding_)
    assert np.median(distances) > 1
    assert np.quantile(distances, 0.05) > 0.1 * np.median(distances)


@pytest.mark.parametrize(
    "options",
    [
        {"early_exaggeration": 1e4},
        {"alpha": 1e-6},
        {"alpha": 0.01},
        {"alpha": 100},
        {"max_iter": 5000},
    ],
)
def test_harsh_settings_still_give_the_clusters(fit, options):
    assert oracles.purity(fit(X, **options).embedding_, LABELS) > 0.98


def test_a_diverged_repeat_never_enters_a_consensus():
    with pytest.raises(InputError, match="flew apart"):
        EnsembleTSNE(n_repeats=2, learning_rate=1e8, max_iter=300, random_state=0).fit(X)


@pytest.mark.parametrize("schedule", ["auto", "classic"])
def test_a_graph_in_pieces(fit, schedule):
    y = fit(X + 1e3 * LABELS[:, None], perplexity=5, init="spectral", schedule=schedule).embedding_
    assert oracles.purity(y, LABELS) == 1
    assert min(y[label == LABELS].std(axis=0).min() for label in range(3)) > 0.03 * y.std()


def test_the_result_says_that_gaps_between_pieces_mean_nothing():
    result = EnsembleTSNE(n_repeats=2, perplexity=5, max_iter=50, layout_weight=0).fit(X).result_
    assert any("3 pieces" in note and "mean nothing" in note for note in result.manifest["notes"])


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("metric", "value"), [("cosine", 0), ("correlation", 3)])
def test_a_metric_undefined_for_a_row(fit, form, metric, value):
    data = X.copy()
    data[11] = value
    with pytest.raises(InputError, match="row 11"):
        fit(form(data), metric=metric)


def test_a_metric_undefined_for_a_pair(fit):
    data = abs(X)
    data[[11, 40]] = 0
    with pytest.raises(InputError, match=r"row (11|40),"):
        fit(data, metric="braycurtis")


def test_rounding_noise_is_accepted_and_negatives_are_not(fit):
    assert_as_good(fit(D - 1e-8 * np.eye(300), metric="precomputed").embedding_, fit)
    with pytest.raises(InputError, match="Negative"):
        fit(np.where(D[3, 4] == D, -1, D), metric="precomputed")


def test_similarities_given_as_distances(fit):
    with pytest.raises(InputError, match="similarities"):
        fit(np.exp(-D), metric="precomputed")


def test_distances_given_as_features(fit):
    with pytest.warns(UserWarning, match="looks like a distance matrix"):
        fit(D, max_iter=10)


def test_sparse_neighbour_graphs():
    def embed(k, **options):
        distances = kneighbors_graph(X, k, mode="distance", **options)
        return TSNE(metric="precomputed", perplexity=10, random_state=0).fit(distances)

    plain = embed(30)
    for same in (embed(31, include_self=True), embed(70)):
        np.testing.assert_array_equal(same.embedding_, plain.embedding_)
    expected = oracles.cost(oracles.joint(X, 10, 30), plain.embedding_)
    assert plain.kl_divergence_ == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match=r"needs 30 neighbours.* has 29"):
        embed(30, include_self=True)


def test_sparse_data_is_never_made_dense():
    wide = scipy.sparse.hstack([X, scipy.sparse.csr_array((300, 2_000_000))], format="csr")
    assert oracles.purity(TSNE(init="random", random_state=0).fit_transform(wide), LABELS) == 1


def test_too_much_memory_is_refused_with_the_figure():
    with pytest.raises(InputError, match=r"needs about 13,0\d\d\.\d GiB"):
        TSNE(method="exact").fit(np.arange(1e6)[:, None])
    assert limits.peak_bytes(MapParams(perplexity=30), 30_000_000) > 8 * 30_000_000 * 45 > 2**31


def test_data_larger_than_memory_needs_a_reduction(monkeypatch):
    wide = np.tile(np.float32(X), 10_000)
    monkeypatch.setattr(limits, "memory_bytes", lambda: 1.5 * wide.nbytes)
    with pytest.raises(InputError, match="reduce the data with pca_components"):
        TSNE().fit(wide)
    assert oracles.purity(TSNE(pca_components=5, random_state=0).fit_transform(wide), LABELS) == 1


def test_a_large_data_frame_keeps_its_index():
    data, labels = oracles.clusters(20_000)
    frame = pd.DataFrame(data, index=[f"cell-{i}" for i in range(len(data))])
    result = EnsembleTSNE(n_repeats=2, random_state=0).fit(frame).result_
    assert result.ids.tolist() == frame.index.tolist()
    assert result.manifest["params"]["consensus"] == "landmark"
    assert oracles.purity(result.embedding[::20], labels[::20]) == 1


def test_global_random_state_is_neither_read_nor_changed():
    before = np.random.get_state()[1:3]  # noqa: NPY002
    seeds = {EnsembleTSNE(n_repeats=2, max_iter=10).fit(X).random_state_ for _ in range(2)}
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002
    assert len(seeds) == 2


@pytest.mark.parametrize("dims", [0, 4, 2.5])
def test_other_dimensions_are_refused(dims):
    with pytest.raises(InputError, match="n_components must be 1, 2 or 3"):
        TSNE(dims).fit(X)


def test_another_process_transforms_and_fits_the_same(tmp_path):
    large = oracles.clusters(11_000)[0]
    models = [
        TSNE(max_iter=20, random_state=0),
        EnsembleTSNE(n_repeats=2, max_iter=20, random_state=0),
    ]
    cases = [(model.fit(data), data) for model, data in zip(models, [large, X], strict=True)]
    (tmp_path / "in").write_bytes(pickle.dumps(cases))
    script = """import pickle, numpy
out = [(m.transform(x[:50] + 0.1), m.set_params(n_jobs=1).fit_transform(x)[:50])
       for m, x in pickle.load(open("in", "rb"))]
numpy.save("out", out)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    expected = [(model.transform(data[:50] + 0.1), model.embedding_[:50]) for model, data in cases]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "precomputed"])
def test_row_order_wins_no_tie(fit, metric):
    answers = np.random.default_rng(0).integers(1, 4, (600, 3))
    data = cdist(answers, answers) if metric == "precomputed" else answers
    with open_threads(1) as threads:
        space = space_of(as_matrix(data), metric)
        found = search.find_neighbours(space, 40, threads)[0]
    thirds = np.bincount(found.ravel() // 200) / found.size
    assert thirds == pytest.approx([1 / 3] * 3, abs=0.04)


@pytest.mark.parametrize(
    ("data", "metric"), [(X, "jaccard"), (X, "hamming"), (X, "dice"), (abs(X[:, :1]), "cosine")]
)
def test_a_metric_that_says_nothing(fit, data, metric):
    with pytest.raises(InputError, match="says nothing about this data"):
        fit(data, metric=metric)


def test_sparse_fingerprints_give_the_map_of_their_dense_form(fit):
    bits = np.random.default_rng(0).random((300, 90)) < 0.03 + 0.3 * (
        np.arange(90) // 30 == LABELS[:, None]
    )
    dense, sparse = (
        fit(form(bits), metric="jaccard", max_iter=60)
        for form in (np.asarray, scipy.sparse.csr_array)
    )
    np.testing.assert_array_equal(sparse.embedding_, dense.embedding_)
    np.testing.assert_array_equal(
        sparse.transform(scipy.sparse.csr_array(bits[:9])), dense.embedding_[:9]
    )


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([np.float32, np.float64]).flatmap(
        lambda dtype: arrays(
            dtype,
            array_shapes(min_dims=2, max_dims=2, max_side=40),
            elements={"allow_nan": False, "allow_infinity": False},
        )
    ),
    st.sampled_from(["euclidean", "cosine", "correlation", "manhattan"]),
    st.sampled_from(["pca", "random", "spectral"]),
    st.integers(1, 3),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore:The data looks like", "ignore:.*may hold a fill value")
def test_any_small_matrix_gives_a_map_or_a_clear_error(fit, data, metric, init, dims, sparse):
    try:
        rows = scipy.sparse.csr_array(data) if sparse else data
        model = fit(rows, metric=metric, init=init, n_components=dims, max_iter=60)
    except InputError as error:
        causes = "sample", "are the same", "undefined", "says nothing", "fill value"
        assert any(cause in str(error) for cause in causes)  # noqa: PT017
    else:
        assert model.embedding_.shape == (len(data), dims)
        assert np.isfinite(model.embedding_).all()
        assert np.isfinite(model.transform(rows)).all()
