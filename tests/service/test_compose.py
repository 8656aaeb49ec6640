"""docker-compose.yml and the Dockerfile. test_contract.py runs the services that they describe."""

import json
import shlex

from tests.service.compose import ROOT, compose_config


def test_compose_requires_a_token(tmp_path):
    for dotenv in ("", "TSNEMBLE_TOKEN=\n"):
        refused = compose_config(tmp_path, dotenv)
        assert refused.returncode
        assert "TSNEMBLE_TOKEN" in refused.stderr


def test_only_the_api_is_published_and_only_on_loopback(tmp_path):
    dotenv = "TSNEMBLE_TOKEN=secret\nTSNEMBLE_MAX_ROWS=9\n"
    services = json.loads(compose_config(tmp_path, dotenv).stdout)["services"]
    published = {name: s["ports"] for name, s in services.items() if "ports" in s}
    assert [(name, port["host_ip"]) for name in published for port in published[name]] == [
        ("api", "127.0.0.1")
    ]
    assert all("healthcheck" in service for service in services.values())
    api, worker = services["api"], services["worker"]
    assert api["volumes"] == worker["volumes"]
    assert api["environment"]["TSNEMBLE_MAX_ROWS"] == "9"
    assert "container_name" not in worker  # which would bar --scale


def test_the_image_copies_what_is_there_and_does_not_run_as_root():
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    steps = [shlex.split(line) for line in lines if line.startswith(("COPY", "USER"))]
    sources = {source for kind, *paths in steps if kind == "COPY" for source in paths[:-1]}
    ignore = (ROOT / ".dockerignore").read_text().splitlines()
    assert sources == {line[1:] for line in ignore if line.startswith("!")}
    assert all((ROOT / source).exists() for source in sources)
    assert steps[-1] == ["USER", "10001"]
