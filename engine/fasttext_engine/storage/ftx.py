"""The .ftx container: one uncompressed zip of `model.json` and `.npy` arrays, with no pickle."""

import json
import struct
import tokenize
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike, NDArray

from fasttext_engine.errors import ModelFileError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.storage.mapped import Cursor

VERSION = 1
MANIFEST = "model.json"
# What zipfile, json and NumPy's header parser raise on damaged bytes.
PARSE_ERRORS = (
    zipfile.BadZipFile,
    tokenize.TokenError,
    struct.error,
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class Archive:
    """An open .ftx. `meta` is whatever JSON the file held, so its reader must validate it."""

    kind: str  # "fasttext" or "seq2seq"
    meta: dict[str, Any]
    arrays: dict[str, NDArray[Any]]  # read-only views of the file
    source: Cursor

    def array(self, name: str, dtype: DTypeLike, shape: tuple[int | None, ...]) -> NDArray[Any]:
        """Return an array, which must have this dtype and shape; None allows any length."""
        array = self.arrays.get(name)
        if array is None or array.dtype != dtype or array.ndim != len(shape):
            self.source.fail(f"its {name} is missing or of the wrong type")
        if any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
            self.source.fail(f"its {name} has shape {array.shape}, not {shape}")
        return array


def write_ftx(
    file: BinaryIO, kind: str, meta: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so that the same model gives the same bytes.
        manifest = {"version": VERSION, "kind": kind, "meta": meta}
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                in_row_order = np.asarray(array, order="C") if array.flags.f_contiguous else array
                npy.write_array(member, in_row_order, (1, 0), allow_pickle=False)


def read_ftx(source: Cursor | PathLike) -> Archive:
    cursor = source if isinstance(source, Cursor) else Cursor.open(source)
    try:
        return _parse(cursor)
    except ModelFileError:
        raise
    except PARSE_ERRORS:
        cursor.fail("it is truncated, or not a .ftx archive")


def _parse(cursor: Cursor) -> Archive:
    with zipfile.ZipFile(cursor.stream()) as archive:
        if MANIFEST not in archive.namelist():
            raise ModelFileError(f"{cursor.name} is a zip. Unpack it, and give the model inside.")
        if any(info.compress_type != zipfile.ZIP_STORED for info in archive.infolist()):
            cursor.fail("it has been compressed")
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["version"] > VERSION:
            raise ModelFileError(f"{cursor.name} needs a newer release of fasttext-explore.")
        arrays = {
            info.filename.removesuffix(".npy"): _map_array(cursor, archive, info)
            for info in archive.infolist()
            if info.filename != MANIFEST
        }
    return Archive(str(manifest["kind"]), dict(manifest["meta"]), arrays, cursor)


def _map_array(cursor: Cursor, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(info) as member:
        npy.read_magic(member)
        shape, fortran_order, dtype = npy.read_array_header_1_0(member)
        header_size = member.tell()
    if fortran_order or dtype.kind not in "biuf":
        cursor.fail(f"its {info.filename} is not a plain array of numbers")
    cursor.position = info.header_offset
    name_size, extra_size = cursor.unpack("<26xHH", info.filename)  # the zip's local header
    cursor.skip(name_size + extra_size + header_size, info.filename)
    array = cursor.array(dtype, shape, info.filename)
    if header_size + array.nbytes != info.file_size:
        cursor.fail(f"its {info.filename} has the wrong size")
    return array
