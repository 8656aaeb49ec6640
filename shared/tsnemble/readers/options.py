"""What a user can say about a file, and what a server will bear. Light enough for `--help`."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from tsnemble.errors import InputError

_MARGIN = 1000  # rows and columns of a table that may turn out to be titles, ids or the like


def _as_list(names: Any) -> Any:
    return [name for name in (names if isinstance(names, list | tuple) else [names]) if name]


def _joined(names: Any) -> Any:
    return ",".join(map(str, names)) or None if isinstance(names, list | tuple) else names


Patterns = Annotated[str | None, BeforeValidator(_joined)]  # a list will also do


class ReadOptions(BaseModel):
    """Choices that settle what a file leaves open. No field names a path."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    ids: str | None = Field(None, description="the column that names the rows")
    labels: Annotated[list[str], BeforeValidator(_as_list)] = Field(
        [], description="the column that holds each row's group; repeat it for several"
    )
    show: Patterns = Field(
        None,
        description="carry these columns or genes into the CSV and the report: names between "
        "commas, * for any letters; '*' alone is every column that is not mapped",
    )
    features: Patterns = Field(
        None, description="map only these columns: names between commas, * for any letters"
    )
    drop: Patterns = Field(
        None, description="leave these columns out: names between commas, * for any letters"
    )
    transpose: bool | None = Field(
        None, description="whether the samples are the file's columns rather than its rows"
    )
    use_rep: str | None = Field(
        None,
        description="the matrix to map: X, raw, a layer or a key of obsm or obsp; an array of an "
        ".npz; a sheet of a workbook; a genome of an old 10x file",
    )
    compensate: bool | None = Field(
        None,
        description="whether to apply an FCS file's spillover matrix; by default it is applied "
        "unless that has been done",
    )
    header: Literal["auto", "yes", "no"] = Field(
        "auto", description="whether a table's first row names its columns"
    )
    decimal: Literal["auto", "point", "comma"] = Field(
        "auto", description="the decimal mark of numbers written as text"
    )
    encoding: str | None = Field(
        None, description="a text file's encoding, if neither Unicode nor Windows-1252"
    )


@dataclass(frozen=True)
class Limits:
    """The most that a file may hold, checked before its contents are loaded."""

    max_bytes: int = 2**63  # once unpacked, and as a matrix
    max_rows: int = 2**63
    max_columns: int = 2**63
    max_memory: int = 2**63  # like `max_bytes`, but what stays on disk does not count

    def check_bytes(self, size: int, *, on_disk: bool = False) -> None:
        if size > (limit := self.max_bytes if on_disk else min(self.max_bytes, self.max_memory)):
            raise InputError(f"The data unpacks to more than the limit of {limit:,} bytes.")

    def check_shape(self, rows: int, columns: int, margin: int = 0) -> None:
        sides = (rows, "rows", self.max_rows), (columns, "columns", self.max_columns)
        for count, what, limit in sides:
            if count > limit + margin:
                raise InputError(f"The data has {count:,} {what}, over the limit of {limit:,}.")

    def check_table(self, rows: int, columns: int) -> None:
        self._check_either_way((rows, columns), _MARGIN)
        self.check_bytes(8 * rows * columns)

    def check_dense(self, shape: tuple[int, ...], item_bytes: int, on_disk: bool = False) -> None:
        self._check_either_way(shape)
        self.check_bytes(math.prod(shape) * max(item_bytes, 4), on_disk=on_disk)

    def check_sparse(self, shape: tuple[int, ...], entries: int) -> None:
        self._check_either_way(shape)
        self.check_bytes(12 * (entries + sum(shape)))

    def _check_either_way(self, shape: tuple[int, ...], margin: int = 0) -> None:
        """Until a file is read, its samples may be its rows or its columns."""
        rows, columns = math.prod(shape[:1]), math.prod(shape[1:])
        if columns > self.max_rows + margin or rows > self.max_columns + margin:
            self.check_shape(rows, columns, margin)
