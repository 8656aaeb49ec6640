"""The service's parts in this process, on a cluster's store, for tests that drive them by hand."""

from contextlib import suppress

import numpy as np
import pandas as pd

from tests.service.conftest import X
from tsnemble.errors import ServiceError
from tsnemble.sdk.models import EnsembleRequest
from tsnemble.service.admission import submit
from tsnemble.service.broker import CeleryQueue
from tsnemble.service.ingestion import ReceivedFile, ingest
from tsnemble.service.settings import Settings
from tsnemble.service.sweeper import Sweeper
from tsnemble.store.records import new_id


class Bench:
    def __init__(self, cluster):
        self.cluster, self.folder, self.store = cluster, cluster.folder, cluster.store
        self.settings = Settings(**cluster.settings)
        self.queue = CeleryQueue(self.settings)
        self.store.mark()

    def dataset(self, X=X, named=False):
        if named:
            pd.DataFrame(X).rename("cell{}".format).add_prefix("m").to_csv(
                path := self.folder / "X"
            )
        else:
            np.save(path := self.folder / "X.npy", X)
        return ingest(self.settings, new_id(), ReceivedFile(path, "X")).id

    def submit(self, dataset, key=None, **params):
        request = EnsembleRequest(kind="ensemble", dataset=dataset, params=params)
        return submit(self.store, self.settings, request, key)

    def job(self, X=X, **params):
        return self.submit(self.dataset(X), **params)

    def sweeper(self):
        return Sweeper(self.store, self.queue, self.settings)

    def reachable(self):
        with suppress(ServiceError):
            return self.queue.check() is None
