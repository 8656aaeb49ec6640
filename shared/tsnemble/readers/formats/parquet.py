"""Parquet tables."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tsnemble.errors import InputError
from tsnemble.readers.files import File, parsing
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import AS_LISTS, left_out
from tsnemble.readers.tables.cells import Table, parse_columns
from tsnemble.readers.tables.layout import NO_ROWS
from tsnemble.readers.vectors import is_number_type, is_vector_type


def read(file: File, options: ReadOptions) -> Table:
    with parsing("Parquet"), pa.OSFile(str(file.path)) as stream:
        metadata = pq.read_metadata(stream)
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        file.limits.check_table(sum(group.num_rows for group in groups), metadata.num_columns)
        file.limits.check_bytes(sum(group.total_byte_size for group in groups))
        parts = (group.column(i) for group in groups for i in range(group.num_columns))
        file.limits.check_bytes(4 * sum(part.num_values for part in parts))  # those in lists too

        schema = metadata.schema.to_arrow_schema()
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        nested = [field.name for field in schema if _is_record(field.type)]
        names = sorted((x for x in schema.names if x not in nested), key=lambda x: x not in index)
        if not names:
            raise InputError("The file has no columns of numbers or vectors to map.")
        # Text stays a dictionary until it is known what repeating its entries will take.
        texts = [field.name for field in schema if _is_text(field.type)]
        parquet = pq.ParquetFile(stream, metadata=metadata, read_dictionary=texts)
        table = parquet.read(names, use_threads=False)
        table.validate(full=True)
        if not len(table):
            raise InputError(NO_ROWS)
        columns = table.columns
        file.limits.check_bytes(sum(_text_bytes(part) for c in columns for part in c.chunks))

        columns = [c if not _is_text(c.type) else c.cast(pa.string()) for c in columns]
        floats = {column.type for column in columns if pa.types.is_floating(column.type)}
        single = floats == {pa.float32()} and all(map(_fits_float32, columns))
        marked = set(_categories_and_times(schema))
    return Table(
        [name.strip() for name in table.column_names],
        *parse_columns(columns, options.decimal, np.float32 if single else np.float64),
        cells=columns.__getitem__,
        place=lambda row: f"row {row + 1}",
        decimal=options.decimal,
        marked={i for i, name in enumerate(table.column_names) if name in marked or name in index},
        notes=left_out(nested, AS_LISTS),
    )


def _is_record(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and not is_vector_type(kind)


def _is_text(kind: pa.DataType) -> bool:
    return not (is_number_type(kind) or pa.types.is_nested(kind))


def _categories_and_times(schema: pa.Schema) -> Iterator[str]:
    for field in schema:
        if pa.types.is_dictionary(field.type) or pa.types.is_temporal(field.type):
            yield field.name
    # Only pandas' own note tells a category of numbers from a measurement.
    for column in (schema.pandas_metadata or {}).get("columns", []):
        if column["pandas_type"] == "categorical":
            yield column["field_name"]


def _fits_float32(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_integer(column.type):
        return True
    return all(abs(end or 0) <= 2**24 for end in pc.min_max(column).as_py().values())


def _text_bytes(part: pa.Array) -> int:
    if not pa.types.is_dictionary(part.type) or is_number_type(part.type.value_type):
        return 0
    return int(pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0)
