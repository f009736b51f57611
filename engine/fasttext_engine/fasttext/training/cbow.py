"""Cbow: a word's neighbours predict it. Each is one summed row while it is in the window."""

from typing import Any

from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.random import next_below
from fasttext_engine.compute.rows import prefetch_row
from fasttext_engine.compute.simd import prefetch
from fasttext_engine.fasttext.training.examples import (
    Data,
    Slice,
    Worker,
    advance,
    line_at,
    rate_at,
    subsample,
    tally,
)
from fasttext_engine.fasttext.training.heads import Head
from fasttext_engine.fasttext.training.step import Weights, learn, merge_output
from fasttext_engine.fasttext.training.word_cache import prefetch_word, settle, settle_all, take


@inlined
def _slot(data: Data, worker: Worker, entry: Any, position: int) -> int:
    """A frequent word has its own slot; any other borrows one."""
    borrowed = len(worker.cache.types) + position % (2 * data.window + 1)
    return entry.slot if entry.slot >= 0 else borrowed


@inlined
def _learn_centre(
    data: Data,
    weights: Weights,
    head: Head,
    worker: Worker,
    centre: int,
    n_words: int,
    rate: float,
) -> float:
    step, words, entries = worker.step, worker.words, data.lexicon.entries
    example, stand_ins = worker.examples[0], worker.hashes
    radius, count, real = 1 + next_below(step.random, data.window), 0, 0
    for other in range(max(centre - radius, 0), min(centre + radius + 1, n_words)):
        if other != centre:
            size = entries[words[other]].size
            example.rows[count], example.sizes[count] = stand_ins[other], size
            count, real = count + 1, real + size
    example.targets[0] = entries[words[centre]].target
    # fastText gives each row the whole gradient here, not its share of it.
    return learn(weights, worker.own, head, step, example, None, (count, 0, 1), 1 / real, 1.0, rate)


@kernel
def learn_centres(
    data: Data, weights: Weights, head: Head, worker: Worker, lines_slice: Slice
) -> None:
    entries, rows = data.lexicon
    words, cache, reach = worker.words, worker.cache, data.window
    now, unmerged = 0, worker.merge_every
    at, chunk_end = advance(lines_slice, 0, 0)
    while at < len(lines_slice.order):
        start, stop = line_at(data.tokens, data.starts, lines_slice.order, at)
        n_words = subsample(data, start, stop, words, 0, worker.step.random)
        if n_words < 2:
            at, chunk_end = advance(lines_slice, at, chunk_end)
            continue
        for n in range(n_words):
            prefetch(rows, entries[words[n]].start)
            prefetch_row(weights.output, entries[words[n]].target)
        rate = rate_at(lines_slice, at)
        for centre in range(-reach, n_words + reach):
            if unmerged >= worker.merge_every:
                merge_output(weights.output, worker.own)
                unmerged = 0
            entering, leaving = centre + reach, centre - reach
            if entering < n_words:
                entry, now = entries[words[entering]], now + 1
                if centre <= 0 and entry.slot < 0:  # later words are prefetched a step ahead
                    prefetch_word(weights.input, rows, entry)
                slot = _slot(data, worker, entry, entering)
                worker.hashes[entering] = take(weights.input, cache, slot, rows, entry, now)
            if 0 <= centre < n_words:
                entry = entries[words[min(entering + 1, n_words - 1)]]
                if entry.slot < 0 and entering + 1 < n_words:
                    prefetch_word(weights.input, rows, entry)
                loss = _learn_centre(data, weights, head, worker, centre, n_words, rate)
                tally(lines_slice, at, loss, 1)
                unmerged += 1
            if leaving >= 0 and entries[words[leaving]].slot < 0:
                entry = entries[words[leaving]]
                settle(weights.input, cache, _slot(data, worker, entry, leaving), rows, entry)
        at, chunk_end = advance(lines_slice, at, chunk_end)
    merge_output(weights.output, worker.own)
    settle_all(weights.input, cache, rows, entries)
