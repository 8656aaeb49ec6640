"""Long gzipped arrays of HDF5, unpacked on several threads. HDF5 itself uses one."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from tsnemble.readers.files import THREADS

_GZIP, _SHUFFLE = h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE


def read_array(stored: h5py.Dataset, dtype: Any = None) -> NDArray[Any]:
    dtype = stored.dtype if dtype is None else dtype
    plan = stored.id.get_create_plist()
    filters = [plan.get_filter(i)[0] for i in range(plan.get_nfilters())]
    if (
        stored.ndim != 1
        or stored.dtype.kind not in "iuf"
        or filters not in ([_GZIP], [_SHUFFLE, _GZIP])
    ):
        return np.asarray(stored, dtype)  # HDF5 converts as it reads, with no copy
    values, (step,), kind = np.empty(len(stored), dtype), stored.chunks, stored.dtype

    def unpack(start: int) -> None:
        skipped_filters, packed = stored.id.read_direct_chunk((start,))
        if skipped_filters:
            values[start : start + step] = stored[start : start + step]
            return
        data = np.frombuffer(
            isal_zlib.decompressobj().decompress(packed, step * kind.itemsize), np.uint8
        )
        if _SHUFFLE in filters:  # every value's first byte, then every second one, and so on
            planes, data = (
                data.reshape(kind.itemsize, step),
                np.zeros((step, kind.itemsize), np.uint8),
            )
            for byte in np.flatnonzero(planes.any(axis=1)):
                data[:, byte] = planes[byte]
        values[start : start + step] = data.ravel().view(kind)[: len(values) - start]

    if stored.id.get_num_chunks() * step < len(values):  # a chunk that was never written
        return np.asarray(stored, dtype)
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(unpack, range(0, len(values), step)))
    return values
