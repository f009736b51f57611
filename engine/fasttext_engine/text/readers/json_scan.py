"""Kernels that check JSON Lines and take one value from each line, without holding the GIL.

They accept only what `json` would read in the same way. Anything else, valid or not, makes them
give up, and the caller then parses that block with `json`. N = lines. Every line ends in a
newline, which stops each loop here. A function that skips something returns the position after it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64
from numba.extending import intrinsic

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import inlined, kernel

GIVE_UP = -1
STRIDE = 32
MAX_NESTING = 62  # one bit of an integer for each open bracket
MAX_DIGITS, MAX_EXPONENT_DIGITS = 1000, 6  # Python refuses numbers far beyond these
TAB, NEWLINE, RETURN, SPACE, QUOTE, BACKSLASH, COMMA, COLON = b'\t\n\r "\\,:'
OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST = b"{}[]"
PLUS, MINUS, POINT, ZERO, NINE, LETTER_E, LETTER_U = b"+-.09eu"
LOWER_CASE = 0x20
WORDS = np.frombuffer(b"null true false NaN Infinity -Infinity ", np.uint8)


def _byte_table(keys: bytes, values: bytes | list[int]) -> Ints:
    table = np.full(256, -1, np.int32)
    table[list(keys)] = list(values)
    return table


ESCAPED = _byte_table(b'"\\/bfnrt', b'"\\/\b\f\n\r\t')
HEX = _byte_table(b"0123456789abcdefABCDEF", [*range(16), *range(10, 16)])


@intrinsic
def _count_plain(typing: Any, text: Any, position: Any) -> Any:
    """Of the next 32 bytes, count those before a quote, a backslash, a control or non-ASCII."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(8), STRIDE)
        data = context.make_array(text)(context, builder, args[0]).data
        loaded = builder.load(builder.gep(data, [args[1]]), typ=lanes, align=1)
        found = builder.icmp_signed("<", loaded, lanes([SPACE] * STRIDE))  # non-ASCII is negative
        for byte in (QUOTE, BACKSLASH):
            found = builder.or_(found, builder.icmp_signed("==", loaded, lanes([byte] * STRIDE)))
        count = builder.cttz(builder.bitcast(found, ir.IntType(STRIDE)), ir.IntType(1)(0))
        return builder.zext(count, ir.IntType(64))

    return int64(text, int64), emit


@inlined
def _skip_plain(text: bytes, at: int) -> int:
    """It may stop early, near the end of the text."""
    while at + STRIDE <= len(text):
        count = _count_plain(text, at)
        if count < STRIDE:
            return at + count
        at += STRIDE
    return at


@inlined
def _skip_spaces(text: bytes, at: int) -> int:
    while text[at] == SPACE or text[at] == TAB or text[at] == RETURN:
        at += 1
    return at


@inlined
def _hex_code(text: bytes, at: int) -> int:
    code = 0
    for position in range(at, at + 4):
        if HEX[text[position]] < 0:
            return GIVE_UP
        code = 16 * code + HEX[text[position]]
    return code


@inlined
def _skip_character(text: bytes, at: int) -> int:
    """Skip 2 to 4 bytes of UTF-8, by table 3-7 of the Unicode standard."""
    lead = text[at]
    if not 0xC2 <= lead <= 0xF4:
        return GIVE_UP
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    for position in range(at + 1, at + size):
        if not low <= text[position] <= high:
            return GIVE_UP
        low, high = 0x80, 0xBF
    return at + size


@inlined
def _skip_string(text: bytes, at: int) -> int:
    at = _skip_plain(text, at + 1)
    while text[at] != QUOTE:
        if text[at] >= 0x80:
            at = _skip_character(text, at)
        elif text[at] != BACKSLASH:
            at = GIVE_UP if text[at] == NEWLINE else at + 1
        elif text[at + 1] == LETTER_U:
            at = GIVE_UP if _hex_code(text, at + 2) == GIVE_UP else at + 6
        else:
            at = GIVE_UP if ESCAPED[text[at + 1]] < 0 else at + 2
        if at == GIVE_UP:
            return GIVE_UP
        if text[at] < 0x80:
            at = _skip_plain(text, at)
    return at + 1


@inlined
def _skip_digits(text: bytes, at: int, most: int) -> int:
    start = at
    while ZERO <= text[at] <= NINE:
        at += 1
    return at if 0 < at - start <= most else GIVE_UP


@inlined
def _skip_number(text: bytes, at: int) -> int:
    if text[at] == MINUS:
        at += 1
    at = at + 1 if text[at] == ZERO else _skip_digits(text, at, MAX_DIGITS)
    if at != GIVE_UP and text[at] == POINT:
        at = _skip_digits(text, at + 1, MAX_DIGITS)
    if at != GIVE_UP and text[at] | LOWER_CASE == LETTER_E:
        has_sign = text[at + 1] == PLUS or text[at + 1] == MINUS
        at = _skip_digits(text, at + 2 if has_sign else at + 1, MAX_EXPONENT_DIGITS)
    return at


@inlined
def _skip_word(text: bytes, at: int) -> int:
    matched = 0  # bytes of the word that is being tried
    for letter in WORDS:
        if letter == SPACE:
            if matched > 0:
                return at + matched
            matched = 0
        elif matched != GIVE_UP:
            matched = matched + 1 if text[at + matched] == letter else GIVE_UP
    return GIVE_UP


