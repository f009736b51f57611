"""JSON after the end of a classifier's .bin or .ftz, where fastText does not read."""

import json
import struct
import zlib
from typing import Any

from fasttext_engine.storage.mapped import Cursor

MAGIC = b"FTXFACTS"
VERSION = 1
HEADER = struct.Struct("<8s3I")  # magic, version, and the size and CRC-32 of the JSON
MAX_BYTES = 1 << 20


def trailer_bytes(content: dict[str, Any]) -> bytes:
    text = json.dumps(content, separators=(",", ":")).encode()
    return HEADER.pack(MAGIC, VERSION, len(text), zlib.crc32(text)) + text


def read_trailer(cursor: Cursor) -> Any:
    """Return None for a trailer that is missing, damaged, or another program's or version's."""
    try:
        magic, version, size, checksum = HEADER.unpack_from(cursor.data, cursor.position)
        if (magic, version) != (MAGIC, VERSION) or size > MAX_BYTES:
            return None
        start = cursor.position + HEADER.size
        text = cursor.data[start : start + size]
        return json.loads(text) if len(text) == size and zlib.crc32(text) == checksum else None
    except (struct.error, ValueError, RecursionError):
        return None
