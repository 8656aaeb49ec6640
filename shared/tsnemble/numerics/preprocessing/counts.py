"""The usual recipe for single-cell counts: equal totals, log, variable genes, principal components.

It is scanpy's `normalize_total`, `log1p`, `highly_variable_genes(n_top_genes=2000)` and `pca`, with
their defaults. The counts are only read, block by block, so they may be larger than the memory.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse

from tsnemble.dataset import Matrix
from tsnemble.errors import InputError
from tsnemble.numerics.arrays import Doubles, Floats, Ints, kernel
from tsnemble.numerics.threads import Block, Threads, blocks, blocks_holding
from tsnemble.params import COUNTS_COMPONENTS, COUNTS_GENES

_BINS = 20
_ENTRIES_PER_BLOCK = 2**21
_BLOCKS_AT_ONCE = 8
_TILE = 48  # rows of the covariance that stay in the cache while all the cells pass by

Sparse: TypeAlias = scipy.sparse.csr_array


@dataclass(frozen=True, eq=False)
class Counts:
    """x ↦ (log(1 + total · x / Σx)[genes] − centre) · axes."""

    total: float
    rarity: Doubles  # of every gene: −ln of its mean share of a cell's counts
    genes: Ints
    centre: Doubles
    axes: Doubles

    @classmethod
    def fit(cls, counts: Matrix, components: int | None, threads: Threads) -> tuple[Self, Doubles]:
        """Return the recipe, and the components of these cells."""
        totals, mean, variance = _survey(counts, threads)
        if not variance.any():
            raise InputError("Scaled to the same total, all rows are the same.")
        total = float(np.median(totals[totals > 0]))
        most = max(COUNTS_GENES, components or 0)
        genes = _variable_genes(total * mean, total**2 * variance, most)
        logs = _Logs(counts, totals / total, genes)
        count = components or max(1, min(COUNTS_COMPONENTS, len(genes) - 1, len(totals) - 1))
        rarity = -np.log(mean + 1 / totals.sum())
        recipe = cls(total, rarity, genes, *_principal_axes(logs, count, threads))
        return recipe, recipe._project(logs, threads)

    def apply(self, rows: Matrix, threads: Threads) -> Doubles:
        sizes = _survey(rows, threads)[0] / self.total
        return self._project(_Logs(rows, sizes, self.genes), threads)

    def leftovers(self, rows: Matrix) -> Doubles:
        """How rare each cell's molecules are on average, which also sees the genes left out."""
        weights = np.array([self.rarity, np.ones_like(self.rarity)], rows.dtype)
        parts: Iterable[Sparse] = [rows]
        if isinstance(rows, np.ndarray):
            parts = (_sparse(rows[start:stop]) for start, stop in _blocks(rows))
        weighted, totals = np.hstack([[part @ x for x in weights] for part in parts])
        return np.asarray(weighted / np.where(totals > 0, totals, 1), np.float64)

    def describe(self) -> str:
        return (
            f"Each cell's counts were scaled to the median total of {self.total:,.6g} and "
            f"transformed to log(1 + x). The {len(self.genes):,} most variable genes were reduced "
            f"to {self.axes.shape[1]} principal components."
        )

    def _project(self, logs: "_Logs", threads: Threads) -> Doubles:
        offset, projected = self.centre @ self.axes, np.empty((logs.shape[0], self.axes.shape[1]))

        def project(start: int, stop: int) -> None:
            projected[start:stop] = logs.block(start, stop) @ self.axes - offset

        threads.map(project, logs.blocks)
        return projected


def _blocks(counts: Matrix) -> list[Block]:
    """The same for dense and sparse counts, so that both give the same sums."""
    entries = int(np.count_nonzero(counts)) if isinstance(counts, np.ndarray) else counts.nnz
    return blocks_holding(_ENTRIES_PER_BLOCK, counts.shape[0], entries)


def _entries(counts: Matrix, start: int, stop: int) -> tuple[Ints, Ints, Any]:
    """Where each of these cells starts, in CSR arrays of genes and counts that hold them."""
    if isinstance(counts, np.ndarray):
        block = _sparse(counts[start:stop])
        return block.indptr, block.indices, block.data
    return counts.indptr[start : stop + 1], counts.indices, counts.data


def _sparse(rows: Any) -> Sparse:
    """Several times as fast as SciPy's own conversion, which goes through coordinates."""
    places = np.flatnonzero(rows != 0)
    starts = np.searchsorted(places, rows.shape[1] * np.arange(len(rows) + 1))
    genes = places - np.repeat(rows.shape[1] * np.arange(len(rows)), np.diff(starts))
    parts = rows.ravel()[places], genes.astype(np.int32), starts.astype(np.int32)
    return Sparse(parts, rows.shape)


