"""What the store promises: on a disk, on one with no hard links, and on a local S3 server."""

import errno
import os
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import numpy as np
import pytest
import zarr
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from tests.service.cluster import aws_variables
from tsnemble.errors import CorruptError, StoreError
from tsnemble.service.catalogue import Catalogue
from tsnemble.store import bucket as buckets
from tsnemble.store.folder import Folder

ERROR = """<?xml version="1.0" encoding="UTF-8"?>
<Error>
  <Code>{}</Code><Message>It&apos;s refused.</Message><AWSAccessKeyId>AKIA</AWSAccessKeyId>
</Error>"""
OPERATIONS = {
    "read": lambda folder: folder.read("key"),
    "write": lambda folder: folder.write("key", b"1"),
    "write_once": lambda folder: folder.write_once("key", b"1"),
    "remove": lambda folder: folder.remove("key"),
    "listing": lambda folder: folder.listing(),
}


class S3:
    """moto, one request at a time. `meddle` may change a request, or the status of its answer.

    The next requests are answered with `errors`, each a status and S3's code.
    """

    def __init__(self):
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.requests, self.meddle, self.errors = [], None, []

    def __call__(self, request, respond):
        self.requests.append(f"{request['REQUEST_METHOD']} {request['QUERY_STRING']}")
        if self.errors:
            status, code = self.errors.pop()
            request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            respond(status, [])
            return [ERROR.format(code).encode()]
        if self.meddle and "HTTP_IF_NONE_MATCH" in request and (status := self.meddle(request)):
            respond(status, [])
            return [b""]
        return self._moto(request, respond)

    def perform(self, request):
        list(self._moto(request, lambda *_: None))


@pytest.fixture(scope="module")
def server():
    server = make_server("127.0.0.1", 0, S3())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    httpx.put(f"http://127.0.0.1:{server.port}/lab", trust_env=False).raise_for_status()
    yield server
    server.shutdown()


