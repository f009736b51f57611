"""fastText's .vec text format: a line with the sizes, then a word and its vector on each line."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from fasttext_engine.compute.arrays import Bytes, Floats
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.storage.atomic import PathLike, atomic_write
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.source import Source, raw_blocks
from fasttext_engine.text.token_table import TokenTable

WIDEST_NUMBER = 16
POWERS_OF_TEN = 10.0 ** np.arange(-60, 61)


def _open_vec(source: Source) -> tuple[int, int, Iterator[tuple[int, bytes]]]:
    """Return the number of vectors, their width, and the numbered lines that follow."""
    lines = itertools.chain.from_iterable(block.split(b"\n")[:-1] for block in raw_blocks(source))
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    header = next(numbered, (0, b""))[1].split()
    if len(header) != 2 or not all(part.isdigit() and len(part) < 19 for part in header):
        raise InputError(f"{source.name} does not start with its number of words and their width.")
    return int(header[0]), int(header[1]), numbered


def vec_width(path: PathLike) -> int:
    return _open_vec(Source(path))[1]


def read_vec(path: PathLike, dim: int) -> FastTextModel:
    """Return the vectors as a model with no n-grams and no output."""
    source = Source(path)
    expected, width, numbered = _open_vec(source)
    if width != dim:
        raise InputError(f"{source.name} has vectors of width {width}, but dim is {dim}.")
    rows: dict[bytes, int] = {}
    values, count = bytearray(), 0
    for count, (number, line) in enumerate(numbered, 1):
        word, *numbers = line.split()
        try:
            vector = np.array(numbers, np.float32).reshape(dim)
        except ValueError:
            vector = np.array([np.nan], np.float32)
        if not np.isfinite(vector).all() or b"\0" in word:
            raise InputError(f"Line {number:,} of {source.name} is not one word and {dim} numbers.")
        rows[word] = count - 1
        values += vector.data
    if count != expected:
        raise InputError(f"{source.name} should have {expected:,} vectors, but has {count:,}.")
    matrix = np.frombuffer(values, np.float32).reshape(count, dim)
    matrix = matrix if len(rows) == count else matrix[list(rows.values())]
    dictionary = Dictionary(
        TokenTable.of(list(rows)), np.ones(len(rows), np.int64), len(rows), count
    )
    return FastTextModel(
        Settings(dim=dim, bucket=0), dictionary, matrix, np.zeros((0, dim), np.float32)
    )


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
            out[at + length - 1 - back] = 46
        else:
            out[at + length - 1 - back], scaled = 48 + scaled % 10, scaled // 10
    at += length
    if scientific:
        out[at], out[at + 1] = 101, 45 if exponent < 0 else 43
        out[at + 2], out[at + 3] = 48 + abs(exponent) // 10, 48 + abs(exponent) % 10
        at += 4
    return at


@kernel
def _format(matrix: Floats, digits: int, powers: Floats, out: Bytes) -> int:
    """Python's own formatting would take longer than training the vectors did."""
    at = 0
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            value = np.float64(matrix[row, column])
            out[at] = 45
            at += int(value < 0)
            if value == 0:
                out[at], at = 48, at + 1
            elif np.isfinite(value):
                at = _put_number(out, at, abs(value), digits, powers)
            else:
                out[at], out[at + 1], out[at + 2] = (
                    (110, 97, 110) if value != value else (105, 110, 102)
                )
                at += 3
            out[at], at = 32, at + 1
        out[at - 1] = 10
    return at
