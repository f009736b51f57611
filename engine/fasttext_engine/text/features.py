"""From a line's bytes to rows of the input matrix, with fastText's hashing.

A unit is a word with its character n-grams and the word n-grams that start at it.
F = room for features, U = room for tokens.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fasttext_engine.compute.arrays import LANES, Ints, aligned_zeros
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.simd import prefetch
from fasttext_engine.text.encoding import SEPARATORS
from fasttext_engine.text.token_table import TokenTable, find
from fasttext_engine.text.tokens import (
    EOS_HASH,
    FNV_OFFSET,
    NEWLINE,
    hash_byte,
    next_token,
    recent_place,
    recent_tokens,
    short_token,
)

WORD, SUBWORD, WORD_NGRAM = 0, 1, 2
WORD_NGRAM_FACTOR = uint64(116049371)
BOW, SLASH, LETTER_S, EOW = b"</s>"  # the first and the last also wrap each word
PRUNED = -1
UNKNOWN, NO_ROWS = -1, -2  # in place of a word's own row: it has only n-grams, or nothing at all
NO_ROOM = -1
LABEL = 2**31
READY_ROWS = 1 << 20
IS_SEPARATOR = bytes(byte in SEPARATORS for byte in range(256))


class Hashing(NamedTuple):
    """How n-grams become rows."""

    minn: int
    maxn: int
    word_ngrams: int
    bucket: int  # positive if maxn > 0 or word_ngrams > 1
    n_words: int
    bucket_rows: Ints  # (bucket,) a row or PRUNED; empty if bucket b is row n_words + b


class TokenLookup(NamedTuple):
    """How tokens become words and labels."""

    table: TokenTable
    prefix: bytes
    eos_row: int  # -1 if the dictionary lacks </s>
    # The rows of the most frequent words, so that their character n-grams are hashed only once.
    starts: Ints
    rows: Ints

    @classmethod
    def of(cls, table: TokenTable, prefix: bytes, eos_row: int, hashing: Hashing) -> "TokenLookup":
        if hashing.maxn == 0:
            return cls(table, prefix, eos_row, np.zeros(1, np.int64), np.zeros(0, np.int32))
        most_bytes = READY_ROWS // (2 * max(hashing.maxn - hashing.minn + 1, 1))
        words = min(int(np.searchsorted(table.offsets, most_bytes)) - 1, hashing.n_words)
        starts, rows, _ = rows_of_words(hashing, table.part(0, words), np.arange(words))
        return cls(table, prefix, eos_row, starts, rows)


class FeatureBuffers(NamedTuple):
    """Buffers for one line."""

    rows: Ints  # (F,)
    unit_ends: Ints  # (U,) where each token's rows stop
    hashes: Ints  # (U,) of the tokens that are not labels
    tokens: Ints  # (U, 3) their start, stop and row, which is -1 for an unknown word
    origins: Ints  # (F, 5) kind, token, start, stop, bucket; empty unless tracing
    recent: Ints  # short tokens, each with its hash and its row

    @classmethod
    def with_room(cls, features: int, tokens: int, trace: bool = False) -> "FeatureBuffers":
        return cls(
            aligned_zeros(features + LANES, np.int32),
            aligned_zeros(tokens, np.int32),
            aligned_zeros(tokens, np.int64),
            aligned_zeros((tokens, 3), np.int64),
            aligned_zeros((features + LANES if trace else 0, 5), np.int32),
            recent_tokens(),
        )


def room_for(hashing: Hashing, line: bytes) -> tuple[int, int]:
    """Return numbers of features and of tokens that are enough for a line, and not many more."""
    is_separator = np.frombuffer(line.translate(IS_SEPARATOR), np.uint8)
    tokens = int(np.count_nonzero(is_separator[1:] > is_separator[:-1])) + 2
    lengths = max(hashing.maxn - max(hashing.minn, 1) + 1, 0)
    return (len(line) + 8) * lengths + (tokens + 1) * hashing.word_ngrams, tokens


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
    for at in range(count):
        rows[at] = rows[at] if rows[at] >= 0 else bucket_row(hashing, ~rows[at])
        pruned |= rows[at] == PRUNED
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
def _look_up(vocabulary: TokenLookup, text: bytes, start: int, stop: int, token_hash: int) -> int:
    """Return a token's place in the dictionary, -1 for an unknown word, or LABEL."""
    prefix, matched = vocabulary.prefix, 0
    row = find(vocabulary.table, text, start, stop, token_hash)[0]
    while row < 0 and matched < len(prefix) and text[start + matched] == prefix[matched]:
        matched += 1  # a prefix holds no separator, so this stops inside the token
    return LABEL if matched == len(prefix) else row


