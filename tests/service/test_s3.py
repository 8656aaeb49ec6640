"""A cluster whose store is a bucket on a local S3 server."""

import sys
from pathlib import Path

import httpx

from tests.service.cluster import Cluster, answers, aws_variables, free_port, until
from tests.service.conftest import LABELS, QUICK, X, assert_same_maps


def test_a_job_runs_on_s3(tmp_path, expected):
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    cluster = Cluster(tmp_path, 1, environment=aws_variables(port), store="s3://lab/maps", n_jobs=2)
    s3 = cluster.launch(
        Path(sys.executable).with_name("moto_server"), "-H", "127.0.0.1", "-p", port
    )
    try:
        until(lambda: answers(endpoint), pause=0.1)
        httpx.put(f"{endpoint}/lab").raise_for_status()
        with cluster:
            job = cluster.client.ensemble(X, LABELS, n_repeats=2, random_state=0)
            assert_same_maps(job.extend(QUICK["n_repeats"] - 2).result(180), expected)
            assert f"maps/runs/{job.id}/run.json" in httpx.get(f"{endpoint}/lab").text
            job.delete()
            until(lambda: job.id not in httpx.get(f"{endpoint}/lab").text, pause=0.5)

            cluster.kill(s3)
            assert cluster.http.get("/readyz").status_code == 503
    finally:
        cluster.kill(s3)
