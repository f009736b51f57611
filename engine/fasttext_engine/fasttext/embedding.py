"""From lines of text to their hidden vectors: the first half of a prediction."""

from typing import NamedTuple

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.rows import LOOKAHEAD, combine, fill, reserve_row
from fasttext_engine.compute.simd import prefetch
from fasttext_engine.fasttext.pooling import Attention, attend
from fasttext_engine.fasttext.quantized import QuantizedMatrix, add_row
from fasttext_engine.text.features import (
    NO_ROOM,
    Features,
    Hashing,
    Vocabulary,
    drop_empty_units,
    expand_words,
    read_words,
)


class Scratch(NamedTuple):
    """After a call it describes the last line, which is how explanations see inside."""

    features: Features
    shares: Floats
    sizes: Ints  # lines done; the last one's tokens, features and units

    @classmethod
    def with_room(cls, features: int, tokens: int, trace: bool) -> "Scratch":
        found = Features.with_room(features, tokens, trace)
        return cls(found, aligned_zeros(features + 2 * LANES), aligned_zeros(4, "int64"))


@kernel
def embed_lines(
    text: bytes,
    position: int,
    vocabulary: Vocabulary,
    hashing: Hashing,
    matrix: Floats,
    quantized: QuantizedMatrix | None,
    attention: Attention | None,
    scratch: Scratch,
    hidden: Floats,  # (lines, D)
    n_features: Ints,  # (lines,)
) -> int:
    """Embed lines until `hidden` is full, the text ends or a line needs more scratch.

    Returns the position reached. `matrix` is ignored if there is a quantized one.
    """
    found, shares, sizes, line = scratch.features, scratch.shares, scratch.sizes, 0
    while line < len(hidden) and position < len(text):
        n_tokens, following = read_words(vocabulary, hashing.n_words, text, position, found)
        count = expand_words(hashing, text, n_tokens, found)
        if n_tokens == NO_ROOM or count == NO_ROOM:
            break
        fill(shares, count, 1 / count)
        if attention is not None and count:
            sizes[3] = n_units = drop_empty_units(found.unit_ends, n_tokens)
            attend(attention, matrix, found.rows, found.unit_ends, n_units, shares)
        if quantized is None:
            for n in range(min(count, LOOKAHEAD)):
                reserve_row(matrix, found.rows[n])
            combine(matrix, found.rows, shares, 0, count, hidden[line])
        else:
            fill(hidden[line], hidden.shape[1], 0.0)
            for n in range(count):
                prefetch(quantized.codes, (found.rows[min(n + LOOKAHEAD, count - 1)], 0))
                add_row(quantized, found.rows[n], shares[n], hidden[line])
        n_features[line], sizes[1], sizes[2] = count, n_tokens, count
        line, position = line + 1, following
    sizes[0] = line
    return position
