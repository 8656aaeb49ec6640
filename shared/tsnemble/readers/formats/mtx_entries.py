"""The text of a Matrix Market file, parsed as it is unpacked.

Not by SciPy, which reads 1,5 as 1 and an integer 1e5 as 1, and crashes on a line that is cut short.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from tsnemble.errors import InputError
from tsnemble.readers.files import THREADS
from tsnemble.readers.options import Limits
from tsnemble.wording import quoted

_BLOCK_BYTES = 2**22
_LONGEST_LINE = 2**20


class Head(NamedTuple):
    """The lines above the entries."""

    is_sparse: bool
    field: str  # such as "integer", or "pattern" for no values
    symmetry: str
    shape: tuple[int, int]
    entries: int
    comments: bytes
    lines: int

    @classmethod
    def read(cls, stream: IO[bytes], limits: Limits) -> Self:
        _, _, form, field, symmetry = stream.readline(_LONGEST_LINE).decode().lower().split()
        if field == "complex":
            raise InputError("Complex data not supported: save real numbers.")
        comments, lines = bytearray(), 2
        while (line := stream.readline(_LONGEST_LINE)) and line.lstrip()[:1] in b"%":
            comments += line
            limits.check_bytes(len(comments))
            lines += 1
        rows, columns, *stored = (abs(int(size)) for size in line.split())
        if not (is_sparse := form == "coordinate"):
            below = rows * (rows - 1) // 2
            stored = [
                {"general": rows * columns, "skew-symmetric": below}.get(symmetry, below + rows)
            ]
        limits.check_sparse((rows, columns), stored[0] * (1 + (symmetry != "general")))
        return cls(is_sparse, field, symmetry, (rows, columns), stored[0], bytes(comments), lines)


def read_entries(stream: IO[bytes], head: Head, dtype: type, limits: Limits) -> list[NDArray[Any]]:
    """Each entry's row and column, counting from 0, and its value."""
    index = np.int32 if max(*head.shape, head.entries) < 2**31 else np.int64
    types = [index, index] * head.is_sparse + [dtype] * (head.field != "pattern")
    fields, count = [np.empty(head.entries, kind) for kind in types], 0
    for table in _tables(stream, head, types, limits):
        if (count := count + len(table)) <= head.entries:
            for field, column in zip(fields, table.columns, strict=True):
                field[count - len(table) : count] = column.to_numpy()
    if count != head.entries:
        raise InputError(f"The file declares {head.entries:,} entries, but holds {count:,}.")

    if head.is_sparse:
        for places, size in zip(fields, head.shape, strict=False):
            places -= 1
            if count and not 0 <= places.min() <= places.max() < size:
                raise InputError(f"An entry lies outside the matrix, whose shape is {head.shape}.")
    elif head.symmetry == "general":  # column after column
        fields[:0] = np.divmod(np.arange(count), head.shape[0])[::-1]
    else:
        fields[:0] = np.triu_indices(head.shape[0], int(head.symmetry == "skew-symmetric"))[::-1]
    rows, columns, values = [*fields, np.ones(count * (head.field == "pattern"), dtype)][:3]
    if head.symmetry == "general":
        return [rows, columns, values]
    off, sign = rows != columns, -1 if head.symmetry == "skew-symmetric" else 1
    return [np.r_[rows, columns[off]], np.r_[columns, rows[off]], np.r_[values, sign * values[off]]]


def _tables(stream: IO[bytes], head: Head, types: list[Any], limits: Limits) -> Iterator[pa.Table]:
    """Other threads parse a few blocks while this one unpacks the next."""
    parsing: deque[Future[pa.Table]] = deque()
    line, size = head.lines + 1, 0
    with ThreadPoolExecutor(THREADS) as pool:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_LONGEST_LINE):
            limits.check_bytes(size := size + len(block), on_disk=True)
            parsing.append(pool.submit(_parse, block, types, line))
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if len(parsing) > THREADS:
                yield parsing.popleft().result()
        yield from (future.result() for future in parsing)


def _parse(block: bytes, types: list[Any], first_line: int) -> pa.Table:
    schema = {str(i): pa.from_numpy_dtype(kind) for i, kind in enumerate(types)}

    def parsed(text: bytes) -> pa.Table | None:
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(text or b"\n"),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=2 * _BLOCK_BYTES, column_names=list(schema)
                ),
                pyarrow.csv.ParseOptions(delimiter=" ", quote_char=False),
                pyarrow.csv.ConvertOptions(column_types=schema, null_values=[]),
            )
        except pa.ArrowInvalid:
            return None

    if (table := parsed(block)) is not None:
        return table
    lines = [b" ".join(line.split()) for line in block.split(b"\n")]  # any spaces may part fields
    if (table := parsed(b"\n".join(lines))) is not None:
        return table
    bad = bisect_left(
        range(len(lines)), True, key=lambda i: parsed(b"\n".join(lines[: i + 1])) is None
    )
    text = quoted(lines[bad].decode("latin-1"))
    raise InputError(f"Line {first_line + bad}, {text}, is not an entry of this matrix.")
