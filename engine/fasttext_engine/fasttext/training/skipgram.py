"""Skipgram: a word predicts each of its neighbours.

A word has some twenty rows, and fetching them costs more than learning from one window. So the
pairs of many lines are first sorted by word, and cut into runs that are learned in random order.
A run reads its word's rows once, learns on their mean, and writes them once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import LANES, Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.random import State, next_below, shuffle
from fasttext_engine.compute.rows import PREFETCHED_ROWS, combine, fill, prefetch_rows, scatter
from fasttext_engine.compute.simd import fma, load, prefetch, splat, store
from fasttext_engine.compute.threads import in_parallel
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
from fasttext_engine.fasttext.training.heads import NS, STEP_ROWS, Head
from fasttext_engine.fasttext.training.step import Weights, learn_output, merge_output

RUN_PAIRS = 60  # at most; twice as many made the vectors worse
CENTRE = np.dtype([(name, np.int32) for name in ("word", "first", "stop")])  # and its window
RUN = np.dtype(
    [
        ("first", np.int64),  # of its targets
        ("stop", np.int64),
        ("start", np.int64),  # these three are its word's, from the lexicon
        ("size", np.int32),
        ("pace", np.float32),
    ]
)


class Pairs(NamedTuple):
    runs: NDArray[Any]  # of RUN
    targets: Ints


def sort_pairs(data: Data, lines: Ints, workers: list[Worker]) -> tuple[Pairs, Ints]:
    """Return the pairs of these lines, and an order in which to learn the runs."""
    shares = np.array_split(lines, len(workers))
    parts = in_parallel(lambda n: _pairs_of(data, np.sort(shares[n]), workers[n]), len(workers))
    before = 0
    for runs, targets in parts:
        runs["first"] += before
        runs["stop"] += before
        before += len(targets)
    pairs = Pairs(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    order = np.arange(len(pairs.runs), dtype=np.int32)
    shuffle(order, 0, len(order), workers[0].step.random)
    return pairs, order


def _pairs_of(data: Data, lines: Ints, worker: Worker) -> Pairs:
    room = int((data.starts[lines + 1] - data.starts[lines]).sum()) + 1
    types, centres = np.empty(room, np.int32), np.empty(room, CENTRE)
    seen, counts = np.empty(room, np.int32), worker.pair_counts
    n_centres, n_seen, n_pairs = _draw_windows(
        data, lines, worker.step.random, types, centres, seen, counts
    )
    pairs = Pairs(np.empty(n_seen + n_pairs // RUN_PAIRS, RUN), np.empty(n_pairs, np.int32))
    n_runs = _sort_by_word(data.lexicon.entries, centres[:n_centres], seen[:n_seen], counts, pairs)
    return Pairs(pairs.runs[:n_runs], pairs.targets)


@kernel
def _draw_windows(
    data: Data,
    lines: Ints,
    random: State,
    types: Ints,
    centres: NDArray[Any],
    seen: Ints,  # the distinct types among the centres
    counts: Ints,  # of each word's pairs; zero at first
) -> tuple[int, int, int]:
    n_centres = n_seen = n_pairs = 0
    for line in range(len(lines)):
        start, stop = line_at(data.tokens, data.starts, lines, line)
        first, end = n_centres, subsample(data, start, stop, types, n_centres, random)
        n_centres = end if end > first + 1 else first
        for at in range(first, n_centres):
            centre, radius = centres[at], 1 + next_below(random, data.window)
            word = centre.word = data.lexicon.entries[types[at]].target
            centre.first, centre.stop = max(at - radius, first), min(at + radius + 1, end)
            seen[n_seen] = types[at]
            n_seen += counts[word] == 0
            counts[word] += centre.stop - centre.first - 1
            n_pairs += centre.stop - centre.first - 1
    return n_centres, n_seen, n_pairs


@kernel
def _sort_by_word(
    entries: NDArray[Any], centres: NDArray[Any], seen: Ints, counts: Ints, pairs: Pairs
) -> int:
    """A counting sort. It returns the number of runs, and leaves `counts` zero again."""
    n_runs = place = 0
    for each in seen:
        entry = entries[each]
        stop = place + counts[entry.target]
        counts[entry.target] = place
        while place < stop:
            run = pairs.runs[n_runs]
            run.start, run.size, run.pace = entry.start, entry.size, entry.pace
            run.first, run.stop = place, min(place + RUN_PAIRS, stop)
            n_runs, place = n_runs + 1, run.stop
    for at in range(len(centres)):
        centre = centres[at]
        place, other = counts[centre.word], centre.first
        while other < centre.stop - 1:
            pairs.targets[place] = centres[other + (other >= at)].word
            place, other = place + 1, other + 1
        counts[centre.word] = place
    for each in seen:
        counts[entries[each].target] = 0
    return n_runs


@inlined
def _learn_run(
    weights: Weights,
    head: Head,
    worker: Worker,
    rows: Ints,
    pace: float,
    targets: Ints,
    next_rows: Ints,
    next_targets: Ints,
    rate: float,
) -> float:
    step, moved, loss = worker.step, worker.moved, 0.0
    hidden, gain = step.hidden, splat(moved, rate)
    most = max(STEP_ROWS // (head.neg + 1), 1) if head.kind == NS else 1  # targets in a step
    fill(step.shares, len(rows), 1 / len(rows))
    combine(weights.input, rows, step.shares, 0, len(rows), hidden)
    fill(moved, len(moved), 0.0)
    for first in range(0, len(targets), most):
        some, later = targets[first : first + most], targets[first + most : first + 2 * most]
        prefetch_rows(weights.output, later if len(later) else next_targets[:most])
        loss += learn_output(weights, worker.own, head, step, some, rate)
        # fastText gives each row the whole gradient, so their mean moves by as much.
        for column in range(0, len(hidden), LANES):
            gradient = load(step.d_hidden, column)
            store(hidden, column, fma(gradient, gain, load(hidden, column)))
            store(moved, column, fma(gradient, gain, load(moved, column)))
    prefetch_rows(weights.input, next_rows[:PREFETCHED_ROWS])
    fill(step.shares, len(rows), pace)
    scatter(weights.input, rows, step.shares, 0, len(rows), moved)
    return loss


@kernel
def learn_pairs(
    rows: Ints, pairs: Pairs, weights: Weights, head: Head, worker: Worker, lines_slice: Slice
) -> None:
    """`lines_slice` orders the runs, and `rows` are the lexicon's."""
    (runs, targets), order = pairs, lines_slice.order
    unmerged, last = worker.merge_every, len(order) - 1
    at, chunk_end = advance(lines_slice, 0, 0)
    while at < len(order):
        if unmerged >= worker.merge_every:
            merge_output(weights.output, worker.own)
            unmerged = 0
        prefetch(runs, order[min(at + 4, last)])
        run, soon = runs[order[at]], runs[order[min(at + 2, last)]]
        following = runs[order[min(at + 1, last)]]
        prefetch(rows, soon.start)
        prefetch(rows, soon.start + soon.size - 1)
        prefetch(targets, soon.first)
        loss = _learn_run(
            weights,
            head,
            worker,
            rows[run.start : run.start + run.size],
            run.pace,
            targets[run.first : run.stop],
            rows[following.start : following.start + following.size],
            targets[following.first : following.stop],
            rate_at(lines_slice, at),
        )
        tally(lines_slice, at, loss, run.stop - run.first)
        unmerged += run.stop - run.first
        at, chunk_end = advance(lines_slice, at, chunk_end)
    merge_output(weights.output, worker.own)
