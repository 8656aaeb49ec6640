import json

import numpy as np
import pytest
import zarr
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from tests import oracles
from tsnemble import TSNE, EnsembleTSNE, Result
from tsnemble.dataset import as_dataset
from tsnemble.errors import Cancelled, StoreError
from tsnemble.numerics.threads import open_threads
from tsnemble.params import EnsembleParams
from tsnemble.pipeline import distance_matrix, local, tiling
from tsnemble.pipeline.opening import open_run, start_run
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import ignore_progress
from tsnemble.store.folder import Folder
from tsnemble.store.run import FORMAT_VERSION, Output

X, LABELS = oracles.clusters(150)


def start(path, **options):
    params = EnsembleParams(**{"n_repeats": 3, "random_state": 0, "max_iter": 120, **options})
    return start_run(Folder.at(path, create=True), params, as_dataset(X, LABELS), {}, extend=True)


def finish(run, n_jobs=2):
    with open_threads(n_jobs) as threads:
        return local.run_tasks(
            lambda: run, Result.read, Workspace(lambda: X), threads, ignore_progress
        )


def assert_same(left, right):
    np.testing.assert_array_equal(left.repeats, right.repeats)
    np.testing.assert_equal(left.maps, right.maps)
    assert left.scores.equals(right.scores)


@pytest.fixture(autouse=True)
def _many_ragged_tiles(monkeypatch):
    monkeypatch.setattr(tiling, "_TILE_VALUES", 150 * 22)
    monkeypatch.setattr(tiling, "_MOST_TASKS", 3)
    monkeypatch.setattr(tiling, "N_LANDMARKS", 50)
    monkeypatch.setattr(distance_matrix, "TILE_CACHE_BYTES", 4 * 150 * 50)


@pytest.fixture
def executed(monkeypatch):
    names, execute = [], local.execute
    monkeypatch.setattr(local, "execute", lambda *a: (names.append(a[1].name), execute(*a)))
    return names


@pytest.mark.parametrize(("size", "statistic"), [(3, "median"), (4, "median"), (3, "mean")])
def test_the_stored_matrix_is_the_statistic_of_the_repeats(tmp_path, size, statistic):
    result = finish(start(tmp_path, n_repeats=size, statistic=statistic))

    expected = oracles.median_distances(result.repeats, result.scales, statistic)
    np.testing.assert_allclose(zarr.open_group(tmp_path)[f"median-{size}"][:], expected, rtol=1e-5)
    for key in [slice(20, 47), 3, -1, [5, 2], (slice(4), slice(9, 12)), (3, 7), ([1, 2], [3, 4])]:
        np.testing.assert_allclose(result.distances[key], expected[key], rtol=1e-5)
    stresses = [oracles.stress(expected, result.maps[f"{k}_mds"]) for k in ("metric", "classical")]
    assert stresses[0] < stresses[1]


def test_landmarks_store_no_matrix_but_give_its_rows(tmp_path):
    result = finish(start(tmp_path, consensus="landmark", max_iter=None))
    assert not (tmp_path / "median-3").exists()
    expected = oracles.median_distances(result.repeats, result.scales)
    np.testing.assert_allclose(result.distances[140:], expected[140:], rtol=1e-5)
    assert oracles.purity(result.embedding, LABELS) == 1


def test_maps_are_aligned_and_scored(tmp_path):
    result, P = finish(start(tmp_path, max_iter=None)), oracles.joint(X, 30, 90)
    names = ["consensus", "best", "best_refined", "spectral", "classical_mds", "metric_mds"]
    assert list(result.maps) == names
    for name, y in result.maps.items():
        np.testing.assert_allclose(
            orthogonal_procrustes(y, result.embedding)[0], np.eye(2), atol=1e-3
        )
        cost, recall, layout, _ = result.scores.loc[name]
        assert cost == pytest.approx(oracles.cost_at_best_scale(P, y), abs=2e-3)
        assert layout == pytest.approx(spearmanr(pdist(X), pdist(y)).statistic, abs=1e-4)
        assert recall == pytest.approx(oracles.recall(X, y), abs=2e-3)
    best = result.scores["cost"].filter(like="repeat").to_numpy().argmin()
    np.testing.assert_allclose(pdist(result.maps["best"]), pdist(result.repeats[best]), atol=1e-3)


