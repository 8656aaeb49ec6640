"""What a browser keeps in the token's place, and the token that a server makes for itself."""

import re
import sys
import time
from pathlib import Path

import httpx
import pytest
from fastapi import Request
from pydantic import SecretStr

from tests.service.cluster import Cluster, until
from tests.service.conftest import X, assert_problem
from tsnemble import Client
from tsnemble.sdk import local_token
from tsnemble_api.sessions import Sessions

# As on macOS and Windows, where a socket's owner is unknown and the registry may say anything.
ELSEWHERE = """
import mimetypes, pathlib, webbrowser, tsnemble.cli, tsnemble_api.peers
tsnemble_api.peers.ARE_KNOWN = False
for suffix in (".js", ".css", ".html"):
    mimetypes.add_type("text/plain", suffix)
webbrowser.open = pathlib.Path("opened").write_text
tsnemble.cli.main()
"""


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture(scope="module")
def job(embedded):
    return f"/v1/jobs/{embedded.client.embed(X).wait(120).id}"


@pytest.fixture
def browser(embedded):
    """It holds the cookie, and has the `key`."""
    with httpx.Client(base_url=embedded.url, trust_env=False, timeout=120) as browser:
        browser.key = browser.post("/v1/session", headers=bearer(embedded.token)).json()["key"]
        yield browser


def test_the_cookie_opens_a_jobs_downloads_and_nothing_else(browser, job):
    assert browser.get(f"{job}/maps/embedding").is_success
    (cookie,) = browser.cookies.values()
    for method, path in [
        *(("GET", path) for path in ("/v1/jobs", "/v1/jobs/", job, "/v1/datasets", "/metrics")),
        *(("POST", path) for path in ("/v1/jobs", "/v1/session", f"{job}/cancel")),
        ("DELETE", job),
    ]:
        assert_problem(browser.request(method, path), 401)
        assert_problem(browser.request(method, path, headers=bearer(cookie)), 401)


def test_the_key_stands_for_the_token_but_cannot_renew_itself(browser, embedded):
    assert embedded.token not in browser.key
    assert browser.get("/v1/jobs", headers=bearer(browser.key)).is_success
    assert_problem(browser.get("/v1/jobs", headers=bearer(f"x{browser.key}")), 401)
    assert_problem(browser.post("/v1/session", headers=bearer(browser.key)), 401)


def test_a_key_ends_with_the_week_or_with_the_token(browser, embedded, monkeypatch):
    headers = [(b"authorization", f"Bearer {browser.key}".encode())]
    request = Request({"type": "http", "method": "GET", "path": "/v1/jobs", "headers": headers})
    assert not Sessions(SecretStr("another")).admit(request)
    now = time.time()
    for days, admitted in ((6.9, True), (7.1, False)):
        monkeypatch.setattr("time.time", lambda days=days: now + days * 86_400)
        assert Sessions(SecretStr(embedded.token)).admit(request) is admitted


def test_after_signing_out_a_report_leads_to_the_page(browser, job):
    browser.delete("/v1/session", headers=bearer(browser.key)).raise_for_status()
    assert_problem(browser.get(f"{job}/report"), 401)
    answer = browser.get(f"{job}/report", headers={"Accept": "text/html"})
    assert answer.next_request.url == browser.base_url.join(f"/#report={job.split('/')[-1]}")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_hidden_from_scripts_and_keeps_to_tls(embedded, scheme):
    answer = embedded.http.post("/v1/session", headers={"Origin": f"{scheme}://lab.example"})
    embedded.http.cookies.clear()
    attributes = answer.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=lax"} <= set(attributes)
    assert ("Secure" in attributes) == (scheme == "https")


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.delenv("TSNEMBLE_TOKEN", raising=False)
    return tmp_path / "home"


def test_on_macos_and_windows_only_its_own_user_gets_in_and_the_page_loads(home, tmp_path):
    cluster = Cluster(tmp_path, token=None)

    def start():
        cluster.api = cluster.launch(
            sys.executable, "-c", ELSEWHERE, "serve", "--port", cluster.port
        )
        cluster.wait_for_api()

    cluster.start = start
    with cluster:
        assert_problem(cluster.http.get("/v1/jobs"), 401)
        for url in (cluster.url, f"http://localhost:{cluster.port}"):
            with Client(url) as client:
                assert client.jobs() == []

        (logged,) = cluster.logged("made a token")
        file = Path(logged["token_file"])
        page = file.with_name("sign-in.html")
        assert file.parent.stat().st_mode & 0o777 == 0o700
        assert file.read_text() not in (tmp_path / "log").read_text()
        assert until((tmp_path / "opened").read_text) == page.as_uri()
        assert re.findall('url=(.*)"', page.read_text()) == [
            f"{cluster.url}/#token={file.read_text()}"
        ]

        for path, kind in {
            "/": "text/html",
            "/page/page.js": "text/javascript",
            "/page/page.css": "text/css",
            "/swagger/swagger-ui-bundle.js": "text/javascript",
        }.items():
            assert cluster.http.get(path).headers["content-type"].startswith(kind)

        cluster.api.terminate()
        cluster.api.wait()
        assert not file.parent.exists()


def test_a_made_token_goes_only_to_its_servers_address_and_follows_a_restart(home):
    def sent_to(url):
        request = local_token.authorise(httpx.Request("GET", url))
        return request.url.host, request.headers.get("authorization")

    for token in ("first", "second"):
        with local_token.published(token, "http://127.0.0.1:8000"):
            assert sent_to("http://localhost:8000/v1/jobs") == ("127.0.0.1", f"Bearer {token}")
            assert sent_to("http://127.0.0.1:8001") == ("127.0.0.1", None)
            assert sent_to("https://127.0.0.1:8000") == ("127.0.0.1", None)
            assert sent_to("http://[::1]:8000") == ("::1", None)
    assert sent_to("http://localhost:8000") == ("localhost", None)
