"""Which columns of a table are its ids, its labels and its features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.choosing import find, matching
from tsnemble.readers.names import are_barcodes, names_features
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import Annotation, Source, left_out
from tsnemble.readers.tables.cells import Kind, Table
from tsnemble.readers.tables.checks import check_cells, check_not_totals, check_unambiguous
from tsnemble.readers.tables.columns import Column, columns_of, pick_ids, pick_labels
from tsnemble.readers.tables.orientation import has_samples_in_columns, transposed
from tsnemble.wording import quoted_list


def as_source(table: Table, options: ReadOptions) -> Source:
    if options.transpose or (options.transpose is None and has_samples_in_columns(table)):
        return _sort_columns(transposed(table), options)
    source = _sort_columns(table, options)
    if options.transpose is None and _may_need_turning(table, source):
        source.notes.append("If the samples are the file's columns, use --transpose.")
    return source


def _may_need_turning(table: Table, source: Source) -> bool:
    rows, columns = source.matrix.shape
    if source.labels or (source.ids and are_barcodes(list(map(str, source.ids.values[:200])))):
        return False
    return columns > rows or any(map(names_features, table.column_names()[:2]))


def _sort_columns(table: Table, options: ReadOptions) -> Source:
    columns, names = columns_of(table), table.column_names()
    ids, labels = (columns[find(x, names)] if x else None for x in (options.ids, options.labels))
    free = [column for column in columns if column is not ids and column is not labels]
    features, others, dropped = _divide(free, names, options)
    filled = [column for column in others if not column.is_empty]
    ids = ids or pick_ids(filled)
    labels = labels or pick_labels([column for column in filled if column is not ids])
    if not features:
        raise InputError(
            "The file has no columns of numbers that look like features; "
            f"choose them with --features from {quoted_list(names)}."
        )
    check_cells(table, features, ids)
    if not options.features:
        check_unambiguous(features, filled, labels)

    def annotation(column: Column, values: NDArray[Any]) -> Annotation:
        unasked = any(column is other for other in others)
        aside = unasked and not table.kinds[:, column.index].any()
        return Annotation(values, column.title + ", set aside from the features" * aside)

    rest = [column for column in filled if column is not ids and column is not labels]
    source = Source(
        None,
        f"The features are {quoted_list([c.name for c in features])}." if table.names else "",
        annotation(ids, ids.values()) if ids else None,
        annotation(labels, labels.label_values()) if labels else None,
        [
            *left_out([c.name for c in rest if c.counts[Kind.WORD]], "as text"),
            *left_out([c.name for c in rest if not c.counts[Kind.WORD]], "as row numbers or codes"),
            *left_out([c.name for c in others if c.is_empty], "as empty"),
            *left_out([c.name for c in dropped], "as asked"),
            *table.notes,
        ],
    )
    source.matrix = _compact(table.numbers, [column.index for column in features])
    check_not_totals(source.matrix, table)
    return source


def _divide(
    columns: list[Column], names: list[str], options: ReadOptions
) -> tuple[list[Column], list[Column], list[Column]]:
    """Return the features, the columns that may be ids or labels, and those that are unwanted."""
    chosen = set() if options.features == "*" else matching(options.features, names)
    unwanted = matching(options.drop, names)
    features, others, dropped = [], [], []
    for column in columns:
        if column.index in unwanted:
            dropped.append(column)
        elif column.index in chosen:
            features.append(column)
        elif column.is_measurement:
            (dropped if chosen else features).append(column)
        else:
            others.append(column)
    return features, others, dropped


def _compact(numbers: NDArray[Any], features: list[int]) -> NDArray[Any]:
    """Move the features to the front of the memory of `numbers`, which spoils the rest."""
    if len(features) == numbers.shape[1]:
        return numbers
    matrix = numbers.ravel()[: len(numbers) * len(features)].reshape(len(numbers), -1)
    step, columns = 2**16 // numbers.shape[1] + 1, np.array(features)
    for start in range(0, len(matrix), step):
        matrix[start : start + step] = numbers[start : start + step].take(columns, axis=1)
    return matrix
