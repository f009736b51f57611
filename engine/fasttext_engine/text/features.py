"""From words and their n-grams to rows of the input matrix, with fastText's hashing."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.simd import prefetch
from fasttext_engine.text.token_table import TokenTable
from fasttext_engine.text.tokens import (
    BOW,
    EOW,
    FNV_OFFSET,
    LETTER_S,
    SLASH,
    hash_byte,
)

WORD, SUBWORD, WORD_NGRAM = 0, 1, 2
WORD_NGRAM_FACTOR = uint64(116049371)
PRUNED = -1
UNKNOWN, NO_ROWS = -1, -2  # in place of a word's own row: it has only n-grams, or nothing at all


class Hashing(NamedTuple):
    """How n-grams become rows."""

    minn: int
    maxn: int
    word_ngrams: int
    bucket: int  # positive if maxn > 0 or word_ngrams > 1
    n_words: int
    bucket_rows: Ints  # (bucket,) a row or PRUNED; empty if bucket b is row n_words + b


@inlined
def bucket_row(hashing: Hashing, bucket: int) -> int:
    return hashing.bucket_rows[bucket] if len(hashing.bucket_rows) else hashing.n_words + bucket


@inlined
def _prefetch_bucket(hashing: Hashing, bucket: int) -> None:
    if len(hashing.bucket_rows):
        prefetch(hashing.bucket_rows, bucket)


@inlined
def most_subwords(hashing: Hashing, size: int) -> int:
    """Return a bound on the character n-grams of a word of `size` bytes."""
    return (size + 1) * max(min(hashing.maxn, size + 2) - max(hashing.minn, 1) + 1, 0)


@inlined
def note_origin(origins: Ints, at: int, kind: int, start: int, stop: int, bucket: int) -> None:
    if len(origins):
        origins[at, 0], origins[at, 2], origins[at, 3], origins[at, 4] = kind, start, stop, bucket


@inlined
def add_subwords(
    hashing: Hashing, text: bytes, start: int, stop: int, rows: Ints, origins: Ints, count: int
) -> int:
    """Append ~bucket for the character n-grams of "<" + text[start:stop] + ">"."""
    if hashing.maxn == 0:
        return count
    for first in range(start - 1, stop):
        if first > start - 1 and text[first] & 0xC0 == 0x80:
            continue  # inside a character
        state, at, length = FNV_OFFSET, first, 0
        while at <= stop and length < hashing.maxn:
            state = hash_byte(state, BOW if at < start else EOW if at == stop else text[at])
            at += 1
            if at < stop and text[at] & 0xC0 == 0x80:
                continue
            length += 1
            if length >= hashing.minn and (length > 1 or first >= start):
                bucket = int64(np.uint32(state) % np.uint32(hashing.bucket))
                rows[count] = ~bucket
                _prefetch_bucket(hashing, bucket)
                note_origin(origins, count, SUBWORD, first - start + 1, at - start + 1, bucket)
                count += 1
    return count


@inlined
def add_word_ngrams(
    hashing: Hashing, hashes: Ints, first: int, n_tokens: int, rows: Ints, origins: Ints, count: int
) -> int:
    """Append ~bucket for the word n-grams that start at token `first`."""
    # fastText widens each 32-bit hash as a signed number.
    state = uint64(int64(np.int32(hashes[first])))
    for last in range(first + 1, min(first + hashing.word_ngrams, n_tokens)):
        state = state * WORD_NGRAM_FACTOR + uint64(int64(np.int32(hashes[last])))
        bucket = int64(state % uint64(hashing.bucket))
        rows[count] = ~bucket
        _prefetch_bucket(hashing, bucket)
        note_origin(origins, count, WORD_NGRAM, first, last + 1, bucket)
        count += 1
    return count


@inlined
def resolve_buckets(hashing: Hashing, rows: Ints, origins: Ints, ends: Ints, n_groups: int) -> int:
    """Replace each ~bucket by its row, close up over the pruned ones, and return how many remain.

    Doing this afterwards, in a loop of its own, lets the cache misses overlap.
    """
    count, pruned = int64(ends[n_groups - 1]) if n_groups else 0, False
    if hashing.bucket == 0:
        return count
    if len(hashing.bucket_rows) == 0:
        for at in range(count):
            rows[at] = rows[at] if rows[at] >= 0 else hashing.n_words + ~rows[at]
        return count
    for at in range(count):
        found = hashing.bucket_rows[max(~rows[at], 0)]
        rows[at] = row = found if rows[at] < 0 else rows[at]
        pruned |= row == PRUNED
    if not pruned:
        return count
    count = at = 0
    for group in range(n_groups):
        while at < ends[group]:
            row = rows[count] = rows[at]
            if len(origins):
                for column in range(5):
                    origins[count, column] = origins[at, column]
            count, at = count + (row != PRUNED), at + 1
        ends[group] = count
    return count


@inlined
def is_eos(text: bytes, start: int, stop: int) -> bool:
    if stop - start != 4 or text[start] != BOW:
        return False
    return text[start + 1] == SLASH and text[start + 2] == LETTER_S and text[start + 3] == EOW


@kernel
def _rows_of_words(
    hashing: Hashing, words: TokenTable, own_rows: Ints, starts: Ints, rows: Ints, origins: Ints
) -> None:
    count = 0
    for word in range(len(own_rows)):
        start, stop = words.offsets[word], words.offsets[word + 1]
        rows[count] = own_rows[word]
        note_origin(origins, count, WORD, 0, 0, -1)
        count += own_rows[word] >= 0
        if own_rows[word] != NO_ROWS and not is_eos(words.text, start, stop):
            count = add_subwords(hashing, words.text, start, stop, rows, origins, count)
        starts[word + 1] = count
    resolve_buckets(hashing, rows, origins, starts[1:], len(own_rows))


def rows_of_words(
    hashing: Hashing, words: TokenTable, own_rows: Ints, trace: bool = False
) -> tuple[Ints, Ints, Ints]:
    """Return the starts, rows and origins of each word's own row and character n-grams."""
    size = len(own_rows)
    per_byte = max(hashing.maxn - max(hashing.minn, 1) + 1, 0)
    room = (int(words.offsets[size] - words.offsets[0]) + size) * per_byte + size + 1
    starts, rows = np.zeros(size + 1, np.int64), np.empty(room, np.int32)
    origins = np.zeros((room if trace else 0, 5), np.int64)
    _rows_of_words(hashing, words, np.asarray(own_rows, np.int32), starts, rows, origins)
    return starts, rows[: starts[-1]], origins[: starts[-1]]
