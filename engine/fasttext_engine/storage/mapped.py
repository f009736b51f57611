"""Reading a model file, with every size checked against its length."""

import io
import math
import mmap
import os
import struct
from typing import Any, BinaryIO, NoReturn, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fasttext_engine.errors import ModelFileError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.storage.lease import Lease, map_with_lease, stamp_of

MAP_BYTES = 32 << 20  # a smaller file is read whole, in a few milliseconds


class Cursor:
    """A position in a model's bytes. Arrays taken from it are read-only views, not copies."""

    def __init__(self, data: bytes | mmap.mmap, name: str, lease: Lease | None = None) -> None:
        self.data = data
        self.name = name
        self.lease = lease  # if the file is mapped
        self.position = 0

    @classmethod
    def open(cls, path: PathLike) -> "Cursor":
        """The bytes stay as they are now, whatever is done to the file."""
        name = os.fspath(path)
        with open(path, "rb") as file:
            size, _ = before = stamp_of(file.fileno())
            if size >= MAP_BYTES and (mapped := map_with_lease(file.fileno(), name)):
                return cls(mapped[0], name, mapped[1])
            data = file.read()
            if size and stamp_of(file.fileno()) != before:
                raise ModelFileError(f"{name} changed while it was being read. Try again.")
            return cls(data, name)

    def stream(self) -> BinaryIO:
        """Return the same bytes as a file. By now the name may belong to a newer one."""
        return io.BytesIO(self.data) if isinstance(self.data, bytes) else cast(BinaryIO, self.data)

    def fail(self, problem: str) -> NoReturn:
        raise ModelFileError(f"{self.name} is damaged: {problem}.")

    def skip(self, size: int, section: str) -> int:
        """Move past `size` bytes and return where they start."""
        start = self.position
        if size < 0 or start < 0:
            self.fail(f"its {section} has a negative size")
        if start + size > len(self.data):
            self.fail(f"it is truncated at {len(self.data):,} bytes, inside its {section}")
        self.position += size
        return start

    def unpack(self, layout: str, section: str) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self.data, self.skip(struct.calcsize(layout), section))

    def array(self, dtype: DTypeLike, shape: tuple[int, ...], section: str) -> NDArray[Any]:
        if not all(0 <= length < 2**40 for length in shape):
            self.fail(f"its {section} has an impossible shape")
        count = math.prod(shape)
        start = self.skip(count * np.dtype(dtype).itemsize, section)
        return np.frombuffer(self.data, dtype, count, start).reshape(shape)
