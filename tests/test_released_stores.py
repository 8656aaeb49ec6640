"""What a release stored must open, whole, in every later one. Never rewrite these stores."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests import oracles
from tests.service.cluster import Cluster
from tsnemble import EnsembleTSNE, open_result
from tsnemble.cli import tsnemble
from tsnemble.errors import ConflictError, JobFailedError, StoreError
from tsnemble.judging import criteria

STORES = Path(__file__).parent / "stores"
JOBS = ["extended", "single", "unlabelled"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shutil.unpack_archive(STORES / "format-1.tar.xz", root := tmp_path_factory.mktemp("format-1"))
    return root


@pytest.fixture(scope="module")
def service(stored):
    with Cluster(stored, n_jobs=1, lease_seconds=0.5) as cluster:
        yield cluster


def shown(stored, name):
    return json.loads((stored / "shown" / f"{name}.json").read_text())


def assert_as_shown(result, then):
    tables = {"rows": result.to_frame(), "groups": result.groups, "scores": result.scores}
    for name, table in tables.items():
        old = pd.DataFrame(**then[name])
        assert table[old.columns].to_dict("split") == old.to_dict("split")
    assert list(result.maps) == then["maps"]
    for name, value in (then["agreement"] or {}).items():
        assert getattr(result.agreement, name) == value
    for part, value in then["manifest"].items():
        now = result.manifest[part]
        assert value.items() <= now.items() if isinstance(value, dict) else value == now
    assert result.repeat_settings["seed"].tolist() == then["manifest"]["seeds"]
    expected = oracles.median_distances(result.repeats, result.scales)
    np.testing.assert_allclose(result.distances[:], expected, rtol=1e-5)
    assert "<html" in result.report_html()
    assert result.plot("maps").axes


def test_the_first_folder_opens_as_it_was_written(tmp_path):
    shutil.unpack_archive(STORES / "format-1.zip", tmp_path)
    result = open_result(tmp_path)
    written = pd.read_csv(tmp_path / "embedding.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(result.to_frame(), written, check_dtype=False)
    assert [*result.groups["sentence"]] == [*pd.read_csv(tmp_path / "groups.csv")["sentence"]]


@pytest.mark.parametrize("name", ["extended", "single"])
def test_a_folder_shows_what_it_showed_whatever_the_criteria_are_now(stored, name, monkeypatch):
    monkeypatch.setattr(criteria, "RELIABLY", 2)
    result = open_result(stored / "folders" / name)
    assert_as_shown(result, shown(stored, f"folder-{name}"))
    assert result.judge(np.arange(len(result.ids)) < 30).groups["rows"].tolist() == [143, 30]


@pytest.mark.parametrize("name", JOBS)
def test_a_download_shows_what_it_showed(stored, name, tmp_path):
    shutil.unpack_archive(stored / "downloads" / f"{name}.zip", tmp_path)
    assert_as_shown(result := open_result(tmp_path), shown(stored, f"job-{name}"))
    with pytest.raises(StoreError, match="needs each row's neighbours"):
        result.judge(result.ids)


def test_a_folder_of_another_release_is_not_continued(stored):
    folder, data = stored / "folders" / "extended", stored / "cells.csv"
    before = {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}
    command = f"run {data} -o {folder} --perplexity 8 --n-repeats 6 --extend"
    advice = r"begun by tsnemble 0\.1\.0.*start a new run"
    with pytest.raises(StoreError, match=advice):
        CliRunner().invoke(tsnemble, command.split(), catch_exceptions=False)
    with pytest.raises(StoreError, match=advice):
        EnsembleTSNE(store=folder).fit(pd.read_csv(data).filter(like="g", axis=1).iloc[:, :5])
    assert before == {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_service_lists_what_it_listed(stored, service):
    then = shown(stored, "service")
    for data, listed in zip(service.client.datasets(), then["datasets"], strict=True):
        assert listed.items() <= data.model_dump(mode="json").items()
    unfinished = service.client.job(then["jobs"].pop("unfinished")["id"])
    now = {job.id: job.last_status.model_dump(mode="json") for job in service.client.jobs()}
    for status in then["jobs"].values():
        assert status.items() <= now[status["id"]].items()
    with pytest.raises(JobFailedError, match=r"begun by tsnemble 0\.1\.0"):
        unfinished.result(timeout=120)


@pytest.mark.parametrize("name", JOBS)
def test_a_job_shows_what_it_showed(stored, service, name):
    job = service.client.job(shown(stored, "service")["jobs"][name]["id"])
    assert_as_shown(result := job.result(), shown(stored, f"job-{name}"))
    assert len(result.judge(np.arange(len(result.ids)) % 2).groups) == 2
    np.testing.assert_array_equal(job.repeat(0), result.repeats[0])
    table = service.http.get(f"/v1/jobs/{job.id}/maps/{next(iter(result.maps))}?format=csv")
    assert pd.read_csv(io.BytesIO(table.content)).shape == result.to_frame().shape
    with pytest.raises(ConflictError, match=r"begun by tsnemble 0\.1\.0"):
        job.judge(np.arange(len(result.ids)) % 3)


def test_an_extended_job_shows_its_earlier_size(stored, service, tmp_path):
    id = shown(stored, "service")["jobs"]["extended"]["id"]
    (packed := tmp_path / "r.zip").write_bytes(
        service.http.get(f"/v1/jobs/{id}/result?n_repeats=2").content
    )
    shutil.unpack_archive(packed, tmp_path)
    assert_as_shown(open_result(tmp_path), shown(stored, "job-before-extending"))


def test_a_stored_dataset_takes_a_new_job(stored, service):
    data = next(data for data in service.client.datasets() if data.name == "cells")
    result = service.client.embed(data, max_iter=50).result(timeout=200)
    assert (
        result.labels.tolist()
        == pd.DataFrame(**shown(stored, "job-single")["rows"])["label"].tolist()
    )
