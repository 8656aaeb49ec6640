"""Files as instruments and pipelines write them, made from their published layouts."""

import gzip

import h5py
import numpy as np
import pandas as pd
import scipy.sparse

from tests.readers.test_formats import matrix_market


def barcodes(count, seed=0):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("ACGT"), 16)) + "-1" for _ in range(count)]


def cell_counts(cells=300, genes=400, types=3, seed=0):
    """Counts of cell types with markers of their own, over a tenfold range of depth."""
    profiles = np.tile(np.random.default_rng(0).lognormal(0, 1, genes), (types, 1))
    for kind in range(types):
        profiles[kind, 30 * kind : 30 * (kind + 1)] *= 6
    rng, kinds = np.random.default_rng(seed), np.arange(cells) % types
    means = profiles[kinds] / profiles[kinds].sum(axis=1, keepdims=True)
    counts = rng.poisson(means * 1000 * 10 ** rng.random((cells, 1)))
    return pd.DataFrame(counts, barcodes(cells, seed), [f"G{i}" for i in range(genes)]), kinds


def feature_table(counts):
    names = counts.columns
    types = ["Antibody Capture" if name.startswith("AB") else "Gene Expression" for name in names]
    return pd.DataFrame(
        {"id": [f"ENSG{i:011}" for i in range(len(names))], "name": names, "type": types}
    )


def write_10x_folder(folder, counts, old=False):
    folder.mkdir(parents=True)
    genes, pack, end = feature_table(counts), bytes if old else gzip.compress, "" if old else ".gz"
    files = {
        "matrix.mtx": matrix_market(scipy.sparse.csc_array(counts.T)),
        "barcodes.tsv": "\n".join(counts.index).encode(),
        "genes.tsv" if old else "features.tsv": genes.iloc[:, : 3 - old]
        .to_csv(sep="\t", header=False, index=False)
        .encode(),
    }
    for name, content in files.items():
        (folder / (name + end)).write_bytes(pack(content))
    return folder


def write_10x_h5(path, counts, old=False, genomes=("hg19",)):
    genes, matrix = feature_table(counts), scipy.sparse.csr_array(counts.to_numpy()[:, ::-1])
    places = (
        ["genes", "gene_names"]
        if old
        else [f"features/{x}" for x in ("id", "name", "feature_type")]
    )
    with h5py.File(path, "w") as root:
        for name in genomes if old else ["matrix"]:
            group = root.create_group(name)
            backwards = matrix.shape[1] - 1 - matrix.indices.astype(np.int64)
            parts = matrix.data.astype(np.int32), backwards, matrix.indptr, counts.shape[::-1]
            style = {"compression": "gzip", "shuffle": True, "chunks": (999,), "maxshape": (None,)}
            for key, values in zip(("data", "indices", "indptr", "shape"), parts, strict=True):
                group.create_dataset(key, data=values, **style)
            group["barcodes"] = np.array(counts.index, "S")
            for place, column in zip(places, genes, strict=False):
                group[place] = np.array(genes[column], "S")
    return path


def fcs(events, markers=None, version="3.1", dtype="<f4", **keywords):
    """The bytes of an FCS file with the columns of the frame `events` as its detectors."""
    values = events.to_numpy().astype(dtype)
    text = {
        "$BYTEORD": "1,2,3,4" if dtype[0] == "<" else "4,3,2,1",
        "$DATATYPE": {"f4": "F", "f8": "D"}.get(dtype[1:], "I"),
        "$MODE": "L",
        "$NEXTDATA": 0,
        "$PAR": events.shape[1],
        "$TOT": len(events),
    }
    for n, name in enumerate(events, 1):
        top = 1024 if values.dtype.kind == "u" else 2**18
        text |= {f"$P{n}N": name, f"$P{n}B": 8 * values.itemsize, f"$P{n}E": "0,0", f"$P{n}R": top}
        text |= {f"$P{n}S": markers[name]} if name in (markers or {}) else {}
    start, stop = 4096, 4095 + values.nbytes
    if version != "2.0":
        text |= {"$BEGINDATA": start, "$ENDDATA": stop}
        text |= dict.fromkeys(["$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT"], 0)
    text |= {key if key == "SPILL" else f"${key}": value for key, value in keywords.items()}
    segment = "".join(f"|{key}|{value}" for key, value in text.items()).encode() + b"|"
    offsets = "".join(f"{x:>8}" for x in (58, 57 + len(segment), start, stop, 0, 0))
    return (f"FCS{version}    {offsets}".encode() + segment).ljust(start) + values.tobytes()


DETECTORS = ["FITC-A", "PE-A", "APC-A", "BV421-A"]
MARKERS = dict(zip(DETECTORS, ["CD3", "CD19", "CD14", "CD56"], strict=True))
SPILLOVER = np.array([[1, 0.3, 0, 0.05], [0.1, 1, 0.2, 0], [0, 0.05, 1, 0], [0.15, 0, 0, 1]])


def spill_keyword(matrix=SPILLOVER):
    return ",".join(map(str, [4, *DETECTORS, *matrix.ravel()]))


def stained(count=400, seed=0):
    """The true signals of four populations, each bright in one marker."""
    rng, kinds = np.random.default_rng(seed), np.arange(count) % 4
    signals = rng.normal(50, 60, (count, 4)) + np.eye(4)[kinds] * rng.lognormal(9, 0.3, (count, 1))
    return signals, kinds


def acquired(values):
    """With the channels that a flow cytometer adds."""
    rng, count = np.random.default_rng(1), len(values)
    scatter = {name: rng.normal(9e4, 2e4, count) for name in ("FSC-A", "SSC-H")}
    clock = {"Time": np.sort(rng.uniform(0, 6e4, count)), "Event #": np.arange(count)}
    return pd.DataFrame(scatter | dict(zip(DETECTORS, values.T, strict=True)) | clock)
