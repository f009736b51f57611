"""Supervised learning: a line's features predict its labels."""

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.random import next_bits
from fasttext_engine.compute.rows import PREFETCHED_ROWS, prefetch_row
from fasttext_engine.compute.simd import prefetch, prefetch_to_write
from fasttext_engine.fasttext.pooling import Attention
from fasttext_engine.fasttext.training.examples import (
    COIN_FLIPS,
    Data,
    Slice,
    Worker,
    advance,
    line_at,
    rate_at,
    tally,
)
from fasttext_engine.fasttext.training.heads import Head
from fasttext_engine.fasttext.training.step import Example, Weights, learn, merge_output
from fasttext_engine.fasttext.training.word_cache import settle_all, take
from fasttext_engine.text.features import PRUNED, add_word_ngrams, bucket_row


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
        worker.words[n_words], worker.hashes[n_words] = token, entry.hash
        targets[n_gold] = entry.target
        n_words, n_gold = n_words + entry.is_word, n_gold + (entry.target >= 0)
        prefetch(data.lexicon.rows, entry.start)
    return n_words, n_gold


@inlined
def collect_features(
    data: Data, worker: Worker, weights: Weights, example: Example, start: int, stop: int, now: int
) -> tuple[int, int, int, int]:
    """Fill `example` from a line. Return how many features, units, real rows and labels it has."""
    n_words, n_gold = _read_line(data, worker, example.targets, start, stop)
    drop, hashing, hashes, count = len(data.coins) > 0, data.hashing, worker.hashes, 0
    ngrams, no_origins = worker.ngrams, worker.no_origins
    if hashing.word_ngrams > 1:
        for n in range(n_words):
            count = add_word_ngrams(hashing, hashes, n, n_words, ngrams, no_origins, count)
    while True:
        count, n_units, real = _gather(data, worker, weights, example, n_words, now, drop)
        if count or not drop:
            break
        drop = False  # dropout left no feature, so keep them all
    return count, n_units, real, n_gold


@inlined
def _prefetch_features(weights: Weights, rows: Ints, count: int, first_cached: int) -> None:
    for n in range(min(count, PREFETCHED_ROWS)):
        if rows[n] < first_cached:
            prefetch_row(weights.input, rows[n])
    if len(weights.input_squares):
        for n in range(count):
            prefetch_to_write(weights.input_squares, rows[n])


@inlined
def _prefetch_scores(scores: Floats, weights: Weights, rows: Ints, count: int) -> None:
    for n in range(count):
        prefetch_to_write(scores, rows[n])
        if len(weights.score_squares):
            prefetch_to_write(weights.score_squares, rows[n])


@kernel
def learn_labels(
    data: Data,
    weights: Weights,
    head: Head,
    worker: Worker,
    attention: Attention | None,
    lines_slice: Slice,
) -> None:
    step, own = worker.step, worker.own
    at = chunk_end = now = turn = unmerged = 0
    waiting = (0, 0, 0, 0)
    merge_output(weights.output, own)
    while at < len(lines_slice.order):
        place, (count, n_units, real, n_gold) = at, waiting
        at, chunk_end = advance(lines_slice, at, chunk_end)
        if at < len(lines_slice.order):
            start, stop = line_at(data.tokens, data.starts, lines_slice.order, at)
            now += stop - start
            upcoming = worker.examples[turn]
            waiting = collect_features(data, worker, weights, upcoming, start, stop, now)
            _prefetch_features(weights, upcoming.rows, waiting[0], worker.cache.first_row)
            if attention is not None:
                _prefetch_scores(attention.scores, weights, upcoming.rows, waiting[0])
        turn, unmerged = 1 - turn, unmerged + 1
        if count and n_gold:
            example, rate = worker.examples[turn], rate_at(lines_slice, place)
            sizes, share = (count, n_units, n_gold), 1 / real
            if len(data.divisors):
                share = 1 / (data.divisors[lines_slice.order[place]] * data.kept_share)
            if len(data.line_rates):
                rate *= data.line_rates[lines_slice.order[place]]
            loss = learn(weights, own, head, step, example, attention, sizes, share, share, rate)
            tally(lines_slice, place, loss, 1)
        if unmerged == worker.merge_every or at >= len(lines_slice.order):
            merge_output(weights.output, own)
            unmerged = 0
    settle_all(weights.input, worker.cache, data.lexicon.rows, data.lexicon.entries)
