"""Tables whose samples are their columns, as tables of gene expression often are."""

import numpy as np
import pyarrow as pa

from tsnemble.errors import InputError
from tsnemble.readers.annotations import likeliest_ids
from tsnemble.readers.names import are_barcodes, are_genes, describes_genes, names_genes
from tsnemble.readers.source import MAY_NEED_TRANSPOSING, TRANSPOSED, ask_orientation, left_out
from tsnemble.readers.tables.cells import WORD, Table
from tsnemble.readers.tables.roles import AS_TEXT, column_of, reason_aside


def oriented(table: Table, transpose: bool | None) -> Table:
    """Cells across the top and genes down the side settle it. One sign alone is a question."""
    if transpose is None and len(top := table.column_names) >= 5:
        side = table.text(0)[:: len(table.numbers) // 20_000 + 1].to_pylist()
        cells = are_barcodes(top) and not are_barcodes(side)
        genes = are_genes(side) and not are_genes(top)
        transpose = cells and (genes or names_genes(top[0]))
        if not transpose and (cells or genes):
            raise ask_orientation("The rows are genes" if genes else "The columns are barcodes")
        wide = len(top) > len(table.numbers) or any(map(names_genes, top[:2]))
        settled = transpose or are_barcodes(side) or are_genes(top)
        table.notes.extend([MAY_NEED_TRANSPOSING] * (wide and not settled))
    return _transposed(table) if transpose else table


def _transposed(table: Table) -> Table:
    """Make each sample's column a row. The header becomes the first column."""
    # Rows of labels put words in every column, so a column is judged by most of its cells.
    about_genes = 2 * np.count_nonzero(table.kinds, axis=0) > len(table.kinds)
    about_genes |= list(map(describes_genes, table.column_names))
    whole = list(map(table.is_whole, range(min(9, len(about_genes)))))
    codes = bool(table.header) and whole[0] and not any(whole[1:])  # as Entrez ids are
    about_genes[0] |= codes or bool(reason_aside(table, 0))
    if not len(samples := np.flatnonzero(~about_genes)):
        raise InputError("The file has no columns of numbers to transpose.")
    others = [column_of(table, i, AS_TEXT) for i in np.flatnonzero(about_genes).tolist()]
    titles = likeliest_ids([c for c in others if c.values.dtype == object]) or likeliest_ids(others)
    header = list(map(str, titles.values)) if titles else []
    if lead := int(bool(table.header)):
        header = ["header row", *(header or [""] * len(table.numbers))]
    shape = len(samples), lead + len(table.numbers)
    numbers, kinds = np.full(shape, np.nan, table.numbers.dtype), np.full(shape, WORD, np.uint8)
    for start in range(0, len(table.numbers), 64):  # blocks spare the cache
        for turned, given in (numbers, table.numbers), (kinds, table.kinds):
            turned[:, lead + start : lead + start + 64] = given[start : start + 64, samples].T

    def cells(column: int) -> pa.ChunkedArray:
        if column < lead:
            return pa.chunked_array([[table.header[sample] for sample in samples.tolist()]])
        parts = [table.cells(sample).slice(column - lead, 1) for sample in samples.tolist()]
        return pa.chunked_array([x.cast(pa.string()) for part in parts for x in part.chunks])

    def place(row: int) -> str:
        return f"sample {row + 1}, the file's column {samples[row] + 1}"

    unused = left_out([c.name for c in others if c is not titles], "before transposing")
    notes = [*table.notes, TRANSPOSED, *unused]
    return Table(header, numbers, kinds, cells, place, table.decimal, range(lead), notes)
