"""Lets one spare row stand for all the rows of a word.

Under the mean and plain SGD, a word's rows are only ever summed, and all get the same update. So
a thread keeps their sum in a row of its own, learns on that, and settles the difference with the
real rows now and then. A frequent word then costs one row instead of twenty, and threads stop
fighting over it. The price is that words see each other's changes to shared n-grams late.

S = slots, D = padded width.
"""

from typing import Any, NamedTuple

from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.rows import PREFETCHED_ROWS, combine, prefetch_rows, scatter
from fasttext_engine.compute.simd import load, splat, store


class WordCache(NamedTuple):
    first_row: int  # slot s is row first_row + s of the input matrix
    settled: Floats  # (S, D) each sum when it was last taken afresh
    owed: Floats  # (D,)
    ones: Floats  # as many as any word has rows
    types: Ints  # of the frequent words, which own the first slots
    uses: Ints  # (S,) since then; 0 if the sum is out of date and owes nothing
    due: Ints  # (S,) the time, in tokens, by which to settle
    most_uses: int
    most_age: int


@inlined
def settle(matrix: Floats, cache: WordCache, slot: int, rows: Ints, entry: Any) -> None:
    """Pass what the slot has learned on to the word's rows."""
    own, share = cache.first_row + slot, splat(matrix, entry.pace / entry.size)
    for column in range(0, matrix.shape[1], LANES):
        learned = load(matrix, (own, column)) - load(cache.settled, (slot, column))
        store(cache.owed, column, learned * share)
    scatter(matrix, rows[entry.start :], cache.ones, 0, entry.size, cache.owed)
    cache.uses[slot] = 0


@inlined
def prefetch_word(matrix: Floats, rows: Ints, entry: Any) -> None:
    prefetch_rows(matrix, rows[entry.start : entry.start + min(entry.size, PREFETCHED_ROWS)])


@inlined
def take(matrix: Floats, cache: WordCache, slot: int, rows: Ints, entry: Any, now: int) -> int:
    """Return the row that stands for a word, brought up to date if it is stale."""
    own = cache.first_row + slot
    if not 0 < cache.uses[slot] < cache.most_uses or now > cache.due[slot]:
        if cache.uses[slot]:
            prefetch_word(matrix, rows, entry)
            settle(matrix, cache, slot, rows, entry)
        combine(matrix, rows[entry.start :], cache.ones, 0, entry.size, matrix[own])
        for column in range(0, matrix.shape[1], LANES):
            store(cache.settled, (slot, column), load(matrix, (own, column)))
        cache.due[slot] = now + cache.most_age
    cache.uses[slot] += 1
    return own


@inlined
def settle_all(matrix: Floats, cache: WordCache, rows: Ints, entries: Any) -> None:
    for slot in range(len(cache.types)):
        if cache.uses[slot]:
            prefetch_word(matrix, rows, entries[cache.types[slot]])
            settle(matrix, cache, slot, rows, entries[cache.types[slot]])