def test_repeats_are_brought_to_one_size_except_in_the_classic_recipe(tmp_path):
    result = finish(start(tmp_path / "a", alpha="auto", max_iter=400))
    sizes = [
        scale * np.sqrt((pdist(y) ** 2).mean())
        for scale, y in zip(result.scales, result.repeats, strict=True)
    ]
    np.testing.assert_allclose(sizes, sizes[0], rtol=1e-5)
    repeat_alphas = result.scores["alpha"].filter(like="repeat")
    assert result.history["consensus"]["alpha"][0] == repeat_alphas.median()
    assert finish(start(tmp_path / "b", schedule="classic")).scales.tolist() == [1, 1, 1]


def test_each_repeat_is_a_single_map_from_its_own_recorded_seed(tmp_path):
    result = finish(start(tmp_path / "a", vary="seed", layout_weight=0))
    other = finish(start(tmp_path / "b", random_state=1))
    assert len({*result.manifest["seeds"], *other.manifest["seeds"]}) == 6
    for seed, y in zip(result.manifest["seeds"], result.repeats, strict=True):
        np.testing.assert_array_equal(
            TSNE(init="random", random_state=seed, max_iter=120).fit_transform(X), y
        )


def test_threads_interface_and_labels_change_nothing(tmp_path):
    model = EnsembleTSNE(n_repeats=3, random_state=0, max_iter=120, n_jobs=3).fit(X)
    assert_same(finish(start(tmp_path), n_jobs=1), model.result_)


def test_extending_gives_the_maps_of_a_fresh_run_without_redoing_repeats(tmp_path, executed):
    run = start(tmp_path / "a")
    finish(run)
    executed.clear()
    run = start(tmp_path / "a", n_repeats=5)
    assert len(Result.read(run).repeats) == 3

    extended = finish(run)

    assert sorted(n for n in executed if n.startswith("repeat")) == ["repeat-3", "repeat-4"]
    assert_same(extended, finish(start(tmp_path / "b", n_repeats=5)))


def test_only_a_done_marker_counts(tmp_path, executed):
    expected = finish(start(tmp_path))
    executed.clear()
    for name in ("repeat-1", "verdicts-1"):
        (tmp_path / f"done/{name}.json").unlink()
    with pytest.raises(StoreError, match="not finished"):
        Result.read(open_run(Folder.at(tmp_path)))

    assert_same(finish(start(tmp_path, random_state=None)), expected)
    assert sorted(executed) == ["repeat-1", "verdicts-1"]


@pytest.mark.parametrize("damage", ["flip", "remove", "empty"])
@pytest.mark.parametrize("where", ["median-3/c/4/0", "repeat-2.*/map/c/0/0", "done/repeat-0.json"])
def test_damage_is_computed_again(tmp_path, where, damage):
    expected = finish(start(tmp_path))
    for stage in ("classical_mds", "best_refined", "summary"):
        (tmp_path / f"done/{stage}-3.json").unlink()
    (path,) = tmp_path.glob(where)
    content = path.read_bytes()
    path.unlink()
    if damage != "remove":
        path.write_bytes(b"" if damage == "empty" else bytes([content[0] ^ 1]) + content[1:])

    assert_same(finish(start(tmp_path)), expected)


def test_the_first_attempt_to_finish_wins(tmp_path):
    run = start(tmp_path)
    assert run.publish("task", Output({"a": np.zeros(3)}))
    assert not run.publish("task", Output({"a": np.ones(3)}))
    assert run.array("task", "a").tolist() == [0, 0, 0]
    assert len(list(tmp_path.glob("task.*"))) == 1


def test_a_late_attempt_does_not_revive_a_deleted_run(tmp_path):
    run = start(tmp_path / "run")
    run.folder.remove_all()
    with pytest.raises(Cancelled):
        run.publish("task", Output({"a": np.zeros(3)}))
    assert not (tmp_path / "run").exists()


def test_a_newer_format_is_refused(tmp_path):
    manifest = start(tmp_path).manifest | {"format_version": FORMAT_VERSION + 1}
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(StoreError, match=r"is in format.*upgrade"):
        open_run(Folder.at(tmp_path))
