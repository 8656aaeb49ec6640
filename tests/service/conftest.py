import numpy as np
import pytest

from tests.service.cluster import Cluster
from tsnemble import EnsembleTSNE

QUICK = {"n_repeats": 3, "random_state": 0}


def blobs(rows=120, features=6):
    rng = np.random.default_rng(0)
    groups = np.arange(rows) % 3
    X = rng.normal(size=(rows, features)) + 6 * np.eye(3, features)[groups]
    return X, np.array(["a", "b", "c"], object)[groups]


X, LABELS = blobs()
ENDLESS = {"X": blobs(1500)[0], "max_iter": 1_000_000, "n_repeats": 200}


def assert_same_maps(result, expected):
    assert list(result.maps) == list(expected.maps)
    for name, points in expected.maps.items():
        np.testing.assert_array_equal(result.maps[name], points, name)
    np.testing.assert_array_equal(result.repeats, expected.repeats)


def assert_problem(response, status, words=""):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert words in response.json()["detail"]


@pytest.fixture(scope="session")
def expected():
    """The estimator's result. Computing it first also spares each worker the compiling."""
    return EnsembleTSNE(**QUICK).fit(X, LABELS).result_


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, expected):
    with Cluster(tmp_path_factory.mktemp("embedded"), n_jobs=2) as cluster:
        yield cluster
