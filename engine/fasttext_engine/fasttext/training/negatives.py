"""The wrong targets that a head draws, each in proportion to the square root of its count.

They stand shuffled in a table. A thread walks it with USES cursors, LAG apart, so that a row comes
from main memory for its first use and from the cache for the rest, each time for another word.
"""

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.random import new_state, shuffle

USES = 4
LAG = 128
SPAN = (USES - 1) * LAG + 16  # from the last cursor to just past the first
FEWEST_SLOTS = 1 << 16
SLOTS_A_TARGET = 16
TARGETS_A_THREAD = 1000  # the fewest that are worth dividing among threads
NEIGHBOURS = 64


def negative_shares(counts: Ints) -> Floats:
    roots = np.sqrt(np.maximum(counts, 1))
    return roots / roots.sum()


def negative_tables(counts: Ints, seed: int, threads: int, divide: bool) -> list[Ints]:
    """Return a table for each thread. To `divide` the targets keeps each off the others' rows.

    Examples reach threads at random, so each still meets every negative as often as it should.
    """
    size = max(FEWEST_SLOTS, SLOTS_A_TARGET * len(counts))
    ends = np.rint(np.cumsum(negative_shares(counts)) * size).astype(np.int64)
    slots = np.maximum(np.diff(ends, prepend=0), 1)
    # Neighbouring rows go together, so that each thread touches fewer memory pages.
    lots = np.random.default_rng(seed).random(len(counts) // NEIGHBOURS + 1).repeat(NEIGHBOURS)
    targets = np.argsort(lots[: len(counts)], kind="stable").astype(np.int32)
    draws = np.repeat(targets, slots[targets])
    is_divisible = len(counts) >= TARGETS_A_THREAD * threads and slots.max() * 8 * threads <= size
    divide = divide and is_divisible
    tables = np.array_split(draws, threads if divide else 1)
    for table in tables:
        shuffle(table, 0, len(table), new_state(seed))
    if not divide:
        tables = [np.roll(draws, len(draws) * thread // threads) for thread in range(threads)]
    return [np.resize(table, len(table) + SPAN) for table in tables]  # the cursors need not wrap


@inlined
def draw_negative(table: Ints, turn: int) -> tuple[int, int]:
    """Return a target and the next turn. The first turn is 0."""
    following = turn + 1 if turn + 1 < USES * (len(table) - SPAN) else 0
    return table[turn // USES + turn % USES * LAG], following


@inlined
def coming_negatives(turn: int, drawn: int) -> tuple[int, int]:
    """Return the part of the table to prefetch, after so many have been drawn."""
    stop = turn // USES + SPAN
    return max(stop - drawn // USES, 0), stop
