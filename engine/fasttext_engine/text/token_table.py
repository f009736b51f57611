"""A list of distinct tokens with a hash index, which kernels can search. N = tokens."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Bytes, Ints
from fasttext_engine.compute.jit import inlined, kernel, specialised
from fasttext_engine.text.tokens import hash_span

ID_BITS = 31
EMPTY = -1


class TokenTable(NamedTuple):
    text: bytes  # every token, back to back
    offsets: Ints  # (N + 1,)
    hashes: NDArray[np.uint32]  # (N,)
    slots: Ints  # a power of two, at most half full; each is hash << 31 | id, or EMPTY

    @classmethod
    def build(cls, text: bytes, offsets: Ints) -> "TokenTable":
        size = len(offsets) - 1
        table = cls(text, offsets, np.empty(size, np.uint32), empty_slots(size))
        _hash_tokens(text, offsets, table.hashes)
        fill_slots(table.hashes, table.slots)
        return table

    @classmethod
    def of(cls, tokens: Sequence[bytes]) -> "TokenTable":
        return cls.build(b"".join(tokens), starts_of(np.fromiter(map(len, tokens), np.int64)))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def token(self, token_id: int) -> bytes:
        return self.text[self.offsets[token_id] : self.offsets[token_id + 1]]

    def tokens(self, start: int = 0, stop: int | None = None) -> list[bytes]:
        cuts = self.offsets[start : None if stop is None else stop + 1].tolist()
        return [self.text[cuts[i] : cuts[i + 1]] for i in range(len(cuts) - 1)]

    def id_of(self, token: bytes) -> int:
        """Return the token's position, or -1."""
        return _find_one(self, token)

    def finder(self) -> Callable[[bytes], int]:
        """Return `id_of` without numba's checks of its arguments' types, which take most of it."""
        return partial(specialised(_find_one, self, b""), self)

    def ids_of(self, other: "TokenTable") -> Ints:
        """Return the position here of each of `other`'s tokens, or -1."""
        ids = np.empty(other.size, np.int32)
        _find_all(self, other, ids)
        return ids

    def join(self, ids: Ints, after: bytes = b"") -> Bytes:
        """Return the chosen tokens back to back, each followed by `after`, of one byte at most."""
        size = (self.offsets[ids + 1] - self.offsets[ids]).sum() + len(ids) * len(after)
        joined = np.empty(size, np.uint8)
        _copy_tokens(self.text, self.offsets, np.asarray(ids, np.int64), after, joined)
        return joined

    def select(self, ids: Ints) -> "TokenTable":
        return self.build(self.join(ids).tobytes(), starts_of(np.diff(self.offsets)[ids]))

    def part(self, start: int, stop: int) -> "TokenTable":
        """Return some neighbouring tokens without copying. They can be read but not searched."""
        return TokenTable(
            self.text, self.offsets[start : stop + 1], self.hashes[start:stop], empty_slots(0)
        )

    def extend(self, other: "TokenTable") -> "TokenTable":
        """Return this table followed by those of `other`'s tokens that it lacks."""
        new = other.select(np.flatnonzero(self.ids_of(other) < 0))
        offsets = np.concatenate([self.offsets, new.offsets[1:] + len(self.text)])
        return self.build(self.text + new.text, offsets)

    def starts_with(self, prefix: bytes) -> NDArray[np.bool_]:
        text = np.frombuffer(self.text, np.uint8)
        matches = np.flatnonzero(np.diff(self.offsets) >= len(prefix))
        for position, byte in enumerate(prefix):
            matches = matches[text[self.offsets[matches] + position] == byte]
        flags = np.zeros(self.size, bool)
        flags[matches] = True
        return flags


def starts_of(lengths: Ints | NDArray[np.bool_]) -> Ints:
    """Return where each of some back-to-back pieces starts, and then where the last ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    starts[1:] = lengths  # or `cumsum` would make a widened copy
    return np.cumsum(starts, out=starts)


def spans(starts: Ints, lengths: Ints) -> Ints:
    """Return `range(start, start + length)` for each pair, back to back."""
    ends = starts_of(lengths)
    return np.arange(ends[-1]) + np.repeat(starts - ends[:-1], lengths)


def empty_slots(tokens: int) -> Ints:
    return np.full(2 << tokens.bit_length(), EMPTY, np.int64)


@inlined
def home_slot(slots: Ints, token_hash: int) -> int:
    # FNV's low bits are weak, so a multiplication moves every bit into the high ones.
    return ((token_hash * 0x61C88647 & 0xFFFFFFFF) * len(slots)) >> 32


@inlined
def likely_id(table: TokenTable, token_hash: int) -> int:
    """Guess, with no branch, the id that `find` will give. It says what to prefetch."""
    slot = home_slot(table.slots, token_hash)
    slot += table.slots[slot] >> ID_BITS != token_hash
    entry = table.slots[slot & len(table.slots) - 1]
    return (entry & (1 << ID_BITS) - 1) * (entry >> ID_BITS == token_hash)


@inlined
def find(table: TokenTable, text: bytes, start: int, stop: int, token_hash: int) -> tuple[int, int]:
    """Return the id of text[start:stop], or -1, and the slot where it is or would go."""
    slot = home_slot(table.slots, token_hash)
    while table.slots[slot] != EMPTY:
        entry = table.slots[slot]
        if entry >> ID_BITS == token_hash:
            token_id = entry & (1 << ID_BITS) - 1
            shift = table.offsets[token_id] - start
            if table.offsets[token_id + 1] == stop + shift:
                at = start
                while at < stop and table.text[at + shift] == text[at]:
                    at += 1
                if at == stop:
                    return token_id, slot
        slot = (slot + 1) & (len(table.slots) - 1)
    return -1, slot


@kernel
def fill_slots(hashes: NDArray[np.uint32], slots: Ints) -> None:
    for token_id in range(len(hashes)):
        slot = home_slot(slots, int64(hashes[token_id]))
        while slots[slot] != EMPTY:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = int64(hashes[token_id]) << ID_BITS | token_id


@kernel
def _hash_tokens(text: bytes, offsets: Ints, hashes: NDArray[np.uint32]) -> None:
    for token_id in range(len(hashes)):
        hashes[token_id] = hash_span(text, offsets[token_id], offsets[token_id + 1])


@kernel
def _find_one(table: TokenTable, token: bytes) -> int:
    return find(table, token, 0, len(token), hash_span(token, 0, len(token)))[0]


@kernel
def _find_all(table: TokenTable, other: TokenTable, ids: Ints) -> None:
    for i in range(len(ids)):
        start, stop, token_hash = other.offsets[i], other.offsets[i + 1], int64(other.hashes[i])
        ids[i] = find(table, other.text, start, stop, token_hash)[0]


@kernel
def _copy_tokens(text: bytes, offsets: Ints, ids: Ints, after: bytes, out: Bytes) -> None:
    size = 0
    for token_id in ids:
        at, stop = offsets[token_id], offsets[token_id + 1]
        while at < stop:
            out[size] = text[at]
            size, at = size + 1, at + 1
        if len(after):
            out[size] = after[0]
            size += 1
