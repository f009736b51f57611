"""Pairs as tokens and numbers, the split into training and held-out, and batches."""

import os
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import InputError
from fasttext_engine.seq2seq.model import Pair
from fasttext_engine.seq2seq.tokens import MAX_TOKENS, Vocabulary, split
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.pairs import read_pairs_and_notices
from fasttext_engine.text.readers.frames import is_frame
from fasttext_engine.text.source import Source

PairData = Source | PathLike | Iterable[Pair]
HELD_OUT_SOURCES = 1000
FEWEST_TO_SPLIT = 200  # sources; a smaller file needs every pair, and its score would be noise
BATCHES_SORTED_TOGETHER = 32
BATCH_TOKENS = 16_384  # a batch of long pairs is cut short, which bounds memory and a step's time


class _Numbering(dict[str, list[int]]):
    """The numbers of each word's tokens, so that a word is cut only once; or of each character."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.numbers: dict[str, int] = {}

    def __missing__(self, piece: str) -> list[int]:
        tokens = split(piece, self.unit) if self.unit == "word" else piece
        self[piece] = found = [self.numbers.setdefault(t, len(self.numbers)) for t in tokens]
        return found


class Side:
    """All the sources, or all the targets, as numbers in order of first appearance."""

    def __init__(self, texts: Iterable[str], unit: str) -> None:
        numbering, flat, stops = _Numbering(unit), array("i"), array("q")
        for text in texts:
            pieces = text.split() if unit == "word" else split(text, unit)
            flat.extend(chain.from_iterable(map(numbering.__getitem__, pieces)))
            stops.append(len(flat))
        self._numbers = numbering.numbers
        self.tokens = np.array(flat, np.int32)
        self.lengths = np.diff(np.array(stops, np.int64), prepend=0)
        self._starts = self.lengths.cumsum() - self.lengths

    @cached_property
    def counts(self) -> Counter[str]:
        counts = np.bincount(self.tokens, minlength=len(self._numbers))
        return Counter(dict(zip(self._numbers, counts.tolist(), strict=True)))

    def renumber(self, vocabulary: Vocabulary) -> None:
        """Change to a model's numbers. Call it once, and after any use of `counts`."""
        self.tokens = vocabulary.encode(self._numbers).astype(np.int32)[self.tokens]

    def take(self, pairs: Ints) -> list[Ints]:
        spans = zip(self._starts[pairs].tolist(), self.lengths[pairs].tolist(), strict=True)
        return [self.tokens[start : start + length] for start, length in spans]


class PairCorpus:
    def __init__(self, pairs: Sequence[Pair], source_unit: str, target_unit: str) -> None:
        self.sources = Side((source for source, _ in pairs), source_unit)
        self.targets = Side((target for _, target in pairs), target_unit)
        longest = np.maximum(self.sources.lengths, self.targets.lengths)
        self.usable = np.flatnonzero(longest <= MAX_TOKENS)
        if not len(self.usable):
            raise InputError(
                f"Every pair has a side of more than {MAX_TOKENS:,} tokens. Shorten them."
            )

    def __len__(self) -> int:
        return len(self.usable)

    def take(self, pairs: Ints) -> tuple[list[Ints], list[Ints]]:
        return self.sources.take(pairs), self.targets.take(pairs)

    def predictions(self, pairs: Ints) -> int:
        """Count the tokens that the loss is a mean over: the targets', and an end for each."""
        return int(self.targets.lengths[pairs].sum()) + len(pairs)

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[Ints]:
        """Yield one epoch in random order, with pairs of like length together."""
        order = rng.permutation(self.usable)
        pool_size = size * BATCHES_SORTED_TOGETHER
        for first in range(0, len(order), pool_size):
            pool = order[first : first + pool_size]
            pool = pool[np.lexsort((self.targets.lengths[pool], self.sources.lengths[pool]))]
            batches = []
            for batch in np.array_split(pool, -(-len(pool) // size)):
                tokens = self.sources.lengths[batch].sum() + self.predictions(batch)
                batches += np.array_split(batch, -(-tokens // BATCH_TOKENS))
            yield from (batches[index] for index in rng.permutation(len(batches)))


def pairs_from(data: PairData, what: str, notices: list[str]) -> list[Pair]:
    """Read a file or a data frame, or check a program's tuples, which errors call `what`."""
    if isinstance(data, Source | str | os.PathLike) or is_frame(data):
        source = Source.of(data)
        pairs, told = read_pairs_and_notices(source)
        notices += told
        return checked_pairs(pairs, source.name)
    return checked_pairs(data, what)


def checked_pairs(pairs: Iterable[Pair], what: str) -> list[Pair]:
    checked = []
    for number, pair in enumerate(pairs, 1):
        sides = tuple(pair) if isinstance(pair, tuple | list | np.ndarray) else ()
        if len(sides) != 2 or not (isinstance(sides[0], str) and isinstance(sides[1], str)):
            raise InputError(f"Pair {number} of {what} is not two strings.")
        if not (sides[0].strip() and sides[1].strip()):
            raise InputError(f"Pair {number} of {what} has an empty side.")
        checked.append(sides)
    if not checked:
        raise InputError(f"There are no pairs in {what}.")
    return checked


def hold_out(pairs: Sequence[Pair], share: float) -> tuple[list[Pair], list[Pair]]:
    """Return the pairs to train on, and those of up to `share` of the sources.

    A source's pairs stay on one side. The choice rests on the text alone, so that a resumed run,
    or one with another seed, is scored on the same pairs and has never trained on them.
    """
    keys = [zlib.crc32(" ".join(source.split()).encode(errors="replace")) for source, _ in pairs]
    distinct = sorted(set(keys))
    held = set(distinct[: min(int(len(distinct) * share), HELD_OUT_SOURCES)])
    training = [pair for key, pair in zip(keys, pairs, strict=True) if key not in held]
    held_out = [pair for key, pair in zip(keys, pairs, strict=True) if key in held]
    return training, held_out
