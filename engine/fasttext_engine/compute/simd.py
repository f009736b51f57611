"""Vectors of 16 floats for kernels, which LLVM lowers to AVX-512, AVX2, SSE or NEON.

A vector has the dtype of the array that it came from, so gradient checks in float64 run the code
that trains in float32. Vectors support `+ - * /` with each other. An index is an integer or a
tuple, never negative, and names the first of 16 neighbours in a C-contiguous array.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fasttext_engine.compute.arrays import LANES

I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def element_address(context: Any, builder: Any, signature: Any, args: Any, span: Any = None) -> Any:
    """Point at `args[0][args[1]]`; when checking bounds, `span` elements must fit in the row."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    else:
        parts = zip([args[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    if config.BOUNDSCHECK and span is not None:
        shape = cgutils.unpack_tuple(builder, array.shape)
        last = builder.add(index[-1], builder.sub(span, cgutils.intp_t(1)))
        for position, length in zip([*index, last], [*shape, shape[-1]], strict=True):
            cgutils.do_boundscheck(context, builder, position, length)
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _is_dense(array: Any, index: Any) -> bool:
    axes = len(index) if isinstance(index, types.BaseTuple) else 1
    return isinstance(array, types.Buffer) and array.layout == "C" and array.ndim == axes


def _call(builder: Any, name: str, result: Any, args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _suffix(vector: Any) -> str:
    return f"v{LANES}{vector.element.intrinsic_name}"


def _math(builder: Any, name: str, *args: Any) -> Any:
    return _call(builder, f"llvm.{name}.{_suffix(args[0].type)}", args[0].type, args)


def _lanes(values: Any) -> Any:
    return ir.Constant(ir.VectorType(I32, len(values)), list(values))


def in_every_lane(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    first = builder.insert_element(empty, scalar, I32(0))
    return builder.shuffle_vector(first, empty, _lanes([0] * lanes))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


def _halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    return [builder.shuffle_vector(vector, vector, _lanes(range(n, n + half))) for n in (0, half)]


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while vector.type.count > 1:
        vector = combine(*_halves(builder, vector))
    return builder.extract_element(vector, I32(0))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Read 16 elements from `array[index]` on. They need not be aligned."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_address(context, builder, signature, args, cgutils.intp_t(LANES))
        return builder.load(pointer, typ=context.get_value_type(signature.return_type), align=1)

    return (Vector(array.dtype)(array, index), emit) if _is_dense(array, index) else None


@intrinsic
def load_first(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Read `count` elements, 1 to 16, and zero the other lanes: for rows with no padding."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_address(context, builder, signature, args, args[2])
        kind = context.get_value_type(signature.return_type)
        limit = in_every_lane(builder, builder.trunc(args[2], I32))
        mask = builder.icmp_signed("<", _lanes(range(LANES)), limit)
        operands = [builder.bitcast(pointer, kind.as_pointer()), I32(1), mask, kind(None)]
        return _call(builder, f"llvm.masked.load.{_suffix(kind)}.p0", kind, operands)

    signature = Vector(array.dtype)(array, index, types.intp)
    return (signature, emit) if _is_dense(array, index) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write 16 elements from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = element_address(context, builder, signature, args, cgutils.intp_t(LANES))
        builder.store(args[2], builder.bitcast(pointer, args[2].type.as_pointer()), align=1)

    fits = _is_dense(array, index) and array.mutable and vector == Vector(array.dtype)
    return (types.void(array, index, vector), emit) if fits else None


def _prefetch(array: Any, index: Any, to_write: bool) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(
            element_address(context, builder, signature, args), cgutils.voidptr_t
        )
        hints = [I32(int(to_write)), I32(3), I32(1)]  # into every level of the data cache
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, *hints])

    return (types.void(array, index), emit) if _is_dense(array, index) else None


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line that holds `array[index]`. Any index is harmless."""
    return _prefetch(array, index, False)


@intrinsic
def prefetch_to_write(typing: Any, array: Any, index: Any) -> Any:
    """Prefetch in order to write, if the array can be written.

    This takes ownership of the cache line in one step, where a load and a store would take two.
    """
    return _prefetch(array, index, array.mutable)


@intrinsic
def fetch_add(typing: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to one integer atomically, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_address(context, builder, signature, args, cgutils.intp_t(1))
        return builder.atomic_rmw("add", pointer, args[2], "monotonic")

    return (array.dtype(array, index, array.dtype), emit) if _is_dense(array, index) else None


@intrinsic
def splat(typing: Any, like: Any, value: Any) -> Any:
    """Return `value` in every lane, in the dtype of the array or vector `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return in_every_lane(builder, args[1])

    return Vector(like.dtype)(like, like.dtype), emit


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c."""
    return a(a, a, a), lambda context, builder, signature, args: _math(builder, "fmuladd", *args)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: _math(builder, "sqrt", *args)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """Return the larger in each lane; `a` where either is NaN."""
    return a(a, a), lambda context, builder, signature, args: _larger(builder, *args)


@intrinsic
def total(typing: Any, a: Any) -> Any:
    """Return the sum of the lanes."""
    return a.dtype(a), lambda context, builder, _, args: _fold(builder, args[0], builder.fadd)


@intrinsic
def store_totals(typing: Any, array: Any, index: Any, four: Any) -> Any:
    """Write the `total` of each of four vectors from `array[index]` on, in a third of the steps."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def add_pairs(a: Any, b: Any) -> Any:  # within halves of 4 lanes, as x86's hadd does
            evens = [0, 2, 8, 10, 4, 6, 12, 14]
            picks = (_lanes([lane + odd for lane in evens]) for odd in (0, 1))
            return builder.fadd(*(builder.shuffle_vector(a, b, pick) for pick in picks))

        a, b, c, d = (
            builder.fadd(*_halves(builder, v)) for v in cgutils.unpack_tuple(builder, args[2])
        )
        sums = builder.fadd(*_halves(builder, add_pairs(add_pairs(a, b), add_pairs(c, d))))
        pointer = element_address(context, builder, signature, args, cgutils.intp_t(4))
        builder.store(sums, builder.bitcast(pointer, sums.type.as_pointer()), align=1)

    fits = _is_dense(array, index) and four == types.UniTuple(Vector(array.dtype), 4)
    return (types.void(array, index, four), emit) if fits else None


@intrinsic
def largest(typing: Any, a: Any) -> Any:
    """Return the largest lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _fold(builder, args[0], lambda low, high: _larger(builder, low, high))

    return a.dtype(a), emit


@intrinsic
def exp(typing: Any, a: Any) -> Any:
    """Return e to the power of each lane; in float32 to 3e-7, with 0 below -80 and e^88 at most."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = args[0]
        if a.dtype == types.float64:
            return _math(builder, "exp", x)

        def constant(value: float) -> Any:
            return ir.Constant(x.type, [value] * LANES)

        vanishes = builder.fcmp_ordered("<", x, constant(-80))  # denormals would slow later steps
        x = builder.select(builder.fcmp_ordered(">", x, constant(88)), constant(88), x)
        # e^x = 2^n e^r. Adding 1.5 * 2^23 rounds n, and leaves it in the low bits.
        rounder = constant(1.5 * 2**23)
        shifted = _math(builder, "fmuladd", x, constant(1 / math.log(2)), rounder)
        n = builder.fsub(shifted, rounder)
        ln2_high = 355 / 512  # few enough bits that n times it is exact
        r = _math(builder, "fmuladd", n, constant(-ln2_high), x)
        r = _math(builder, "fmuladd", n, constant(ln2_high - math.log(2)), r)
        series = constant(1 / math.factorial(6))
        for power in range(5, -1, -1):
            series = _math(builder, "fmuladd", series, r, constant(1 / math.factorial(power)))
        exponent = builder.add(
            builder.bitcast(shifted, ir.VectorType(I32, LANES)), _lanes([127] * LANES)
        )
        scale = builder.bitcast(builder.shl(exponent, _lanes([23] * LANES)), x.type)
        return builder.select(vanishes, constant(0), builder.fmul(series, scale))

    return a(a), emit


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) and a == b else None

    @lower_builtin(function, Vector, Vector)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)
