"""What a user can say about a file, and what a server will bear. Light enough for `--help`."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from tsnemble.errors import InputError

_MARGIN = 1000  # rows and columns of a table that may turn out to be titles, ids or the like


class ReadOptions(BaseModel):
    """Choices that settle what a file leaves open. No field names a path."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    ids: str | None = Field(None, description="the column that names the rows")
    labels: str | None = Field(None, description="the column that holds each row's group")
    features: str | None = Field(
        None, description="map only these columns: names between commas, * for any letters"
    )
    drop: str | None = Field(
        None, description="leave these columns out: names between commas, * for any letters"
    )
    transpose: bool = Field(False, description="the samples are the file's columns, not its rows")
    use_rep: str | None = Field(
        None,
        description="the matrix to map: X, a layer or an obsm key of an .h5ad, an array of an "
        ".npz, or a sheet of a workbook",
    )
    header: Literal["auto", "yes", "no"] = Field(
        "auto", description="whether a table's first row names its columns"
    )
    decimal: Literal["auto", "point", "comma"] = Field(
        "auto", description="the decimal mark of numbers written as text"
    )
    encoding: str | None = Field(
        None, description="a text file's encoding, such as cp1252; by default it is detected"
    )


@dataclass(frozen=True)
class Limits:
    """The most that a file may hold, checked before its contents are loaded."""

    max_bytes: int = 2**63  # once unpacked, and as a matrix in memory
    max_rows: int = 2**63
    max_columns: int = 2**63

    def check_bytes(self, size: int) -> None:
        if size > self.max_bytes:
            raise InputError(
                f"The data unpacks to more than the limit of {self.max_bytes:,} bytes."
            )

    def check_shape(self, rows: int, columns: int, margin: int = 0) -> None:
        if rows > self.max_rows + margin or columns > self.max_columns + margin:
            over = rows > self.max_rows + margin
            count, limit = (rows, self.max_rows) if over else (columns, self.max_columns)
            raise InputError(
                f"The data has {count:,} {'rows' if over else 'columns'}, "
                f"over the limit of {limit:,}."
            )

    def check_table(self, rows: int, columns: int) -> None:
        self.check_shape(rows, columns, _MARGIN)
        self.check_bytes(8 * rows * columns)

    def check_dense(self, shape: tuple[int, ...], item_bytes: int) -> None:
        self.check_shape(math.prod(shape[:1]), math.prod(shape[1:]))
        self.check_bytes(math.prod(shape) * max(item_bytes, 4))

    def check_sparse(self, shape: tuple[int, ...], entries: int) -> None:
        self.check_shape(math.prod(shape[:1]), math.prod(shape[1:]))
        self.check_bytes(12 * (entries + sum(shape)))

    def transposed(self) -> Self:
        return replace(self, max_rows=self.max_columns, max_columns=self.max_rows)
