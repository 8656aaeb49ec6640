"""Names for the arrays that the numerics pass around, and the decorator of their kernels."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Points: TypeAlias = NDArray[Any]  # see `as_points`

_Result = TypeVar("_Result")
_Function: TypeAlias = Callable[..., _Result]  # numba checks the arguments itself

_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_SOURCES_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]


def _compiled(function: _Function[_Result], **options: bool) -> _Function[_Result]:
    return cast(_Function[_Result], numba.njit(error_model="numpy", **options)(function))


def _cached(function: _Function[_Result], **options: bool) -> _Function[_Result]:
    # numba watches only a kernel's own file, so after an upgrade it would load stale code for what
    # that kernel takes from others. It files its cache by name.
    function.__qualname__ += f"_{_SOURCES_DIGEST}"
    with suppress(RuntimeError):  # it found no folder that it may write to
        return _compiled(function, cache=True, **options)
    return _compiled(function, **options)


def kernel(function: _Function[_Result]) -> _Function[_Result]:
    """Compile `function` on first use. Kernels are serial and release the GIL: see `Threads`."""
    return _cached(function, nogil=True)


def summing_kernel(function: _Function[_Result]) -> _Function[_Result]:
    """A kernel whose sums the compiler may reorder, so as to vectorise its long loops."""
    return _cached(function, nogil=True, fastmath=True)


def brief_kernel(function: _Function[_Result]) -> _Function[_Result]:
    """A kernel that keeps the GIL, since winning it back takes longer than the work."""
    return _cached(function)


def inlined(function: _Function[_Result]) -> _Function[_Result]:
    """Compile `function` into each kernel that calls it."""
    return _compiled(function, forceinline=True)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].__module__.startswith(__package__):
            self.said = True
            logging.getLogger("tsnemble").warning(
                "Compiling kernels for this machine. It takes some seconds, and they are then kept."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())

_POINT = {dims: np.dtype([("at", np.float32, (dims,))]) for dims in (1, 2, 3)}


def as_points(coordinates: Floats) -> Points:
    """View an (..., d) array as (...) records, which makes d a constant to the compiler.

    So one kernel serves maps of every dimension, with its loops over axes unrolled.
    """
    return coordinates.view(_POINT[coordinates.shape[-1]])[..., 0]
