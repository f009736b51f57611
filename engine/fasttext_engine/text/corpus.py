"""A data file as integers. It does not depend on any model or setting, so it is read once.

A type is a distinct token. V = types, T = tokens, N = lines.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Bytes, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.random import scramble
from fasttext_engine.text.blocks import PIECE_BYTES
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.token_table import TokenTable, spans, starts_of
from fasttext_engine.text.tokens import NEWLINE

EOS_ID = 0
TOKENS_AT_ONCE = 1 << 20  # bounds temporary arrays, which take many bytes a token
SPACE = 32
SKETCH_SIZE = 64


@dataclass(frozen=True, slots=True)
class LineLists:
    """A list of integers for each line."""

    starts: Ints  # (N + 1,)
    values: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, line: int) -> Ints:
        return self.values[self.starts[line] : self.starts[line + 1]]

    @property
    def lengths(self) -> Ints:
        lengths = np.empty(len(self), np.int32)  # half the memory of np.diff, on a large file
        return np.subtract(self.starts[1:], self.starts[:-1], out=lengths, casting="unsafe")

    @property
    def owners(self) -> Ints:
        """The line of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def select(self, lines: Ints) -> "LineLists":
        lengths = self.starts[lines + 1] - self.starts[lines]
        return LineLists(starts_of(lengths), self.values[spans(self.starts[lines], lengths)])

    def joined(self, other: "LineLists") -> "LineLists":
        """Return each line's list followed by its list in `other`."""
        places = np.repeat(self.starts[1:], other.lengths)
        return LineLists(self.starts + other.starts, np.insert(self.values, places, other.values))


@dataclass(frozen=True, eq=False)
class Corpus:
    """Every line is kept, blank ones too, so line i is the file's line i + 1."""

    name: str
    types: TokenTable
    counts: Ints  # (V,)
    tokens: Ints  # (T,) type ids, labels among them; each line ends in EOS_ID
    line_starts: Ints  # (N + 1,)
    _label_types: dict[str, NDArray[np.bool_]] = field(default_factory=dict, repr=False)
    # By label prefix; see `normalizing.pieces_of`.
    pieces_cache: dict[str, Any] = field(default_factory=dict, repr=False, kw_only=True)

    def __len__(self) -> int:
        return len(self.line_starts) - 1

    @property
    def lines(self) -> LineLists:
        return LineLists(self.line_starts, self.tokens)

    def is_label(self, prefix: str) -> NDArray[np.bool_]:
        """(V,) which types are labels."""
        if prefix not in self._label_types:
            flags = self.types.starts_with(encode(prefix))
            flags[EOS_ID] = False
            self._label_types[prefix] = flags
        return self._label_types[prefix]

    def label_counts(self, prefix: str) -> dict[str, int]:
        """Return the labels that occur, with their prefix, in the order of their types."""
        ids = np.flatnonzero(self.is_label(prefix) & (self.counts > 0)).tolist()
        return {decode(self.types.token(each)): int(self.counts[each]) for each in ids}

    def sum_in_lines(self, values: Ints | NDArray[np.bool_]) -> Ints:
        """(N,) each line's sum of `values[type]` over its tokens, up to 2^31 - 1."""
        sums = np.empty(len(self), np.int32)
        _sum_in_lines(self.tokens, self.line_starts, values.astype(np.int32), sums)
        return sums

    def labelled_lines(self, prefix: str) -> Ints:
        return self.lines_with(self.is_label(prefix))

    def unlabelled_lines(self, prefix: str) -> Ints:
        """Return the lines that have words but no label."""
        has_no_label = self.sum_in_lines(self.is_label(prefix)) == 0
        return np.flatnonzero(has_no_label & (self.lines.lengths > 1))

    def lines_with(self, types: NDArray[np.bool_]) -> Ints:
        found = self.sum_in_lines(types) > 0
        return np.arange(len(self), dtype=np.int32)[found]

    def pick(self, ids: Ints, lines: Ints | None = None) -> LineLists:
        """Return each line's `ids[type]` that are not negative: its labels' ids, for example."""
        lines = self._checked(lines)
        starts = starts_of(self.sum_in_lines(ids >= 0)[lines])
        values = np.empty(starts[-1], np.int32)
        _pick(self.tokens, self.line_starts, lines, ids.astype(np.int32), values)
        return LineLists(starts, values)

    def _checked(self, lines: Ints | None) -> Ints:
        """Return line numbers that are safe for kernels; by default, all."""
        if lines is None:
            return np.arange(len(self))
        if len(lines) and not 0 <= lines.min() <= lines.max() < len(self):
            raise IndexError(f"{self.name} has {len(self)} lines.")
        return lines.astype(np.int64)

    def select(self, lines: Ints) -> "Corpus":
        """Return a copy of some lines, with the same type ids."""
        part = self.lines.select(lines)
        counts = np.bincount(part.values, minlength=self.types.size)
        return Corpus(self.name, self.types, counts, part.values, part.starts, self._label_types)

    def counting_labelled(self, prefix: str) -> "Corpus":
        """Return the same lines, with counts that leave out the words of those with no label."""
        is_skipped = self.sum_in_lines(self.is_label(prefix)) == 0
        skipped, counts = np.flatnonzero(is_skipped), self.counts.copy()
        parts = len(skipped) * len(self.tokens) // (len(self) * TOKENS_AT_ONCE or 1) + 1
        for lines in np.array_split(skipped, parts):
            np.subtract.at(counts, self.lines.select(lines).values, 1)
        return replace(self, counts=counts)

    def text(self, line: int, prefix: str) -> str:
        """Return a line's words, without its labels, joined by single spaces."""
        types = self.lines[line][:-1]
        words = types[~self.is_label(prefix)[types]]
        return decode(self.types.join(words, b" ")[:-1].tobytes())

    def labels(self, line: int, prefix: str) -> tuple[str, ...]:
        types = self.lines[line]
        return tuple(decode(self.types.token(t)) for t in types[self.is_label(prefix)[types]])

    def text_keys(self, prefix: str, lines: Ints | None = None) -> NDArray[np.uint64]:
        """(N,) a 64-bit hash of each line's words, equal for equal texts, in any corpus."""
        lines = self._checked(lines)
        keys = np.empty(len(lines), np.uint64)
        words = ~self.is_label(prefix)
        type_keys = (self.types.hashes | np.diff(self.types.offsets) << 32) * words
        _hash_lines(self.tokens, self.line_starts, lines, type_keys, keys)
        return keys

    def sketch(self, prefix: str) -> tuple[int, ...]:
        """Return the labelled texts' smallest 32-bit hashes: a sample that any copy shares."""
        lines, smallest = self.labelled_lines(prefix), np.zeros(0, np.uint64)
        for start in range(0, len(lines), TOKENS_AT_ONCE):
            hashes = self.text_keys(prefix, lines[start : start + TOKENS_AT_ONCE]) >> np.uint64(32)
            hashes = np.sort(np.concatenate([smallest, hashes]))
            smallest = hashes[np.append(True, hashes[1:] != hashes[:-1])][:SKETCH_SIZE]
        return tuple(smallest.tolist())

    def blocks(self, lines: Ints | None = None) -> Iterator[bytes]:
        """Yield the text of some lines, by default all, in blocks of whole lines."""
        lines, block = self._checked(lines), np.empty(PIECE_BYTES, np.uint8)
        while len(lines):
            done, size = _spell_lines(self.tokens, self.line_starts, lines, self.types, block)
            if done:
                yield block[:size].tobytes()
                lines = lines[done:]
            else:
                block = np.empty(4 * len(block), np.uint8)


