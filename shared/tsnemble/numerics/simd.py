"""Sixteen float32 values at a time: a vector type for numba kernels.

LLVM's own vectoriser gives up on gathers and spends short loops in their scalar remainder, and
t-SNE consists of little else. Here a kernel says what goes into the lanes; LLVM still picks the
instructions, so the same source runs on AVX-512, AVX2 and NEON.

A `Vector` value holds 16 numbers, or 16 points of d coordinates each. Arithmetic works lane by
lane, and broadcasts between points, numbers and plain scalars as NumPy's does.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Vector: TypeAlias = Any

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, WIDTH), ir.VectorType(_INT, WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dims: int) -> None:
        self.dims = dims
        super().__init__(f"Vector({dims})")


def _model(manager: Any, lanes: _VectorType) -> Any:
    return models.PrimitiveModel(manager, lanes, ir.ArrayType(_FLOATS, lanes.dims))


register_model(_VectorType)(_model)


class _Emitter:
    """Writes the LLVM instructions of one operation. A value is a list of one vector per axis."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def unwrap(self, value: Any, kind: Any) -> Any:
        if isinstance(kind, _VectorType):
            return [self.builder.extract_value(value, axis) for axis in range(kind.dims)]
        if isinstance(kind, types.Array):
            data = self.context.make_array(kind)(self.context, self.builder, value).data
            return data, _dims(kind)
        wanted = types.intp if isinstance(kind, types.Integer) else types.float32
        return self.context.cast(self.builder, value, kind, wanted)

    def address(self, array: Any, index: Any, element: Any) -> Any:
        data, _ = array
        return self.builder.bitcast(self.builder.gep(data, [index]), element.as_pointer())

    def read(self, array: Any, index: Any, count: int) -> Any:
        vector = ir.VectorType(_FLOAT, count)
        return self.builder.load(self.address(array, index, vector), align=4, typ=vector)

    def write(self, array: Any, index: Any, vector: Any) -> None:
        self.builder.store(vector, self.address(array, index, vector.type), align=4)

    def pick(self, vector: Any, positions: Any, other: Any = None) -> Any:
        mask = ir.Constant(ir.VectorType(_INT, len(positions)), list(positions))
        return self.builder.shuffle_vector(vector, other or vector, mask)

    def join(self, vectors: list[Any]) -> Any:
        while len(vectors) > 1:
            both = range(2 * vectors[0].type.count)
            vectors = vectors + vectors[-1:] * (len(vectors) % 2)
            vectors = [self.pick(a, both, b) for a, b in zip(*[iter(vectors)] * 2, strict=True)]
        return vectors[0]

    def by_axis(self, flat: Any, dims: int) -> list[Any]:
        return [self.pick(flat, range(axis, dims * WIDTH, dims)) for axis in range(dims)]

    def splat(self, scalar: Any) -> Any:
        one = ir.Constant(ir.VectorType(scalar.type, 1), None)
        return self.pick(self.builder.insert_element(one, scalar, _INT(0)), [0] * WIDTH)

    def aligned(self, *values: Any) -> Any:
        """Broadcast scalars, numbers and points against each other, axis by axis."""
        lists = [value if isinstance(value, list) else [self.splat(value)] for value in values]
        dims = max(map(len, lists))
        return zip(*(axes * (dims // len(axes)) for axes in lists), strict=True)

    def call(self, name: str, *vectors: Any) -> Any:
        signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
        full_name = f"llvm.{name}.v{WIDTH}f32"
        function = cgutils.get_or_insert_function(self.builder.module, signature, full_name)
        return self.builder.call(function, vectors)


def _dims(kind: Any) -> int:
    if isinstance(kind, types.Array):
        return int(kind.dtype.size // 4) if isinstance(kind.dtype, types.Record) else 1
    return int(getattr(kind, "dims", 1))


def _widest(*kinds: Any) -> Any:
    return _VectorType(max(map(_dims, kinds)))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter = _Emitter(context, builder)
        result = emit(emitter, *map(emitter.unwrap, values, signature.args))
        if isinstance(result, list):
            return cgutils.pack_array(builder, result)
        return context.get_dummy_value() if result is None else result

    return lower


def operation(returns: Any = _widest) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an emitter callable from kernels. Arrays are 1-D, contiguous and not bounds-checked."""

    def declare(emit: Callable[..., Any]) -> Callable[..., Any]:
        def typer(_: Any, *kinds: Any) -> Any:
            result = returns(*kinds) if returns is _widest else returns
            lower = _lowering(emit)

            def lower_packed(context: Any, builder: Any, _: Any, packed: Any) -> Any:
                values = cgutils.unpack_tuple(builder, packed[0])
                return lower(context, builder, result(*kinds), values)

            return result(types.StarArgTuple.from_types(kinds)), lower_packed

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        declared: Callable[..., Any] = intrinsic(typer)
        return declared

    return declare


def _arithmetic(instruction: str, *operators: Any) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _widest(left, right) if _VectorType in (type(left), type(right)) else None

    def emit(e: _Emitter, left: Any, right: Any) -> Any:
        apply = getattr(e.builder, instruction)
        return [apply(a, b, flags=["contract", "nsz"]) for a, b in e.aligned(left, right)]

    for function in operators:
        type_callable(function)(lambda _: typer)
        for kinds in [(_VectorType,) * 2, (_VectorType, types.Float), (types.Float, _VectorType)]:
            lower_builtin(function, *kinds)(_lowering(emit))


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)


@operation()
def zeros_like(e: _Emitter, array: Any) -> Any:
    """Zero in every lane, with as many axes as an item of `array`."""
    return [_FLOATS(None)] * array[1]


@operation()
def load(e: _Emitter, array: Any, start: Any) -> Any:
    """`array[start : start + 16]`."""
    return e.by_axis(e.read(array, start, array[1] * WIDTH), array[1])


@operation(types.none)
def store(e: _Emitter, array: Any, start: Any, axes: Any) -> None:
    """`array[start : start + 16] = axes`."""
    interleaved = [axis * WIDTH + lane for lane in range(WIDTH) for axis in range(len(axes))]
    e.write(array, start, e.pick(e.join(axes), interleaved))


@operation()
def repeat(e: _Emitter, array: Any, index: Any) -> Any:
    """`array[index]` in every lane."""
    first = e.address(array, index, _FLOAT)
    places = [e.builder.gep(first, [_INT(axis)]) for axis in range(array[1])]
    return [e.splat(e.builder.load(place, align=4, typ=_FLOAT)) for place in places]


@operation()
def gather(e: _Emitter, array: Any, words: Any, start: Any, bits: Any) -> Any:
    """`array[words[start : start + 16] % 2**bits]`, for uint32 words."""
    first, one = e.address(words, start, _INT), bits.type(1)
    mask, items = e.builder.sub(e.builder.shl(one, bits), one), []
    for lane in range(WIDTH):
        word = e.builder.load(e.builder.gep(first, [_INT(lane)]), typ=_INT)
        index = e.builder.and_(e.builder.zext(word, bits.type), mask)
        items.append(e.read(array, index, array[1]))
    return e.by_axis(e.join(items), array[1])


@operation()
def load_high_bits(e: _Emitter, words: Any, start: Any, bits: Any) -> Any:
    """`words[start : start + 16] >> bits` as numbers, for uint32 words and at least one bit."""
    vector = e.builder.bitcast(e.read(words, start, WIDTH), _INTS)
    return [e.builder.sitofp(e.builder.lshr(vector, e.splat(e.builder.trunc(bits, _INT))), _FLOATS)]


@operation()
def load_square(e: _Emitter, array: Any, corner: Any, stride: Any) -> Any:
    """Four rows of four numbers, `stride` apart, from `corner` on."""
    rows = [e.builder.add(corner, e.builder.mul(stride, stride.type(row))) for row in range(4)]
    return [e.join([e.read(array, row, 4) for row in rows])]


@operation(types.none)
def store_square(e: _Emitter, array: Any, corner: Any, stride: Any, square: Any) -> None:
    """Write what `load_square` reads."""
    for row in range(4):
        start = e.builder.add(corner, e.builder.mul(stride, stride.type(row)))
        e.write(array, start, e.pick(square[0], range(4 * row, 4 * row + 4)))


@operation(_VectorType(1))
def squared_norm(e: _Emitter, axes: Any) -> Any:
    """The squared length of each lane's point."""
    result = e.builder.fmul(axes[0], axes[0])
    for axis in axes[1:]:
        result = e.call("fmuladd", axis, axis, result)
    return [result]


@operation(types.float32)
def total(e: _Emitter, numbers: Any) -> Any:
    """The sum over the lanes."""
    (vector,) = numbers
    while half := vector.type.count // 2:
        vector = e.builder.fadd(e.pick(vector, range(half)), e.pick(vector, range(half, 2 * half)))
    return e.builder.extract_element(vector, _INT(0))


@operation()
def if_less(e: _Emitter, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left < right, then, otherwise)`."""
    return [
        e.builder.select(e.builder.fcmp_ordered("<", a, b), yes, no)
        for a, b, yes, no in e.aligned(left, right, then, otherwise)
    ]


@operation(types.int64)
def less_bits(e: _Emitter, left: Any, right: Any) -> Any:
    """A number whose bit i says whether `left < right` in lane i."""
    flags = e.builder.fcmp_ordered("<", *next(e.aligned(left, right)))
    return e.builder.zext(e.builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))


@operation()
def absolute(e: _Emitter, axes: Any) -> Any:
    return [e.call("fabs", axis) for axis in axes]


@operation()
def sqrt(e: _Emitter, axes: Any) -> Any:
    return [e.call("sqrt", axis) for axis in axes]


@operation()
def floor(e: _Emitter, axes: Any) -> Any:
    return [e.call("floor", axis) for axis in axes]


@operation()
def exponent(e: _Emitter, numbers: Any) -> Any:
    """⌊log₂ x⌋ of positive, normal x."""
    biased = e.builder.lshr(e.builder.bitcast(numbers[0], _INTS), e.splat(_INT(23)))
    return [e.builder.sitofp(e.builder.sub(biased, e.splat(_INT(127))), _FLOATS)]


@operation()
def mantissa(e: _Emitter, numbers: Any) -> Any:
    """x / 2^⌊log₂ x⌋ of positive, normal x."""
    fraction = e.builder.and_(e.builder.bitcast(numbers[0], _INTS), e.splat(_INT(2**23 - 1)))
    return [e.builder.bitcast(e.builder.or_(fraction, e.splat(_INT(127 << 23))), _FLOATS)]


@operation()
def ldexp(e: _Emitter, numbers: Any, powers: Any) -> Any:
    """x · 2^k for whole k, where the result is a normal number."""
    shift = e.builder.shl(e.builder.fptosi(powers[0], _INTS), e.splat(_INT(23)))
    return [e.builder.bitcast(e.builder.add(e.builder.bitcast(numbers[0], _INTS), shift), _FLOATS)]


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH
