"""Batches of sequences, stored end to end with no padding. B = sequences, N = their tokens."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fasttext_engine.autodiff.gradients import Rows, dense
from fasttext_engine.autodiff.graph import Result, Tensor, apply
from fasttext_engine.autodiff.shapes import Rule, signature
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.errors import InputError


class Schedule(NamedTuple):
    """The tokens in the order that a recurrent op meets them: step by step, longest first.

    So each step's rows are adjacent, and continue the first rows of the step before.
    """

    starts: Ints  # (steps + 1,) the first row of each step
    order: Ints  # (B,) the sequences, longest first
    previous: Ints  # (N,) the row before; in the first step, the sequence
    tokens: Ints  # (N,) the token of each row
    rows: Ints  # (N,) the row of each token


class Ragged:
    """The lengths of some sequences, each at least 1."""

    def __init__(self, lengths: ArrayLike) -> None:
        self.lengths = np.array(lengths, np.int64)
        if self.lengths.ndim != 1 or not len(self.lengths) or self.lengths.min() < 1:
            raise InputError("Expected a list of lengths, each at least 1.")
        self.stops = self.lengths.cumsum()
        self.starts = self.stops - self.lengths
        self.size = int(self.stops[-1])
        self._schedules: dict[bool, Schedule] = {}

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def owners(self) -> Ints:
        """(N,) the sequence of each token."""
        return np.arange(len(self)).repeat(self.lengths)

    @cached_property
    def positions(self) -> Ints:
        """(N,) each token's place in its sequence."""
        return np.arange(self.size) - self.starts[self.owners]

    def schedule(self, reverse: bool = False) -> Schedule:
        if reverse not in self._schedules:
            order = np.argsort(-self.lengths, kind="stable")
            starts = np.empty(self.lengths[order[0]] + 1, np.int64)
            steps = Schedule(starts, order, *np.empty((3, self.size), np.int64))
            _fill_schedule(self.starts, self.lengths, bool(reverse), steps)
            self._schedules[reverse] = steps
        return self._schedules[reverse]


@kernel
def _fill_schedule(firsts: Ints, lengths: Ints, reverse: bool, steps: Schedule) -> None:
    row = steps.starts[0] = 0
    for time in range(len(steps.starts) - 1):
        for slot, owner in enumerate(steps.order):
            if time >= lengths[owner]:
                break
            token = firsts[owner] + (lengths[owner] - 1 - time if reverse else time)
            steps.previous[row] = steps.starts[time - 1] + slot if time else owner
            steps.tokens[row], steps.rows[token] = token, row
            row += 1
        steps.starts[time + 1] = row


def _pooling_rule(ragged: Ragged) -> Rule:
    return signature("nd -> bd", n=ragged.size, b=len(ragged))


def _sums(x: Floats, ragged: Ragged) -> Floats:
    return dense(Rows(ragged.owners, x), (len(ragged), x.shape[1]))


def sequence_mean(x: Tensor, ragged: Ragged, name: str | None = None) -> Tensor:
    def forward(x: Floats) -> Result:
        counts = ragged.lengths[:, None].astype(x.dtype)
        return _sums(x, ragged) / counts, lambda d: ((d / counts).take(ragged.owners, 0),)

    return apply("sequence_mean", (x,), _pooling_rule(ragged), forward, name)


def sequence_max(x: Tensor, ragged: Ragged, name: str | None = None) -> Tensor:
    def forward(x: Floats) -> Result:
        peaks = np.stack([x[a:b].max(0) for a, b in zip(ragged.starts, ragged.stops, strict=True)])

        def backward(d: Floats) -> tuple[Floats]:
            won = (x == peaks.take(ragged.owners, 0)).astype(x.dtype)
            return (won * (d / _sums(won, ragged)).take(ragged.owners, 0),)  # ties share

        return peaks, backward

    return apply("sequence_max", (x,), _pooling_rule(ragged), forward, name)
