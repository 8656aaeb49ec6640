"""Sparse tables between groups, which stay small however many groups there are."""

import numpy as np
import scipy.sparse

from tsnemble.numerics.arrays import Doubles, Flags, Floats, Ints, kernel


def links_between(
    graph: scipy.sparse.csr_array, codes: Ints, asked: Flags | None = None
) -> scipy.sparse.csr_array:
    """(G, G): the summed weight of the links from one group, or its `asked` rows, to another."""
    count = int(codes.max()) + 1
    rows = np.arange(len(codes)) if asked is None else np.flatnonzero(asked)
    if count**2 <= graph.nnz // 8 and graph.dtype == np.float32:  # a full table is then quicker
        arrays, table = (graph.indptr, graph.indices, graph.data), np.zeros((count, count))
        _add_links(*arrays, codes.astype(np.int32, copy=False), rows, table)
        return scipy.sparse.csr_array(table)
    some = graph if asked is None else graph[rows]
    members = (np.ones(len(rows)), (codes[rows], np.arange(len(rows))))
    to_groups = (some.data, codes[some.indices], some.indptr)
    return scipy.sparse.csr_array(members, (count, len(rows))) @ scipy.sparse.csr_array(
        to_groups, (len(rows), count)
    )


@kernel
def _add_links(
    starts: Ints, others: Ints, weights: Floats, codes: Ints, rows: Ints, table: Doubles
) -> None:
    for i in rows:
        for link in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            table[np.uint32(codes[i]), np.uint32(codes[np.uint32(others[link])])] += weights[link]


def tally(rows: Ints, columns: Ints) -> scipy.sparse.csr_array:
    """How often each (row, column) occurs."""
    return scipy.sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)))


def off_diagonal(table: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    return table - scipy.sparse.diags_array(table.diagonal(), format="csr", dtype=table.dtype)


def at(table: scipy.sparse.csr_array, rows: Ints, columns: Ints) -> Doubles:
    """`table[rows, columns]`, always as an array."""
    table.sort_indices()  # SciPy then searches each row by bisection
    return np.asarray(table[rows, columns]) if len(rows) else np.empty(0)


def heaviest(table: scipy.sparse.csr_array) -> Ints:
    """The column of each row's largest entry, the first on a tie; −1 for an empty row."""
    rows, filled = table.tocoo().row, np.diff(table.indptr) > 0
    largest, columns = np.zeros(len(filled)), np.where(filled, table.shape[1], -1)
    np.maximum.at(largest, rows, table.data.astype(np.float64))
    best = table.data == largest[rows]
    np.minimum.at(columns, rows[best], table.indices[best].astype(np.int64))
    return columns


def alone(related: scipy.sparse.csr_array, counted: Flags) -> Flags:
    """Whether each group is related to no `counted` group but itself."""
    a, b = related.nonzero()
    return ~np.isin(np.arange(len(counted)), a[(a != b) & counted[b]])