@inlined
def read_words(
    vocabulary: TokenLookup, n_words: int, text: bytes, position: int, found: FeatureBuffers
) -> tuple[int, int]:
    """Look up a line's tokens, labels left out. Return their number and the next line's start."""
    recent, count = found.recent, 0
    while count < len(found.hashes):
        size, step, low, high = short_token(text, position)
        at = recent_place(low, high)
        if size and recent[at, 0] == low and recent[at, 1] == high:
            start, stop, token_hash, row = position, position + size, recent[at, 2], recent[at, 3]
            position += step
        else:
            start, stop, token_hash = next_token(text, position)
            row, position = _look_up(vocabulary, text, start, stop, token_hash), stop
            position += text[stop] != NEWLINE
            if size:
                recent[at, 0], recent[at, 1] = low, high
                recent[at, 2], recent[at, 3] = token_hash, row
            if start == stop:
                token_hash, row = EOS_HASH, vocabulary.eos_row
        if row < n_words:
            found.hashes[count], found.tokens[count, 2] = token_hash, row
            found.tokens[count, 0], found.tokens[count, 1] = start, stop
            count += 1
        if start == stop:
            return count, stop + 1
    return NO_ROOM, position


@inlined
def is_eos(text: bytes, start: int, stop: int) -> bool:
    if stop - start != 4 or text[start] != BOW:
        return start == stop
    return text[start + 1] == SLASH and text[start + 2] == LETTER_S and text[start + 3] == EOW


@inlined
def expand_words(
    vocabulary: TokenLookup, hashing: Hashing, text: bytes, n_tokens: int, found: FeatureBuffers
) -> int:
    """Fill in the rows of the tokens that `read_words` found; and return how many."""
    rows, origins = found.rows, found.origins
    count, ends, room = 0, found.unit_ends, len(rows) - LANES - hashing.word_ngrams
    if hashing.maxn == 0 and hashing.word_ngrams == 1 and len(origins) == 0:  # fastText's default
        for token in range(n_tokens):
            rows[count] = found.tokens[token, 2]
            ends[token] = count = count + (found.tokens[token, 2] >= 0)
        return count
    for token in range(n_tokens):
        start, stop, row = found.tokens[token, 0], found.tokens[token, 1], found.tokens[token, 2]
        if count + (most_subwords(hashing, stop - start) if hashing.maxn else 0) > room:
            return NO_ROOM
        before = count
        if 0 <= row < len(vocabulary.starts) - 1 and len(origins) == 0:
            at = vocabulary.starts[row]
            while at < vocabulary.starts[row + 1]:
                rows[count] = vocabulary.rows[at]
                count, at = count + 1, at + 1
        else:
            rows[count] = row
            note_origin(origins, count, WORD, token, token + 1, -1)
            count += row >= 0
            if hashing.maxn and not is_eos(text, start, stop):
                count = add_subwords(hashing, text, start, stop, rows, origins, count)
        if hashing.word_ngrams > 1:
            count = add_word_ngrams(hashing, found.hashes, token, n_tokens, rows, origins, count)
        ends[token] = count
        if len(origins):
            for at in range(before, count):
                origins[at, 1] = token
    return resolve_buckets(hashing, rows, origins, ends, max(n_tokens, 0))


@inlined
def drop_empty_units(ends: Ints, n_tokens: int) -> int:
    n_units = before = 0
    for token in range(n_tokens):
        end = ends[n_units] = ends[token]
        n_units, before = n_units + (end > before), end
    return n_units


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
