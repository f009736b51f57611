"""Splitting bytes into tokens and hashing them, exactly as fastText does."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types
from numba.extending import intrinsic

from fasttext_engine.compute.arrays import Ints, aligned_zeros
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.text.encoding import SEPARATORS

EOS = "</s>"  # the token that ends every line
EOS_BYTES = EOS.encode()
BOW, SLASH, LETTER_S, EOW = EOS_BYTES  # the first and the last also wrap each word
LITERAL_EOS = f"{EOS} inside a text is read as a word. In fastText it would end the line."
NEWLINE = 10
SEPARATOR_BITS = sum(1 << byte for byte in SEPARATORS)
FNV_OFFSET = 2166136261
FNV_PRIME = 16777619
RECENT_BITS = 14
MIXER = 0x2545F4914F6CDD1D
_TO_SPACES = bytes.maketrans(SEPARATORS, b" " * len(SEPARATORS))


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
def is_separator(byte: int) -> bool:
    return byte <= 32 and SEPARATOR_BITS >> byte & 1 == 1


@inlined
def next_token(text: bytes, position: int) -> tuple[int, int, int]:
    """Return the next token's start, stop and hash; start == stop at a newline.

    `text` must end in a newline.
    """
    byte = text[position]
    while byte != NEWLINE and is_separator(byte):
        position += 1
        byte = text[position]
    start, state = position, FNV_OFFSET
    while not is_separator(byte):
        state = hash_byte(state, byte)
        position += 1
        byte = text[position]
    return start, position, state


@intrinsic
def _sixteen_bytes(typing: Any, text: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, wide, long = ir.VectorType(ir.IntType(8), 16), ir.IntType(128), ir.IntType(64)
        data = context.make_array(text)(context, builder, args[0]).data
        loaded = builder.load(builder.gep(data, [args[1]]), typ=lanes, align=1)

        def bits_of(wanted: bytes) -> Any:
            tests = (builder.icmp_unsigned("==", loaded, lanes([byte] * 16)) for byte in wanted)
            return builder.zext(builder.bitcast(reduce(builder.or_, tests), ir.IntType(16)), long)

        first_separator = builder.cttz(bits_of(SEPARATORS), ir.IntType(1)(0))  # 64 if none
        size = builder.and_(first_separator, long(15))
        ends_line = builder.and_(builder.lshr(bits_of(b"\n"), size), long(1))
        step = builder.sub(builder.add(size, long(1)), ends_line)
        kept = builder.shl(wide(1), builder.zext(builder.mul(size, long(8)), wide))
        token = builder.and_(builder.bitcast(loaded, wide), builder.sub(kept, wide(1)))
        halves = [builder.trunc(half, long) for half in (token, builder.lshr(token, wide(64)))]
        return context.make_tuple(builder, signature.return_type, [size, step, *halves])

    return types.UniTuple(int64, 4)(text, int64), emit


@inlined
def short_token(text: bytes, position: int) -> tuple[int, int, int, int]:
    """Read a token of up to 15 bytes that starts here, or else give a size of 0.

    Returns its size, the step past it and past any separator but a newline, and its bytes as two
    integers. Unlike `next_token` it has no loop, whose end would be mispredicted at every word.
    """
    return _sixteen_bytes(text, position) if position + 16 <= len(text) else (0, 0, 0, 0)


def recent_tokens() -> Ints:
    """Return an empty cache of short tokens. A row has a token's two halves, and two values."""
    return aligned_zeros((1 << RECENT_BITS, 4), np.int64)


@inlined
def recent_place(low: int, high: int) -> int:
    return ((low + high) * MIXER >> 64 - RECENT_BITS) & (1 << RECENT_BITS) - 1


@kernel
def has_eos(text: bytes) -> bool:
    """`EOS_BYTES in text`, many times as fast, and without the GIL."""
    found = False
    for at in range(len(text) - 3):
        opens = (text[at] == BOW) & (text[at + 1] == SLASH)
        found |= opens & (text[at + 2] == LETTER_S) & (text[at + 3] == EOW)
    return found


EOS_HASH = int(hash_span(EOS_BYTES, 0, len(EOS_BYTES)))
