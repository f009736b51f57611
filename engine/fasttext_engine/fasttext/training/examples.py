"""What the supervised, cbow and skipgram kernels are given, and how threads share the lines."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.random import State, next_bits
from fasttext_engine.compute.simd import fetch_add, prefetch
from fasttext_engine.fasttext.training.lexicon import Lexicon
from fasttext_engine.fasttext.training.step import Example, OwnOutput, StepBuffers
from fasttext_engine.fasttext.training.word_cache import WordCache
from fasttext_engine.text.features import Hashing

COIN_FLIPS = 1 << 14


class Data(NamedTuple):
    tokens: Ints
    starts: Ints  # of the lines; for word vectors, long lines are cut into pieces
    lexicon: Lexicon
    hashing: Hashing
    coins: Ints  # (COIN_FLIPS,) 1 to keep a feature and 0 to drop it; empty for no dropout
    kept_share: float  # of the features, by dropout
    window: int
    divisors: Floats  # what each line's sum of rows is divided by; empty to take their mean
    line_rates: Floats  # each line's multiple of the learning rate; empty if all count the same


class Worker(NamedTuple):
    """All that belongs to one thread."""

    step: StepBuffers
    examples: tuple[Example, Example]  # one is gathered while the other waits for its rows
    own: OwnOutput
    cache: WordCache
    words: Ints  # the types of a line's words
    hashes: Ints  # theirs; under cbow, the rows that stand for them
    ngrams: Ints
    no_origins: Ints
    pair_counts: Ints  # for each word, under skipgram
    moved: Floats  # (D,) how far a run has moved its word
    merge_every: int  # steps


class Slice(NamedTuple):
    """The lines of one slice. Threads take them a few at a time, so none waits for a slower one."""

    order: Ints
    taken: Ints  # (1,) lines that some thread has taken
    chunk: int  # lines that a thread takes at once
    rate: float
    rate_change: float  # for each line
    parts_a_line: float
    tallies: NDArray[np.float64]  # (parts, 2) this thread's loss and steps in each equal part


@inlined
def advance(lines_slice: Slice, at: int, stop: int) -> tuple[int, int]:
    """Return this thread's next place in the order, and where its chunk stops."""
    if at + 1 < stop:
        return at + 1, stop
    at = fetch_add(lines_slice.taken, 0, lines_slice.chunk)
    return at, at + lines_slice.chunk


@inlined
def rate_at(lines_slice: Slice, at: int) -> float:
    return lines_slice.rate + lines_slice.rate_change * at


@inlined
def tally(lines_slice: Slice, at: int, loss: float, steps: int) -> None:
    part = int(at * lines_slice.parts_a_line)
    lines_slice.tallies[part, 0] += loss
    lines_slice.tallies[part, 1] += steps


@inlined
def line_at(tokens: Ints, starts: Ints, order: Ints, at: int) -> tuple[int, int]:
    prefetch(starts, order[min(at + 8, len(order) - 1)])
    upcoming = starts[order[min(at + 3, len(order) - 1)]]
    prefetch(tokens, upcoming)
    prefetch(tokens, upcoming + 15)
    return starts[order[at]], starts[order[at] + 1]


@inlined
def subsample(data: Data, start: int, stop: int, words: Ints, count: int, random: State) -> int:
    """Append the types of the tokens that survive, and return the new count."""
    for position in range(start, stop):
        words[count] = data.tokens[position]
        count += next_bits(random) < data.lexicon.entries[data.tokens[position]].keep
    return count
