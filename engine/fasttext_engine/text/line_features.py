"""From the bytes of some lines to their rows of the input matrix.

Each step is a loop of its own over a batch of lines, which prefetches what the next step reads. A
word's lookup takes three dependent reads from memory, and this lets those of many words overlap.

A unit is a word with its character n-grams and the word n-grams that start at it.
F = room for features, U = room for tokens.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from fasttext_engine.compute.arrays import LANES, Bytes, Ints, aligned_zeros
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.simd import prefetch
from fasttext_engine.text.encoding import SEPARATORS
from fasttext_engine.text.features import (
    WORD,
    Hashing,
    add_subwords,
    add_word_ngrams,
    is_eos,
    most_subwords,
    note_origin,
    resolve_buckets,
)
from fasttext_engine.text.subword_lanes import LONGEST, add_subwords_unordered
from fasttext_engine.text.token_table import TokenTable, find, home_slot, likely_id
from fasttext_engine.text.tokens import (
    EOS_HASH,
    NEWLINE,
    hash_span,
    is_separator,
    recent_place,
    recent_tokens,
    short_token,
)

LABEL = 2**31  # in place of the row of a label that the dictionary lacks
BATCH_BYTES = 1500  # a batch ends with the line that passes this
IS_SEPARATOR = bytes(byte in SEPARATORS for byte in range(256))


class TokenLookup(NamedTuple):
    """How tokens become words and labels."""

    table: TokenTable
    prefix: bytes
    eos_row: int  # -1 if the dictionary lacks </s>
    # Empty unless the model is pruned. Bit `bucket + f` says whether f, a word's row or a ~bucket,
    # was kept. Unlike `bucket_rows`, this fits in the core's cache.
    kept: Bytes

    @classmethod
    def of(
        cls, table: TokenTable, prefix: bytes, eos_row: int, hashing: Hashing, is_pruned: bool
    ) -> "TokenLookup":
        flags = np.zeros(0, bool)
        if is_pruned:
            flags = np.append((hashing.bucket_rows >= 0)[::-1], np.ones(hashing.n_words, bool))
        return cls(table, prefix, eos_row, np.packbits(flags, bitorder="little"))


class FeatureBuffers(NamedTuple):
    """Buffers for one batch of lines."""

    rows: Ints  # (F,)
    places: Ints  # (F + 1,) how many of the first features were kept
    unit_ends: Ints  # (U,) where each token's rows stop
    line_ends: Ints  # (U,) where each line's tokens stop; its last is </s>, empty at the newline
    hashes: Ints  # (U,) of the tokens that are not labels
    tokens: Ints  # (U, 3) their start, stop and row, which is -1 for an unknown word
    missed: Ints  # (U,) the tokens that `recent` lacks
    origins: Ints  # (F, 5) kind, token, start, stop, bucket; empty unless tracing
    recent: Ints  # short tokens, each with its hash and its row

    @classmethod
    def with_room(cls, features: int, tokens: int, trace: bool = False) -> "FeatureBuffers":
        return cls(
            rows=aligned_zeros(features + LANES, np.int32),
            places=aligned_zeros(features + LANES, np.int32),
            unit_ends=aligned_zeros(tokens, np.int32),
            line_ends=aligned_zeros(tokens, np.int32),
            hashes=aligned_zeros(tokens, np.int64),
            tokens=aligned_zeros((tokens, 3), np.int64),
            missed=aligned_zeros(tokens, np.int32),
            origins=aligned_zeros((features + LANES if trace else 0, 5), np.int32),
            recent=recent_tokens(),
        )


def room_for(hashing: Hashing, line: bytes) -> tuple[int, int]:
    """Return numbers of features and of tokens that are enough for a line, and not many more."""
    separates = np.frombuffer(line.translate(IS_SEPARATOR), np.uint8)
    tokens = int(np.count_nonzero(separates[1:] > separates[:-1])) + 2
    lengths = max(hashing.maxn - max(hashing.minn, 1) + 1, 0)
    return (len(line) + 8) * lengths + (tokens + 1) * hashing.word_ngrams, tokens


@inlined
def _split_lines(
    text: bytes, position: int, eos_row: int, most_lines: int, found: FeatureBuffers
) -> tuple[int, int]:
    """Find the tokens, and look in `recent` with no branch. Return the lines and the misses."""
    recent, tokens, hashes = found.recent, found.tokens, found.hashes
    enough, count, n_lines, n_missed = min(position + BATCH_BYTES, len(text)), 0, 0, 0
    while count < len(hashes):
        size, step, low, high = short_token(text, position)
        tokens[count, 0], tokens[count, 1] = position, position + size
        found.missed[n_missed] = count
        if size:
            at = recent_place(low, high)
            hashes[count], tokens[count, 2] = recent[at, 2], recent[at, 3]
            n_missed += (recent[at, 0] ^ low) | (recent[at, 1] ^ high) != 0
            count, position = count + 1, position + step
        elif text[position] == NEWLINE:
            hashes[count], tokens[count, 2] = EOS_HASH, eos_row
            found.line_ends[n_lines] = count + 1
            count, position, n_lines = count + 1, position + 1, n_lines + 1
            if position >= enough or n_lines == most_lines:
                break
        elif is_separator(text[position]):
            position += 1
        else:
            while not is_separator(text[position]):
                position += 1
            tokens[count, 1], count, n_missed = position, count + 1, n_missed + 1
    return n_lines, n_missed


@inlined
def _look_up_missed(
    vocabulary: TokenLookup, text: bytes, n_missed: int, found: FeatureBuffers
) -> None:
    table, prefix, recent = vocabulary.table, vocabulary.prefix, found.recent
    tokens, hashes, missed = found.tokens, found.hashes, found.missed
    for n in range(n_missed):
        token = missed[n]
        hashes[token] = hash_span(text, tokens[token, 0], tokens[token, 1])
        prefetch(table.slots, home_slot(table.slots, hashes[token]))
    for n in range(n_missed):
        token = missed[n]
        tokens[token, 2] = likely_id(table, hashes[token])
        prefetch(table.offsets, tokens[token, 2])
    for n in range(n_missed):
        prefetch(table.text, table.offsets[tokens[missed[n], 2]])
    for n in range(n_missed):
        token, matched = missed[n], 0
        start = tokens[token, 0]
        row = find(table, text, start, tokens[token, 1], hashes[token])[0]
        while row < 0 and matched < len(prefix) and text[start + matched] == prefix[matched]:
            matched += 1  # a prefix holds no separator, so this stops inside the token
        tokens[token, 2] = row = LABEL if matched == len(prefix) else row
        size, _, low, high = short_token(text, start)
        if size:
            at = recent_place(low, high)
            recent[at, 0], recent[at, 1] = low, high
            recent[at, 2], recent[at, 3] = hashes[token], row


@inlined
def _drop_labels(n_words: int, n_lines: int, found: FeatureBuffers) -> None:
    tokens, token, kept = found.tokens, 0, 0
    for line in range(n_lines):
        while token < found.line_ends[line]:
            if kept < token:
                found.hashes[kept], tokens[kept, 0] = found.hashes[token], tokens[token, 0]
                tokens[kept, 1], tokens[kept, 2] = tokens[token, 1], tokens[token, 2]
            token, kept = token + 1, kept + (tokens[token, 2] < n_words)
        found.line_ends[line] = kept


@inlined
def _expand_words(hashing: Hashing, text: bytes, n_lines: int, found: FeatureBuffers) -> int:
    """Fill in the tokens' rows, with ~bucket for n-grams. Return how many lines had room."""
    rows, origins, tokens = found.rows, found.origins, found.tokens
    token, count, room = 0, 0, len(rows) - LANES - hashing.word_ngrams
    for line in range(n_lines):
        line_end = int64(found.line_ends[line])
        while token < line_end:
            start, stop, row, before = tokens[token, 0], tokens[token, 1], tokens[token, 2], count
            if count + (most_subwords(hashing, stop - start) if hashing.maxn else 0) > room:
                return line
            rows[count] = row
            note_origin(origins, count, WORD, token, token + 1, -1)
            count += row >= 0
            # The </s> that ends a line is an empty token.
            if hashing.maxn and start < stop and not is_eos(text, start, stop):
                if hashing.maxn <= LONGEST and len(origins) == 0:
                    count = add_subwords_unordered(hashing, text, start, stop, rows, count)
                else:
                    count = add_subwords(hashing, text, start, stop, rows, origins, count)
            if hashing.word_ngrams > 1:
                count = add_word_ngrams(
                    hashing, found.hashes, token, line_end, rows, origins, count
                )
            found.unit_ends[token] = count
            if len(origins):
                for at in range(before, count):
                    origins[at, 1] = token
            token += 1
    return n_lines


