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
from fasttext_engine.compute.rows import LOOKAHEAD
from fasttext_engine.compute.simd import load, prefetch, splat, store


class WordCache(NamedTuple):
    first_row: int  # slot s is row first_row + s of the input matrix
    settled: Floats  # (S + 1, D) each sum when it was last settled; the last row is a buffer
    types: Ints  # of the frequent words, which own the first slots
    uses: Ints  # (S,) since then; 0 if the sum is out of date and owes nothing
    due: Ints  # (S,) the time, in tokens, by which to settle
    most_uses: int
    most_age: int


@inlined
def settle(matrix: Floats, cache: WordCache, slot: int, rows: Ints, entry: Any) -> None:
    """Pass what the slot has learned on to the word's rows, and sum them afresh."""
    own, settled, owed = cache.first_row + slot, cache.settled, len(cache.settled) - 1
    share, owes = splat(matrix, 1 / entry.size), cache.uses[slot] > 0
    for column in range(0, matrix.shape[1], LANES):
        learned = load(matrix, (own, column)) - load(settled, (slot, column))
        store(settled, (owed, column), learned * share)
        store(matrix, (own, column), splat(matrix, 0))
    last = entry.start + entry.size - 1
    for at in range(entry.start, last + 1):
        row, upcoming = rows[at], rows[min(at + LOOKAHEAD, last)]
        for column in range(0, matrix.shape[1], LANES):
            prefetch(matrix, (upcoming, column))
            value = load(matrix, (row, column))
            if owes:
                value += load(settled, (owed, column))
                store(matrix, (row, column), value)
            store(matrix, (own, column), load(matrix, (own, column)) + value)
    for column in range(0, matrix.shape[1], LANES):
        store(settled, (slot, column), load(matrix, (own, column)))
    cache.uses[slot] = 0


@inlined
def take(matrix: Floats, cache: WordCache, slot: int, rows: Ints, entry: Any, now: int) -> int:
    """Return the row that stands for a word, brought up to date if it is stale."""
    if not 0 < cache.uses[slot] < cache.most_uses or now > cache.due[slot]:
        settle(matrix, cache, slot, rows, entry)
        cache.due[slot] = now + cache.most_age
    cache.uses[slot] += 1
    return cache.first_row + slot


@inlined
def settle_all(matrix: Floats, cache: WordCache, rows: Ints, entries: Any) -> None:
    for slot in range(len(cache.types)):
        if cache.uses[slot]:
            settle(matrix, cache, slot, rows, entries[cache.types[slot]])
