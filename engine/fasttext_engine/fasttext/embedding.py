"""From lines of text to their hidden vectors: the first half of a prediction."""

from typing import NamedTuple

import numpy as np
from numba import int64

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.rows import LOOKAHEAD, combine, fill, prefetch_rows
from fasttext_engine.compute.simd import prefetch
from fasttext_engine.fasttext.pooling import Attention, attend
from fasttext_engine.fasttext.quantization.quantized import QuantizedMatrix, add_row
from fasttext_engine.text.features import Hashing
from fasttext_engine.text.line_features import (
    FeatureBuffers,
    TokenLookup,
    drop_empty_units,
    find_features,
)

REPEAT_SLOTS = 1 << 16
WORTH_MERGING = 1 << 15  # floats to add up; a document that long repeats most of its rows


class Scratch(NamedTuple):
    """After a call it describes the last line, which is how explanations see inside."""

    features: FeatureBuffers
    shares: Floats
    latest: Ints  # (REPEAT_SLOTS,) the last feature whose row falls in each slot
    merged_into: Ints  # for each feature, the one that takes its share
    sizes: Ints  # lines done; the last one's tokens, features and units

    @classmethod
    def with_room(cls, features: int, tokens: int, trace: bool) -> "Scratch":
        return cls(
            features=FeatureBuffers.with_room(features, tokens, trace),
            shares=aligned_zeros(features + 2 * LANES),
            latest=aligned_zeros(REPEAT_SLOTS, np.int32),
            merged_into=aligned_zeros(features + LANES, np.int32),
            sizes=aligned_zeros(4, np.int64),
        )


@inlined
def _merge_repeats(rows: Ints, shares: Floats, count: int, latest: Ints, merged_into: Ints) -> int:
    """Give the equal shares of a repeated row to one copy of it, and return how many rows remain.

    The loops are separate so that no step of one has to wait for the step before.
    """
    for n in range(count):
        latest[rows[n] & REPEAT_SLOTS - 1] = n
    for n in range(count):
        last = latest[rows[n] & REPEAT_SLOTS - 1]
        merged_into[n] = last if rows[last] == rows[n] else n
    share, kept = shares[0], 0
    fill(shares, count, 0.0)
    for n in range(count):
        shares[merged_into[n]] += share
    for n in range(count):
        rows[kept], shares[kept] = rows[n], shares[n]
        kept += merged_into[n] == n
    return kept


@inlined
def add_up(
    matrix: Floats,
    quantized: QuantizedMatrix | None,
    rows: Ints,
    shares: Floats,
    count: int,
    hidden: Floats,
) -> None:
    """Set `hidden` to Σ share·row. `matrix` is ignored if there is a quantized one."""
    if quantized is None:
        combine(matrix, rows, shares, 0, count, hidden)
    else:
        fill(hidden, len(hidden), 0.0)
        for n in range(count):
            prefetch(quantized.codes, (rows[min(n + LOOKAHEAD, count - 1)], 0))
            add_row(quantized, rows[n], shares[n], hidden)


@kernel
def embed_lines(
    text: bytes,
    position: int,
    vocabulary: TokenLookup,
    hashing: Hashing,
    matrix: Floats,
    quantized: QuantizedMatrix | None,
    attention: Attention | None,
    scratch: Scratch,
    hidden: Floats,  # (lines, D)
    n_features: Ints,  # (lines,)
) -> int:
    """Embed lines until `hidden` is full, the text ends or a line needs more scratch.

    Returns the position reached.
    """
    found, shares, sizes, line = scratch.features, scratch.shares, scratch.sizes, 0
    may_merge = attention is None and hidden.shape[1] > 2 * LANES and len(found.origins) == 0
    while line < len(hidden) and position < len(text):
        most_lines = len(hidden) - line if attention is None else 1
        n_lines = find_features(vocabulary, hashing, text, position, most_lines, found)
        if n_lines == 0:
            break
        n_tokens = int64(found.line_ends[n_lines - 1])
        first, total = 0, int64(found.unit_ends[n_tokens - 1])
        position, sizes[1], sizes[2] = found.tokens[n_tokens - 1, 1] + 1, n_tokens, total
        if quantized is None:
            prefetch_rows(matrix, found.rows[: min(LOOKAHEAD, total)])
        for n in range(n_lines):
            stop = int64(found.unit_ends[found.line_ends[n] - 1])
            rows, count = found.rows[first:], stop - first
            n_features[line] = count
            if quantized is None:  # `combine` prefetches only within its own line
                prefetch_rows(matrix, found.rows[stop : min(stop + LOOKAHEAD, total)])
            fill(shares, count, 1 / count)
            if attention is not None and count:
                sizes[3] = n_units = drop_empty_units(found.unit_ends, n_tokens)
                attend(attention, matrix, rows, found.unit_ends, n_units, shares)
            if may_merge and count * hidden.shape[1] > WORTH_MERGING:
                count = _merge_repeats(rows, shares, count, scratch.latest, scratch.merged_into)
            add_up(matrix, quantized, rows, shares, count, hidden[line])
            first, line = stop, line + 1
    sizes[0] = line
    return position