@inlined
def _skip_scalar(text: bytes, at: int) -> int:
    if text[at] == QUOTE:
        return _skip_string(text, at)
    stop = _skip_number(text, at)
    return _skip_word(text, at) if stop == GIVE_UP else stop


@inlined
def _is_key(text: bytes, start: int, stop: int, keys: bytes, key_start: int, key_stop: int) -> int:
    """Return 1 or 0. A key with an escape may be another spelling of the wanted one."""
    is_same = stop - start == key_stop - key_start
    for at in range(start, stop):
        if text[at] == BACKSLASH:
            return GIVE_UP
        is_same = is_same and text[at] == keys[key_start + at - start]
    return int(is_same)


@inlined
def _find_value(text: bytes, at: int, keys: bytes, key_starts: Ints, span: Ints) -> bool:
    """Check one line. The last of a repeated key counts, as in `json`."""
    span[0] = span[1] = 0
    at = _skip_spaces(text, at)
    if text[at] != OPEN_OBJECT:
        return False
    # `objects` has a bit for each open bracket, the innermost lowest, which is 1 for an object.
    # `matched` counts the outermost of them whose current key is the wanted one.
    depth, objects, matched, n_keys = 0, 0, 0, len(key_starts) - 1
    while True:
        if objects & 1:
            stop = _skip_string(text, at) if text[at] == QUOTE else GIVE_UP
            if stop == GIVE_UP:
                return False
            if matched == depth - 1 and depth <= n_keys:
                found = _is_key(
                    text, at + 1, stop - 1, keys, key_starts[matched], key_starts[depth]
                )
                if found == GIVE_UP:
                    return False
                if found:
                    matched, span[0], span[1] = depth, 0, 0
            at = _skip_spaces(text, stop)
            if text[at] != COLON:
                return False
            at = _skip_spaces(text, at + 1)
        is_wanted = matched == depth == n_keys
        if text[at] == OPEN_OBJECT or text[at] == OPEN_LIST:
            if is_wanted or depth == MAX_NESTING:
                return False
            depth, objects = depth + 1, 2 * objects + int(text[at] == OPEN_OBJECT)
            at = _skip_spaces(text, at + 1)
            if text[at] != CLOSE_OBJECT and text[at] != CLOSE_LIST:
                continue
        else:
            stop = _skip_scalar(text, at)
            if stop == GIVE_UP:
                return False
            if is_wanted:
                span[0], span[1] = at, stop
            at = _skip_spaces(text, stop)
        while text[at] == (CLOSE_OBJECT if objects & 1 else CLOSE_LIST):
            depth, objects, at = depth - 1, objects >> 1, _skip_spaces(text, at + 1)
            if depth == 0:
                return text[at] == NEWLINE
        if text[at] != COMMA:
            return False
        matched, at = min(matched, depth - 1), _skip_spaces(text, at + 1)


@kernel
def find_values(
    text: bytes,
    starts: Ints,  # (N,) of the lines
    keys: bytes,  # that lead to the value, end to end
    key_starts: Ints,  # and the end of the last
    spans: Ints,  # (N, 2) gets each value's start and stop, or zeros if a line has none
) -> bool:
    """Returns whether every line is one object, in which the value is no list or object."""
    line = 0
    while line < len(starts) and _find_value(text, starts[line], keys, key_starts, spans[line]):
        line += 1
    return line == len(starts)


@inlined
def _put_character(out: Ints, size: int, code: int) -> int:
    if code < 0x80:
        out[size] = SPACE if code == NEWLINE else code
        return size + 1
    more = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    out[size] = (0xFF80 >> more & 0xFF) | code >> 6 * more
    for done in range(1, more + 1):
        out[size + done] = 0x80 | (code >> 6 * (more - done) & 0x3F)
    return size + more + 1


@inlined
def _escaped_code(text: bytes, at: int) -> tuple[int, int]:
    """Return the character of the escape here, and the position after it."""
    if text[at + 1] != LETTER_U:
        return int64(ESCAPED[text[at + 1]]), at + 2
    code = _hex_code(text, at + 2)
    if not 0xD800 <= code < 0xE000:
        return code, at + 6
    if code < 0xDC00 and text[at + 6] == BACKSLASH and text[at + 7] == LETTER_U:
        low = _hex_code(text, at + 8)
        if 0xDC00 <= low < 0xE000:
            return 0x10000 + (code - 0xD800 << 10) + low - 0xDC00, at + 12
    return GIVE_UP, at  # half of a pair


@kernel
def write_texts(text: bytes, spans: Ints, out: Ints, starts: Ints) -> int:
    """Write the strings that `find_values` found as one line each, and note where those start.

    `out` is as long as `text`. Returns the bytes written, or gives up at a value that is no string.
    """
    size = 0
    for line in range(len(spans)):
        starts[line], at, stop = size, spans[line, 0] + 1, spans[line, 1] - 1
        if stop > 0 and text[stop] != QUOTE:
            if text[at] != LETTER_U:  # of null, which is no text
                return GIVE_UP
            stop = 0
        while at < stop:
            if text[at] == BACKSLASH:
                code, at = _escaped_code(text, at)
                if code == GIVE_UP:
                    return GIVE_UP
                size = _put_character(out, size, code)
                continue
            end = at + 1
            while text[end] >= 0x80:
                end += 1
            end = _skip_plain(text, end)
            for offset in range(end - at):
                out[size + offset] = text[at + offset]
            size, at = size + end - at, end
        out[size] = NEWLINE
        size += 1
    return size
