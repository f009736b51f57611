"""One word's own row and character n-grams, as fastText lists and numbers them."""

from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import kernel, specialised
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.text.encoding import decode
from fasttext_engine.text.features import (
    WORD,
    Hashing,
    add_subwords,
    is_eos,
    most_subwords,
    note_origin,
    resolve_buckets,
)
from fasttext_engine.text.token_table import TokenTable, find
from fasttext_engine.text.tokens import hash_span

USUAL_WORD = 64  # bytes; buffers for such words are kept between calls


class SubwordLookup:
    def __init__(self, model: FastTextModel) -> None:
        in_file = model.bucket_rows[:0] if model.is_compact else model.bucket_rows
        self._parts = model.hashing._replace(bucket_rows=in_file), model.dictionary.table
        self._idle = [self._new_buffers(USUAL_WORD)]
        self._pieces = specialised(_pieces, b"", *self._idle[0])

    def pieces(self, word: bytes, errors: str) -> tuple[list[str], Ints]:
        """Return their texts and their rows in the file. N-grams that were pruned are left out."""
        try:
            buffers = self._idle.pop() if len(word) <= USUAL_WORD else self._new_buffers(len(word))
        except IndexError:  # another thread has them
            buffers = self._new_buffers(USUAL_WORD)
        count, size = self._pieces(wrapped := b"<%b>" % word, *buffers)
        _, _, rows, origins, spelled = buffers
        if 0 in word:
            texts = [decode(wrapped[a:b], errors) for a, b in origins[:count, 2:4].tolist()]
        else:
            texts = spelled[:size].decode("utf-8", errors).split("\0")[:-1]
        result = texts, rows[:count].copy()
        if len(word) <= USUAL_WORD:
            self._idle.append(buffers)
        return result

    def _new_buffers(self, size: int) -> tuple[Any, ...]:
        hashing = self._parts[0]
        room = most_subwords(hashing, size) + 2
        spelled = bytearray((size + 2) * (min(hashing.maxn, size + 2) ** 2 + 1) + room)
        return *self._parts, np.empty(room, np.int64), np.empty((room, 5), np.int64), spelled


@kernel
def _pieces(
    wrapped: bytes,  # the word, between "<" and ">"
    hashing: Hashing,
    table: TokenTable,
    rows: Ints,  # the last is scratch
    origins: Ints,
    spelled: bytearray,  # each piece, and then a NUL
) -> tuple[int, int]:
    """Return the number of pieces, and the bytes spelled."""
    stop = len(wrapped) - 1
    rows[0] = own = find(table, wrapped, 1, stop, hash_span(wrapped, 1, stop))[0]
    note_origin(origins, 0, WORD, 1, stop, -1)
    count, ends = int(0 <= own < hashing.n_words), rows[len(rows) - 1 :]
    if not is_eos(wrapped, 1, stop):
        count = add_subwords(hashing, wrapped, 1, stop, rows, origins, count)
    ends[0] = count
    count, size = resolve_buckets(hashing, rows, origins, ends, 1), 0
    for piece in range(count):
        for at in range(origins[piece, 2], origins[piece, 3]):
            spelled[size], size = wrapped[at], size + 1
        spelled[size], size = 0, size + 1
    return count, size
