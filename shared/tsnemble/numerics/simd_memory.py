"""Where the vectors of `simd` lie in memory, and when they are fetched."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from tsnemble.numerics.arrays import Floats
from tsnemble.numerics.simd import WIDTH, operation


def aligned_zeros(count: int) -> Floats:
    """They begin on a cache line, since a vector that straddles two takes two loads."""
    memory = np.zeros(count + WIDTH, np.float32)
    return memory[-memory.ctypes.data // 4 % WIDTH :][:count]


@operation(types.none)
def prefetch(e: Any, array: Any, index: Any) -> None:
    """Start to bring `array[index]` into the cache. Any index is safe."""
    address, number = e.address(array, index, ir.IntType(8)), ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [address.type, *[number] * 3])
    function = cgutils.get_or_insert_function(e.builder.module, signature, "llvm.prefetch.p0")
    e.builder.call(function, [address, number(0), number(2), number(1)])  # read, into L2, data
