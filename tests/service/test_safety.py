"""Who is let in, what is opened, and the limits."""

import io
import os
import socket
import subprocess
import sys

import h5py
import httpx
import numpy as np
import pytest
from click.testing import CliRunner

from tests.service.cluster import Cluster, free_port
from tests.service.conftest import X, assert_problem, blobs
from tsnemble import Client, InputError
from tsnemble.cli import tsnemble
from tsnemble.errors import QueueFullError, ServiceError
from tsnemble_api.peers import owner_of

LIMITS = {
    "max_upload_bytes": "100kB",
    "max_unpacked_bytes": "1MB",
    "max_rows": 500,
    "max_columns": 50,
    "max_matrix_bytes": 4 * 300**2,
    "max_memory_bytes": "1GB",
    "max_queued_jobs": 2,
}


@pytest.fixture(scope="module")
def tokenless(tmp_path_factory):
    """With small limits, and no worker, so that its jobs stay queued.

    It becomes ready only if it ignores the variables that other applications leave set.
    """
    folder = tmp_path_factory.mktemp("tokenless")
    others = {"WEB_CONCURRENCY": "4", "CELERY_BROKER_URL": f"redis://127.0.0.1:{free_port()}"}
    with Cluster(folder, 0, token=None, environment=others, **LIMITS) as cluster:
        yield cluster


def upload(cluster, save, values):
    content = io.BytesIO()
    save(content, values)
    return cluster.http.post("/v1/datasets", files={"file": ("data", content.getvalue())})


@pytest.mark.parametrize("token", [None, "", " \r"])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "lab.example"])
def test_serving_beyond_loopback_needs_a_token(host, token, tmp_path, monkeypatch):
    monkeypatch.setattr("uvicorn.run", lambda *_, **__: pytest.fail("it would have served"))
    arguments = ["serve", "--host", host, "--store", str(tmp_path)]
    outcome = CliRunner().invoke(tsnemble, arguments, env={"TSNEMBLE_TOKEN": token})
    assert "set TSNEMBLE_TOKEN" in str(outcome.exception)


def test_every_route_with_data_needs_the_token(embedded):
    public = {"/healthz", "/readyz", "/v1/service"}
    with httpx.Client(base_url=embedded.url) as stranger:
        paths = stranger.get("/openapi.json").json()["paths"]
        routes = [(method, path) for path in paths.keys() - public for method in paths[path]]
        assert len(routes) > 12
        for method, path in routes:
            for headers in (
                {},
                {"Authorization": "Bearer wrong"},
                {"Authorization": b"Bearer \xff"},
            ):
                assert_problem(stranger.request(method, path, headers=headers), 401)
        assert all(stranger.get(path).is_success for path in [*public, "/", "/docs"])
    with Client(embedded.url, "wrong") as client, pytest.raises(ServiceError, match="token"):
        client.jobs()


def test_the_client_reads_the_servers_variable(embedded, monkeypatch):
    monkeypatch.setenv("TSNEMBLE_TOKEN", embedded.token)
    with Client(embedded.url) as client:
        assert isinstance(client.jobs(), list)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.rebound.example:8000"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"X-Forwarded-For": "127.0.0.1"},
    ],
)
def test_with_no_token_another_origin_can_neither_submit_nor_read(tokenless, headers):
    assert_problem(tokenless.http.get("/v1/jobs", headers=headers), 403)
    assert_problem(tokenless.http.post("/v1/datasets", files={"file": b"1"}, headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "127.0.0.1"])
def test_with_no_token_the_servers_own_page_can(tokenless, host):
    answer = tokenless.http.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"})
    assert answer.is_success
    assert "access-control-allow-origin" not in answer.headers


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux names a socket's owner")


@on_linux
@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_with_no_token_another_user_of_the_machine_gets_nothing(tokenless):
    script = f"""
import encodings.idna, http.client, os
os.setuid(65534)
server = http.client.HTTPConnection("127.0.0.1", {tokenless.port})
server.request("GET", "/v1/datasets")
print(server.getresponse().status)
"""
    assert tokenless.http.get("/v1/datasets").is_success
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert other.stdout == "403\n"


