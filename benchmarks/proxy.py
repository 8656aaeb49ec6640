"""A job with a 200 MB upload, through nginx with TLS and a path prefix.

    python -m benchmarks.proxy

nginx gets the configuration in docs/deployment.md. The data has few rows and many columns, so that
the job itself is cheap.
"""

import os
import time
from tempfile import TemporaryDirectory

import numpy as np

from tests.service.cluster import Cluster
from tests.service.nginx import nginx
from tsnemble import Client, EnsembleTSNE
from tsnemble.errors import ServiceError

PARAMS = {"n_repeats": 3, "random_state": 0}


def main():
    X = np.random.default_rng(0).standard_normal((500, 100_000), np.float32)
    groups = np.arange(len(X)) % 4
    X[:, :5000] += groups[:, None]
    expected = EnsembleTSNE(**PARAMS).fit(X, groups).result_

    with TemporaryDirectory() as folder, Cluster(folder) as cluster, nginx(cluster) as (url, trust):
        os.environ["SSL_CERT_FILE"] = trust
        with Client(url, cluster.token, patience=0) as client:
            began = time.perf_counter()
            data = client.upload(X, groups)
            uploaded = time.perf_counter()
            result = client.ensemble(data, **PARAMS).result()
        print(f"{X.nbytes / 1e6:.0f} MB to {url}: sent and stored in {uploaded - began:.1f} s.")
        print(f"The result was back {time.perf_counter() - uploaded:.1f} s later.")
        np.testing.assert_array_equal(result.embedding, expected.embedding)
        print("Its map is the estimator's, to the bit.")

        with Client(url, "wrong", patience=0) as client:
            try:
                client.upload(X)
            except ServiceError as error:
                print(f"With a wrong token: {error}")


if __name__ == "__main__":
    main()