@inlined
def _drop_pruned(kept: Bytes, buckets: int, n_tokens: int, found: FeatureBuffers) -> None:
    """Most of a pruned model's n-grams have no row, so this saves most reads of `bucket_rows`."""
    rows, places, ends, count = found.rows, found.places, found.unit_ends, 0
    for at in range(ends[n_tokens - 1]):
        rows[count] = row = rows[at]
        bit = buckets + row
        places[at + 1] = count = count + (kept[bit >> 3] >> (bit & 7) & 1)
    for token in range(n_tokens):
        ends[token] = places[ends[token]]


@inlined
def find_features(
    vocabulary: TokenLookup,
    hashing: Hashing,
    text: bytes,
    position: int,
    most_lines: int,
    found: FeatureBuffers,
) -> int:
    """Fill `found` with a batch of lines, and return how many: 0 if the first needs more room."""
    n_lines, n_missed = _split_lines(text, position, vocabulary.eos_row, most_lines, found)
    _look_up_missed(vocabulary, text, n_missed, found)
    _drop_labels(hashing.n_words, n_lines, found)
    n_lines = _expand_words(hashing, text, n_lines, found)
    if n_lines:
        n_tokens = int64(found.line_ends[n_lines - 1])
        if len(vocabulary.kept) and len(found.origins) == 0:
            _drop_pruned(vocabulary.kept, hashing.bucket, n_tokens, found)
        resolve_buckets(hashing, found.rows, found.origins, found.unit_ends, n_tokens)
    return n_lines


@inlined
def drop_empty_units(ends: Ints, n_tokens: int) -> int:
    n_units = before = 0
    for token in range(n_tokens):
        end = ends[n_units] = ends[token]
        n_units, before = n_units + (end > before), end
    return n_units
