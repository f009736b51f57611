"""One step of learning, the same for every mode: pool, ask the head, and update both matrices.

Gradients here point the way that lowers the loss. F = room for features, D = padded width.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.random import State
from fasttext_engine.compute.rows import (
    LOOKAHEAD,
    combine,
    dot,
    exchange,
    fill,
    prefetch_rows,
    scatter,
)
from fasttext_engine.compute.simd import load, prefetch_to_write, splat, store
from fasttext_engine.fasttext.pooling import Attention, attend, attend_backward, unit_gradient
from fasttext_engine.fasttext.training.heads import OVA, ChosenRows, Head, choose_rows, find_errors
from fasttext_engine.fasttext.training.negatives import coming_negatives

# A sigmoid's loss has a curvature of up to |hidden|² / 4 in its row, so a step overshoots by more
# than it corrects once rate * |hidden|² passes 8. One-vs-all takes such a step for every label.
STABLE_STEP = 8.0


class Weights(NamedTuple):
    """What threads share, without locks. Each has spare rows of its own after the model's."""

    input: Floats  # (rows, D)
    output: Floats  # (rows, D)
    input_squares: Floats  # AdaGrad's sum of squared gradients for each row; empty for SGD
    input_rates: Floats  # each row's multiple of the learning rate; empty unless scaled
    score_squares: Floats
    score_rate: float  # these two are multiples of the learning rate
    output_rate: float
    negligible: np.float32  # an output row with a smaller error is left alone


class OwnOutput(NamedTuple):
    """A thread's copy of the busiest output rows, since sharing them would cost up to 4x."""

    start: int  # the rows copied are start..start + len(merged)
    shift: int  # from a row to its copy
    merged: Floats  # the rows as they were at the last merge
    squares: Floats  # AdaGrad's sums, of this thread's gradients only
    threads: int


class Example(NamedTuple):
    rows: Ints  # (F,)
    sizes: Floats  # (F,) how many real rows each stands for; see word_cache
    unit_ends: Ints
    targets: Ints


class StepBuffers(NamedTuple):
    """What one step computes, on its way from an example to the updates."""

    shares: Floats  # (F,)
    gains: Floats  # room for features and for output rows
    hidden: Floats  # (D,)
    d_hidden: Floats  # (D,)
    choice: ChosenRows
    moving: Ints  # the chosen output rows whose error is not negligible
    random: State


@inlined
def set_gains(
    gains: Floats,
    rate: float,
    slopes: Floats,
    energy: float,
    squares: Floats,
    rows: Ints,
    start: int,
    stop: int,
) -> None:
    """Size the steps of rows whose gradients are slopes[n] times a vector of length √energy."""
    if len(squares) == 0:
        for n in range(start, stop):
            gains[n] = rate * slopes[n]
        return
    for n in range(start, stop):
        squares[rows[n]] = summed = squares[rows[n]] + slopes[n] * slopes[n] * energy
        gains[n] = np.float32(rate * slopes[n]) / np.sqrt(np.float32(summed))


@inlined
def learn_output(
    weights: Weights,
    own: OwnOutput,
    head: Head,
    step: StepBuffers,
    targets: Ints,
    rate: float,
) -> float:
    """Update the output rows, set `d_hidden` and return the loss."""
    choice, hidden, output = step.choice, step.hidden, weights.output
    rows, errors = choice.rows, choice.errors
    count, n_taken = choose_rows(head, targets, choice, step.random)
    for n in range(count):
        rows[n] += own.shift if own.start <= rows[n] < own.start + len(own.merged) else 0
    loss = find_errors(head, output, hidden, choice, count, n_taken)
    kept, moving, slopes = 0, step.moving, choice.probabilities
    for n in range(count):
        moving[kept], slopes[kept] = rows[n], errors[n]
        kept += not abs(errors[n]) < weights.negligible
    energy = 0.0
    if len(own.squares):
        energy = dot(hidden, hidden) * own.threads
    elif head.kind == OVA:
        rate = min(rate, STABLE_STEP / dot(hidden, hidden))
    set_gains(step.gains, rate * weights.output_rate, slopes, energy, own.squares, moving, 0, kept)
    start, stop = coming_negatives(choice.turn[0], count)
    prefetch_rows(output, head.negatives[start:stop])
    exchange(output, moving, kept, slopes, step.d_hidden, step.gains, hidden)
    return loss