@pytest.fixture
def bucket(server, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in aws_variables(server.port).items():
        monkeypatch.setenv(name, value)
    server.app.requests, server.app.meddle, server.app.errors = [], None, []
    return Folder.at(f"s3://lab/{secrets.token_hex(4)}")


@pytest.fixture
def disk(tmp_path):
    return Folder.at(tmp_path)


@pytest.fixture
def exfat(disk, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    return disk


@pytest.fixture(params=["disk", "exfat", "bucket"])
def folder(request):
    return request.getfixturevalue(request.param) / "inner"


def test_of_overlapping_writers_one_wins_and_all_agree(folder):
    contents, together = [bytes([writer]) * 50_000 for writer in range(8)], threading.Barrier(8)

    def write(key, content):
        together.wait()
        return folder.write_once(key, content)

    with ThreadPoolExecutor(8) as pool:
        for key in "abcde":
            assert set(pool.map(write, key * 8, contents)) == {folder.read(key)} <= set(contents)
    assert sorted(folder.listing()) == list("abcde")


def test_a_listing_holds_its_own_folder_and_notices_each_change(folder):
    assert (folder.listing(), folder.read("none"), folder.remove("none")) == ([], None, None)
    for key in ("repeat-1/a", "repeat-1/deep/b", "repeat-10/a"):
        folder.write(key, b"0")
    before = (folder / "repeat-1").versions()
    folder.write("repeat-1/a", b"1")
    after = (folder / "repeat-1").versions()
    assert {key: tag == before[key] for key, tag in after.items()} == {"a": False, "deep/b": True}
    (folder / "repeat-1").remove_all()
    assert folder.listing() == ["repeat-10/a"]


def test_arrays_come_back_as_written_and_a_lost_chunk_is_an_error(folder, monkeypatch):
    monkeypatch.setattr("tsnemble.store.folder._CHUNK_BYTES", 100)
    arrays = {
        "zeros": np.zeros(70, int),
        "map": np.asfortranarray(np.arange(90, dtype=np.float32).reshape(30, 3)),
        "names": np.array(["é", "", "a b"], object),
        "none": np.empty((0, 2)),
    }
    folder.write_arrays(arrays)
    for name, values in arrays.items():
        np.testing.assert_array_equal(folder.read_array(name), values, strict=True)
    if folder.path:
        np.testing.assert_array_equal(zarr.open_group(folder.path, mode="r")["map"], arrays["map"])
    folder.remove("zeros/c/1")
    with pytest.raises(CorruptError, match="c/1 is missing"):
        folder.read_array("zeros")


def test_what_other_programs_leave_in_a_folder_is_not_listed(folder):
    for name in (".DS_Store", "._20", ".nfs000001", ".snapshot/20", "20"):
        folder.write(name, b"")
    assert folder.listing() == ["20"]


def test_no_key_leads_out_of_the_store(disk):
    with pytest.raises(StoreError, match="outside"):
        (disk / "..").listing()


@pytest.mark.parametrize("url", ["gs://lab/maps", "file:///maps", "S3://lab"])
def test_another_kind_of_url_is_not_taken_for_a_folder(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreError, match="neither"):
        Folder.at(url, create=True)


def test_a_service_refuses_a_newer_store(disk):
    disk.write("service.json", b'{"format_version": 99}')
    with pytest.raises(StoreError, match="upgrade tsnemble"):
        Catalogue(disk).mark()


def test_s3_lists_and_deletes_past_a_thousand_keys(bucket):
    backend = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    bucket.write("0", b"")
    for key in range(1, 1002):
        backend.put_object("lab", f"{bucket.objects._s3.prefix}/{key}", b"")
    assert sorted(map(int, bucket.listing())) == list(range(1002))
    bucket.remove_all()
    assert bucket.listing() == []


def test_a_chunk_goes_to_s3_whole_so_that_no_parts_can_be_left(bucket, server):
    bucket.write_arrays({"large": np.zeros(2**20)})
    assert {request.strip() for request in server.app.requests} == {"PUT"}


def test_s3_refusing_a_write_that_overlaps_another_request_is_no_loss(bucket, server):
    statuses = ["409 Conflict"] * 2
    server.app.meddle = lambda request: statuses and statuses.pop()
    assert bucket.write_once("key", b"ours") == bucket.read("key") == b"ours"


def test_s3_refusing_the_retry_of_a_write_that_went_through_is_no_loss(bucket, server):
    def lose_the_answer(request):
        server.app.meddle = None
        server.app.perform(request)
        return "500 Internal Server Error"

    server.app.meddle = lose_the_answer
    assert bucket.write_once("key", b"ours") == b"ours"
    assert bucket.write_once("key", b"later") == b"ours"


def test_an_s3_server_that_ignores_conditions_is_refused(bucket, server):
    Catalogue(bucket).mark()
    server.app.meddle = lambda request: request.__delitem__("HTTP_IF_NONE_MATCH")
    with pytest.raises(StoreError, match="ignores If-None-Match"):
        Catalogue(bucket).mark()


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize(
    "error", [("403 Forbidden", "SignatureDoesNotMatch"), ("404 Not Found", "NoSuchBucket")]
)
def test_an_error_from_s3_gives_its_cause(bucket, server, operation, error):
    server.app.errors = [error]
    with pytest.raises(StoreError, match=f"{error[0]}: {error[1]}: It's refused.$"):
        OPERATIONS[operation](bucket)


@pytest.fixture
def pauses(monkeypatch):
    """Time passes only in the waits between tries, which are listed instead of waited for."""
    pauses = []
    backoff = dict.fromkeys(("init_backoff", "max_backoff"), timedelta(milliseconds=1))
    monkeypatch.setitem(buckets._RETRIES, "backoff", backoff | {"base": 2})
    monkeypatch.setattr(time, "sleep", pauses.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(pauses))
    return pauses


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize(
    "error", [("503 Slow Down", "SlowDown"), ("429 Too Many Requests", "TooManyRequests")]
)
def test_s3_that_throttles_is_waited_for(pauses, bucket, server, operation, error):
    server.app.errors = [error] * 30
    OPERATIONS[operation](bucket)
    assert server.app.errors == []


def test_s3_that_never_stops_throttling_is_given_up_after_two_minutes(pauses, bucket, server):
    server.app.errors = [("503 Slow Down", "SlowDown")] * 10_000
    with pytest.raises(StoreError, match="SlowDown"):
        bucket.read("key")
    assert 120 <= sum(pauses) <= 130


def test_the_markers_that_stand_for_folders_in_s3_are_no_keys(bucket, server):
    backend, leases = s3_backends[DEFAULT_ACCOUNT_ID]["aws"], bucket / "leases"
    bucket.write("leases/empty", b"")
    bucket.write("leases/full/a", b"1")
    for marker in ("", "leases/", "leases/full/", "leases/emptied/"):
        backend.put_object("lab", f"{bucket.objects._s3.prefix}/{marker}", b"")
    assert sorted(bucket.listing()) == ["leases/empty", "leases/full/a"]
    server.app.requests.clear()
    assert sorted(leases.listing()) == ["empty", "full/a"]
    assert len(server.app.requests) == 2  # the empty object is not read again
    leases.remove_all()
    assert bucket.listing() == []
