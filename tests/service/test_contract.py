"""What a client may rely on, of the embedded server and of docker-compose.yml's cluster alike."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from tests.service.cluster import until
from tests.service.compose import ComposeCluster
from tests.service.conftest import ENDLESS, LABELS, QUICK, X, assert_problem, assert_same_maps
from tsnemble import TSNE, EnsembleTSNE, InputError, Result
from tsnemble.errors import Cancelled, ConflictError, NotFoundError


@pytest.fixture(scope="module")
def celery(tmp_path_factory, expected):
    with ComposeCluster(tmp_path_factory.mktemp("compose"), workers=2) as cluster:
        yield cluster


@pytest.fixture(scope="module", params=["embedded", "celery"])
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def data(service):
    return service.client.upload(X, LABELS)


@pytest.fixture(scope="module")
def finished(service, data):
    job = service.client.ensemble(data, **QUICK)
    assert job.wait(120).state == "succeeded"
    return job


@pytest.fixture
def endless(service):
    job = service.client.ensemble(**ENDLESS)
    until(lambda: sum(attempt.task.startswith("repeat") for attempt in service.holders(job.id)) > 1)
    yield job
    job.delete()


def test_an_ensemble_is_the_estimators(finished, expected):
    result = finished.result()
    assert type(result) is Result
    assert_same_maps(result, expected)
    assert result.manifest == expected.manifest
    pd.testing.assert_frame_equal(result.scores, expected.scores)
    pd.testing.assert_frame_equal(result.to_frame(), expected.to_frame())


def test_one_map_is_the_estimators_from_a_given_start_too(service, data):
    for params in [{}, {"init": X[:, :2] * 1e-4, "metric": "cosine"}]:
        result = service.client.embed(data, random_state=1, n_jobs=7, **params).result(120)
        np.testing.assert_array_equal(
            result.embedding, TSNE(random_state=1, **params).fit_transform(X)
        )


def test_ids_labels_sparse_data_and_a_map_to_compare_arrive_as_given(service):
    ids = ["007", "NA", "=1+1", "é", *map(str, range(len(X) - 4))]
    result = service.client.embed(pd.DataFrame(X, index=ids), np.arange(len(X)) % 3).result(120)
    assert result.ids.tolist() == ids
    assert result.labels.tolist() == [0, 1, 2] * 40

    sparse = scipy.sparse.csr_array(X.clip(0).astype(np.float32))
    result = service.client.ensemble(sparse, LABELS, compare=X[:, :2], **QUICK).result(120)
    local = EnsembleTSNE(**QUICK).fit(sparse, LABELS, compare=X[:, :2]).result_
    assert_same_maps(result, local)
    assert result.manifest == local.manifest
    assert "compare" in result.maps


def test_a_given_map_is_matched_to_the_rows_by_id(service):
    frame = pd.DataFrame(X, index=[f"cell{row}" for row in range(len(X))])
    start = frame[[0, 1]] * 1e-4
    data, shuffled = (service.client.upload(table).id for table in (frame, start[::-1]))
    request = {
        "kind": "embedding",
        "dataset": data,
        "params": {"init": shuffled, "random_state": 0},
    }
    job = service.client.job(service.http.post("/v1/jobs", json=request).json()["id"])
    local = TSNE(init=start, random_state=0).fit_transform(X)
    np.testing.assert_array_equal(job.result(120).embedding, local)


@pytest.mark.parametrize("path", ["jobs/nope", f"jobs/{'0' * 20}/report", "datasets/%2E%2E"])
def test_what_never_existed_is_not_found(service, path):
    assert_problem(service.http.get(f"/v1/{path}"), 404)


def test_status_has_every_stage_and_the_drawn_seed(service, data):
    job = service.client.ensemble(data, n_repeats=2)
    seed, status = job.last_status.params["random_state"], job.wait(120)
    assert {stage.stage: stage.done for stage in status.stages}["repeat"] == 2
    assert all(stage.done == stage.total for stage in status.stages)
    assert (status.progress, status.error) == (1, None)
    assert job.result().manifest["params"]["random_state"] == seed


def test_every_download_holds_the_same_numbers(service, finished, expected):
    def get(path, **request):
        return service.http.get(f"/v1/jobs/{finished.id}/{path}", **request).raise_for_status()

    for path, points in [("maps/best", expected.maps["best"]), ("repeats/2", expected.repeats[2])]:
        answer = get(path).json()
        assert answer["labels"] == LABELS.tolist()
        table = pd.read_csv(io.BytesIO(get(path, headers={"Accept": "text/csv"}).content))
        assert table["id"].tolist() == answer["ids"] == list(range(len(X)))
        binary = np.load(io.BytesIO(get(f"{path}?format=npy").content))
        for values in (answer["points"], table[["x", "y"]], binary):
            np.testing.assert_array_equal(np.asarray(values, np.float32), points)

    rows = np.float32(get("distances?start=5&stop=9").json()["distances"])
    np.testing.assert_array_equal(rows, expected.distances[5:9])
    report = get("report")
    assert report.headers["content-type"].startswith("text/html")
    assert "sandbox" in report.headers["content-security-policy"]
    assert "<html" in report.text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("maps/umap", 404),
        ("repeats/3", 404),
        ("distances?start=120", 422),
        ("result?n_repeats=9", 404),
    ],
)
def test_asking_for_what_a_job_lacks(service, finished, path, status):
    assert_problem(service.http.get(f"/v1/jobs/{finished.id}/{path}"), status)


def test_extending_gives_a_fresh_runs_maps_and_redoes_no_repeat(service, data, expected):
    job = service.client.ensemble(data, **QUICK)
    job.wait(120)
    assert not job.extend(1).last_status.has_ended
    with ThreadPoolExecutor(2) as pool:  # while it runs, and both at once
        list(pool.map(job.extend, [1, 2]))
    fresh = EnsembleTSNE(n_repeats=7, random_state=0).fit(X, LABELS).result_
    assert_same_maps(job.result(120), fresh)
    assert len(service.logged("task", job=job.id, task="repeat-0", outcome="done")) == 1
    earlier = service.http.get(f"/v1/jobs/{job.id}/maps/consensus?n_repeats=3").json()
    np.testing.assert_array_equal(earlier["points"], expected.embedding)


def test_a_repeated_request_acts_once(service, data):
    def post(path, body, key=data.id):
        return service.http.post(path, json=body, headers={"Idempotency-Key": key})

    request = {"kind": "ensemble", "dataset": data.id, "params": {"n_repeats": 2}}
    before = len(service.client.jobs())
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: post("/v1/jobs", request), range(6)))
        (location,) = {answer.headers["location"] for answer in answers}
        list(pool.map(lambda _: post(f"{location}/repeats", {"n_repeats": 1}), range(6)))
    assert {answer.status_code for answer in answers} == {201}
    assert len({answer.json()["params"]["random_state"] for answer in answers}) == 1
    assert len(service.client.jobs()) == before + 1
    assert service.http.get(location).json()["params"]["n_repeats"] == 3
    assert_problem(post("/v1/jobs", request | {"params": {}}), 422, "different request")


def test_finished_repeats_are_read_while_others_run(service, data, expected):
    job = service.client.ensemble(data, n_repeats=1000, random_state=0)
    until(lambda: service.http.get(f"/v1/jobs/{job.id}/repeats/0").is_success)
    np.testing.assert_array_equal(job.repeat(0), expected.repeats[0])
    with pytest.raises(ConflictError):
        job.repeat(999)
    for path in ("maps/consensus", "distances", "report", "result"):
        assert_problem(service.http.get(f"/v1/jobs/{job.id}/{path}"), 409, "running")
    job.cancel()


def test_a_small_job_passes_long_tasks_that_fill_every_slot(service, data, endless, expected):
    long_tasks = set(service.holders(endless.id))
    assert_same_maps(service.client.ensemble(data, **QUICK).result(120), expected)
    assert set(service.holders(endless.id)) == long_tasks
    with pytest.raises(TimeoutError, match="still running"):
        endless.result(timeout=0.1)


def test_cancelling_frees_the_cores_for_good(service, endless):
    assert endless.cancel().state == "cancelled"
    until(lambda: not service.holders(endless.id), seconds=2)
    with pytest.raises(Cancelled):
        endless.result()
    with pytest.raises(ConflictError, match="cancelled"):
        endless.extend(1)
    assert endless.cancel().state == "cancelled"


def test_cancelling_a_finished_job_changes_nothing(finished):
    assert finished.cancel().state == "succeeded"


def test_deleting_a_running_job_leaves_nothing(service, endless):
    endless.delete()
    with pytest.raises(NotFoundError):
        endless.status()
    for id in (endless.id, endless.last_status.dataset):
        until(lambda id=id: not any(id in key for key in service.store.root.listing()))


def test_an_upload_outlasts_its_jobs(service, data):
    service.client.embed(data).delete()
    assert data in service.client.datasets()


def test_a_dataset_stays_until_its_jobs_have_ended(service, endless, expected):
    with pytest.raises(ConflictError, match=endless.id):
        service.client.delete_dataset(endless.last_status.dataset)
    job = service.client.ensemble(X, LABELS, n_repeats=2, random_state=0)
    dataset = job.wait(120).dataset
    until(lambda: service.http.delete(f"/v1/datasets/{dataset}").status_code == 204)
    assert not any(dataset in key for key in service.store.root.listing())
    assert_same_maps(job.extend(1).result(120), expected)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"perplexity": 500}, "from 1 to 119 for 120 rows"),
        ({"n_repeats": 1}, "params.n_repeats"),
        ({"alpha": "big"}, "params.alpha"),
        ({"n_repeats": 10**12}, "TSNEMBLE_MAX_REPEATS"),
        ({"max_iter": 10**9}, "TSNEMBLE_MAX_ITER"),
        ({"init": "/etc/hostname"}, "params.init"),
        ({"metric": "nearest"}, "metric"),
        ({"metric": "precomputed"}, "square"),
        ({"colour": "red"}, "params.colour"),
    ],
)
def test_a_job_that_cannot_work_is_refused_with_the_reason(service, data, params, words):
    request = {"kind": "ensemble", "dataset": data.id, "params": params}
    assert_problem(service.http.post("/v1/jobs", json=request), 422, words)


def test_bad_input_that_only_the_work_finds_fails_the_job_with_its_cause(service):
    job = service.client.embed(X[:6], metric="precomputed")  # square, but not distances
    with pytest.raises(InputError) as local:
        TSNE(metric="precomputed").fit(X[:6])
    with pytest.raises(InputError) as remote:
        job.result(120)
    assert str(remote.value) == str(local.value) == job.status().error


def test_a_file_is_read_with_the_readers_options(service):
    table = pd.DataFrame(X, columns=list("uvwxyz")).assign(kind=LABELS).to_csv(index=False)
    files = {"file": ("../cells.csv", table)}
    answer = service.http.post("/v1/datasets", files=files, data={"labels": "kind", "drop": "z"})
    assert (answer.status_code, answer.json()["rows"], answer.json()["features"]) == (201, 120, 5)
    assert "'kind'" in " ".join(answer.json()["reading"])
    assert service.http.get(answer.headers["location"]).json() == answer.json()
    assert_problem(service.http.post("/v1/datasets", files=files, data={"ids": "no"}), 422, "'no'")


def test_pages_list_every_job_once_and_the_newest_first(service, finished):
    everything = [job.id for job in service.client.jobs()]
    paged, query = [], {"limit": 3}
    while True:
        page = service.http.get("/v1/jobs", params=query).json()
        paged += [item["id"] for item in page["items"]]
        if not page["next"]:
            break
        query["before"] = page["next"]
    assert paged == everything == sorted(everything, reverse=True)
    assert page["total"] == len(everything)
    assert finished.id in everything
    assert finished.id not in [job.id for job in service.client.jobs(unfinished=True)]


def test_logs_and_metrics_tell_of_the_job_and_not_the_token(service, finished):
    assert service.logged("request", job=finished.id, method="POST", status=201)
    assert service.logged("task", job=finished.id, task="repeat-2", outcome="done")
    metrics = service.http.get("/metrics").text
    assert 'tsnemble_request_seconds_count{route="submit_job",status="201"}' in metrics
    assert "tsnemble_unfinished_jobs" in metrics
    schema = json.dumps(service.http.get("/openapi.json").json())
    log = (service.folder / "log").read_text()
    assert service.token not in log + metrics + schema + service.http.get("/docs").text


def test_the_compose_files_health_checks_pass(celery):
    assert all(map(celery.is_healthy, ["redis", "api", "worker"]))
