"""Arrays as text, small enough for a page. `scripts/data.js` unpacks them.

The values' first bytes come first, then their second bytes and so on, deflated and in base 64.
The high bytes vary little, so they deflate to next to nothing.
"""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def whole(values: NDArray[Any]) -> dict[str, Any]:
    """Whole numbers from 0."""
    return _packed(values.astype(np.min_scalar_type(int(values.max(initial=0)))))


def exact(values: NDArray[Any]) -> dict[str, Any]:
    """In single precision, unless that would change a value within its first seven digits.

    Whole numbers, which may be ids or times, keep all of theirs.
    """
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    tolerance = np.where(values == np.round(values), 0, 1e-7 * abs(values))
    return _packed(
        values.astype(np.float64) if (abs(single - values) > tolerance).any() else single
    )


def rounded(values: NDArray[Any], step: float) -> dict[str, Any]:
    """To whole steps, which are counted from the lowest. The highest count stands for NaN."""
    steps = np.rint(values.astype(np.float64) / step)
    first = float(np.nan_to_num(np.fmin.reduce(steps)))
    missing = int(np.nan_to_num(np.fmax.reduce(steps)) - first) + 1
    packed = whole(np.nan_to_num(steps - first, nan=missing))
    return packed | {"first": first, "step": step, "missing": missing}


def _packed(values: NDArray[Any]) -> dict[str, Any]:
    width = values.itemsize
    planes = values.astype(values.dtype.newbyteorder("<")).view(np.uint8).reshape(-1, width).T
    # Searching for repeated strings would take five times as long, and gain little.
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    deflated = deflater.compress(planes.tobytes()) + deflater.flush()
    text = base64.b64encode(deflated).decode()
    return {"type": values.dtype.name.capitalize(), "bytes": width, "base64": text}
