"""Other labels on a finished job, and downloads that never mix two runs."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.service.cluster import TOKEN
from tests.service.conftest import LABELS, QUICK, X, assert_problem, assert_same_maps
from tsnemble import EnsembleTSNE, open_result
from tsnemble.cli import tsnemble
from tsnemble.errors import StoreError

HALVES = np.array(["first", "", "second"], object)[np.arange(len(X)) // 40]


def test_a_job_judges_other_labels_and_keeps_its_earlier_verdicts(embedded, expected):
    job = embedded.client.ensemble(X, LABELS, **QUICK)
    downloaded = job.result()

    result = job.judge(HALVES, compare=X[:, :2]).result()

    local = EnsembleTSNE(**QUICK).fit(X, HALVES, X[:, :2]).result_
    assert_same_maps(result, local)
    pd.testing.assert_frame_equal(result.groups, local.groups)
    pd.testing.assert_frame_equal(downloaded.judge(HALVES).groups, expected.judge(HALVES).groups)
    assert len(embedded.logged("task", job=job.id, task="repeat-0", outcome="done")) == 1
    assert job.judge(HALVES).status().revision == 2  # it was asked already
    earlier = embedded.http.get(f"/v1/jobs/{job.id}/maps/consensus?revision=1").json()
    assert earlier["labels"] == LABELS.tolist()
    assert job.extend(1).result().labels.tolist() == HALVES.tolist()
    assert_problem(embedded.http.get(f"/v1/jobs/{job.id}/report?revision=9"), 404, "revision 9")


def test_a_table_of_labels_is_matched_by_id(embedded):
    frame = pd.DataFrame(X, [f"cell{row}" for row in range(len(X))])
    job = embedded.client.embed(frame, random_state=0)
    table = pd.DataFrame({"id": frame.index, "old": 1, "new": LABELS})[::-1]

    def send(rows, **fields):
        files = {"labels_file": ("labels.csv", io.BytesIO(rows.to_csv(index=False).encode()))}
        return embedded.http.post(f"/v1/jobs/{job.id}/judge", files=files, data=fields)

    assert_problem(send(table[1:], labels="new"), 422, "'cell119'")
    assert_problem(embedded.http.post(f"/v1/jobs/{job.id}/judge", data={"labels": "new"}), 422)
    assert send(table, labels="new").status_code == 200
    assert job.result().labels.tolist() == LABELS.tolist()


@pytest.mark.parametrize("seed", [0, 1])
def test_a_download_never_joins_another_run(embedded, seed, tmp_path):
    first = embedded.client.ensemble(X, n_repeats=2, random_state=0)
    first.download(tmp_path)
    first.extend(1).download(tmp_path)
    second = embedded.client.ensemble(X, n_repeats=2, random_state=seed)

    with pytest.raises(StoreError, match="different run"):
        second.download(tmp_path)

    assert_same_maps(open_result(tmp_path), first.result())
    (tmp_path / "mine/done").mkdir(parents=True)
    with pytest.raises(StoreError, match="already holds done"):
        second.download(tmp_path / "mine")


def test_the_command_line_judges_a_fetched_result_again(embedded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TSNEMBLE_TOKEN", TOKEN)
    np.save("X.npy", X)
    np.save("map.npy", X[:, :2])
    np.save("labels.npy", LABELS.astype(str))
    command = f"run X.npy -o out --n-repeats 2 --server {embedded.url}".split()
    CliRunner().invoke(tsnemble, command, catch_exceptions=False)
    before, n_jobs = open_result("out"), len(embedded.client.jobs())

    more = ["--labels-file", "labels.npy", "--compare", "map.npy"]
    CliRunner().invoke(tsnemble, command + more, catch_exceptions=False)

    np.testing.assert_array_equal(open_result("out").embedding, before.embedding)
    assert open_result("out").groups["apart_in_compare"].size == 3
    assert len(embedded.client.jobs()) == n_jobs
