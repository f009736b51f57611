"""Matrix products on one thread, callable from kernels. A is (M, K) and B is (K, N).

B is first packed into panels of 16 columns, (N / 16, K, 16), so that a recurrent weight is packed
once for all its steps. Unlike BLAS this starts no threads, so each thread can take its own work.
"""

import ctypes
import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import CACHE_LINE, LANES, Floats, Ints, padded
from fasttext_engine.compute.jit import inlined, kernel, specialised
from fasttext_engine.compute.simd import fma, load, splat, store
from fasttext_engine.compute.tiles import (
    SQUARE,
    TILE_PANELS,
    TILE_ROWS,
    copy_columns,
    copy_row,
    multiply_tile,
    strided,
)

BLOCK_ROWS = 144  # of A, to stay in the second-level cache
BLOCK_DEPTH = 256  # of a panel, to stay in the first
PANELS_AT_ONCE = 24  # of a B that is used only once
PACKED_DEPTH = 64  # rows of B that are packed together


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    block = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(block.data))  # quicker than block.ctypes
    return np.ndarray(shape, dtype, block, -address % CACHE_LINE)


@inlined
def _depth_blocks(a: Floats) -> int:
    """Count the blocks to cut K into. Each step along a transposed A takes a cache line more."""
    return -(-a.shape[1] // (BLOCK_DEPTH if a.strides[1] == a.itemsize else BLOCK_DEPTH // 2))


@kernel
def _multiply(a: Floats, panels: Floats, out: Floats, add: bool) -> None:
    rows, depth = a.shape
    blocks = _depth_blocks(a)
    for top in range(0, rows, BLOCK_ROWS):
        height = min(BLOCK_ROWS, rows - top)
        # Make the tiles equally tall: one of only a row or two cannot hide the FMA latency.
        tiles = -(-height // TILE_ROWS)
        short, taller = divmod(height, tiles)
        for block in range(blocks):
            near, far = depth * block // blocks, depth * (block + 1) // blocks
            for p in range(0, len(panels), TILE_PANELS):
                some, columns = panels[p : p + TILE_PANELS, near:far], out[:, p * LANES :]
                low = top
                for tile in range(tiles):
                    high = low + short + (tile < taller)
                    multiply_tile(a[low:high, near:far], some, columns[low:high], add or block > 0)
                    low = high


@inlined
def multiply(a: Floats, panels: Floats, out: Floats, add: bool) -> None:
    """Set `out` (M, N) to A B, or add A B to it. K is at least 1, and N a multiple of 16."""
    _multiply(strided(a), strided(panels), strided(out), np.bool_(add))  # type: ignore[arg-type]


@kernel
def _pack(b: Floats, panels: Floats) -> None:
    """Fill the panels from the first columns of `b`. Spare lanes repeat the last column."""
    depth, width = b.shape
    for near in range(0, depth, PACKED_DEPTH):
        far = min(near + PACKED_DEPTH, depth)
        for p in range(len(panels)):
            columns, panel, k = b[:, p * LANES :], panels[p], near
            whole = columns.shape[1] >= LANES
            while k < far:
                if whole and b.strides[1] == b.itemsize:
                    copy_row(columns[k:], panel[k:])
                    k += 1
                elif whole and b.strides[0] == b.itemsize and k + SQUARE <= far:
                    copy_columns(columns[k:], panel[k:])
                    k += SQUARE
                else:
                    for lane in range(LANES):
                        panel[k, lane] = b[k, min(p * LANES + lane, width - 1)]
                    k += 1


@kernel
def _product(a: Floats, b: Floats, scratch: Floats, out: Floats, add: bool) -> None:
    depth, blocks, panels = len(b), _depth_blocks(a), out.shape[1] // LANES
    groups = -(-panels // len(scratch))
    for group in range(groups):
        first, stop = panels * group // groups, panels * (group + 1) // groups
        for block in range(blocks):
            near, far = depth * block // blocks, depth * (block + 1) // blocks
            packed = scratch[: stop - first, : far - near]
            _pack(b[near:far, first * LANES :], packed)
            multiply(a[:, near:far], packed, out[:, first * LANES :], add or block > 0)


@functools.cache
def _for_any_layout(dtype: np.dtype[Any]) -> tuple[Callable[..., None], Callable[..., None]]:
    """Return `_pack` and `_product`, compiled once to take any strides."""
    panels = np.empty((2, 2, 4), dtype)[:, :, ::2]
    matrix = panels[0]
    product = specialised(_product, matrix, matrix, panels, matrix, True)
    return specialised(_pack, matrix, panels), product


@functools.lru_cache(64)
def _scratch(thread: int, dtype: np.dtype[Any]) -> Floats:
    return aligned_empty((PANELS_AT_ONCE, BLOCK_DEPTH + 1, LANES), dtype)  # +1 spreads cache sets


def pack(b: Floats) -> Floats:
    panels = aligned_empty((padded(b.shape[1]) // LANES, len(b), LANES), b.dtype)
    _for_any_layout(b.dtype)[0](b, panels)
    return panels


def product(a: Floats, b: Floats, out: Floats | None = None, add: bool = False) -> Floats:
    """Return `a @ b`. It is set in `out`, or added to it, if given that with N a multiple of 16."""
    (rows, depth), (inner, columns) = a.shape, b.shape
    shape = rows, padded(columns)
    if out is None:
        out = aligned_empty(shape, a.dtype)
    elif columns % LANES or out.strides[1] != out.itemsize or not out.flags.writeable:
        raise ValueError("A product needs contiguous rows of whole vectors to write to.")
    if depth != inner or out.shape != shape or not a.dtype == b.dtype == out.dtype:
        raise ValueError(f"Cannot multiply {a.dtype}{a.shape} by {b.dtype}{b.shape}.")
    if depth:
        _for_any_layout(a.dtype)[1](a, b, _scratch(threading.get_ident(), a.dtype), out, add)
    elif not add:
        out.fill(0)
    return out if columns == shape[1] else np.ascontiguousarray(out[:, :columns])


@inlined
def add_scaled(out: Floats, factor: float, x: Floats) -> None:
    """Add a multiple of one vector to another. They may have any length."""
    whole = len(out) - len(out) % LANES
    for j in range(0, whole, LANES):
        store(out, j, fma(splat(x, factor), load(x, j), load(out, j)))
    for j in range(whole, len(out)):
        out[j] += factor * x[j]


@kernel
def gather_rows(out: Floats, source: Floats, rows: Ints) -> None:
    """Fill the first rows of `out` with those of `source` that `rows` names. Both are padded."""
    for i, row in enumerate(rows):
        for j in range(0, out.shape[1], LANES):
            store(out, (i, j), load(source, (row, j)))


@kernel
def add_rows(total: Floats, rows: Ints, parts: Floats) -> None:
    """Add each of `parts` to the row of `total` that `rows` names; rows may repeat."""
    for i in range(len(rows)):
        add_scaled(total[rows[i]], 1.0, parts[i])
