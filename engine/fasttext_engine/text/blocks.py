"""Blocks of whole lines, of a size that suits one thread at a time."""

from collections.abc import Iterable, Sequence

import numpy as np

from fasttext_engine.errors import InputError
from fasttext_engine.text.encoding import encode, encode_lines

PIECE_BYTES = 1 << 17
COUNTED_BYTES = 120_000
FEW_TEXTS = 200


def count_lines(block: bytes) -> int:
    """Eight times as fast as `bytes.count`, if each comparison's result fits in the cache."""
    data = np.frombuffer(block, np.uint8)
    pieces = (data[at : at + COUNTED_BYTES] for at in range(0, len(data), COUNTED_BYTES))
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)


def cut_lines(block: bytes, size: int = PIECE_BYTES) -> Iterable[bytes]:
    """Yield pieces of whole lines, of about `size` bytes."""
    start = 0
    while start < len(block):
        stop = block.find(b"\n", start + size) + 1 or len(block)
        yield block[start:stop]
        start = stop


def estimated_size(texts: Sequence[str]) -> int:
    """Estimate the characters in all the texts, from at most 200 of them."""
    step = len(texts) // 100 or 1
    return step * sum(len(text) for text in texts[::step] if isinstance(text, str))


def text_blocks(texts: Sequence[str]) -> Iterable[bytes]:
    """Yield blocks with one line for each text; a newline inside a text is a space."""
    start, step = 0, 16
    while start < len(texts):
        some = texts[start : start + step]
        try:
            block = _block_of(some)
        except (AttributeError, TypeError):
            wrong = next(text for text in some if not isinstance(text, str))
            raise InputError(f"Expected texts, but one is {wrong!r:.40}.") from None
        yield block
        start, step = start + step, min(max(step * PIECE_BYTES * 3 // 4 // len(block), 1), 8 * step)


def _block_of(texts: Sequence[str]) -> bytes:
    """Many short texts are quicker to encode together, and a few long ones apart."""
    if len(texts) > FEW_TEXTS:
        block = encode_lines(texts)
        if count_lines(block) == len(texts):
            return block
    return b"\n".join([*(encode(text).replace(b"\n", b" ") for text in texts), b""])
