"""The one training loop. It runs kernels in short slices, between which it reports and can stop."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros
from fasttext_engine.compute.random import new_state
from fasttext_engine.compute.threads import MAX_THREADS, in_parallel, share
from fasttext_engine.errors import DivergedError, InputError
from fasttext_engine.fasttext import workers
from fasttext_engine.fasttext.examples import (
    COIN_FLIPS,
    Data,
    Stretch,
    learn_contexts,
    learn_labels,
    shuffle,
)
from fasttext_engine.fasttext.heads import HS, NS, Head
from fasttext_engine.fasttext.initial import allocate, lay_out
from fasttext_engine.fasttext.model import Model
from fasttext_engine.fasttext.pooling import Attention
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.step import Weights
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.normalizing import normalize_corpus
from fasttext_engine.text.table import spans

CURVE_POINTS = 128
# Slices are cut by work, never by the clock, so that one thread always gives the same model.
SLICE_VECTORS = 12_000_000  # vector operations to a thread, or about 40 ms
HANDFULS = 64  # that each thread takes in a slice
PIECE_TOKENS = 1024  # of a long line, for word vectors
MOST_BALANCED_GROWTH = 4
HUGE_WEIGHT = 1e6
NEGLIGIBLE_ERROR = 0.02  # summed over a step's rows
ADAGRAD_SCALE = 8.0  # a row's first step has length 8 lr, so that usual rates suit both optimisers
ADAGRAD_FLOOR = 1e-8
ADAGRAD_SCORE_RATE = 0.05


class Verdict(NamedTuple):
    valid_loss: float
    valid_score: float
    stop: bool


Check = Callable[[float], Verdict | None]  # called between slices, with the epochs done


class Trainer:
    """Holds a model while it learns."""

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        lines: Ints | None = None,
        resume: Model | None = None,
        *,
        threads: int | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        """Learn from `lines`, by default all of them. The dictionary covers the whole corpus."""
        corpus = normalize_corpus(corpus, settings.label) if settings.normalize else corpus
        self.corpus, layout = corpus, lay_out(corpus, settings, resume)
        self.settings = settings = layout.settings
        self._adaptive = settings.optimizer == "adagrad"
        lexicon, dictionary = layout.lexicon, layout.dictionary
        counts = dictionary.label_counts if settings.supervised else dictionary.word_counts
        if settings.loss == "ns" and len(counts) < 2:
            raise InputError("Negative sampling needs at least two different targets.")
        self.head = Head.build(settings, counts)
        entries = lexicon.entries
        self._starts, self._lines = _examples(corpus, settings, entries["target"], lines)
        visits = corpus.counts * (1.0 if settings.supervised else entries["keep"] / 2**32)
        self.threads = threads or workers.thread_count(
            settings, len(self._lines), len(corpus.tokens)
        )
        longest = int(np.diff(self._starts).max())
        division = workers.divide(settings, self.head, lexicon, visits, longest, self.threads)
        if settings.supervised:
            division = replace(division, most_features=self._most_features(entries["size"]))
        spare = [
            division.spare_start(self.threads, n) for n in (division.slots, len(division.own_rows))
        ]
        self.model, *matrices = allocate(layout, spare[0], spare[1], self.threads, dtype)
        features = visits @ (entries["size"] + max(settings.word_ngrams - 1, 0)) / len(self._lines)
        self.weights = self._weights(*matrices, features * (1 - settings.dropout))
        random = np.random.default_rng(settings.seed)
        coins = (random.random(COIN_FLIPS * (settings.dropout > 0)) >= settings.dropout).astype(
            np.int8
        )
        sampling = coins, settings.ws, settings.model == "skipgram"
        self._data = Data(corpus.tokens, self._starts, lexicon, self.model.hashing, *sampling)
        self._workers = [
            workers.make_worker(
                division,
                thread,
                self.head,
                settings,
                layout.n_rows,
                self.weights.output,
                self._squares(self.weights.output),
            )
            for thread in range(self.threads)
        ]
        self._attention = [self._new_attention(division) for _ in range(self.threads)]
        self._epoch_vectors = self._work(visits, entries["size"], division.cached_types)
        self.epochs_done, self._random = 0.0, new_state(settings.seed, MAX_THREADS)
        self._all_lines = len(self._lines)
        self.use_lines(self._lines)
        if resume is not None and self._adaptive:
            # Files do not hold AdaGrad's sums, and without them the first steps would undo much.
            self.run(epochs=1, rate=0.0)

    def use_lines(self, lines: Ints) -> None:
        """Learn from these lines from now on."""
        if self.settings.balance:
            lines = _balanced(self.corpus, lines, self._data.lexicon.entries["target"])
        self._lines = np.array(lines, np.int32)

    def run(
        self,
        monitor: Monitor | None = None,
        *,
        epochs: int | None = None,
        rate: float | None = None,
        stage: str = "training",
        check: Check | None = None,
        checks_an_epoch: int = 1,
    ) -> float:
        """Learn, at a rate that falls linearly to 0. Returns the loss near the end."""
        monitor = monitor or Monitor()
        epochs = self.settings.epoch if epochs is None else epochs
        rate = self.settings.lr if rate is None else rate
        work = self._epoch_vectors * len(self._lines) / self._all_lines
        slices = math.ceil(work / self.threads / SLICE_VECTORS / checks_an_epoch)
        slices = min(slices * checks_an_epoch, max(len(self._lines) // self.threads, 1))
        total, loss = slices * epochs, math.nan
        words = np.diff(self._starts)[self._lines].sum() / slices
        speed = 0.0
        if check and total and (start := check(0.0)):
            monitor.report(Progress(stage, 0.0, 0.0, epochs, None, start[0], start[1], rate))
        for done in range(total):
            began = monitor.clock()
            parts = math.ceil(CURVE_POINTS / total)
            rates = rate * (1 - done / total), rate * (1 - (done + 1) / total)
            losses = self._learn_slice(done % slices, slices, rates, parts)
            self._refuse_divergence(losses, (done + 1) / total)
            latest = words / max(monitor.clock() - began, 1e-9)
            speed = latest if done < 2 else 0.8 * speed + 0.2 * latest  # the first may compile
            self.epochs_done = (done + 1) / slices
            verdict = check(self.epochs_done) if check else None
            for part, (summed, steps) in enumerate(losses, 1):
                fraction = (done + part / parts) / total
                loss = summed / steps if steps else loss
                held_out = verdict[:2] if verdict and part == parts else (None, None)
                left = total * (1 - fraction) * words / speed
                recent = None if math.isnan(loss) else loss
                numbers = (
                    (done + part / parts) / slices,
                    epochs,
                    recent,
                    *held_out,
                    rate * (1 - fraction),
                )
                monitor.report(Progress(stage, fraction, *numbers, speed, left))
            if monitor.stopped or (verdict and verdict.stop):
                break
        return loss

    def _learn_slice(
        self, index: int, slices: int, rates: tuple[float, float], parts: int
    ) -> list[list[float]]:
        learn: Callable[..., None] = learn_labels if self.settings.supervised else learn_contexts
        if self._adaptive:
            rates = rates[0] * ADAGRAD_SCALE, rates[1] * ADAGRAD_SCALE

        first, last = share(len(self._lines), index, slices)
        shuffle(self._lines, first, last, self._random)
        lines = (
            self._lines[first:last],
            aligned_zeros(1, np.int64),
            -(-(last - first) // (HANDFULS * self.threads)),
        )
        schedule = rates[0], (rates[1] - rates[0]) / (last - first), parts / (last - first)

        def work(thread: int) -> Floats:
            stretch = Stretch(*lines, *schedule, aligned_zeros((parts, 2), np.float64))
            worker, attention = self._workers[thread], self._attention[thread]
            learn(self._data, self.weights, self.head, worker, attention, stretch)
            return stretch.tallies

        return np.sum(in_parallel(work, self.threads), axis=0).tolist()

    def _refuse_divergence(self, losses: list[list[float]], fraction: float) -> None:
        sample = np.abs(self.weights.output[:: len(self.weights.output) // 64 + 1])
        if not (np.isfinite(losses).all() and sample.max() < HUGE_WEIGHT):
            rate = self.settings.lr
            raise DivergedError(
                f"Training diverged {fraction:.0%} of the way through: the learning rate {rate:g} "
                f"is too high. Try -lr {min(rate / 5, 0.5):.2g}."
            )

    def _most_features(self, sizes: Ints) -> int:
        """Return a bound on a line's features that is tight for the longest lines."""
        per_type = sizes.astype(np.int32) + np.int32(max(self.settings.word_ngrams, 1))
        return int(self.corpus.sum_in_lines(per_type).max())

    def _squares(self, matrix: Floats, start: float = 0.0) -> Floats:
        squares = aligned_zeros(len(matrix) * self._adaptive, matrix.dtype)
        squares += ADAGRAD_FLOOR + start
        return squares

    def _weights(self, matrix: Floats, output: Floats, features: float) -> Weights:
        # A row's gradient is 1/n of its line's, so damping is scaled to mean the same for any n.
        damping = self.settings.damping * (100 / max(features, 1)) ** 2
        squares = self._squares(matrix, damping), self._squares(self.model.scores)
        negligible = 0.0 if self.head.kind in (HS, NS) else NEGLIGIBLE_ERROR / self.head.n_targets
        score_rate = ADAGRAD_SCORE_RATE if self._adaptive else 1.0
        return Weights(matrix, output, *squares, score_rate, matrix.dtype.type(negligible))

    def _new_attention(self, division: workers.Division) -> Attention | None:
        if self.settings.pooling == "mean":
            return None
        room = division.most_features, division.most_words, self.weights.input.shape[1]
        return Attention.with_room(self.settings.pooling, self.model.scores, *room)

    def _work(self, visits: Floats, sizes: Ints, cached: Ints) -> float:
        """Estimate an epoch's vector operations."""
        settings, head = self.settings, self.head
        sizes = sizes.copy()
        sizes[cached] = 1 + sizes[cached] // 4
        features = visits @ sizes + visits.sum() * (self._data.hashing.word_ngrams - 1)
        steps = len(self._lines) if settings.supervised else visits.sum()
        steps *= (settings.ws + 1) if settings.model == "skipgram" else 1
        rows = math.log2(head.n_targets + 1) if head.kind == HS else head.most_rows()
        vectors = 3 * features * (1 - settings.dropout) + steps * (rows + 8)
        if settings.pooling == "self-attention":
            vectors += 3 * visits.sum() * min(visits.sum() / steps, 128)
        return max(vectors * self.weights.input.shape[1] / LANES + features, 1)


