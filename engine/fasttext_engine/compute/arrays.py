"""Arrays laid out for vector instructions."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

LANES = 16
CACHE_LINE = 64
MARGIN = 4096  # bytes; hardware prefetchers read ahead, into what another thread may be writing

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]


def padded(length: int) -> int:
    """Round up to a whole number of vectors."""
    return -(-length // LANES) * LANES


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return zeros that start on a cache line with unused space on both sides."""
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    block = np.zeros(size + 2 * MARGIN + CACHE_LINE, np.uint8)
    start = MARGIN + -block.ctypes.data % CACHE_LINE
    return block[start : start + size].view(dtype).reshape(shape)


def pad_rows(matrix: Floats) -> Floats:
    """Return an aligned copy whose rows are filled with zeros to a whole number of vectors."""
    copy = aligned_zeros((len(matrix), padded(matrix.shape[1])), matrix.dtype)
    copy[:, : matrix.shape[1]] = matrix
    return copy


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view with the type of a mapped file, so that one compiled kernel serves both."""
    view = array.view()
    view.flags.writeable = False
    return view
