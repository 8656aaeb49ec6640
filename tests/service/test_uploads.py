"""An upload is stored once, can always be deleted, and is never deleted from under a job."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from tests.service.conftest import X, assert_problem
from tests.service.proxy import proxy
from tsnemble import Client
from tsnemble.errors import ConflictError, CorruptError, NotFoundError
from tsnemble.service import datasets
from tsnemble.service.catalogue import Catalogue, JobRecord, open_store
from tsnemble.service.datasets import Upload, delete_dataset
from tsnemble.service.ingestion import ReceivedFile, UploadKey, ingest
from tsnemble.service.settings import Settings
from tsnemble.store.records import new_id

TABLE = pd.DataFrame(X).add_prefix("g").to_csv(index=False)


def named(service, name):
    return [dataset.id for dataset in service.client.datasets() if dataset.name == name]


def test_retries_after_a_proxys_timeout_make_one_dataset(embedded):
    with proxy(embedded, lost_uploads=3) as (url, lost), Client(url, embedded.token) as client:
        dataset = client.upload(X, name="retried")
    assert [answer.result().json()["id"] for answer in lost] == [dataset.id] * 3
    assert named(embedded, "retried") == [dataset.id]


def test_a_key_stands_for_one_upload_until_that_is_deleted(embedded):
    def post(table=TABLE, **fields):
        files, headers = {"file": ("keyed.csv", table)}, {"Idempotency-Key": "one upload"}
        return embedded.http.post("/v1/datasets", files=files, data=fields, headers=headers)

    keys = set(embedded.store.keys.folder.listing())
    assert_problem(post(ids="absent"), 422, "'absent'")  # a refusal does not use up the key
    with ThreadPoolExecutor(6) as pool:
        (id,) = {answer.json()["id"] for answer in pool.map(lambda _: post(), range(6))}
    assert (post().json()["id"], named(embedded, "keyed.csv")) == (id, [id])
    assert_problem(post(drop="g1"), 422, "different request")
    assert_problem(post(TABLE.replace("g0", "h0")), 422, "different request")
    embedded.client.delete_dataset(id)
    assert set(embedded.store.keys.folder.listing()) == keys

    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda drop: post(drop=drop).status_code, ["g1", "g2"])
    assert sorted(answers) == [201, 422]


@pytest.mark.parametrize("content", [b"", b"{}", b'{"id": "01'])
def test_a_damaged_dataset_hides_no_other_and_can_be_deleted(embedded, content):
    sound, damaged = (embedded.client.upload(X).id for _ in range(2))
    embedded.store.datasets.folder.write(damaged, content)
    assert embedded.client.datasets()[0].id == sound
    assert_problem(embedded.http.get(f"/v1/datasets/{damaged}"), 500, "damaged")
    assert embedded.http.delete(f"/v1/datasets/{damaged}").status_code == 204
    assert not any(damaged in key for key in embedded.store.root.listing())
    assert_problem(embedded.http.delete(f"/v1/datasets/{damaged}"), 404)


def test_a_search_goes_through_every_page(embedded):
    ids = [embedded.client.upload(X, name=f"{name} of spleen").id for name in "xyxyx"]
    found, query = [], {"search": "SPLEEN x", "limit": 2}
    for _ in range(2):
        page = embedded.http.get("/v1/datasets", params=query).json()
        found += [item["id"] for item in page["items"]]
        query["before"] = page["next"]
    assert (found, page["next"]) == (ids[::-2], None)


@pytest.fixture
def store(tmp_path):
    (store := open_store(str(tmp_path / "store"))).mark()
    return store


def stored(store, matrix=X):
    path = store.root.path.with_name("data")
    with path.open("wb") as file:
        (scipy.sparse.save_npz if scipy.sparse.issparse(matrix) else np.save)(file, matrix)
    file = ReceivedFile(path, "data")
    return Upload(store, ingest(Settings(store=str(store.root.path)), new_id(), file).id), file


def record_job(store, upload):
    store.active.write(f"{(id := new_id())}.1", b"")
    record = JobRecord(dataset=upload.info.id, name="data", created=datetime.now(UTC), key=None)
    store.jobs.write(id, record)


def test_of_two_servers_that_read_one_upload_the_first_keeps_it(store):
    (first, file), (second, _) = stored(store), stored(store)
    key = UploadKey.of("a key", file)
    assert key.settle(store, first.info) == key.settle(store, second.info) == first.info
    assert not any(second.info.id in name for name in store.root.listing())


def test_a_deleted_dataset_is_not_found_by_one_who_had_opened_it(store):
    upload, _ = stored(store)
    delete_dataset(store, upload.info.id)
    for use in (lambda: upload.features, upload.claim):
        with pytest.raises(NotFoundError):
            use()
    assert not any(upload.info.id in key for key in store.root.listing())


@pytest.mark.parametrize("looks_before_the_job", [1, 2])
def test_a_job_or_a_deletion_gives_way(store, monkeypatch, looks_before_the_job):
    (upload, _), looks, refusals = stored(store), [], []

    def look_and_be_overtaken(self, active_jobs=Catalogue.active_jobs):
        looks.append(active_jobs(self))
        if len(looks) == looks_before_the_job:
            record_job(store, upload)
            try:
                upload.claim()
            except ConflictError:
                refusals.append("job")
        return looks[-1]

    monkeypatch.setattr(Catalogue, "active_jobs", look_and_be_overtaken)
    try:
        delete_dataset(store, upload.info.id)
    except ConflictError:
        refusals.append("deletion")
        upload.claim()
    assert refusals == [{1: "deletion", 2: "job"}[looks_before_the_job]]


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_large_matrix_is_mapped_and_verified(store, monkeypatch, form):
    monkeypatch.setattr(datasets, "_MOST_HELD_BYTES", 2000)
    monkeypatch.setattr("tsnemble.store.folder._CHUNK_BYTES", 900)
    upload, _ = stored(store, form(X))
    features = upload.features
    np.testing.assert_array_equal(features @ np.eye(6), X)
    for array in [features] if form is np.asarray else [features.data, features.indices]:
        while isinstance(array.base, np.ndarray):
            array = array.base
        assert isinstance(array, np.memmap)

    folder = store.data / upload.info.id
    chunk = next(key for key in folder.listing() if key.startswith(("features/c", "data/c")))
    folder.write(chunk, folder.read(chunk)[::-1])
    with pytest.raises(CorruptError):
        _ = upload.features
