"""A word's character n-grams, hashed in one pass over its bytes with vector instructions.

The lanes hold the hashes of the n-grams that end at the current character. Lane 0 has the one of
minn characters, the next lanes have longer ones, and the shorter ones wrap around to the top.
This gives the buckets of `features.add_subwords`, but ordered by where each n-gram ends.
"""

from typing import Any

from llvmlite import ir
from numba import int64, types, uint32
from numba.extending import intrinsic

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.simd import I32, Vector, element_address, in_every_lane
from fasttext_engine.text.features import Hashing
from fasttext_engine.text.tokens import BOW, EOW, FNV_OFFSET, FNV_PRIME

LONGEST = 8  # characters in an n-gram, one for each lane
STATES = Vector(uint32, LONGEST)
NARROW, WIDE = ir.VectorType(I32, LONGEST), ir.VectorType(ir.IntType(64), LONGEST)
EMPTY = NARROW([FNV_OFFSET] * LONGEST)


def _rotated(builder: Any, states: Any, step: int) -> Any:
    lanes = NARROW([(lane - step) % LONGEST for lane in range(LONGEST)])
    return builder.shuffle_vector(states, states, lanes)


@intrinsic
def _empty_states(typing: Any) -> Any:
    return STATES(), lambda context, builder, signature, args: EMPTY


@intrinsic
def _start_character(typing: Any, states: Any, new_lane: Any) -> Any:
    """Move each hash up a lane, and start an empty one in `new_lane`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = in_every_lane(builder, args[1], LONGEST)
        is_new = builder.icmp_unsigned("==", lane, NARROW(list(range(LONGEST))))
        return builder.select(is_new, EMPTY, _rotated(builder, args[0], 1))

    return STATES(STATES, uint32), emit


@intrinsic
def _drop_first(typing: Any, states: Any) -> Any:
    return STATES(STATES), lambda context, builder, signature, args: _rotated(builder, args[0], -1)


@intrinsic
def _hash_byte(typing: Any, states: Any, byte: Any) -> Any:
    """`tokens.hash_byte` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        signed = in_every_lane(builder, builder.sext(args[1], I32), LONGEST)
        return builder.mul(builder.xor(args[0], signed), NARROW([FNV_PRIME] * LONGEST))

    return STATES(STATES, types.uint8), emit


@intrinsic
def _store_buckets(typing: Any, rows: Any, at: Any, states: Any, buckets: Any, inverse: Any) -> Any:
    """Write each lane's ~(hash % buckets). `inverse` is (2^32 - 1) // buckets."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        divisor, inverse = (in_every_lane(builder, each, LONGEST) for each in args[3:])
        products = builder.mul(builder.zext(args[2], WIDE), builder.zext(inverse, WIDE))
        quotient = builder.trunc(builder.lshr(products, WIDE([32] * LONGEST)), NARROW)
        rest = builder.sub(args[2], builder.mul(quotient, divisor))  # the quotient may be 1 short
        less = builder.sub(rest, divisor)
        marked = builder.not_(builder.select(builder.icmp_unsigned("<", less, rest), less, rest))
        address = element_address(context, builder, signature, args, args[1].type(LONGEST))
        builder.store(marked, builder.bitcast(address, NARROW.as_pointer()), align=1)

    return types.void(rows, int64, STATES, uint32, uint32), emit


@inlined
def add_subwords_unordered(
    hashing: Hashing, text: bytes, start: int, stop: int, rows: Ints, count: int
) -> int:
    """Needs maxn <= LONGEST and a separator at `stop`. Writes up to LONGEST spare rows."""
    buckets, too_short = uint32(hashing.bucket), max(hashing.minn, 1) - 1
    inverse, new_lane = uint32(0xFFFFFFFF) // buckets, -too_short & LONGEST - 1
    states, length = _hash_byte(_empty_states(), BOW), 1
    for at in range(start, stop):
        if text[at] & 0xC0 != 0x80:
            states, length = _start_character(states, new_lane), length + 1
        states = _hash_byte(states, text[at])
        if text[at + 1] & 0xC0 != 0x80 and length > 1:  # "<" alone is no n-gram
            _store_buckets(rows, count, states, buckets, inverse)
            count += max(min(length, hashing.maxn) - too_short, 0)
    states = _hash_byte(_start_character(states, new_lane), EOW)
    if too_short == 0:  # nor is ">"
        states, too_short = _drop_first(states), 1
    _store_buckets(rows, count, states, buckets, inverse)
    return count + max(min(length + 1, hashing.maxn) - too_short, 0)
