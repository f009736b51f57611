"""How each mode turns a stretch of tokens into inputs and targets for `step.learn`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.random import State, next_below, next_bits
from fasttext_engine.compute.rows import RESERVED_ROWS, reserve_row
from fasttext_engine.compute.simd import fetch_add, prefetch, reserve
from fasttext_engine.fasttext.heads import Head
from fasttext_engine.fasttext.lexicon import Lexicon
from fasttext_engine.fasttext.pooling import Attention
from fasttext_engine.fasttext.step import Example, OwnOutput, Step, Weights, learn, merge_output
from fasttext_engine.fasttext.word_cache import WordCache, reserve_word, settle, settle_all, take
from fasttext_engine.text.features import PRUNED, Hashing, add_word_ngrams, bucket_row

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

    step: Step
    examples: tuple[Example, Example]  # one is gathered while the other waits for its rows
    own: OwnOutput
    cache: WordCache
    words: Ints  # the types of a line's words
    hashes: Ints
    ngrams: Ints
    no_origins: Ints
    merge_every: int  # steps


class Stretch(NamedTuple):
    """The lines of one slice. Threads take them a few at a time, so none waits for a slower one."""

    order: Ints
    taken: Ints  # (1,) how many have been
    handful: int
    rate: float
    rate_change: float  # for each line
    parts_a_line: float
    tallies: NDArray[np.float64]  # (parts, 2) this thread's loss and steps in each equal part


@kernel
def shuffle(order: Ints, first: int, last: int, random: State) -> None:
    """Carry on a Fisher-Yates shuffle, so that order[first:last] is a fresh draw."""
    for at in range(first, last):
        other = at + next_below(random, len(order) - at)
        order[at], order[other] = order[other], order[at]


@inlined
def _advance(stretch: Stretch, at: int, stop: int) -> tuple[int, int]:
    """Return this thread's next place in the order, and where its handful stops."""
    if at + 1 < stop:
        return at + 1, stop
    at = fetch_add(stretch.taken, 0, stretch.handful)
    return at, at + stretch.handful


@inlined
def _line_at(tokens: Ints, starts: Ints, order: Ints, at: int) -> tuple[int, int]:
    prefetch(starts, order[min(at + 8, len(order) - 1)])
    upcoming = starts[order[min(at + 3, len(order) - 1)]]
    prefetch(tokens, upcoming)
    prefetch(tokens, upcoming + 15)
    return starts[order[at]], starts[order[at] + 1]


@inlined
def _gather(
    data: Data,
    worker: Worker,
    weights: Weights,
    example: Example,
    n_words: int,
    now: int,
    drop: bool,
) -> tuple[int, int, int]:
    """Put a line's features in `example`; return their count, the units and the real rows."""
    step, lexicon, coins = worker.step, data.lexicon, data.coins
    rows, sizes, count, n_units, cached = example.rows, example.sizes, 0, 0, 0
    coin, ngram = next_bits(step.random) if drop else 0, 0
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
        last_ngram = ngram + min(data.hashing.word_ngrams, n_words - n) - 1
        while ngram < last_ngram:
            row = bucket_row(data.hashing, ~worker.ngrams[ngram])
            rows[count], sizes[count] = row, 1
            ngram, coin = ngram + 1, coin + 1
            if row != PRUNED:
                count += coins[coin & COIN_FLIPS - 1] if drop else 1
        example.unit_ends[n_units] = count
        n_units += count > before
    return count, n_units, count + cached


@inlined
def _read_line(data: Data, worker: Worker, targets: Ints, start: int, stop: int) -> tuple[int, int]:
    """Sort a line's tokens into the worker's words and `targets`; return how many of each."""
    n_words = n_gold = 0
    for position in range(start, stop):
        token = data.tokens[position]
        entry = data.lexicon.entries[token]
        worker.words[n_words], worker.hashes[n_words], targets[n_gold] = (
            token,
            entry.hash,
            entry.target,
        )
        n_words, n_gold = n_words + entry.is_word, n_gold + (entry.target >= 0)
        prefetch(data.lexicon.rows, entry.start)
    return n_words, n_gold


@inlined
def _prepare(
    data: Data, worker: Worker, weights: Weights, example: Example, start: int, stop: int, now: int
) -> tuple[int, int, int, int]:
    """Gather a line and send for its rows. Return its features, units, real rows and labels."""
    n_words, n_gold = _read_line(data, worker, example.targets, start, stop)
    drop, hashing, hashes, count = len(data.coins) > 0, data.hashing, worker.hashes, 0
    for n in range(n_words if hashing.word_ngrams > 1 else 0):
        count = add_word_ngrams(
            hashing, hashes, n, n_words, worker.ngrams, worker.no_origins, count
        )
    while True:
        count, n_units, real = _gather(data, worker, weights, example, n_words, now, drop)
        if count or not drop:
            break
        drop = False  # it left nothing
    for n in range(min(count, RESERVED_ROWS)):
        if example.rows[n] < worker.cache.first_row:
            reserve_row(weights.input, example.rows[n])
    for n in range(count if len(weights.input_squares) else 0):
        reserve(weights.input_squares, example.rows[n])
    return count, n_units, real, n_gold


