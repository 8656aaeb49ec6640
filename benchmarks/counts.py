"""From a file of counts to its principal components, beside the same recipe in scanpy.

python benchmarks/counts.py [--cells 100000] [--genes 30000] [--repeats 3] [FORMAT ...]

Each tool runs in a process of its own, after a small file of the same format has loaded its
libraries and compiled its kernels. The memory is that process's peak in its first repeat.
"""

import argparse
import gzip
import multiprocessing
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse
from sklearn.neighbors import NearestNeighbors


def simulate(cells, genes, types=12):
    """Cell types that each change a twentieth of the genes, over a tenfold range of depth."""
    rng = np.random.default_rng(0)
    changes = rng.normal(0, 1.5, (types, genes)) * (rng.random((types, genes)) < 0.05)
    shares = rng.lognormal(0, 2, genes) * np.exp(changes)
    blocks = []
    for start in range(0, cells, 500):
        depths = (750 * 10 ** rng.random(min(500, cells - start))).astype(int)
        profile = shares[start // 500 % types]
        molecules = np.repeat(
            np.arange(genes), rng.multinomial(depths.sum(), profile / profile.sum())
        )
        owners = rng.permutation(np.repeat(np.arange(len(depths)), depths))
        entries = np.ones(len(owners), np.float32), (np.int32(owners), np.int32(molecules))
        blocks.append(scipy.sparse.csr_array(entries, (len(depths), genes)))
    return scipy.sparse.vstack(blocks, "csr")


def names(prefix, count):
    return [f"{prefix}{i}" for i in range(count)]


def write_h5ad(counts, path):
    import anndata

    anndata.AnnData(counts).write_h5ad(path)


def write_h5(counts, path):
    """As Cell Ranger does: gzipped, with 64-bit indices, and each cell's genes backwards."""
    cells, genes = counts.shape
    arrays = {
        "data": counts.data[::-1].astype(np.int32),
        "indices": counts.indices[::-1].astype(np.int64),
        "indptr": counts.nnz - counts.indptr[::-1].astype(np.int64),
    }
    with h5py.File(path, "w") as root:
        for name, values in arrays.items():
            chunks = (min(80_000, len(values)),)
            root.create_dataset(
                f"matrix/{name}", data=values, chunks=chunks, compression=1, shuffle=True
            )
        root["matrix/shape"], root["matrix/barcodes"] = (genes, cells), np.bytes_(names("c", cells))
        for key in ("id", "name", "genome"):
            root[f"matrix/features/{key}"] = np.bytes_(names("g", genes))
        root["matrix/features/feature_type"] = np.bytes_(["Gene Expression"] * genes)


def write_folder(counts, path):
    path.mkdir()
    scipy.io.mmwrite(plain := path / "matrix.mtx", counts.T.astype(np.int32))
    with plain.open("rb") as text, gzip.open(path / "matrix.mtx.gz", "wb", 1) as packed:
        shutil.copyfileobj(text, packed)
    plain.unlink()
    features = [f"{gene}\t{gene}\tGene Expression" for gene in names("g", counts.shape[1])]
    for name, lines in (("barcodes", names("c", counts.shape[0])), ("features", features)):
        (path / f"{name}.tsv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))


FORMATS = {
    "h5ad": (write_h5ad, "read_h5ad"),
    "h5": (write_h5, "read_10x_h5"),
    "folder": (write_folder, "read_10x_mtx"),
}


def by_scanpy(path):
    import scanpy

    adata = getattr(scanpy, FORMATS[path.suffix[1:]][1])(path)
    scanpy.pp.normalize_total(adata)
    scanpy.pp.log1p(adata)
    scanpy.pp.highly_variable_genes(adata, n_top_genes=2000)
    scanpy.pp.pca(adata, 50)
    return adata.obsm["X_pca"]


def by_tsnemble(path):
    from tsnemble.numerics.preprocessing.counts import Counts
    from tsnemble.numerics.threads import open_threads
    from tsnemble.readers.read import read_dataset

    with open_threads() as threads:
        return Counts.fit(read_dataset(path).features, None, threads)[1]


def measure(tool, small, large, repeats):
    tool(small)
    times, peaks = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        components = tool(large)
        times.append(time.perf_counter() - start)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
    neighbours = NearestNeighbors(n_neighbors=16).fit(components).kneighbors(components[:500])[1]
    return np.median(times), peaks[0], neighbours[:, 1:]


def write(path, cells, genes):
    FORMATS[path.suffix[1:]][0](counts := simulate(cells, genes), path)
    print(f"{path.name}: {counts.nnz:,} entries")


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--genes", type=int, default=30_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the files")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.formats or FORMATS:
            paths = {Path(args.keep or scratch, f"{n}.{name}"): n for n in (300, args.cells)}
            for path, cells in paths.items():
                if not path.exists():
                    apart(write, path, cells, args.genes)
            if not args.repeats:
                continue
            theirs, ours = (
                apart(measure, x, *paths, args.repeats) for x in (by_scanpy, by_tsnemble)
            )
            shared = np.mean(
                [np.isin(*pair).mean() for pair in zip(theirs[2], ours[2], strict=True)]
            )
            print(
                f"{name}: scanpy {theirs[0]:.1f} s, {theirs[1]:.2f} GiB; tsnemble {ours[0]:.1f} s, "
                f"{ours[1]:.2f} GiB; {shared:.1%} of 15 neighbours shared"
            )


if __name__ == "__main__":
    main()
