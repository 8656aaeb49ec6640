"""Tables whose samples are their columns, as tables of gene expression often are."""

import numpy as np
import pyarrow as pa

from tsnemble.errors import InputError
from tsnemble.readers.names import are_barcodes, are_genes, describes_features, names_features
from tsnemble.readers.source import TRANSPOSED, ask_orientation, left_out
from tsnemble.readers.tables.cells import Kind, Table
from tsnemble.readers.tables.columns import columns_of, pick_ids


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
    columns = columns_of(table)
    # Rows of labels put words in every column, so a column is judged by most of its cells.
    is_about_rows = 2 * (table.kinds >= Kind.EMPTY.value).sum(axis=0) > len(table.kinds)
    first = columns[0]
    codes = not first.has_fractions and first.variety == 1  # as Entrez ids are
    codes = codes and table.names is not None and all(c.has_fractions for c in columns[1:9])
    is_about_rows[0] |= codes or not first.is_measurement
    is_about_rows |= [describes_features(column.name) for column in columns]
    samples = [column.index for column in columns if not is_about_rows[column.index]]
    others = [column for column in columns if is_about_rows[column.index]]
    if not samples:
        raise InputError("The file has no columns of numbers to transpose.")
    titles = pick_ids([column for column in others if column.is_text]) or pick_ids(others)
    names = titles.text.to_pylist() if titles else None
    notes = [*table.notes, TRANSPOSED]
    notes += left_out([c.name for c in others if c is not titles], "before transposing")
    numbers, kinds = table.numbers.T[samples], table.kinds.T[samples]

    def cells(row: int) -> pa.ChunkedArray:
        parts = [table.cells(column)[row : row + 1].cast(pa.string()) for column in samples]
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks])

    def place(row: int) -> str:
        return f"sample {row + 1}, the file's column {samples[row] + 1}"

    if table.names is None:
        return Table(names, numbers, kinds, cells, place, notes=notes)
    header = pa.chunked_array([[table.names[column] for column in samples]])
    return Table(
        ["header row", *(names or [""] * len(table.numbers))],
        np.insert(numbers, 0, np.nan, axis=1),
        np.insert(kinds, 0, Kind.WORD, axis=1),
        lambda column: cells(column - 1) if column else header,
        place,
        marked=[0],
        notes=notes,
    )
