"""The quick ways to a query's nearest rows, against SciPy's distances."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from tests.oracles import SCIPY_NAMES, manifold
from tsnemble.errors import InputError
from tsnemble.numerics.neighbours import scanning, search, spaces
from tsnemble.numerics.neighbours.bounded import BOUNDED
from tsnemble.numerics.neighbours.metrics import space_of
from tsnemble.numerics.neighbours.spaces import Space

BOOLEAN = "dice", "jaccard", "sokalsneath", "rogerstanimoto"


def assert_right(X, metric, queries, k=12, form=np.asarray):
    """Each distance is right relative to its own size, but for the space's one factor."""
    space, among = space_of(form(X), metric), np.random.default_rng(0).permutation(len(X))
    found, squared = space.nearest(form(queries), among, k)

    pair = [x != 0 if metric in BOOLEAN else x for x in (queries, X)]
    distances = cdist(*pair, SCIPY_NAMES.get(metric, metric))
    least = np.sort(distances)[:, :k]
    noise = {"rtol": 1e-3, "atol": 1e-6 * np.median(least)}
    np.testing.assert_allclose(np.take_along_axis(distances, found, 1), least, **noise)
    factor = least.max() / np.sqrt(squared.max())
    np.testing.assert_allclose(np.sqrt(squared) * factor, least, **noise)
    every = np.sqrt(space.squared(form(queries), slice(None))) * factor
    np.testing.assert_allclose(np.sort(every)[:, :k], least, **noise)


@pytest.fixture
def redone(monkeypatch):
    """The number of queries that are searched for again in float64, call by call."""
    counts, nearest = [], Space.nearest

    def counting(self, queries, *rest):
        counts.append(queries.shape[0])
        return nearest(self, queries, *rest)

    monkeypatch.setattr(Space, "nearest", counting)
    return counts


def counts(n=333, width=23):
    X = np.random.default_rng(0).poisson(np.exp(manifold(n, width).clip(-2, 2))).astype(float)
    return X + np.eye(n, width)[np.arange(n) % width]  # no row is empty


@pytest.mark.parametrize("metric", [*BOUNDED, "chebyshev"])
def test_the_kernel_measures_the_other_metrics(metric, redone):
    X = counts()
    assert_right(X, metric, np.r_[X[:40], X[:9, ::-1]])
    assert not redone


@pytest.mark.parametrize("metric", ["canberra", "braycurtis", "hamming"])
@pytest.mark.parametrize("change", [lambda x: x * 1e-60, lambda x: x * 1e60, lambda x: x + 1e9])
def test_values_that_float32_cannot_tell_apart(metric, change):
    X = change(counts())
    assert_right(X, metric, X[:20])


def test_a_query_that_float32_would_round_to_a_match():
    X = counts()
    assert_right(X, "hamming", X[:20] + 1e-12 * (np.arange(23) < 9))


@pytest.mark.parametrize("metric", ["braycurtis", "dice", "sokalsneath"])
def test_an_empty_row_has_no_ratio(metric):
    with pytest.raises(InputError, match=r"undefined .* row 7,"):
        space_of(counts() * (np.arange(333) != 7)[:, None], metric)


def test_empty_sets_are_alike_under_jaccard():
    X = counts() * (np.arange(333) > 2)[:, None]
    assert_right(X, "jaccard", X[:20])


@pytest.mark.parametrize(
    ("metric", "form", "width"),
    [
        ("euclidean", np.asarray, 23),
        ("euclidean", np.asarray, 301),
        ("manhattan", np.asarray, 23),
        ("chebyshev", np.asarray, 23),
        ("euclidean", csr_array, 23),
        ("manhattan", csr_array, 23),
    ],
)
def test_fill_values_cost_only_their_own_rows(metric, form, width, redone):
    X = manifold(333, width)
    X[[3, 50, 90], [1, 1, 4]] = 9.97e36, 9.97e36, -1e12

    assert_right(X, metric, X[:60], form=form)
    assert redone == [2]
    assert_right(X, metric, X[:60], k=333, form=form)  # the far rows are then among the nearest


@pytest.mark.parametrize(
    ("metric", "change"),
    [
        ("cosine", lambda x: x),
        ("euclidean", lambda x: x + 300 * (np.arange(len(x)) % 2)[:, None]),
        ("euclidean", lambda x: x * np.logspace(-3, 3, len(x))[:, None]),
        ("euclidean", lambda x: x * (np.arange(x.shape[1]) == 5)),
        ("euclidean", lambda x: x[np.arange(len(x)) % 70].round()),
    ],
    ids=["angles", "far halves", "many lengths", "one column", "copies"],
)
@pytest.mark.parametrize("n_queries", [1, 45])
def test_the_screen_of_wide_rows_loses_no_neighbour(metric, change, n_queries):
    X = change(manifold(433, 301))
    assert_right(X, metric, X[:n_queries])


def test_sparse_candidates_in_several_batches(monkeypatch):
    monkeypatch.setattr("tsnemble.numerics.neighbours.sparse._GATHERED", 2000)
    assert_right(counts(), "correlation", counts()[:70], form=csr_array)


def test_a_rare_type_that_the_sketch_takes_for_noise_finds_itself(threads, monkeypatch):
    monkeypatch.setattr(search, "EXACT_UP_TO", 0)
    monkeypatch.setattr(scanning, "CELL_ROWS", 32)
    monkeypatch.setattr(spaces, "SKETCH_WIDTH", 8)
    rng, n = np.random.default_rng(0), 6_000
    depths = rng.lognormal(0, 0.4, (n, 1))
    rates = rng.lognormal(-1.5, 1, (10, 300))[np.arange(n) % 10] * depths
    X = np.c_[np.log1p(rng.poisson(rates) / depths), np.zeros((n, 10))]
    X[:250:10, -10:] = 2.0  # 25 cells of one type have genes of their own

    found, _ = search.find_neighbours(space_of(csr_array(X), "euclidean"), 10, threads)

    true = np.argsort(cdist(X[:1000], X))[:, 1:11]
    kept = np.array([np.isin(*lists).mean() for lists in zip(true, found, strict=False)])
    assert kept.mean() > 0.98
    assert kept[:250:10].mean() > 0.98
