"""Keeping large arrays on disk, mapped from a file with no name.

The system holds their pages in memory while it has room, and otherwise reads them again.
"""

import mmap
import tempfile
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

MOST_IN_MEMORY = 64 << 20  # bytes


class GrowingArray:
    """An array that is written piece by piece, and moves to disk if it becomes large."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self._length = np.dtype(dtype), 0
        self._held = bytearray()  # it grows in place, so the values are never held twice
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return self._length

    def extend(self, values: NDArray[Any]) -> None:
        data = np.ascontiguousarray(values, self._dtype).view(np.uint8).data
        self._length += len(values)
        if self._length * self._dtype.itemsize <= MOST_IN_MEMORY:
            self._held += data
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                self._file.write(self._held)
                self._held = bytearray()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            problem = f"Cannot keep large data here: {error.strerror}. Set TMPDIR to another folder"
            raise OSError(error.errno, problem, tempfile.gettempdir()) from None

    def finish(self) -> NDArray[Any]:
        if self._file is None:
            return np.frombuffer(self._held, self._dtype)
        with self._file:
            return np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._dtype)


def on_disk_if_large(values: NDArray[Any]) -> NDArray[Any]:
    """Return a one-dimensional array, or a mapped copy of it."""
    if values.nbytes <= MOST_IN_MEMORY:
        return values
    copy = GrowingArray(values.dtype)
    copy.extend(values)
    return copy.finish()
