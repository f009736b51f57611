"""Telling the kinds of file that we write by their first bytes."""

import os
import re
from dataclasses import dataclass

START_BYTES = 512
MODEL_SUFFIXES = (".bin", ".ftz", ".ftx")
BIN_MAGIC = b"\xba\x16\x4f\x2f"  # fastText's 793712314
ZIP_MAGIC = b"PK\x03\x04"


@dataclass(frozen=True, slots=True)
class FileKind:
    name: str  # completes "this file is not ..."
    start: bytes  # a pattern, in which a dot is any byte

    def matches(self, path: str | os.PathLike[str]) -> bool:
        with open(path, "rb") as file:
            return re.match(self.start, file.read(START_BYTES), re.S) is not None


# fastText's magic number, or a zip whose first member is the manifest of a .ftx.
MODEL = FileKind("a model", rb"%b|%b.{26}model\.json" % (BIN_MAGIC, ZIP_MAGIC))
FASTTEXT_MODEL = FileKind(
    "a classifier or word vectors", rb'%b|%b.*"kind": "fasttext"' % (BIN_MAGIC, ZIP_MAGIC)
)
VECTORS = FileKind("a file of vectors", rb"\d+ \d+ *\r?\n")