def _survey(counts: Matrix, threads: Threads) -> tuple[Doubles, Doubles, Doubles]:
    """Each cell's total, and the mean and variance of each gene's share of it."""
    (cells, genes), totals = counts.shape, np.empty(counts.shape[0])

    def moments(start: int, stop: int) -> Doubles:
        sums, (starts, indices, values) = np.zeros((genes, 2)), _entries(counts, start, stop)
        if values[starts[0] : starts[-1]].min(initial=0) < 0:
            raise InputError(
                "preprocess='counts' needs counts, but the data has negative values: "
                "it may have been normalised and scaled already."
            )
        _add_shares(starts, indices, values, totals[start:stop], sums)
        return sums

    mean, mean_square = threads.sum(moments, _blocks(counts)).T / cells
    variance = mean_square - mean**2
    variance[variance < 1e-12 * mean_square] = 0  # what rounding leaves of a constant
    return totals, mean, variance


def _variable_genes(mean: Doubles, variance: Doubles, most: int) -> Ints:
    """Those of the highest variance over mean, among genes of a like mean (Satija et al. 2015)."""
    varying = np.flatnonzero(variance)
    dispersion = pd.Series(np.log(variance[varying] / mean[varying]))
    alike = dispersion.groupby(pd.cut(np.log1p(mean), _BINS, labels=False)[varying])
    scores = (dispersion - alike.transform("mean")) / alike.transform("std")
    scores = scores.fillna(1)  # for a gene that has its bin to itself
    return np.sort(varying[np.argsort(-scores.to_numpy(), kind="stable")[:most]])


class _Logs:
    """log(1 + x / size) of the `genes` alone, computed for a block of cells when it is wanted."""

    def __init__(self, counts: Matrix, sizes: Doubles, genes: Ints) -> None:
        self._counts, self._sizes = counts, sizes
        self._places = np.full(counts.shape[1], -1, np.int32)
        self._places[genes] = range(len(genes))
        self.shape, self.blocks = (len(sizes), len(genes)), _blocks(counts)

    def block(self, start: int, stop: int) -> Sparse:
        entries = _entries(self._counts, start, stop)
        values, *where = _select(*entries, self._sizes[start:stop], self._places)
        return Sparse((np.log1p(values), *where), (stop - start, self.shape[1]))


def _principal_axes(logs: _Logs, count: int, threads: Threads) -> tuple[Doubles, Doubles]:
    """The centre, and the covariance's leading eigenvectors. Any beyond its size are zero."""
    cells, width = logs.shape
    sums, products = np.zeros(width), np.zeros((width, width))

    def fill(wave: list[Sparse], first: int, last: int) -> None:
        for block in wave:
            _add_products(block.indptr, block.indices, block.data, first, last, products)

    for start, stop in blocks(len(logs.blocks), _BLOCKS_AT_ONCE):
        wave = threads.map(logs.block, logs.blocks[start:stop])
        for block in wave:
            sums += np.bincount(block.indices, block.data, width)
        threads.map(partial(fill, wave), blocks(width, _TILE))
        wave.clear()
    centre = sums / cells
    products -= np.outer(cells * centre, centre)
    leading = max(0, width - count), width - 1
    axes = scipy.linalg.eigh(products, lower=False, subset_by_index=leading)[1][:, ::-1]
    axes *= np.sign(axes[abs(axes).argmax(axis=0), range(axes.shape[1])])
    return centre, np.ascontiguousarray(np.pad(axes, [(0, 0), (0, count - axes.shape[1])]))


# The kernels index with unsigned integers, which spares numba's test for a negative index.


@kernel
def _add_shares(starts: Ints, genes: Ints, counts: Any, totals: Doubles, sums: Doubles) -> None:
    """Write each cell's total, and add each gene's share of it, and its square, to `sums`."""
    for cell in range(len(totals)):
        entries = range(np.uint64(starts[cell]), np.uint64(starts[cell + 1]))
        total = 0.0
        for entry in entries:
            total += counts[entry]
        totals[cell], inverse = total, 1 / total if total else 0.0
        for entry in entries:
            gene, share = np.uint32(genes[entry]), counts[entry] * inverse
            sums[gene, 0] += share
            sums[gene, 1] += share * share


@kernel
def _select(
    starts: Ints, genes: Ints, counts: Any, sizes: Doubles, places: Ints
) -> tuple[Floats, Ints, Ints]:
    """The CSR arrays of the genes that have a place, with each cell divided by its size."""
    room = starts[-1] - starts[0] + 1
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    ends, kept = np.zeros(len(starts), np.int32), np.uint64(0)
    for cell in range(len(sizes)):
        inverse = 1 / sizes[cell] if sizes[cell] else 0.0
        for entry in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
            place = places[np.uint32(genes[entry])]
            values[kept], columns[kept] = counts[entry] * inverse, place
            kept += np.uint64(place >= 0)  # no branch, since none could be predicted
        ends[cell + 1] = kept
    return values[:kept].copy(), columns[:kept].copy(), ends


@kernel
def _add_products(
    starts: Ints, genes: Ints, values: Floats, first: int, last: int, products: Doubles
) -> None:
    """Add XᵀX to rows `first:last` of `products`, on and above the diagonal."""
    for cell in range(len(starts) - 1):
        start, stop = starts[cell], starts[cell + 1]
        for a in range(start + np.searchsorted(genes[start:stop], first), stop):
            if genes[a] >= last:
                break
            row, value = products[genes[a]], np.float64(values[a])
            for b in range(np.uint64(a), np.uint64(stop)):
                row[np.uint32(genes[b])] += value * values[b]
