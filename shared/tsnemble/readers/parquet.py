"""Parquet tables."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tsnemble.errors import InputError
from tsnemble.readers.cells import Table, parse_columns, trimmed
from tsnemble.readers.options import Limits, ReadOptions
from tsnemble.readers.source import left_out, parsing


def read_parquet(path: Path, options: ReadOptions, limits: Limits) -> Table:
    with parsing("Parquet"), path.open("rb") as file:
        metadata = pq.read_metadata(file)
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        limits.check_table(sum(group.num_rows for group in groups), metadata.num_columns)
        limits.check_bytes(sum(group.total_byte_size for group in groups))

        schema = metadata.schema.to_arrow_schema()
        nested = [field.name for field in schema if pa.types.is_nested(field.type)]
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        names = sorted((x for x in schema.names if x not in nested), key=lambda x: x not in index)
        if not names:
            raise InputError("The file has no columns of single numbers to map.")
        # Text stays a dictionary until it is known what repeating its entries will take.
        table = pq.ParquetFile(file, read_dictionary=names).read(names, use_threads=False)
        table.validate(full=True)
        limits.check_bytes(sum(_text_bytes(part) for c in table.columns for part in c.chunks))

        columns = [c if _is_number(c.type) else c.cast(pa.string()) for c in table.columns]
        floats = {column.type for column in columns if pa.types.is_floating(column.type)}
        single = floats == {pa.float32()} and all(map(_fits_float32, columns))
    return Table(
        [name.strip() for name in table.column_names],
        *parse_columns(columns, options.decimal, np.float32 if single else np.float64),
        text=lambda column: trimmed(columns[column]),
        place=lambda row: f"row {row + 1}",
        row_names=names[0] in index,
        notes=left_out(nested, "as lists or records"),
    )


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _fits_float32(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_integer(column.type):
        return True
    return all(abs(end or 0) <= 2**24 for end in pc.min_max(column).as_py().values())


def _text_bytes(part: pa.Array) -> int:
    if not pa.types.is_dictionary(part.type) or _is_number(part.type.value_type):
        return 0
    return int(pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0)
