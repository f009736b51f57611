"""The hidden vector of a very long line, computed a window at a time in bounded memory.

Every pooling is a weighted mean of the windows' own vectors. A window weighs as much as its
number of features, or under attention, the sum of its exponentiated scores.
"""

import re
from collections.abc import Iterator

import numpy as np

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros, padded, read_only
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.rows import fill
from fasttext_engine.fasttext.embedding import add_up
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.pooling import BLOCK, Attention, attend
from fasttext_engine.fasttext.quantization.quantized import QuantizedMatrix
from fasttext_engine.text.encoding import SEPARATORS
from fasttext_engine.text.features import Hashing
from fasttext_engine.text.line_features import FeatureBuffers, TokenLookup, find_features, room_for

WINDOW_BYTES = 1 << 16
ROWS_AT_ONCE = 1 << 16  # float32 cannot add up many more with any precision
SEPARATOR = re.compile(b"[%b]" % re.escape(SEPARATORS))


@kernel
def _find_features(
    text: bytes, vocabulary: TokenLookup, hashing: Hashing, found: FeatureBuffers
) -> int:
    """Return the number of tokens in a line for which there is room."""
    find_features(vocabulary, hashing, text, 0, 1, found)
    return found.line_ends[0]


@kernel
def _pool(
    matrix: Floats,
    quantized: QuantizedMatrix | None,
    attention: Attention | None,
    rows: Ints,
    unit_ends: Ints,
    shares: Floats,
    hidden: Floats,
) -> None:
    fill(shares, len(rows), 1 / len(rows))
    if attention is not None:
        attend(attention, matrix, rows, unit_ends, len(unit_ends), shares)
    add_up(matrix, quantized, rows, shares, len(rows), hidden)


def _windows(
    text: bytes, start: int, vocabulary: TokenLookup, hashing: Hashing
) -> Iterator[tuple[Ints, Ints]]:
    """Yield the rows of the line's units, and where each unit ends, in whole attention blocks."""
    end, size = text.index(b"\n", start), WINDOW_BYTES
    while True:
        separator = SEPARATOR.search(text, min(start + size, end))
        assert separator is not None
        window = text[start : separator.start()] + b"\n"
        found = FeatureBuffers.with_room(*room_for(hashing, window))
        n_tokens = _find_features(window, vocabulary, hashing, found)
        is_last = separator.start() == end
        # The last tokens wait for the next window, which has the rest of their word n-grams.
        ends = found.unit_ends[: n_tokens if is_last else max(n_tokens - hashing.word_ngrams, 0)]
        units = np.flatnonzero(np.diff(ends, prepend=0))
        if not is_last:
            units = units[: len(units) - len(units) % BLOCK]
        if len(units):
            yield found.rows[: ends[units[-1]]], ends[units]
        if is_last:
            return
        if len(units):
            start, size = start + int(found.tokens[units[-1] + 1, 0]), WINDOW_BYTES
        else:
            size *= 2


def _parts(rows: Ints, ends: Ints, pooling: str) -> Iterator[tuple[Ints, Ints]]:
    """Cut up a window, which may be one endless word. Only self-attention needs whole units."""
    if pooling == "self-attention":
        yield rows, ends
        return
    for start in range(0, len(rows), ROWS_AT_ONCE):
        part = rows[start : start + ROWS_AT_ONCE]
        yield part, np.array([len(part)], np.int32)


def _log_weight(model: FastTextModel, rows: Ints, ends: Ints) -> float:
    if model.settings.pooling == "mean":
        return float(np.log(len(rows)))
    scores = model.scores[rows]
    if model.settings.pooling == "self-attention":
        sizes = np.diff(ends, prepend=0)
        scores = np.add.reduceat(scores, ends - sizes) / sizes
    return float(scores.max() + np.log(np.exp(scores - scores.max()).sum(dtype=np.float64)))


def embed_long_line(
    model: FastTextModel,
    vocabulary: TokenLookup,
    matrix: Floats,
    quantized: QuantizedMatrix | None,
    text: bytes,
    start: int,
) -> tuple[Floats, bool]:
    """Return the padded hidden vector of the line at `start`, and whether it has any features."""
    pooling, width = model.settings.pooling, padded(model.settings.dim)
    mean, log_total, hidden = np.zeros(width), -np.inf, aligned_zeros(width)
    for window in _windows(text, start, vocabulary, model.hashing):
        for rows, ends in _parts(*window, pooling):
            attention = None
            if pooling != "mean":
                scores = read_only(model.scores)
                attention = Attention.with_room(pooling, scores, len(rows), len(ends), width)
            shares = aligned_zeros(len(rows) + 2 * LANES)
            _pool(matrix, quantized, attention, rows, ends, shares, hidden)
            log_weight = _log_weight(model, rows, ends)
            log_total = np.logaddexp(log_total, log_weight)
            mean += np.exp(log_weight - log_total) * (hidden - mean)
    return mean, bool(log_total > -np.inf)
