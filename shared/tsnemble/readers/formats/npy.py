"""NumPy's .npy."""

from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.lib import format as npy

from tsnemble.errors import InputError
from tsnemble.readers.files import File, parsing
from tsnemble.readers.options import ReadOptions
from tsnemble.readers.source import Source, array_source

PICKLED = "holds pickled objects, which are never loaded; save it as numbers or with .astype(str)"
_MAPPED_FROM_BYTES = 2**26


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]

    @classmethod
    def read(cls, stream: IO[bytes]) -> Self:
        first = npy.read_magic(stream) == (1, 0)
        header = cls(*(npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream))
        return header._replace(shape=tuple(map(abs, header.shape)))


def read(file: File, options: ReadOptions) -> Source:
    return array_source(load(file, options), options)


def load(file: File, options: ReadOptions) -> Any:
    with parsing("a NumPy array"), file.path.open("rb") as stream:
        header = Header.read(stream)
        if header.dtype.hasobject:
            raise InputError(f"The array {PICKLED}.")
        mapped = _can_stay_on_disk(file, header, options)
        file.limits.check_dense(header.shape, header.dtype.itemsize, on_disk=mapped)
        return np.load(file.path, mmap_mode="r" if mapped else None, allow_pickle=False)


def _can_stay_on_disk(file: File, header: Header, options: ReadOptions) -> bool:
    """Whether the file is large, and holds the very bytes that a `Dataset` would."""
    return (
        file.path == file.original
        and file.path.stat().st_size >= _MAPPED_FROM_BYTES
        and header.dtype in (np.float32, np.float64)
        and header.fortran_order == bool(options.transpose)
        and options.features in (None, "*")
        and not options.drop
    )
