"""Splitting bytes into tokens and hashing them, exactly as fastText does."""

import numpy as np
from numba import int64

from fasttext_engine.compute.jit import inlined

EOS = "</s>"  # the token that ends every line
EOS_BYTES = EOS.encode()
LITERAL_EOS = f"{EOS} inside a text is read as a word. In fastText it would end the line."
NEWLINE = 10
SEPARATORS = b"\0\t\n\v\f\r "
SEPARATOR_BITS = sum(1 << byte for byte in SEPARATORS)
FNV_OFFSET = 2166136261
FNV_PRIME = 16777619
_TO_SPACES = bytes.maketrans(SEPARATORS, b" " * len(SEPARATORS))


def encode(text: str) -> bytes:
    """Return the bytes that `text` stands for, those that were not UTF-8 included."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # half a surrogate pair, as cut-off JSON leaves
        return text.encode("utf-8", "replace")


def decode(data: bytes, errors: str = "surrogateescape") -> str:
    return data.decode("utf-8", errors)


def split(data: bytes) -> list[bytes]:
    return data.translate(_TO_SPACES).split()


@inlined
def hash_byte(state: int, byte: int) -> int:
    """One step of 32-bit FNV-1a. fastText reads bytes as signed, and its models depend on that."""
    return ((state ^ int64(np.int8(byte))) * FNV_PRIME) & 0xFFFFFFFF


@inlined
def hash_span(text: bytes, start: int, stop: int) -> int:
    state = FNV_OFFSET
    for position in range(start, stop):
        state = hash_byte(state, text[position])
    return state


@inlined
def next_token(text: bytes, position: int) -> tuple[int, int, int]:
    """Return the next token's start, stop and hash; start == stop at a newline.

    `text` must end in a newline.
    """
    byte = text[position]
    while byte <= 32 and byte != NEWLINE and SEPARATOR_BITS >> byte & 1:
        position += 1
        byte = text[position]
    start, state = position, FNV_OFFSET
    while byte > 32 or not SEPARATOR_BITS >> byte & 1:
        state = hash_byte(state, byte)
        position += 1
        byte = text[position]
    return start, position, state


EOS_HASH = int(hash_span(EOS_BYTES, 0, len(EOS_BYTES)))
