"""fastText's .vec text format: a line with the sizes, then a word and its vector on each line."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from fasttext_engine.compute.arrays import Bytes, Floats
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.storage.atomic import PathLike, atomic_write
from fasttext_engine.storage.kinds import MODEL
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.readers.streams import raw_blocks
from fasttext_engine.text.source import Source
from fasttext_engine.text.token_table import TokenTable

WIDEST_NUMBER = 16
POWERS_OF_TEN = 10.0 ** np.arange(-60, 61)  # 10^n is at 60 + n
ZERO, POINT, MINUS, PLUS, LETTER_E, SPACE, NEWLINE = b"0.-+e \n"
NAN, INF = tuple(b"nan"), tuple(b"inf")


def _open_vec(path: PathLike) -> tuple[int | None, int, Iterator[tuple[int, bytes]]]:
    """Return the number of vectors if a header gives it, their width, and their numbered lines."""
    source = Source(path)
    if os.path.isfile(path) and MODEL.matches(path):
        raise InputError(
            f"{source.name} is a model. Give its .vec file, or write one with "
            f"`fasttext-explore print-word-vectors {source.name} < words.txt > vectors.vec`."
        )
    blocks = raw_blocks(source.paths[0])
    lines = itertools.chain.from_iterable(block.split(b"\n")[:-1] for block in blocks)
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    first = next(numbered, (0, b""))
    parts = first[1].split()
    if len(parts) == 2 and all(part.isdigit() and len(part) < 19 for part in parts):
        return int(parts[0]), int(parts[1]), itertools.islice(numbered, int(parts[0]))
    if not len(_numbers(parts[1:])):
        raise InputError(
            f"{source.name} does not hold vectors: a word and its numbers on each line."
        )
    return None, len(parts) - 1, itertools.chain([first], numbered)  # GloVe writes no header


def _numbers(parts: list[bytes]) -> Floats:
    """Return an empty array unless all are finite numbers."""
    with suppress(ValueError):
        if np.isfinite(vector := np.array(parts, np.float32)).all():
            return vector
    return np.zeros(0, np.float32)


def vec_width(path: PathLike) -> int:
    return _open_vec(path)[1]


def read_vec(path: PathLike, dim: int) -> FastTextModel:
    """Return the vectors as a model with no n-grams and no output."""
    expected, width, numbered = _open_vec(path)
    if width != dim:
        raise InputError(f"{path} has vectors of width {width}, but dim is {dim}.")
    rows: dict[bytes, int] = {}
    values, count = bytearray(), 0
    for count, (number, line) in enumerate(numbered, 1):
        word, *parts = line.split()
        if len(vector := _numbers(parts)) != dim or b"\0" in word:
            raise InputError(f"Line {number:,} of {path} is not one word and {dim} numbers.")
        rows[word] = count - 1
        values += vector.data
    if expected not in (None, count):
        raise InputError(f"{path} should have {expected:,} vectors, but has {count:,}.")
    matrix = np.frombuffer(values, np.float32).reshape(count, dim)
    if len(rows) < count:  # a repeated word keeps its last vector
        matrix = matrix[list(rows.values())]
    counts, output = np.ones(len(rows), np.int64), np.zeros((0, dim), np.float32)
    dictionary = Dictionary(TokenTable.of(list(rows)), counts, len(rows), count)
    return FastTextModel(Settings(dim=dim, bucket=0), dictionary, matrix, output)


def save_vec(path: PathLike, names: list[bytes], dim: int, chunks: Iterable[Floats]) -> None:
    with atomic_write(path) as file:
        file.write(f"{len(names)} {dim}\n".encode())
        unwritten = iter(names)
        for chunk in chunks:
            file.write(vec_lines(list(itertools.islice(unwritten, len(chunk))), chunk))


def vec_lines(names: list[bytes] | None, vectors: Floats) -> bytes:
    lines = format_rows(vectors)
    if names is not None:
        lines = [name + b" " + line for name, line in zip(names, lines, strict=True)]
    return b" \n".join([*lines, b""])


def format_rows(matrix: Floats, digits: int = 5) -> list[bytes]:
    """Return each row as C's %g would print it, with spaces between the numbers."""
    out = np.empty(matrix.size * WIDEST_NUMBER + len(matrix), np.uint8)
    size = _format(np.array(matrix, np.float32, order="C"), digits, POWERS_OF_TEN, out)
    return out[:size].tobytes().split(b"\n")[:-1]


@inlined
def _put_number(out: Bytes, at: int, size: float, digits: int, powers: Floats) -> int:
    """Write a positive, finite number."""
    exponent = int(np.floor(np.log10(size)))
    shift = digits - 1 - exponent
    scaled = int(np.rint(size * powers[60 + shift] if shift >= 0 else size / powers[60 - shift]))
    if scaled >= powers[60 + digits]:
        scaled, exponent = scaled // 10, exponent + 1
    scientific = not -4 <= exponent < digits
    decimals = digits - 1 if scientific else digits - 1 - exponent
    while decimals > 0 and scaled % 10 == 0:
        scaled, decimals = scaled // 10, decimals - 1
    length = (1 if scientific else max(exponent + 1, 1)) + decimals + (decimals > 0)
    for back in range(length):
        if back == decimals > 0:
            out[at + length - 1 - back] = POINT
        else:
            out[at + length - 1 - back], scaled = ZERO + scaled % 10, scaled // 10
    at += length
    if scientific:
        out[at], out[at + 1] = LETTER_E, MINUS if exponent < 0 else PLUS
        out[at + 2], out[at + 3] = ZERO + abs(exponent) // 10, ZERO + abs(exponent) % 10
        at += 4
    return at


@kernel
def _format(matrix: Floats, digits: int, powers: Floats, out: Bytes) -> int:
    """Python's own formatting would take longer than training the vectors did."""
    at = 0
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            value = np.float64(matrix[row, column])
            out[at] = MINUS  # overwritten unless the value is negative
            at += int(value < 0)
            if value == 0:
                out[at], at = ZERO, at + 1
            elif np.isfinite(value):
                at = _put_number(out, at, abs(value), digits, powers)
            else:
                out[at], out[at + 1], out[at + 2] = NAN if np.isnan(value) else INF
                at += 3
            out[at], at = SPACE, at + 1
        out[at - 1] = NEWLINE
    return at
