import numpy as np
import pytest
import sklearn.manifold
from sklearn.datasets import load_digits, load_iris
from threadpoolctl import threadpool_limits

from tests import oracles
from tsnemble import TSNE, EnsembleTSNE
from tsnemble.errors import DivergedError
from tsnemble.numerics.affinities import building
from tsnemble.numerics.forces import repulsion
from tsnemble.numerics.optimiser.schedule import schedule_of
from tsnemble.params import MapParams

DIGITS = load_digits().data[:500]


@pytest.fixture(params=["pairs", "mesh", "tree"])
def path(request, monkeypatch):
    if request.param != "pairs":
        monkeypatch.setattr(repulsion, "_CALLS_COST", -1e7 if request.param == "mesh" else 1e12)
        monkeypatch.setattr(repulsion, "_ALL_PAIRS_UP_TO", 0)
        monkeypatch.setattr(building, "_THIN_ABOVE", 0)


def test_the_classic_steps_are_the_articles():
    X, _ = oracles.clusters(300)
    start = np.random.default_rng(0).normal(size=(300, 2)).astype(np.float32)
    P, Y, update, gain = oracles.joint(X, 40), start.astype(float), 0, 1
    for _ in range(8):
        gradient = oracles.gradient(P, Y, exaggeration=4)
        gain = np.maximum(np.where(gradient * update < 0, gain + 0.2, gain * 0.8), 0.01)
        update = 0.5 * update - 100 * gain * gradient
        Y += update

    model = TSNE(perplexity=40, method="exact", schedule="classic", init=start, max_iter=8).fit(X)

    np.testing.assert_allclose(model.embedding_, Y - Y.mean(axis=0), atol=2e-3)


def test_the_classic_schedule():
    schedule = schedule_of(MapParams(schedule="classic"))
    assert schedule.exaggeration.tolist() == [4] * 50 + [1] * 950
    assert schedule.momentum.tolist() == [0.5] * 250 + [0.8] * 750
    assert set(schedule_of(MapParams(schedule="classic"), "layout").exaggeration) == {1}
    assert (
        schedule_of(MapParams(schedule="classic", alpha="auto")).exaggeration.tolist() == [1] * 2000
    )


@pytest.mark.parametrize("name", ["auto", "classic"])
@pytest.mark.parametrize("init", ["pca", "random"])
def test_what_the_user_gives_overrides_a_schedule(name, init):
    chosen = {"learning_rate": 77, "early_exaggeration": 5, "max_iter": 123}
    schedule = schedule_of(MapParams(schedule=name, init=init, **chosen))
    assert (schedule.rate, len(schedule), schedule.exaggeration[-1]) == (77, 123, 1)
    assert schedule.exaggeration[0] == pytest.approx(5)


@pytest.fixture(scope="module")
def digits_affinities_and_peer_cost():
    with threadpool_limits(1):
        Y = sklearn.manifold.TSNE(random_state=0).fit_transform(DIGITS)
    P = oracles.joint(DIGITS, 30, 90)
    return P, oracles.cost_at_best_scale(P, Y)


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("init", ["pca", "random", "spectral"])
def test_maps_are_as_good_as_scikit_learns(init, digits_affinities_and_peer_cost):
    P, peer_cost = digits_affinities_and_peer_cost

    model = TSNE(init=init, random_state=0).fit(DIGITS)

    assert oracles.cost_at_best_scale(P, model.embedding_) < 1.04 * peer_cost
    assert model.kl_divergence_ == pytest.approx(oracles.cost(P, model.embedding_), abs=2e-3)


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("alpha", [0, 1, 5, "auto"])
def test_every_dimension_and_tail_gives_a_map(dims, alpha):
    X, labels = oracles.clusters()
    model = TSNE(dims, alpha=alpha, random_state=0).fit(X)
    assert model.embedding_.shape == (len(X), dims)
    assert oracles.purity(model.embedding_, labels) == 1
    expected = oracles.cost(oracles.joint(X, 30, 90), model.embedding_, model.alpha_)
    assert model.kl_divergence_ == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("alpha", [0, 0.5, 1, 2])
@pytest.mark.parametrize("perplexity", [2, 30])
def test_a_shaken_map_settles_again(alpha, perplexity):
    """Long steps once heated small maps until their points flew apart."""
    X, options = load_iris().data, {"alpha": alpha, "perplexity": perplexity, "random_state": 0}
    first = TSNE(**options).fit(X)
    shaken = first.embedding_ + np.random.default_rng(0).normal(0, 1, (150, 2))
    second = TSNE(init=shaken, early_exaggeration=1, **options).fit(X)
    assert second.kl_divergence_ < first.kl_divergence_ + 0.15


@pytest.mark.usefixtures("path")
def test_learning_the_tail_unrolls_a_swiss_roll():
    rng = np.random.default_rng(0)
    angle = rng.uniform(1.5 * np.pi, 4.5 * np.pi, 1500)
    X = np.c_[angle * np.cos(angle), angle * np.sin(angle), rng.uniform(0, 30, 1500)]

    plain, learned = (TSNE(alpha=a, init="spectral", random_state=0).fit(X) for a in (1, "auto"))

    assert learned.alpha_ <= 0.4
    assert oracles.recall(X, learned.embedding_) > oracles.recall(X, plain.embedding_) + 0.03
    assert set(np.diff(learned.history_[:, 2]).round(9)) <= {-0.1, 0, 0.1}


def test_the_learned_tail_has_the_lowest_cost_of_its_neighbours():
    X = load_iris().data
    model = TSNE(alpha="auto", method="exact", schedule="classic", perplexity=40, random_state=0)
    Y, P = model.fit_transform(X), oracles.joint(X, 40)
    costs = [oracles.cost(P, Y, model.alpha_ + change) for change in (-0.1, 0, 0.1)]
    assert np.argmin(costs) == 1


@pytest.mark.parametrize("options", [{}, {"n_components": 3}, {"method": "exact", "max_iter": 20}])
def test_the_threads_do_not_change_a_bit(options):
    X, _ = oracles.clusters(5000 if "method" not in options else 1500, 20)
    options = {"max_iter": 150, "random_state": 3, **options}
    one, three = (TSNE(n_jobs=n_jobs, **options).fit(X) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.embedding_, three.embedding_)
    assert one.kl_divergence_ == three.kl_divergence_


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("rate", [1e7, 1e30, 1e300])
def test_a_run_that_flies_apart_is_an_error(rate):
    with pytest.raises(DivergedError, match="learning_rate"):
        TSNE(learning_rate=rate, max_iter=300, random_state=0).fit(oracles.clusters()[0])


def test_a_usual_rate_is_lowered_where_it_diverges_on_few_rows(caplog):
    X, labels = oracles.clusters(12)
    model = TSNE(learning_rate=1000, random_state=0).fit(X)
    assert model.learning_rate_ == 1
    assert "using 1" in caplog.text
    assert oracles.purity(model.embedding_, labels) == 1
    result = EnsembleTSNE(n_repeats=2, learning_rate=1000, random_state=0).fit(X).result_
    assert any("lowered to 1." in note for note in result.manifest["notes"])


@pytest.mark.parametrize("options", [{"learning_rate": 1e-9}, {"init": np.zeros((240, 2))}])
def test_a_run_that_never_opens_is_an_error(options):
    with pytest.raises(DivergedError, match="collapsed"):
        TSNE(random_state=0, **options).fit(oracles.clusters()[0])
