"""The machine code of a matrix product's innermost loops, and views that change only a type."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic

from fasttext_engine.compute.arrays import LANES
from fasttext_engine.compute.simd import I32, _call, _lanes, _math, in_every_lane

# A tile's sums stay in registers: 12 of AVX2's 16, or 12 of AVX-512's 32. Each row costs an
# addition to find its address, so a taller tile of one panel would run at half the speed.
_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
TILE_ROWS = 6
TILE_PANELS = 2 if "+avx512f" in _FEATURES else 1
SQUARE = 4  # the side of a block that is transposed in registers


@intrinsic
def strided(typing: Any, array: Any) -> Any:
    """Forget an array's layout, so that one compiled product serves slices and transposes."""
    return array.copy(layout="A")(array), lambda context, builder, signature, args: args[0]


def _locator(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Return a function from a row and a column of a matrix to that element's address."""
    matrix = context.make_array(kind)(context, builder, value)

    def at(*index: Any) -> Any:
        values = [cgutils.intp_t(i) if isinstance(i, int) else i for i in index]
        return cgutils.get_item_pointer(context, builder, kind, matrix, values)

    return at


def _store(builder: Any, vector: Any, address: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def _panel_indexes(builder: Any, n_panels: Any) -> list[Any]:
    """Return a tile's panels. The first stands in for a missing one, and gives the same sums."""
    first = cgutils.intp_t(0)
    wanted = [cgutils.intp_t(p) for p in range(TILE_PANELS)]
    return [builder.select(builder.icmp_signed("<", p, n_panels), p, first) for p in wanted]


@intrinsic
def multiply_tile(typing: Any, a: Any, panels: Any, out: Any, add: Any) -> Any:
    """Set or add to `out` (rows, 16 P) the product of `a` (rows, K) and `panels` (P, K, 16).

    There are at most TILE_ROWS rows and TILE_PANELS panels.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        in_a, in_panels, in_out = (
            _locator(context, builder, signature.args[i], args[i]) for i in range(3)
        )
        shape = context.make_array(a)(context, builder, args[0]).shape
        rows, depth = cgutils.unpack_tuple(builder, shape)
        shape = context.make_array(panels)(context, builder, args[1]).shape
        indexes = _panel_indexes(builder, builder.extract_value(shape, 0))
        columns = [builder.mul(p, cgutils.intp_t(LANES)) for p in indexes]
        vector = ir.VectorType(context.get_value_type(a.dtype), LANES)

        def add_products(height: int, sums: list[Any], k: Any) -> None:
            rights = [builder.load(in_panels(p, k, 0), typ=vector, align=1) for p in indexes]
            for row in range(height):
                left = in_every_lane(builder, builder.load(in_a(row, k)))
                for p, right in enumerate(rights):
                    running = sums[row * TILE_PANELS + p]
                    value = _math(builder, "fmuladd", left, right, builder.load(running))
                    builder.store(value, running)

        done = builder.append_basic_block()
        choice = builder.switch(rows, done)
        for height in range(1, TILE_ROWS + 1):
            builder.position_at_end(builder.append_basic_block())
            choice.add_case(height, builder.block)
            targets = [in_out(row, column) for row in range(height) for column in columns]
            for target in targets:  # prefetch the output rows while the sums are computed
                hints = [builder.bitcast(target, cgutils.voidptr_t), I32(1), I32(3), I32(1)]
                _call(builder, "llvm.prefetch.p0", ir.VoidType(), hints)
            sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in targets]
            with cgutils.for_range(builder, depth) as loop:
                add_products(height, sums, loop.index)
            with builder.if_then(args[3]):
                for running, target in zip(sums, targets, strict=True):
                    old = builder.load(target, typ=vector, align=1)
                    builder.store(builder.fadd(builder.load(running), old), running)
            for running, target in zip(sums, targets, strict=True):
                _store(builder, builder.load(running), target)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(a, panels, out, types.boolean), emit


@intrinsic
def copy_row(typing: Any, source: Any, target: Any) -> Any:
    """Copy the first 16 elements of a matrix whose rows are contiguous into another such."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        read, write = (_locator(context, builder, signature.args[i], args[i]) for i in range(2))
        vector = ir.VectorType(context.get_value_type(source.dtype), LANES)
        _store(builder, builder.load(read(0, 0), typ=vector, align=1), write(0, 0))

    return types.void(source, target), emit


@intrinsic
def copy_columns(typing: Any, source: Any, target: Any) -> Any:
    """Copy the first (4, 16) of a matrix whose columns are contiguous into one whose rows are."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        read, write = (_locator(context, builder, signature.args[i], args[i]) for i in range(2))
        short = ir.VectorType(context.get_value_type(source.dtype), SQUARE)
        for first in range(0, LANES, SQUARE):
            four = [builder.load(read(0, first + n), typ=short, align=1) for n in range(SQUARE)]
            for _ in range(2):  # two perfect shuffles transpose four vectors
                four = [
                    builder.shuffle_vector(four[n], four[n + 2], _lanes(half))
                    for n in range(2)
                    for half in ([0, 4, 1, 5], [2, 6, 3, 7])
                ]
            for k, row in enumerate(four):
                _store(builder, row, write(k, first))

    return types.void(source, target), emit
