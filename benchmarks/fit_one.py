"""Time one tool on one array, in a process of its own: `fit_one.py TOOL X.npy OUT.npz OPTIONS`.

Each tool keeps its defaults, but for the cores, the seed and what OPTIONS (JSON) says.
"""

import json
import sys
import time

import numpy as np

# Enough to take the same code path as the timed run. The other tools compile nothing.
WARM_UP_ROWS = {"tsnemble": 40_000, "ensemble": 40_000, "tsne-h2pack": 12_000}


def make(tool, cores, options):
    """Return a function from data to named maps."""
    options = {"n_jobs": cores, "random_state": 0, **options}
    if tool == "openTSNE":
        from openTSNE import TSNE

        if options.get("n_components") == 3:
            options["negative_gradient_method"] = "bh"  # its FFT stops at two dimensions
        return lambda X: {"map": np.array(TSNE(**options).fit(X))}
    if tool == "PaCMAP":
        from pacmap import PaCMAP

        return lambda X: {"map": PaCMAP(random_state=0).fit_transform(X)}
    if tool == "DREAMS":
        from manifolds_rs import DREAMS

        return lambda X: {"map": DREAMS(seed=0).fit_transform(X)}
    if tool == "manifolds-rs":
        from manifolds_rs import TSNE

        return lambda X: {"map": TSNE(seed=0).fit_transform(X)}
    if tool == "UMAP":
        from umap import UMAP as TSNE
    elif tool == "ensemble":
        from tsnemble import EnsembleTSNE as TSNE
    elif tool == "tsnemble":
        from tsnemble import TSNE
    elif tool == "scikit-learn":
        from sklearn.manifold import TSNE
    elif tool == "scikit-learn-intelex":
        from sklearnex.manifold import TSNE
    else:
        from tsne_h2pack import TSNE
    return lambda X: {"map": TSNE(**options).fit_transform(X)}


def main(tool, source, target, options):
    X, options = np.load(source), json.loads(options)
    cores, runs = options.pop("cores"), options.pop("runs")
    if not runs:  # only the map is wanted
        np.savez(target, **make(tool, cores, options)(X))
        return
    make(tool, cores, options)(X[: WARM_UP_ROWS.get(tool, 300)])
    fit, seconds = make(tool, cores, options), []
    for _ in range(runs):
        began = time.perf_counter()
        maps = fit(X)
        seconds.append(time.perf_counter() - began)
        if sum(seconds) > 10:
            break
    np.savez(target, **maps)
    print(json.dumps({"seconds": float(np.median(seconds)), "peak_gib": peak_gib()}))


def peak_gib():
    """This process's own peak. `getrusage` would count the parent's too, on Linux."""
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 2**20


if __name__ == "__main__":
    main(*sys.argv[1:])
