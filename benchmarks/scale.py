"""The time and peak memory of one default ensemble, beside the estimate that admits it.

python -m benchmarks.scale [ROWS [COLUMNS]]
"""

import sys
import time

from benchmarks.data import fashion
from benchmarks.fit_one import peak_gib
from tsnemble import EnsembleTSNE
from tsnemble.params import EnsembleParams
from tsnemble.pipeline.limits import task_bytes


def main(rows=5_000_000, columns=30):
    X = fashion(rows)[:, :columns].copy()
    estimate = task_bytes(EnsembleParams().resolve(*X.shape), X.shape, X.size, X.nbytes, None)
    began = time.perf_counter()
    result = EnsembleTSNE(random_state=0).fit(X).result_
    print(f"{time.perf_counter() - began:.0f} s and {peak_gib():.1f} GiB")
    print(f"A worker's largest task is estimated at {estimate / 2**30:.1f} GiB.")
    print(result.scores.head(4))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
