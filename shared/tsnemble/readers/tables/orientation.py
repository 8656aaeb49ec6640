"""Tables whose samples are their columns, as tables of gene expression often are."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.names import are_barcodes, are_genes, describes_features, names_features
from tsnemble.readers.source import TRANSPOSED, ask_orientation, left_out
from tsnemble.readers.tables.cells import Kind, Table
from tsnemble.readers.tables.columns import Column, columns_of, pick_ids


def has_samples_in_columns(table: Table) -> bool:
    """Cells across the top and genes down the side settle it. One sign alone is a question."""
    top = table.column_names()
    if len(top) < 5:  # too few to map
        return False
    side = table.text(0)[:: len(table.numbers) // 20_000 + 1].to_pylist()
    cells = are_barcodes(top) and not are_barcodes(side)
    genes = are_genes(side) and not are_genes(top)
    if cells and (genes or names_features(top[0])):
        return True
    if cells or genes:
        raise ask_orientation("The rows are genes" if genes else "The columns are barcodes")
    return False


def transposed(table: Table) -> Table:
    """Make each sample's column a row. The header becomes the first column."""
    samples, others = _samples_and_others(table)
    titles = pick_ids([column for column in others if column.is_text]) or pick_ids(others)
    names = titles.text.to_pylist() if titles else None
    lead = int(table.names is not None)
    numbers, kinds = _turned(table.numbers, samples, lead), _turned(table.kinds, samples, lead)
    if lead:
        names = ["header row", *(names or [""] * len(table.numbers))]
        numbers[:, 0], kinds[:, 0] = np.nan, Kind.WORD

    def cells(column: int) -> pa.ChunkedArray:
        if table.names and column == 0:
            return pa.chunked_array([[table.names[sample] for sample in samples]])
        parts = [table.cells(sample).slice(column - lead, 1) for sample in samples]
        return pa.chunked_array([x.cast(pa.string()) for part in parts for x in part.chunks])

    unused = left_out([c.name for c in others if c is not titles], "before transposing")
    return Table(
        names,
        numbers,
        kinds,
        cells,
        place=lambda row: f"sample {row + 1}, the file's column {samples[row] + 1}",
        marked=range(lead),
        notes=[*table.notes, TRANSPOSED, *unused],
    )


def _samples_and_others(table: Table) -> tuple[list[int], list[Column]]:
    """The others name or describe the features."""
    columns = columns_of(table)
    # Rows of labels put words in every column, so a column is judged by most of its cells.
    is_other = 2 * np.count_nonzero(table.kinds, axis=0) > len(table.kinds)
    is_other |= [describes_features(column.name) for column in columns]
    first = columns[0]
    codes = not first.has_fractions and first.variety == 1  # as Entrez ids are
    codes = codes and table.names is not None and all(c.has_fractions for c in columns[1:9])
    is_other[0] |= codes or not first.is_measurement
    if is_other.all():
        raise InputError("The file has no columns of numbers to transpose.")
    return np.flatnonzero(~is_other).tolist(), [c for c in columns if is_other[c.index]]


def _turned(values: NDArray[Any], samples: list[int], lead: int) -> NDArray[Any]:
    """The columns `samples` as rows, after `lead` blank columns. Blocks spare the cache."""
    turned, picked = np.empty((len(samples), lead + len(values)), values.dtype), np.array(samples)
    for start in range(0, len(values), 64):
        turned[:, lead + start : lead + start + 64] = values[start : start + 64, picked].T
    return turned
