"""A large run's stages are split into tasks, which must change nothing of its result."""

import numpy as np
import pandas as pd
import pytest

from tests import oracles
from tsnemble.dataset import as_dataset
from tsnemble.numerics.affinities import building
from tsnemble.numerics.neighbours import probing, scanning, search
from tsnemble.numerics.threads import open_threads
from tsnemble.params import EnsembleParams
from tsnemble.pipeline import local, parts, shares
from tsnemble.pipeline.execute import execute
from tsnemble.pipeline.opening import start_run
from tsnemble.pipeline.tasks import tasks_of
from tsnemble.pipeline.workspace import Workspace
from tsnemble.progress import ignore_progress
from tsnemble.result import Result
from tsnemble.store.folder import Folder

X, WHICH = oracles.clusters(600)
LABELS = pd.DataFrame({"kind": WHICH, "half": np.arange(600) < 300})


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    monkeypatch.setattr(search, "EXACT_UP_TO", 0)
    monkeypatch.setattr(scanning, "ROWS_PER_NEIGHBOUR", 2)
    monkeypatch.setattr(scanning, "CELL_ROWS", 24)
    monkeypatch.setattr(probing, "CELL_ROWS", 24)
    monkeypatch.setattr(building, "_THIN_ABOVE", 0)
    monkeypatch.setattr(parts, "_SMALL_BYTES", 2000)


def start(path, labels=LABELS, **options):
    options = {"n_repeats": 3, "perplexity": 8, "consensus": "landmark", **options}
    params = EnsembleParams(random_state=0, max_iter=60, **options)
    return start_run(Folder.at(path, create=True), params, as_dataset(X, labels), {}, extend=True)


def on_threads(run):
    with open_threads(2) as threads:
        workspace = Workspace(lambda: X)
        return local.run_tasks(lambda: run, Result.read, workspace, threads, ignore_progress)


def on_strangers(run):
    """Each task on a worker that knows nothing but the store."""
    with open_threads(1) as threads:
        for task in tasks_of(run):
            execute(run, task, Workspace(lambda: X, room=0), threads)
    return Result.read(run)


def assert_same(left, right):
    np.testing.assert_array_equal(left.neighbours, right.neighbours)
    np.testing.assert_array_equal(left.repeats, right.repeats)
    np.testing.assert_array_equal(left.stability, right.stability)
    np.testing.assert_array_equal(left.cluster_levels, right.cluster_levels)
    np.testing.assert_allclose(left.maps["metric_mds"], right.maps["metric_mds"], atol=1e-2)
    for column in left.label_columns:
        tables = [result.labelled_by(column).groups for result in (left, right)]
        pd.testing.assert_frame_equal(*(x.drop(columns=["faithfulness", "wander"]) for x in tables))


@pytest.mark.parametrize("options", [{}, {"metric": "manhattan", "pca_components": 5}])
def test_parts_give_the_same_inline_or_as_tasks(tmp_path, monkeypatch, options):
    whole = on_threads(run := start(tmp_path / "whole", **options))
    assert not {"index", "search", "overlap", "survey"} & {task.stage for task in tasks_of(run)}
    monkeypatch.setattr(shares, "_LEAST_ROWS", 200)

    split = on_strangers(run := start(tmp_path / "split", **options))

    stages = [task.stage for task in tasks_of(run)]
    assert {stages.count(x) for x in ("search", "calibration", "placing", "overlap")} == {3}
    assert_same(split, whole)


def test_a_damaged_share_is_found_again(tmp_path, monkeypatch):
    monkeypatch.setattr(shares, "_LEAST_ROWS", 200)
    expected = on_threads(start(tmp_path))
    (tmp_path / "done/repeat-1.json").unlink()
    next(tmp_path.glob("search-2.*/part_0/c/*/*")).write_bytes(b"damaged")
    assert_same(on_threads(start(tmp_path)), expected)


def test_other_labels_need_only_the_parts_that_judge(tmp_path, monkeypatch):
    monkeypatch.setattr(shares, "_LEAST_ROWS", 200)
    first = on_threads(start(tmp_path, labels=None))

    run = start(tmp_path, labels=WHICH)

    left = {task.stage for task in tasks_of(run) if task.name not in run.done()}
    assert left == {"relations", "survey", "verdicts"}
    pd.testing.assert_frame_equal(on_threads(run).groups, first.judge(WHICH).groups)


@pytest.mark.parametrize("n_rows", [1, 32_767, 32_768, 1_000_003, 30_000_000])
def test_shares_cover_the_rows_and_none_is_huge(n_rows):
    found = shares.shares_of(n_rows)
    assert [x.start for x in found] == [0, *(x.stop for x in found[:-1])]
    assert found[-1].stop == n_rows
    assert max(x.stop - x.start for x in found) <= 250_000
    assert (len(found) == 1) == (n_rows < 32_768)
