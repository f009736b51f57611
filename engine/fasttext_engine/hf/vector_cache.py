"""An encoder's vectors on disk, so that a run with a few more labels encodes nothing again."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.cache import cache_folder
from fasttext_engine.hf.encoder import SentenceEncoder
from fasttext_engine.text.encoding import encode

FILE_NAME = "encodings.sqlite"
MOST_VECTORS = 100_000  # the oldest go first


class CachedEncoder:
    """The file holds hashes of the texts, and never the texts."""

    def __init__(self, encoder: SentenceEncoder) -> None:
        self._encoder, self._fingerprint = encoder, encoder.fingerprint()

    def encode(self, texts: Sequence[str], threads: int) -> NDArray[np.float16]:
        keys = [hashlib.sha256(self._fingerprint + encode(text)).digest() for text in texts]
        found = _read(keys)
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
        if missing:
            vectors = self._encoder.encode(list(missing.values()), threads)
            new = dict(zip(missing, map(bytes, vectors), strict=True))
            _write(new)
            found |= new
        joined = b"".join(found[key] for key in keys)
        return np.frombuffer(joined, np.float16).reshape(len(keys), -1)


def _connect() -> sqlite3.Connection:
    path = cache_folder() / FILE_NAME
    path.touch(0o600)  # a vector tells much of its text
    database = sqlite3.connect(path)
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
    return database


def _read(keys: list[bytes]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    with suppress(sqlite3.Error, OSError), closing(_connect()) as database:
        for key in keys:
            found.update(database.execute("SELECT key, vector FROM vectors WHERE key = ?", [key]))
    return found


def _write(vectors: dict[bytes, bytes]) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(sqlite3.Error, OSError), closing(_connect()) as database, database:
        database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
        newest = database.execute("SELECT max(rowid) FROM vectors").fetchone()[0]
        database.execute("DELETE FROM vectors WHERE rowid <= ?", [newest - MOST_VECTORS])
