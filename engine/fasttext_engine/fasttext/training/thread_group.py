"""The threads of a run: their shared weights, their own buffers, and one slice of learning."""

import math

import numpy as np
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import Floats, Ints, aligned_zeros
from fasttext_engine.compute.threads import in_parallel
from fasttext_engine.fasttext.pooling import Attention
from fasttext_engine.fasttext.training.cbow import learn_centres
from fasttext_engine.fasttext.training.examples import COIN_FLIPS, Data, Slice
from fasttext_engine.fasttext.training.heads import HS, NS, Head
from fasttext_engine.fasttext.training.initial import Layout, allocate, has_own_columns
from fasttext_engine.fasttext.training.skipgram import learn_pairs, sort_pairs
from fasttext_engine.fasttext.training.step import Weights
from fasttext_engine.fasttext.training.supervised import learn_labels
from fasttext_engine.fasttext.training.weighting import Weighting
from fasttext_engine.fasttext.training.workers import Division, make_worker
from fasttext_engine.text.corpus import LineLists

CHUNKS = 64  # that each thread takes in a slice
NEGLIGIBLE_ERROR = 0.02  # summed over a step's rows
ADAGRAD_SCALE = 8.0  # a row's first step has length 8 lr, so that usual rates suit both optimisers
ADAGRAD_FLOOR = 1e-8
ADAGRAD_SCORE_RATE = 0.05
SCALED_OUTPUT_RATE = 0.12
SCALED_OUTPUT_FLOOR = 0.1  # where AdaGrad's sums start
SCALED_SCORE_RATE = 0.005


def _squares(matrix: Floats, wanted: bool, start: float = 0.0) -> Floats:
    """Return AdaGrad's sum of squared gradients for each row, or an empty array."""
    squares = aligned_zeros(len(matrix) if wanted else 0, matrix.dtype)
    squares += ADAGRAD_FLOOR + start
    return squares


class ThreadGroup:
    def __init__(
        self,
        lines: LineLists,
        layout: Layout,
        division: Division,
        heads: list[Head],
        features: float,
        line_rates: Floats,
        dtype: DTypeLike,
    ) -> None:
        """Allocate the model and all that the kernels need. A line has about `features`."""
        settings, threads, head = layout.settings, division.threads, heads[0]
        self._mode, self._adaptive = settings.model, settings.optimizer == "adagrad"
        spare_input = division.spare_start(threads, division.slots)
        spare_output = division.spare_start(threads, len(division.own_rows))
        self.model, matrix, output = allocate(layout, spare_input, spare_output, threads, dtype)
        # A row's gradient is 1/n of its line's, so damping is scaled to mean the same for any n.
        damping = settings.damping * (100 / max(features, 1)) ** 2
        negligible = 0.0 if head.kind in (HS, NS) else NEGLIGIBLE_ERROR / head.usual_rows()
        output_rate, output_floor = 1.0, 0.0
        score_rate = ADAGRAD_SCORE_RATE if self._adaptive else 1.0
        if is_scaled := settings.optimizer == "scaled":
            output_rate = 0.0 if has_own_columns(self.model) else SCALED_OUTPUT_RATE
            output_floor, score_rate = SCALED_OUTPUT_FLOOR, SCALED_SCORE_RATE
        # The scaled optimizer too learns output rows by AdaGrad, since most labels are rare.
        self.uses_adagrad = self._adaptive or (is_scaled and output_rate > 0)
        self.weights = Weights(
            input=matrix,
            output=output,
            input_squares=_squares(matrix, self._adaptive, damping),
            input_rates=aligned_zeros(len(matrix) if is_scaled else 0, dtype),
            score_squares=_squares(self.model.scores, self._adaptive),
            score_rate=score_rate,
            output_rate=output_rate,
            negligible=np.float32(negligible),
        )
        flips = np.random.default_rng(settings.seed).random(COIN_FLIPS if settings.dropout else 0)
        coins = (flips >= settings.dropout).astype(np.int8)
        self._data = Data(
            tokens=lines.values,
            starts=lines.starts,
            lexicon=layout.lexicon,
            hashing=self.model.hashing,
            coins=coins,
            kept_share=1 - settings.dropout,
            window=settings.ws,
            divisors=np.ones(len(lines) if is_scaled else 0, dtype),
            line_rates=line_rates.astype(dtype),
        )
        self._heads = heads
        self.workers = []
        for thread in range(threads):
            squares = _squares(output, self.uses_adagrad, output_floor)
            worker = make_worker(division, thread, head, settings, layout.n_rows, output, squares)
            self.workers.append(worker)
        self._attention = [self._new_attention(division) for _ in range(threads)]

    @property
    def divisors(self) -> Floats:
        """Under the scaled optimizer, what the sum of each line's rows is divided by."""
        return self._data.divisors

    def _new_attention(self, division: Division) -> Attention | None:
        pooling, width = self.model.settings.pooling, self.weights.input.shape[1]
        if pooling == "mean":
            return None
        features, words = division.most_features, division.most_words
        return Attention.with_room(pooling, self.model.scores, features, words, width)

    def weigh(self, lines: Ints, labels: LineLists, line_weights: Floats) -> Weighting:
        return Weighting(self._data, self.weights, self.workers[0], lines, labels, line_weights)

    def prepare(self, lines: Ints) -> Ints:
        """Return what `learn` takes parts of: these lines or, for skipgram, their runs of pairs."""
        if self._mode != "skipgram":
            return lines
        self.pairs, order = sort_pairs(self._data, lines, self.workers)
        return order

    def learn(self, order: Ints, first_rate: float, last_rate: float, parts: int) -> Floats:
        """Return the summed loss and the number of steps in each of some equal parts."""
        scale = ADAGRAD_SCALE if self._adaptive else 1.0
        size, taken = max(len(order), 1), aligned_zeros(1, np.int64)

        def work(thread: int) -> Floats:
            lines_slice = Slice(
                order=order,
                taken=taken,
                chunk=math.ceil(size / CHUNKS / len(self.workers)),
                rate=scale * first_rate,
                rate_change=scale * (last_rate - first_rate) / size,
                parts_a_line=parts / size,
                tallies=aligned_zeros((parts, 2), np.float64),
            )
            learner = self.weights, self._heads[thread], self.workers[thread]
            if self._mode == "skipgram":
                learn_pairs(self._data.lexicon.rows, self.pairs, *learner, lines_slice)
            elif self._mode == "cbow":
                learn_centres(self._data, *learner, lines_slice)
            else:
                learn_labels(self._data, *learner, self._attention[thread], lines_slice)
            return lines_slice.tallies

        return np.sum(in_parallel(work, len(self.workers)), axis=0)