@inlined
def descend(
    weights: Weights,
    gains: Floats,
    rows: Ints,
    slopes: Floats,
    start: int,
    stop: int,
    gradient: Floats,
    scale: float,
    rate: float,
) -> None:
    """Update input rows whose gradients are scale * slopes[n] * gradient."""
    squares, rates = weights.input_squares, weights.input_rates
    energy = dot(gradient, gradient) * scale * scale if len(squares) + len(rates) else 0.0
    if len(rates) and energy == 0:  # entmax has no error on a line that is well learned
        return
    set_gains(gains, rate * scale, slopes, energy, squares, rows, start, stop)
    if len(rates):
        for n in range(start, stop):
            gains[n] *= rates[rows[n]]
    scatter(weights.input, rows, gains, start, stop, gradient)


@inlined
def learn(
    weights: Weights,
    own: OwnOutput,
    head: Head,
    step: StepBuffers,
    example: Example,
    attention: Attention | None,
    sizes: tuple[int, int, int],  # how many rows, units and targets the example has
    share: float,
    scale: float,
    rate: float,
) -> float:
    """Learn from an example, and return its loss.

    Under the mean, each real row has this `share` of the hidden vector, and moves by `scale`
    times its gradient. Attention's shares are scaled to the same total.
    """
    count, n_units, n_gold = sizes
    if attention is None:
        fill(step.shares, count, share)
    else:
        attend(attention, weights.input, example.rows, example.unit_ends, n_units, step.shares)
    combine(weights.input, example.rows, step.shares, 0, count, step.hidden)
    targets = example.targets[:n_gold]
    if attention is None:
        loss = learn_output(weights, own, head, step, targets, rate)
        descend(
            weights, step.gains, example.rows, example.sizes, 0, count, step.d_hidden, scale, rate
        )
    else:
        _scale(step.hidden, share * count)
        loss = learn_output(weights, own, head, step, targets, rate)
        _scale(step.hidden, 1 / (share * count))
        _scale(step.d_hidden, share * count)
        _learn_attention(weights, step, example, attention, count, n_units, rate)
    return loss


@inlined
def _scale(vector: Floats, factor: float) -> None:
    for column in range(0, len(vector), LANES):
        store(vector, column, load(vector, column) * splat(vector, factor))


@inlined
def _learn_attention(
    weights: Weights,
    step: StepBuffers,
    example: Example,
    attention: Attention,
    count: int,
    n_units: int,
    rate: float,
) -> None:
    rows, ends, d_hidden = example.rows, example.unit_ends, step.d_hidden
    attend_backward(
        attention, weights.input, rows, ends, n_units, step.shares, step.hidden, d_hidden
    )
    score_rate, squares = rate * weights.score_rate, weights.score_squares
    set_gains(step.gains, score_rate, attention.d_scores, 1.0, squares, rows, 0, count)
    for n in range(count):
        attention.scores[rows[n]] += step.gains[n]
    if not attention.over_units:
        descend(weights, step.gains, example.rows, step.shares, 0, count, d_hidden, 1.0, rate)
        return
    start = 0
    for unit in range(n_units):
        stop = int64(ends[unit])
        unit_gradient(attention, unit, n_units, d_hidden)
        share, d_unit = 1 / (stop - start), attention.d_unit
        descend(weights, step.gains, rows, example.sizes, start, stop, d_unit, share, rate)
        start = stop


@inlined
def merge_output(output: Floats, own: OwnOutput) -> None:
    """Add what this thread has learned to the shared rows, and take in what the others have."""
    for n in range(len(own.merged)):
        shared, copy = own.start + n, own.start + n + own.shift
        for column in range(0, output.shape[1], LANES):
            prefetch_to_write(output, (own.start + min(n + LOOKAHEAD, len(own.merged) - 1), column))
            learned = load(output, (copy, column)) - load(own.merged, (n, column))
            latest = load(output, (shared, column)) + learned
            store(output, (shared, column), latest)
            store(output, (copy, column), latest)
            store(own.merged, (n, column), latest)