def test_a_new_store_is_closed_to_other_users(tokenless):
    assert tokenless.store.root.path.stat().st_mode & 0o777 == 0o700


@on_linux
@pytest.mark.parametrize(
    ("listening", "called"), [("127.0.0.1",) * 2, ("::1",) * 2, ("127.0.0.1", "::ffff:127.0.0.1")]
)
def test_a_socket_has_its_owner_until_it_is_closed(listening, called):
    try:
        family = socket.AF_INET6 if ":" in listening else socket.AF_INET
        server = socket.create_server((listening, 0), family=family)
        client = socket.create_connection((called, server.getsockname()[1]))
    except OSError:
        pytest.skip("this machine has no IPv6")
    with server, server.accept()[0] as accepted:
        ends = accepted.getpeername()[:2], accepted.getsockname()[:2]
        assert owner_of(*ends) == os.geteuid()
        client.close()
        assert owner_of(*ends) is None


def test_a_port_that_is_taken_is_named_before_the_store_is_touched(tokenless, tmp_path):
    arguments = ["serve", "--port", str(tokenless.port), "--store", str(tmp_path / "store")]
    outcome = CliRunner().invoke(tsnemble, arguments)
    assert f"{tokenless.url} (Address already in use)" in str(outcome.exception)
    assert not (tmp_path / "store").exists()


def test_an_upload_is_never_unpickled_and_cannot_point_at_a_file(tokenless, tmp_path):
    assert_problem(upload(tokenless, np.save, X.astype(object)), 422, "pickled")

    def link(content, _):
        with h5py.File(tmp_path / "other.h5", "w") as other:
            other["X"] = X
        with h5py.File(content, "w") as file:
            file["X"] = h5py.ExternalLink(tmp_path / "other.h5", "X")

    assert_problem(upload(tokenless, link, None), 422, "link")
    named = tokenless.http.post("/v1/datasets", data={"file": str(tmp_path / "other.h5")})
    assert_problem(named, 422, "file")


def test_too_large_a_request_is_refused_whether_or_not_it_declares_its_size(tokenless):
    assert_problem(upload(tokenless, np.save, np.ones((500, 50))), 413, "MAX_UPLOAD_BYTES")
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="x"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    pieces = iter([start, *[b"1,2\n" * 1000] * 30, b"\r\n--b--\r\n"])
    assert_problem(tokenless.http.post("/v1/datasets", content=pieces, headers=headers), 413)
    assert_problem(tokenless.http.post("/v1/jobs", json={"kind": "x" * 10**5}), 413)
    with pytest.raises(InputError, match="MAX_UPLOAD_BYTES"):
        tokenless.client.embed(blobs(500, 50)[0])


@pytest.mark.parametrize(
    ("shape", "words"), [((501, 2), "501 rows"), ((9, 51), "51 columns"), ((500, 500), "unpacks")]
)
def test_too_much_data_is_refused(tokenless, shape, words):
    assert_problem(upload(tokenless, np.savez_compressed, np.eye(*shape)), 422, words)


def test_too_large_a_job_is_refused_and_its_upload_removed(tokenless):
    before = tokenless.client.datasets()
    with pytest.raises(InputError, match=r"MAX_MATRIX_BYTES.*landmark"):
        tokenless.client.ensemble(blobs(301)[0], consensus="full")
    assert tokenless.client.datasets() == before


def test_the_queue_has_a_limit(tokenless):
    data = tokenless.client.upload(X)
    first, second = tokenless.client.ensemble(data), tokenless.client.embed(data)
    with pytest.raises(QueueFullError, match="MAX_QUEUED_JOBS"):
        tokenless.client.embed(data)
    assert first.extend(1).last_status.state == "queued"  # it is in the queue already
    second.cancel()
    assert tokenless.client.embed(data).last_status.state == "queued"


def test_the_client_loads_nothing_heavy_and_the_api_no_numba():
    script = """
import sys
from tsnemble import Client
assert not {"numpy", "fastapi", "celery"} & set(sys.modules)
import tsnemble.sdk.packing, tsnemble.cli.remote, tsnemble.pipeline.validation, tsnemble_api.app
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
