"""Names for the arrays that the numerics pass around, and the decorator of their kernels."""

import gc
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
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
    compile = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(_Function[_Result], compile(function))


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """numba's cache on disk, except that a damaged file or a full disk only costs a compiling."""

    def load_overload(self, arguments: Any, context: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            # numba's own would first import all of its compiler, though only the runtime is needed.
            rtsys.initialize(context)
            loaded = self._load_overload(arguments, context)
            # Two processes that save at once may file one's code under the other's types.
            if loaded is None or loaded.signature.args == arguments:
                return loaded
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, arguments: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(arguments, compiled)


def _cached(function: _Function[_Result], **options: bool) -> _Function[_Result]:
    # numba watches only a kernel's own file, so after an upgrade it would load stale code for what
    # that kernel takes from others. It files its cache by name.
    function.__qualname__ += f"_{_SOURCES_DIGEST}"
    compiled = _compiled(function, **options)
    with suppress(RuntimeError):  # it found no folder that it may write to
        cast(Any, compiled)._cache = _ForgivingCache(function)
    return compiled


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
    return _compiled(function, forceinline=True, no_cpython_wrapper=True)


class _Compiling(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow, and spares it the garbage collector's seventh."""

    said = False
    _paused_for: Any = None  # numba compiles on one thread at a time

    def on_start(self, compiling: Any) -> None:
        if not compiling.data["dispatcher"].__module__.startswith(__package__):
            return
        if gc.isenabled():
            gc.disable()
            self._paused_for = compiling.data
        if not self.said:
            self.said = True
            logging.getLogger("tsnemble").warning(
                "Compiling kernels for this machine. It takes some seconds, and they are then kept."
            )

    def on_end(self, compiling: Any) -> None:
        if compiling.data is self._paused_for:
            gc.enable()


event.register("numba:compile", _Compiling())

_POINT = {dims: np.dtype([("at", np.float32, (dims,))]) for dims in (1, 2, 3)}


def as_points(coordinates: Floats) -> Points:
    """View an (..., d) array as (...) records, which makes d a constant to the compiler.

    So one kernel serves maps of every dimension, with its loops over axes unrolled.
    """
    return np.frombuffer(coordinates, _POINT[coordinates.shape[-1]]).reshape(coordinates.shape[:-1])
