"""Reading a model file in place, with every size checked against its length."""

import io
import math
import mmap
import os
import struct
from typing import Any, BinaryIO, Literal, NoReturn, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fasttext_engine.errors import ModelFileError
from fasttext_engine.storage.atomic import PathLike


class _Mapping(mmap.mmap):
    def seekable(self) -> Literal[True]:  # zipfile asks, and mmap answers only from Python 3.13
        return True


class Cursor:
    """A position in a model's bytes. Arrays taken from it are read-only views, not copies."""

    def __init__(self, data: bytes | mmap.mmap, name: str) -> None:
        self.data = data
        self.name = name
        self.position = 0

    @classmethod
    def open(cls, path: PathLike) -> "Cursor":
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size == 0:  # empty, or a pipe: neither can be mapped
                return cls(file.read(), os.fspath(path))
            return cls(_Mapping(file.fileno(), 0, access=mmap.ACCESS_READ), os.fspath(path))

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