@inlined
def _reserve_scores(scores: Floats, weights: Weights, rows: Ints, count: int) -> None:
    for n in range(count):
        reserve(scores, rows[n])
        if len(weights.score_squares):
            reserve(weights.score_squares, rows[n])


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
    step, own, tallies = worker.step, worker.own, stretch.tallies
    at = handful_end = now = turn = unmerged = 0
    waiting = (0, 0, 0, 0)
    merge_output(weights.output, own)
    while at < len(stretch.order):
        place, (count, n_units, real, n_gold) = at, waiting
        at, handful_end = _advance(stretch, at, handful_end)
        if at < len(stretch.order):
            start, stop = _line_at(data.tokens, data.starts, stretch.order, at)
            now += stop - start
            waiting = _prepare(data, worker, weights, worker.examples[turn], start, stop, now)
            if attention is not None:
                _reserve_scores(attention.scores, weights, worker.examples[turn].rows, waiting[0])
        turn, unmerged = 1 - turn, unmerged + 1
        if count and n_gold:
            example, share = worker.examples[turn], 1 / real
            rate, part = (
                stretch.rate + stretch.rate_change * place,
                int(place * stretch.parts_a_line),
            )
            tallies[part, 0] += learn(
                weights,
                own,
                head,
                step,
                example,
                attention,
                count,
                n_units,
                n_gold,
                share,
                share,
                example.rows[:0],
                rate,
            )
            tallies[part, 1] += 1
        if unmerged == worker.merge_every or at >= len(stretch.order):
            merge_output(weights.output, own)
            unmerged = 0
    settle_all(weights.input, worker.cache, data.lexicon.rows, data.lexicon.entries)


@inlined
def _slot(worker: Worker, entry: Any, position: int, ring: int) -> int:
    """A frequent word has its own slot; any other borrows one while it is in the window."""
    return entry.slot if entry.slot >= 0 else len(worker.cache.types) + position % ring


@inlined
def _learn_around(
    data: Data,
    weights: Weights,
    head: Head,
    worker: Worker,
    centre: int,
    n_words: int,
    upcoming: Ints,
    rate: float,
) -> tuple[float, int]:
    """Return the summed loss and the number of steps taken for one centre word."""
    step, words, entries = worker.step, worker.words, data.lexicon.entries
    example, stand_ins = worker.examples[0], worker.hashes
    radius = 1 + next_below(step.random, data.window)
    loss, steps, count, real, n_gold = 0.0, 0, 0, 0, 0
    last = min(centre + radius, n_words - 1)
    last -= last == centre
    for other in range(max(centre - radius, 0), last + 1):
        if other == centre:
            continue
        source, target = (centre, other) if data.skipgram else (other, centre)
        if count == 0 or not data.skipgram:
            size = entries[words[source]].size
            example.rows[count], example.sizes[count] = stand_ins[source], size
            count, real = count + 1, real + size
        if n_gold == 0 or data.skipgram:
            example.targets[n_gold], n_gold = entries[words[target]].target, n_gold + 1
        if other == last or (data.skipgram and head.most_targets == 1):
            # fastText gives each row the whole gradient here, not its share of it.
            loss += learn(
                weights,
                worker.own,
                head,
                step,
                example,
                None,
                count,
                0,
                n_gold,
                1 / real,
                1.0,
                upcoming,
                rate,
            )
            steps, count, real, n_gold, upcoming = steps + n_gold, 0, 0, 0, upcoming[:0]
    return loss, steps


@inlined
def _subsample(data: Data, worker: Worker, start: int, stop: int) -> int:
    """Put the words that survive in the worker's list, and return how many."""
    n_words = 0
    for position in range(start, stop):
        worker.words[n_words] = data.tokens[position]
        entry = data.lexicon.entries[data.tokens[position]]
        prefetch(data.lexicon.rows, entry.start)
        n_words += next_bits(worker.step.random) < entry.keep
    return n_words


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
    reach = 0 if data.skipgram else data.window  # how far from the centre input rows are used
    now, unmerged, ring = 0, worker.merge_every, 2 * reach + 1
    at, handful_end = _advance(stretch, 0, 0)
    while at < len(stretch.order):
        start, stop = _line_at(data.tokens, data.starts, stretch.order, at)
        n_words = _subsample(data, worker, start, stop)
        for n in range(n_words if n_words > 1 else 0):
            reserve_row(weights.output, entries[words[n]].target)
        rate, part = stretch.rate + stretch.rate_change * at, int(at * stretch.parts_a_line)
        for centre in range(-reach, n_words + reach if n_words > 1 else -reach):
            if unmerged >= worker.merge_every:
                merge_output(weights.output, worker.own)
                unmerged = 0
            entering, leaving = centre + reach, centre - reach
            if entering < n_words:
                entry, now = entries[words[entering]], now + 1
                if centre <= 0 and entry.slot < 0:  # later rows come while the head works
                    reserve_word(weights.input, rows, entry)
                slot = _slot(worker, entry, entering, ring)
                worker.hashes[entering] = take(weights.input, cache, slot, rows, entry, now)
            if 0 <= centre < n_words:
                entry = entries[words[min(entering + 1, n_words - 1)]]
                is_needed = entry.slot < 0 and entering + 1 < n_words
                upcoming = rows[entry.start : entry.start + entry.size * is_needed]
                loss, steps = _learn_around(
                    data, weights, head, worker, centre, n_words, upcoming, rate
                )
                stretch.tallies[part, 0] += loss
                stretch.tallies[part, 1] += steps
                unmerged += steps
            if leaving >= 0 and entries[words[leaving]].slot < 0:
                entry = entries[words[leaving]]
                settle(weights.input, cache, _slot(worker, entry, leaving, ring), rows, entry)
        at, handful_end = _advance(stretch, at, handful_end)
    merge_output(weights.output, worker.own)
    settle_all(weights.input, cache, rows, entries)
