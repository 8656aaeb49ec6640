"""Place 1,000 held-out MNIST rows on a map of the rest: `transform.py DATA_FOLDER`.

Ours beside openTSNE's, judged by a 10-nearest-neighbour classifier on the map.
"""

import subprocess
import sys
import time

import data
import numpy as np
from sklearn.neighbors import KNeighborsClassifier


def trial(tool, folder):
    X, labels = data.load("mnist6k", folder)
    new, known = np.split(np.random.default_rng(0).permutation(len(X)), [1000])
    if tool == "openTSNE":
        from openTSNE import TSNE

        model = Y = TSNE(n_jobs=-1, random_state=0).fit(X[known])
    else:
        from tsnemble import TSNE

        model = TSNE(random_state=0).fit(X[known])
        Y = model.embedding_
    model.transform(X[new[:20]])
    began = time.perf_counter()
    places = model.transform(X[new])
    seconds = time.perf_counter() - began
    accuracy = KNeighborsClassifier(10).fit(Y, labels[known]).score(places, labels[new])
    print(f"{tool}: {seconds:.3f} s, accuracy {accuracy:.1%}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        trial(sys.argv[2], sys.argv[1])
    else:
        from peers import peers_python

        for python, tool in [(peers_python(), "openTSNE"), (sys.executable, "tsnemble")]:
            subprocess.run([python, __file__, sys.argv[1], tool], check=True)
