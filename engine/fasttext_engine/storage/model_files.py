"""Telling which kind of model a file holds. Its content decides, never its name."""

import re
from typing import NamedTuple

from fasttext_engine.errors import ModelFileError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.storage.ftx import Archive, read_ftx
from fasttext_engine.storage.kinds import BIN_MAGIC, START_BYTES, VECTORS, ZIP_MAGIC
from fasttext_engine.storage.mapped import Cursor

FASTTEXT, SEQ2SEQ = "fasttext", "seq2seq"
COMPRESSED = rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd"  # gzip, bzip2, xz and zstd
HEADERLESS_VECTORS = rb"\S+( -?\d+\.\d+(e-?\d+)?){2}"


class ModelFile(NamedTuple):
    kind: str  # FASTTEXT or SEQ2SEQ
    cursor: Cursor
    archive: Archive | None  # None for fastText's own format


def open_model_file(source: Cursor | PathLike) -> ModelFile:
    """Map a model of any kind. For any other file, the error says what to give instead."""
    cursor = source if isinstance(source, Cursor) else Cursor.open(source)
    start = cursor.data[:START_BYTES]
    if BIN_MAGIC.startswith(start[: len(BIN_MAGIC)]):  # also a file truncated inside its magic
        return ModelFile(FASTTEXT, cursor, None)
    if start.startswith(ZIP_MAGIC):
        archive = read_ftx(cursor)
        if archive.kind not in (FASTTEXT, SEQ2SEQ):
            cursor.fail("it is of an unknown kind")
        return ModelFile(archive.kind, cursor, archive)
    if re.match(COMPRESSED, start):
        raise ModelFileError(f"{cursor.name} is compressed. Unpack it, and give the model inside.")
    if re.match(VECTORS.start, start) or re.match(HEADERLESS_VECTORS, start):
        raise ModelFileError(
            f"{cursor.name} holds word vectors as text (.vec), not a model. Give the .bin that "
            "they came from, or train from them with -pretrainedVectors."
        )
    raise ModelFileError(f"{cursor.name} is not a fastText model, and not a .ftx.")
