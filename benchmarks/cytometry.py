"""How well the default map of an FCS file keeps its manual gates together.

python benchmarks/cytometry.py GATES.csv FILE.fcs ...

The gates are a name for each event, in the events' order.
"""

import argparse

from sklearn.neighbors import NearestNeighbors

import tsnemble


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gates")
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()
    for file in args.files:
        events = tsnemble.read(file, labels_file=args.gates)
        result = tsnemble.EnsembleTSNE(random_state=0).fit(events).result_
        nearest = NearestNeighbors(n_neighbors=10).fit(result.embedding).kneighbors()[1]
        own = (events.labels[nearest] == events.labels[:, None]).mean()
        print(f"{file}: {own:.1%} in their own gate.", result.manifest["data"]["preprocessing"])


if __name__ == "__main__":
    main()
