"""Matrix products on one thread, callable from kernels. A is (M, K) and B is (K, N).

B is first packed into panels of 16 columns, (N / 16, K, 16), so that a recurrent weight is packed
once for all its steps. Unlike BLAS this starts no threads, so each thread can take its own work.
"""

import ctypes
import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import CACHE_LINE, LANES, Floats, Ints, padded
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.simd import _broadcast, _math, load, store

# A tile's sums stay in registers: 12 of AVX2's 16, or 12 of AVX-512's 32.
_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
TILE_ROWS = 12 if "+avx512f" in _FEATURES else 6
BLOCK_ROWS = 144  # of A, to stay in the second-level cache
BLOCK_DEPTH = 256  # of a panel, to stay in the first
PACKED_AT_ONCE = 1 << 16  # elements of a B that is used only once


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    block = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(block.data))  # quicker than block.ctypes
    return np.ndarray(shape, dtype, block, -address % CACHE_LINE)


@intrinsic
def _strided(typing: Any, array: Any) -> Any:
    """Forget an array's layout, so that one compiled product serves slices and transposes."""
    return array.copy(layout="A")(array), lambda context, builder, signature, args: args[0]


@intrinsic
def _tile(typing: Any, a: Any, panel: Any, out: Any, add: Any) -> Any:
    """Set or add to `out` (rows, 16) the product of `a` (rows, K) and `panel` (K, 16)."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kinds = signature.args[:3]
        arrays = [context.make_array(kinds[i])(context, builder, args[i]) for i in range(3)]
        rows, depth = cgutils.unpack_tuple(builder, arrays[0].shape)
        vector = ir.VectorType(context.get_value_type(a.dtype), LANES)
        zero = cgutils.intp_t(0)

        def at(which: int, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, kinds[which], arrays[which], index)

        done = builder.append_basic_block()
        choice = builder.switch(rows, done)
        for height in range(1, TILE_ROWS + 1):
            builder.position_at_end(builder.append_basic_block())
            choice.add_case(height, builder.block)
            sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(height)]
            with cgutils.for_range(builder, depth) as loop:
                right = builder.load(at(1, loop.index, zero), typ=vector, align=1)
                for row, running in enumerate(sums):
                    left = _broadcast(builder, builder.load(at(0, zero.type(row), loop.index)))
                    value = _math(builder, "fmuladd", left, right, builder.load(running))
                    builder.store(value, running)
            targets = [
                builder.bitcast(at(2, zero.type(row), zero), vector.as_pointer())
                for row in range(height)
            ]
            with builder.if_then(args[3]):
                for running, target in zip(sums, targets, strict=True):
                    old = builder.load(target, align=1)
                    builder.store(builder.fadd(builder.load(running), old), running)
            for running, target in zip(sums, targets, strict=True):
                builder.store(builder.load(running), target, align=1)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(a, panel, out, types.boolean), emit


@kernel
def _multiply(a: Floats, panels: Floats, out: Floats, add: bool) -> None:
    rows, depth = a.shape
    blocks = -(-depth // BLOCK_DEPTH)
    for block in range(blocks):
        near, far = depth * block // blocks, depth * (block + 1) // blocks
        for top in range(0, rows, BLOCK_ROWS):
            height = min(BLOCK_ROWS, rows - top)
            # Even tiles, since one of a row or two would wait on its own sums.
            tiles = -(-height // TILE_ROWS)
            short, taller = divmod(height, tiles)
            for p in range(len(panels)):
                panel, columns = panels[p, near:far], out[:, p * LANES : (p + 1) * LANES]
                low = top
                for tile in range(tiles):
                    high = low + short + (tile < taller)
                    _tile(a[low:high, near:far], panel, columns[low:high], add or block > 0)
                    low = high


@inlined
def multiply(a: Floats, panels: Floats, out: Floats, add: bool) -> None:
    """Set `out` (M, N) to A B, or add A B to it. K is at least 1, and N a multiple of 16."""
    _multiply(_strided(a), _strided(panels), _strided(out), np.bool_(add))  # type: ignore[arg-type]


@kernel
def _pack(b: Floats, transposed: bool, start: int, panels: Floats) -> None:
    depth = panels.shape[1]
    width = len(b) if transposed else b.shape[1]
    for near in range(0, depth, 64):
        far = min(near + 64, depth)
        for p in range(len(panels)):
            first = start + p * LANES
            if first + LANES > width:
                for k in range(near, far):
                    for lane in range(LANES):
                        n = min(first + lane, width - 1)  # spare lanes repeat the last column
                        panels[p, k, lane] = b[n, k] if transposed else b[k, n]
            elif transposed:
                for k in range(np.uint64(near), np.uint64(far)):
                    for lane in range(LANES):
                        panels[p, k, lane] = b[np.uint64(first + lane), k]
            else:
                for k in range(near, far):
                    store(panels, (p, k, 0), load(b, (k, first)))


def _stored(matrix: Floats) -> tuple[Floats, bool]:
    """Return a C-ordered array, and whether `matrix` is its transpose."""
    if matrix.flags.f_contiguous and not matrix.flags.c_contiguous:
        return matrix.T, True
    return np.ascontiguousarray(matrix), False


def pack(b: Floats) -> Floats:
    panels = aligned_empty((padded(b.shape[1]) // LANES, len(b), LANES), b.dtype)
    _pack(*_stored(b), 0, panels)
    return panels


@kernel
def _product(
    a: Floats,
    a_transposed: bool,
    b: Floats,
    b_transposed: bool,
    scratch: Floats,
    out: Floats,
    add: bool,
) -> None:
    left = _strided(a.T) if a_transposed else _strided(a)
    for start in range(0, out.shape[1], len(scratch) * LANES):
        panels = scratch[: (out.shape[1] - start) // LANES]
        _pack(b, b_transposed, start, panels)
        multiply(left, panels, out[:, start:], add)


def product(a: Floats, b: Floats, add_to: Floats | None = None) -> Floats:
    """Return `a @ b`, or add it to a C-ordered matrix whose width is a multiple of 16."""
    (rows, depth), columns = a.shape, b.shape[1]
    shape = rows, padded(columns)
    out = np.empty(shape, a.dtype) if add_to is None else add_to
    if depth != len(b) or out.shape != shape or not a.dtype == b.dtype == out.dtype:
        raise ValueError(f"Cannot multiply {a.dtype}{a.shape} by {b.dtype}{b.shape}.")
    if depth and columns:
        panels = min(shape[1] // LANES, PACKED_AT_ONCE // (depth * LANES) + 1)
        scratch = aligned_empty((panels, depth, LANES), a.dtype)
        _product(*_stored(a), *_stored(b), scratch, out, add_to is not None)
    elif add_to is None:
        out.fill(0)
    return out if columns == shape[1] else np.ascontiguousarray(out[:, :columns])


@kernel
def add_rows(total: Floats, rows: Ints, parts: Floats) -> None:
    """Add each of `parts` to the row of `total` that `rows` names; rows may repeat."""
    for i in range(len(rows)):
        row, part = total[rows[i]], parts[i]
        for j in range(len(part)):
            row[j] += part[j]