@kernel
def _spell_lines(
    tokens: Ints, line_starts: Ints, lines: Ints, types: TokenTable, out: Bytes
) -> tuple[int, int]:
    """Write as many whole lines as fit. Return their number, and their bytes."""
    whole = 0
    for done in range(len(lines)):
        size = whole
        for token in tokens[line_starts[lines[done]] : line_starts[lines[done] + 1] - 1]:
            at, stop = types.offsets[token], types.offsets[token + 1]
            if size + stop - at + 1 >= len(out):
                return done, whole
            while at < stop:
                out[size] = types.text[at]
                size, at = size + 1, at + 1
            out[size], size = SPACE, size + 1
        if size == len(out):
            return done, whole
        out[size], whole = NEWLINE, size + 1
    return len(lines), whole


@kernel
def _sum_in_lines(tokens: Ints, line_starts: Ints, values: Ints, out: Ints) -> None:
    for line in range(len(out)):
        count, at = 0, line_starts[line]
        while at < line_starts[line + 1]:
            count, at = count + values[tokens[at]], at + 1
        out[line] = min(count, 2**31 - 1)


@kernel
def _pick(tokens: Ints, line_starts: Ints, lines: Ints, ids: Ints, out: Ints) -> None:
    count = 0
    for line in lines:
        for token in tokens[line_starts[line] : line_starts[line + 1]]:
            if ids[token] >= 0:
                out[count], count = ids[token], count + 1


@kernel
def _hash_lines(
    tokens: Ints, line_starts: Ints, lines: Ints, type_keys: Ints, keys: NDArray[np.uint64]
) -> None:
    for n in range(len(keys)):
        key = uint64(0)
        for at in range(line_starts[lines[n]], line_starts[lines[n] + 1]):
            type_key = type_keys[tokens[at]]
            if type_key:
                key = scramble(key ^ uint64(type_key))
        keys[n] = key
