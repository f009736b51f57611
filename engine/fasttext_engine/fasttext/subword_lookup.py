"""One word's own row and character n-grams, as fastText lists and numbers them."""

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


class SubwordLookup:
    def __init__(self, model: FastTextModel) -> None:
        in_file = model.bucket_rows[:0] if model.is_compact else model.bucket_rows
        self._parts = model.hashing._replace(bucket_rows=in_file), model.dictionary.table
        self._pieces = specialised(_pieces, *self._parts, b"", *_buffers(0))

    def pieces(self, word: bytes) -> tuple[list[str], Ints]:
        """Return their texts and their rows in the file. N-grams that were pruned are left out."""
        rows, origins = _buffers(most_subwords(self._parts[0], len(word)))
        count = self._pieces(*self._parts, word, rows, origins)
        wrapped, cuts = b"<%b>" % word, origins[:count, 2:4].tolist()
        if wrapped.isascii():  # then one decoding serves them all
            text = wrapped.decode()
            texts = [text[start:stop] for start, stop in cuts]
        else:
            texts = [decode(wrapped[start:stop]) for start, stop in cuts]
        return texts, rows[:count].astype(np.int64)


def _buffers(subwords: int) -> tuple[Ints, Ints]:
    return np.empty(subwords + 2, np.int32), np.empty((subwords + 2, 5), np.int64)


@kernel
def _pieces(hashing: Hashing, table: TokenTable, word: bytes, rows: Ints, origins: Ints) -> int:
    """The last of `rows` is scratch."""
    rows[0] = own = find(table, word, 0, len(word), hash_span(word, 0, len(word)))[0]
    note_origin(origins, 0, WORD, 1, len(word) + 1, -1)
    count, ends = int(0 <= own < hashing.n_words), rows[len(rows) - 1 :]
    if not is_eos(word, 0, len(word)):
        count = add_subwords(hashing, word, 0, len(word), rows, origins, count)
    ends[0] = count
    return resolve_buckets(hashing, rows, origins, ends, 1)
