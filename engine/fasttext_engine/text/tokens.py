"""Splitting bytes into tokens and hashing them, exactly as fastText does."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types
from numba.extending import intrinsic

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


@intrinsic
def _sixteen_bytes(typing: Any, text: Any, position: Any) -> Any:
    """Return how many bytes come before a space or a control byte, and those as two integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, wide, long = ir.VectorType(ir.IntType(8), 16), ir.IntType(128), ir.IntType(64)
        data = context.make_array(text)(context, builder, args[0]).data
        loaded = builder.load(builder.gep(data, [args[1]]), typ=lanes, align=1)
        ends = builder.bitcast(
            builder.icmp_unsigned("<=", loaded, lanes([32] * 16)), ir.IntType(16)
        )
        size = builder.and_(builder.cttz(ends, ir.IntType(1)(0)), ends.type(15))  # 16 becomes 0
        kept = builder.sub(
            builder.shl(wide(1), builder.mul(builder.zext(size, wide), wide(8))), wide(1)
        )
        token = builder.and_(builder.bitcast(loaded, wide), kept)
        halves = [builder.trunc(half, long) for half in (token, builder.lshr(token, wide(64)))]
        return context.make_tuple(
            builder, signature.return_type, [builder.zext(size, long), *halves]
        )

    return types.UniTuple(int64, 3)(text, int64), emit


@inlined
def short_token(text: bytes, position: int) -> tuple[int, int, int]:
    """Return the size and the bytes of a token of up to 15 that starts here; else a size of 0.

    Unlike `next_token` it has no loop, whose end the processor would mispredict at every word.
    """
    if position + 16 > len(text):
        return 0, 0, 0
    size, low, high = _sixteen_bytes(text, position)
    return size if size and SEPARATOR_BITS >> text[position + size] & 1 else 0, low, high


EOS_HASH = int(hash_span(EOS_BYTES, 0, len(EOS_BYTES)))
