"""How each mode turns a stretch of tokens into inputs and targets for `step.learn`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.random import State, next_below, next_bits
from fasttext_engine.compute.rows import LOOKAHEAD, prefetch_row
from fasttext_engine.compute.simd import prefetch
from fasttext_engine.fasttext.heads import Head
from fasttext_engine.fasttext.lexicon import Lexicon
from fasttext_engine.fasttext.pooling import Attention
from fasttext_engine.fasttext.step import OwnOutput, Step, Weights, learn, merge_output
from fasttext_engine.fasttext.word_cache import WordCache, settle, settle_all, take
from fasttext_engine.text.features import Hashing, add_word_ngrams

COIN_FLIPS = 1 << 14


class Data(NamedTuple):
    tokens: Ints
    starts: Ints  # of the lines; for word vectors, long lines are cut into pieces
    lexicon: Lexicon
    hashing: Hashing
    coins: Ints  # (COIN_FLIPS,) 1 to keep a feature and 0 to drop it; empty for no dropout
    window: int
    skipgram: bool


class Worker(NamedTuple):
    """All that belongs to one thread."""

    order: Ints  # its lines, shuffled as it goes
    step: Step
    own: OwnOutput
    cache: WordCache
    words: Ints  # the types of a line's words
    hashes: Ints
    no_origins: Ints
    merge_every: int  # steps


class Stretch(NamedTuple):
    """The part of a worker's order to learn from in one call."""

    first: int
    last: int
    rate: float
    rate_change: float  # for each line
    tallies: NDArray[np.float64]  # (parts, 2) the loss and the steps of each equal part


@inlined
def _shuffle(order: Ints, first: int, last: int, random: State) -> None:
    """Carry on a Fisher-Yates shuffle, so that order[first:last] is a fresh draw."""
    for at in range(first, last):
        other = at + next_below(random, len(order) - at)
        order[at], order[other] = order[other], order[at]


@inlined
def _line_at(tokens: Ints, starts: Ints, order: Ints, at: int) -> tuple[int, int]:
    prefetch(starts, order[min(at + 4, len(order) - 1)])
    upcoming = starts[order[min(at + 2, len(order) - 1)]]
    prefetch(tokens, upcoming)
    prefetch(tokens, upcoming + 15)
    return starts[order[at]], starts[order[at] + 1]


@inlined
def _gather(
    data: Data, worker: Worker, weights: Weights, n_words: int, now: int, drop: bool
) -> tuple[int, int, int]:
    """Put a line's features in the step; return their count, the units and the real rows."""
    step, lexicon, coins = worker.step, data.lexicon, data.coins
    rows, sizes, count, n_units, cached = step.rows, step.sizes, 0, 0, 0
    coin = next_bits(step.random) if drop else 0
    for n in range(n_words):
        entry, before = lexicon.entries[worker.words[n]], count
        if entry.slot >= 0:
            rows[count] = take(weights.input, worker.cache, entry.slot, lexicon.rows, entry, now)
            sizes[count] = entry.size
            count, cached = count + 1, cached + entry.size - 1
        else:
            at = entry.start
            while at < entry.start + entry.size:
                rows[count], sizes[count] = lexicon.rows[at], 1
                at, coin = at + 1, coin + 1
                count += coins[coin & COIN_FLIPS - 1] if drop else 1
        if data.hashing.word_ngrams > 1:
            at = count
            stop = add_word_ngrams(
                data.hashing, worker.hashes, n, n_words, rows, worker.no_origins, at
            )
            while at < stop:
                rows[count], sizes[count] = rows[at], 1
                at, coin = at + 1, coin + 1
                count += coins[coin & COIN_FLIPS - 1] if drop else 1
        step.unit_ends[n_units] = count
        n_units += count > before
    return count, n_units, count + cached


@kernel
def learn_labels(
    data: Data,
    weights: Weights,
    head: Head,
    worker: Worker,
    attention: Attention | None,
    stretch: Stretch,
) -> None:
    """Supervised: a line's features predict its labels."""
    step, entries, first, last = worker.step, data.lexicon.entries, stretch.first, stretch.last
    _shuffle(worker.order, first, last, step.random)
    now = 0
    for at in range(first, last):
        if (at - first) % worker.merge_every == 0:
            merge_output(weights.output, worker.own)
        start, stop = _line_at(data.tokens, data.starts, worker.order, at)
        n_words = n_gold = 0
        for position in range(start, stop):
            entry = entries[data.tokens[position]]
            worker.words[n_words], worker.hashes[n_words] = data.tokens[position], entry.hash
            step.targets[n_gold] = entry.target
            n_words, n_gold = n_words + entry.is_word, n_gold + (entry.target >= 0)
            prefetch(data.lexicon.rows, entry.start)
        now, count, drop = now + n_words, 0, len(data.coins) > 0
        while True:
            count, n_units, real = _gather(data, worker, weights, n_words, now, drop)
            if count or not drop:
                break
            drop = False  # it left nothing
        if count and n_gold:
            rate, share = stretch.rate + stretch.rate_change * (at - first), 1 / real
            part = (at - first) * len(stretch.tallies) // (last - first)
            stretch.tallies[part, 0] += learn(
                weights,
                worker.own,
                head,
                step,
                attention,
                count,
                n_units,
                n_gold,
                share,
                share,
                rate,
            )
            stretch.tallies[part, 1] += 1
    merge_output(weights.output, worker.own)
    settle_all(weights.input, worker.cache, data.lexicon.rows, entries)


