"""A run in a folder is resumed, extended and judged again, and is never mixed with another."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.linalg import ArpackNoConvergence

from tests import oracles
from tests.pipeline.test_ensemble import assert_same, executed  # noqa: F401
from tsnemble import TSNE, EnsembleTSNE, InputError, open_result
from tsnemble.errors import DivergedError, StoreError
from tsnemble.judging import criteria
from tsnemble.numerics.optimiser import initialization
from tsnemble.pipeline import execute
from tsnemble.store.location import exclusively

X, LABELS = oracles.clusters(150)
OTHER = np.array(["left", "right"], object)[(X[:, 0] > np.median(X[:, 0])).astype(int)]


def fit(store=None, labels=LABELS, compare=None, **params):
    model = EnsembleTSNE(
        **{"n_repeats": 3, "random_state": 0, "max_iter": 260, **params}, store=store
    )
    return model.fit(X, labels, compare).result_


def assert_same_verdicts(left, right):
    pd.testing.assert_frame_equal(left.groups, right.groups)
    assert left.findings() == right.findings()
    assert left.labels.tolist() == right.labels.tolist()


def test_an_estimator_keeps_resumes_and_extends_its_run(tmp_path, executed):  # noqa: F811
    first = fit(tmp_path, random_state=None)
    seed = first.manifest["params"]["random_state"]
    executed.clear()
    again = EnsembleTSNE(n_repeats=3, max_iter=260, store=tmp_path).fit(X, LABELS)
    assert (executed, again.random_state_) == ([], seed)
    assert_same(again.result_, open_result(tmp_path))

    larger = fit(tmp_path, n_repeats=5, random_state=None)

    assert sorted(name for name in executed if "repeat" in name) == ["repeat-3", "repeat-4"]
    assert_same(larger, fit(n_repeats=5, random_state=seed))
    with pytest.raises(StoreError, match="n_repeats is 5, not 3"):
        fit(tmp_path, random_state=seed)


def test_other_labels_and_another_map_reuse_the_maps(tmp_path, executed):  # noqa: F811
    first = fit(tmp_path, compare=X[:, :2])
    executed.clear()

    relabelled = fit(tmp_path, OTHER, X[:, :2])

    assert executed == ["verdicts-2"]
    fresh = fit(None, OTHER, X[:, :2])
    for result in (relabelled, open_result(tmp_path), first.judge(OTHER)):
        assert_same(result, fresh)
        assert_same_verdicts(result, fresh)
    assert first.labels.tolist() == LABELS.tolist()
    executed.clear()
    compared = fit(tmp_path, None, X[:, 2:4])
    assert [name.partition("-")[0] for name in executed] == ["comparison", "verdicts"]
    assert compared.scores["recall"]["compare"] == pytest.approx(
        oracles.recall(X, X[:, 2:4]), abs=2e-3
    )
    assert compared.groups.empty
    with pytest.raises(InputError, match="needs as many labels"):
        first.judge(OTHER[1:])


def test_verdicts_are_stored_with_their_criteria(tmp_path, monkeypatch):
    published, version = fit(tmp_path), criteria.VERSION
    monkeypatch.setattr(criteria, "RELIABLY", 2)
    monkeypatch.setattr(criteria, "VERSION", version + 1)

    reopened = open_result(tmp_path)

    assert_same_verdicts(reopened, published)
    assert published.groups["apart"].all()
    assert not (anew := reopened.judge(LABELS)).groups["apart"].any()
    assert (reopened.manifest["criteria"], anew.manifest["criteria"]) == (version, version + 1)


def test_finished_repeats_outlast_a_late_failure(tmp_path, monkeypatch, executed):  # noqa: F811
    def consensus(*_, **__):
        raise DivergedError("The points flew apart.")

    with monkeypatch.context() as patch:
        patch.setattr(execute, "_STAGES", [consensus, *execute._STAGES])
        with pytest.raises(DivergedError):
            fit(tmp_path)
    with pytest.raises(StoreError, match="different run"):
        fit(tmp_path, perplexity=9)
    executed.clear()
    fit(tmp_path)
    assert not [name for name in executed if "repeat" in name]


def test_a_run_that_made_no_map_gives_way(tmp_path):
    with pytest.raises(DivergedError):
        fit(tmp_path, learning_rate=1e9, perplexity=9)
    assert_same(fit(tmp_path), fit())


def test_a_folder_in_use_is_refused_in_words(tmp_path):
    with exclusively(tmp_path / "result.zarr"), pytest.raises(StoreError, match="Another run"):
        fit(tmp_path)


def test_init_is_plainly_without_effect_on_an_ensemble():
    assert_same(fit(init="spectral"), fit())
    assert "`init` has no effect" in EnsembleTSNE.__doc__


def test_a_spectral_start_that_does_not_converge_is_reported(monkeypatch):
    def give_up(operator, *_, **__):
        raise ArpackNoConvergence("", np.empty(0), np.empty((operator.shape[0], 0)))

    assert "did not converge" not in fit().report_html()
    monkeypatch.setattr(initialization, "eigsh", give_up)
    assert "The spectral start did not converge" in fit().report_html()
    with pytest.warns(UserWarning, match="did not converge"):
        TSNE(init="spectral", max_iter=10).fit(X)