def _examples(
    corpus: Corpus, settings: Settings, targets: Ints, lines: Ints | None
) -> tuple[Ints, Ints]:
    """Return where examples start in the corpus's tokens, and which of them to learn from."""
    if settings.supervised:
        labelled = corpus.sum_in_lines(targets >= 0) > 0
        chosen = np.flatnonzero(labelled) if lines is None else lines[labelled[lines]]
        starts = corpus.line_starts
    else:
        pieces = -(-corpus.lines.lengths // PIECE_TOKENS)
        within = spans(np.zeros_like(pieces), pieces) * PIECE_TOKENS
        starts = np.append(np.repeat(corpus.line_starts[:-1], pieces) + within, len(corpus.tokens))
        chosen = np.flatnonzero(np.diff(starts) > 1)
    if len(chosen) == 0:
        raise InputError(f"{corpus.name} has no line to learn from.")
    return starts, chosen


def _balanced(corpus: Corpus, lines: Ints, targets: Ints) -> Ints:
    """Repeat each line as its rarest label needs, as far as a few times more lines allow."""
    labels = corpus.pick(targets).select(lines)
    lines, labels = lines[labels.lengths > 0], labels.select(np.flatnonzero(labels.lengths))
    counts = np.bincount(labels.values)
    rarest = np.minimum.reduceat(counts[labels.values], labels.starts[:-1])
    goal = float(counts.max())
    while (repeats := np.maximum(np.rint(goal / rarest), 1)).sum() > MOST_BALANCED_GROWTH * len(
        lines
    ):
        goal *= 0.8
    return np.repeat(lines, repeats.astype(np.int64))
