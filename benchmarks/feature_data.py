"""Simulated data of one size for `features.py`, as arrays and as files."""

from functools import cache, cached_property

import anndata
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from benchmarks import data
from tests.readers import instruments

WRITERS = {
    "npy": lambda rows, path: np.save(path, rows.X),
    "npz": lambda rows, path: np.savez(path, X=rows.X, labels=rows.labels),
    "sparse.npz": lambda rows, path: scipy.sparse.save_npz(path, rows.genes, compressed=False),
    "csv": lambda rows, path: rows.frame.to_csv(path),
    "tsv.gz": lambda rows, path: rows.frame.to_csv(
        path, sep="\t", compression={"method": "gzip", "compresslevel": 1}
    ),
    "xlsx": lambda rows, path: rows.frame.to_excel(path),
    "parquet": lambda rows, path: rows.frame.to_parquet(path),
    "mtx": lambda rows, path: scipy.io.mmwrite(path, rows.X),
    "h5ad": lambda rows, path: anndata.AnnData(
        rows.genes, rows.frame[["cell_type"]], obsm={"X_pca": rows.X}
    ).write_h5ad(path),
    "10x.h5": lambda rows, path: instruments.write_10x_h5(path, rows.count_table()),
    "fcs": lambda rows, path: path.write_bytes(
        instruments.fcs(pd.DataFrame(rows.intensities).add_prefix("CD"))
    ),
}


class Rows:
    """`X` is 50 components of the `genes`. Each other matrix is a property."""

    def __init__(self, count, folder):
        self.genes, self.X, self.labels = data.cells(count)
        self.folder, self.file, self.saved = folder, cache(self._file), cache(self._saved)
        self.new = self.X[::2] + np.float32(0.05)
        self.other_labels = np.char.add(self.labels, np.where(self.X[:, 5] > 0, " a", " b"))

    @cached_property
    def counts(self):
        """What `genes` was made from, since the least count in a cell is 1."""
        counts = self.genes.expm1()
        least = np.minimum.reduceat(counts.data, counts.indptr[:-1])
        counts.data = np.rint(counts.data / np.repeat(least, np.diff(counts.indptr)))
        return counts

    @cached_property
    def intensities(self):
        return 150 * np.sinh(self.X[:, :30] / self.X[:, 0].std() + 2)

    @cached_property
    def filled(self):
        """With netCDF's mark for a missing value in one place."""
        filled = self.X.copy()
        filled[77, 3] = 9.97e36
        return filled

    @cached_property
    def embeddings(self, width=768, topics=200, depth=256):
        """Like a language model's: topics of unequal size, a slowly falling spectrum, an offset."""
        rng, count = np.random.default_rng(1), len(self.X)
        axes = np.linalg.qr(rng.normal(size=(width, depth)))[0] / np.arange(1, depth + 1) ** 0.5
        centres = rng.standard_normal((topics, depth), np.float32)
        kinds = rng.choice(topics, count, p=rng.dirichlet(np.full(topics, 1.5)))
        meanings = centres[kinds] + 0.7 * rng.standard_normal((count, depth), np.float32)
        noise = 0.03 * rng.standard_normal((count, width), np.float32)
        return meanings @ axes.T.astype(np.float32) + noise + 0.05

    @cached_property
    def frame(self):
        ids = pd.Index([f"cell-{row}" for row in range(len(self.X))], name="id")
        return pd.DataFrame(self.X, ids).add_prefix("PC").assign(cell_type=self.labels)

    def count_table(self):
        counts = self.counts.minimum(255).astype(np.uint8).toarray()
        return pd.DataFrame(counts, instruments.barcodes(len(counts))).add_prefix("G")

    def _file(self, form):
        WRITERS[form](self, path := self.folder / f"cells.{form}")
        return path

    def _saved(self, name):
        """The array of this name, in a file of its own."""
        if scipy.sparse.issparse(array := getattr(self, name)):
            scipy.sparse.save_npz(path := self.folder / f"{name}.npz", array, compressed=False)
        elif array.ndim == 1:
            pd.DataFrame({"label": array}).to_csv(path := self.folder / f"{name}.csv", index=False)
        else:
            np.save(path := self.folder / f"{name}.npy", array)
        return path
