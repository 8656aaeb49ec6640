"""The server behind nginx, with TLS and under a path."""

import ssl

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.conftest import LABELS, QUICK, X, assert_same_maps
from tests.service.nginx import nginx
from tests.service.tools import tool
from tsnemble import Client
from tsnemble.errors import ServiceError


@pytest.fixture(scope="module")
def proxy(embedded):
    with nginx(embedded) as (url, authority), pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", authority)
        yield url, authority


@pytest.fixture(scope="module")
def client(proxy, embedded):
    with Client(proxy[0], embedded.token) as client:
        yield client


@pytest.fixture(scope="module")
def job(client):
    return client.ensemble(X, LABELS, **QUICK)


def test_the_client_runs_a_job_and_sends_more_than_nginx_takes_by_default(client, job, expected):
    assert_same_maps(job.result(120), expected)
    assert client.upload(np.random.default_rng(0).random((100, 5000))).features == 5000


def test_a_certificate_that_is_not_trusted_is_named(proxy, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with Client(proxy[0], patience=0) as client, pytest.raises(ServiceError, match="CERTIFICATE"):
        client.about()


def test_a_location_and_a_redirect_stay_under_the_path(proxy, embedded):
    url, authority = proxy
    trust = ssl.create_default_context(cafile=authority)
    with httpx.Client(
        base_url=url, headers=embedded.http.headers, verify=trust, timeout=120
    ) as web:

        def located(answer):
            return str(answer.url.join(answer.headers["location"]))

        table = "\n".join(",".join(map(str, row)) for row in X)
        data = web.post("v1/datasets", files={"file": ("x.csv", table)})
        assert located(data) == f"{url}/v1/datasets/{data.json()['id']}"
        job = web.post("v1/jobs", json={"kind": "embedding", "dataset": data.json()["id"]})
        assert located(job) == f"{url}/v1/jobs/{job.json()['id']}"
        assert located(web.get("v1/jobs/?limit=1")) == f"{url}/v1/jobs?limit=1"
        assert located(web.get("docs/")) == f"{url}/docs"


def test_a_browser_uses_the_docs_and_reloads_a_report(proxy, embedded, job):
    url, asked = proxy[0], []
    job.wait(120)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"))
        page = browser.new_page(ignore_https_errors=True)
        page.set_default_timeout(120_000)
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{url}/docs")
        page.get_by_text("/healthz").click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"{url}/healthz") as answer:
            page.get_by_role("button", name="Execute").click()
        assert answer.value.ok

        sign_in = (
            "t => fetch('v1/session', {method: 'POST', headers: {Authorization: `Bearer ${t}`}})"
        )
        page.evaluate(sign_in, embedded.token)
        (cookie,) = page.context.cookies()
        assert (cookie["path"], cookie["secure"]) == ("/tsnemble/v1", True)
        page.goto(f"{url}/v1/jobs/{job.id}/report")
        assert page.reload().ok
        expect(page.locator("canvas").first).to_be_visible(timeout=60_000)
    assert [x for x in asked if not x.startswith((f"{url}/", "data:", "blob:"))] == []
