"""A part's result as a task's output. It may nest records, lists, arrays and sparse matrices."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from tsnemble.pipeline.workspace import Stored
from tsnemble.store.run import Output

_SMALL_BYTES = 2**20  # smaller arrays are stored as one, since each costs the store some time
_ALIGNMENT = 16


def as_output(value: object) -> Output:
    working: dict[str, NDArray[Any]] = {}
    small = bytearray()

    def outline(item: Any) -> Any:
        if isinstance(item, np.ndarray) and item.nbytes >= _SMALL_BYTES:
            working[name := f"part_{len(working)}"] = item
            return {"array": name}
        if isinstance(item, np.ndarray):
            start = len(small)
            small.extend(item.tobytes() + bytes(-item.nbytes % _ALIGNMENT))
            return {"start": start, "shape": item.shape, "dtype": item.dtype.str}
        if isinstance(item, scipy.sparse.csr_array):
            arrays = outline([item.data, item.indices, item.indptr])
            return {"csr": arrays, "shape": [int(length) for length in item.shape]}
        if hasattr(item, "__match_args__"):  # a dataclass or a named tuple
            names = type(item).__match_args__
            values = outline([getattr(item, name) for name in names])
            return {"record": type(item).__name__, "values": values}
        if isinstance(item, list):
            return list(map(outline, item))
        return item.item() if isinstance(item, np.generic) else item

    facts = {"part": outline(value)}
    return Output({}, facts, working | {"part_small": np.frombuffer(small or bytes(1), np.uint8)})


def from_output(arrays: Stored, records: Iterable[type]) -> Any:
    """Only the types of `records` are ever made."""
    types, small = {record.__name__: record for record in records}, arrays["part_small"]

    def rebuilt(item: Any) -> Any:
        match item:
            case {"array": name}:
                return arrays[name]
            case {"start": start, "shape": shape, "dtype": dtype}:
                return np.ndarray(shape, dtype, small, start)
            case {"csr": parts, "shape": shape}:
                return scipy.sparse.csr_array(tuple(rebuilt(parts)), tuple(shape))
            case {"record": name, "values": values}:
                return types[name](*rebuilt(values))
            case list():
                return list(map(rebuilt, item))
        return item

    return rebuilt(arrays.facts["part"])