@inlined
def _slot(worker: Worker, entry: Any, position: int, ring: int) -> int:
    """A frequent word has its own slot; any other borrows one while it is in the window."""
    return entry.slot if entry.slot >= 0 else len(worker.cache.types) + position % ring


@inlined
def _learn_around(
    data: Data, weights: Weights, head: Head, worker: Worker, centre: int, n_words: int, rate: float
) -> tuple[float, int]:
    """Return the summed loss and the number of steps taken for one centre word."""
    step, words, entries = worker.step, worker.words, data.lexicon.entries
    stand_ins, radius = worker.hashes, 1 + next_below(step.random, data.window)
    loss, steps, count, real = 0.0, 0, 0, 0
    last = min(centre + radius, n_words - 1)
    last -= last == centre
    for other in range(max(centre - radius, 0), last + 1):
        if other == centre:
            continue
        source, target = (centre, other) if data.skipgram else (other, centre)
        size = entries[words[source]].size
        step.rows[count], step.sizes[count] = stand_ins[source], size
        count, real = count + 1, real + size
        if data.skipgram or other == last:
            step.targets[0] = entries[words[target]].target
            # fastText gives each row the whole gradient here, not its share of it.
            loss += learn(weights, worker.own, head, step, None, count, 0, 1, 1 / real, 1.0, rate)
            steps, count, real = steps + 1, 0, 0
    return loss, steps


@kernel
def learn_contexts(
    data: Data,
    weights: Weights,
    head: Head,
    worker: Worker,
    attention: None,
    stretch: Stretch,
) -> None:
    """Skipgram: a word predicts each neighbour. Cbow: the neighbours predict the word."""
    entries, rows, words, cache = (
        data.lexicon.entries,
        data.lexicon.rows,
        worker.words,
        worker.cache,
    )
    first, last, random = stretch.first, stretch.last, worker.step.random
    reach = 0 if data.skipgram else data.window  # how far from the centre input rows are used
    _shuffle(worker.order, first, last, random)
    now, unmerged = 0, worker.merge_every
    for at in range(first, last):
        start, stop = _line_at(data.tokens, data.starts, worker.order, at)
        n_words = 0
        for position in range(start, stop):
            words[n_words] = data.tokens[position]
            prefetch(rows, entries[words[n_words]].start)
            n_words += next_bits(random) < entries[words[n_words]].keep
        rate = stretch.rate + stretch.rate_change * (at - first)
        part = (at - first) * len(stretch.tallies) // (last - first)
        for centre in range(-reach, n_words + reach if n_words > 1 else -reach):
            if unmerged >= worker.merge_every:
                merge_output(weights.output, worker.own)
                unmerged = 0
            entering, leaving = centre + reach, centre - reach
            if entering < n_words:
                entry, now = entries[words[entering]], now + 1
                slot = _slot(worker, entry, entering, 2 * reach + 1)
                worker.hashes[entering] = take(weights.input, cache, slot, rows, entry, now)
                prefetch_row(weights.output, entry.target)
                upcoming = entries[words[min(entering + 1, n_words - 1)]]
                for n in range(min(upcoming.size, LOOKAHEAD) if upcoming.slot < 0 else 0):
                    prefetch_row(weights.input, rows[upcoming.start + n])
            if 0 <= centre < n_words:
                loss, steps = _learn_around(data, weights, head, worker, centre, n_words, rate)
                stretch.tallies[part, 0] += loss
                stretch.tallies[part, 1] += steps
                unmerged += steps
            if leaving >= 0 and entries[words[leaving]].slot < 0:
                entry = entries[words[leaving]]
                settle(
                    weights.input, cache, _slot(worker, entry, leaving, 2 * reach + 1), rows, entry
                )
    merge_output(weights.output, worker.own)
    settle_all(weights.input, cache, rows, entries)
