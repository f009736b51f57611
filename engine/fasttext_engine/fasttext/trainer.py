"""The one training loop. It runs kernels in short slices, between which it reports and can stop."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import Floats, Ints, aligned_zeros
from fasttext_engine.compute.random import new_state, shuffle
from fasttext_engine.compute.threads import MAX_THREADS, in_parallel, share
from fasttext_engine.errors import DivergedError, InputError
from fasttext_engine.fasttext import syllabus, workers
from fasttext_engine.fasttext.cbow import learn_centres
from fasttext_engine.fasttext.examples import COIN_FLIPS, Data, Stretch
from fasttext_engine.fasttext.heads import HS, NS, heads_for
from fasttext_engine.fasttext.initial import Layout, allocate, lay_out
from fasttext_engine.fasttext.model import Model
from fasttext_engine.fasttext.pooling import Attention
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.skipgram import learn_pairs, sort_pairs
from fasttext_engine.fasttext.step import Weights
from fasttext_engine.fasttext.supervised import learn_labels
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus, Ragged
from fasttext_engine.text.normalizing import normalize_corpus

CURVE_POINTS = 128
# Slices are cut by work, never by the clock, so that one thread always gives the same model.
SLICE_VECTORS = 12_000_000  # vector operations to a thread, or about 40 ms
# Skipgram sorts the lines of several slices together: more is faster, but is less well mixed.
SLICES_A_SORTING = 8
SORTINGS_AN_EPOCH = 4  # at least
HANDFULS = 64  # that each thread takes in a slice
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
        self._lexicon, dictionary = layout.lexicon, layout.dictionary
        counts = dictionary.label_counts if settings.supervised else dictionary.word_counts
        if not settings.supervised and len(counts) < 2:
            raise InputError(
                f"No word of {corpus.name} occurs {settings.min_count} times or more. "
                "Lower -minCount, or put spaces between the words."
            )
        if settings.loss == "ns" and len(counts) < 2:
            raise InputError("Negative sampling needs at least two different labels.")
        self._starts, self._lines = syllabus.choose_lines(corpus, settings, self._lexicon, lines)
        visits, size = syllabus.count_visits(corpus, settings, self._lexicon), len(self._lines)
        self.threads = threads or workers.thread_count(settings, size, int(visits.sum()))
        self._heads = heads_for(settings, counts, self.threads)
        self.head = self._heads[0]
        longest = int(Ragged(self._starts, corpus.tokens).lengths.max())
        division = workers.divide(corpus, layout, self.head, visits, longest, self.threads)
        sizes = self._lexicon.entries["size"]
        self._equip(
            layout, division, syllabus.count_features(settings, visits, sizes) / size, dtype
        )
        work = syllabus.estimate_work(
            settings, self.head, visits, sizes, division.cached_types, size
        )
        self._work_a_line, self._random = work / size, new_state(settings.seed, MAX_THREADS)
        self.epochs_done = 0.0
        self.use_lines(self._lines)
        if resume is not None and self._adaptive:
            # Files do not hold AdaGrad's sums, and without them the first steps would undo much.
            self.run(epochs=1, rate=0.0)

    def _equip(
        self, layout: Layout, division: workers.Division, features: float, dtype: DTypeLike
    ) -> None:
        """Allocate the model and all that the kernels need. A line has about `features`."""
        settings, threads, head = self.settings, range(self.threads), self.head
        spare_input = division.spare_start(self.threads, division.slots)
        spare_output = division.spare_start(self.threads, len(division.own_rows))
        self.model, matrix, output = allocate(
            layout, spare_input, spare_output, self.threads, dtype
        )
        # A row's gradient is 1/n of its line's, so damping is scaled to mean the same for any n.
        damping = settings.damping * (100 / max(features, 1)) ** 2
        squares = self._squares(matrix, damping), self._squares(self.model.scores)
        negligible = 0.0 if head.kind in (HS, NS) else NEGLIGIBLE_ERROR / head.usual_rows()
        score_rate = ADAGRAD_SCORE_RATE if self._adaptive else 1.0
        self.weights = Weights(matrix, output, *squares, score_rate, np.float32(negligible))
        flips = np.random.default_rng(settings.seed).random(COIN_FLIPS * (settings.dropout > 0))
        coins, text = (
            (flips >= settings.dropout).astype(np.int8),
            (self.corpus.tokens, self._starts),
        )
        self._data = Data(*text, self._lexicon, self.model.hashing, coins, settings.ws)
        self._workers = [
            workers.make_worker(
                division, n, head, settings, layout.n_rows, output, self._squares(output)
            )
            for n in threads
        ]
        room = self.model.scores, division.most_features, division.most_words, matrix.shape[1]
        attends = settings.pooling != "mean"
        self._attention = [
            Attention.with_room(settings.pooling, *room) if attends else None for _ in threads
        ]

    def _squares(self, matrix: Floats, start: float = 0.0) -> Floats:
        squares = aligned_zeros(len(matrix) * self._adaptive, matrix.dtype)
        squares += ADAGRAD_FLOOR + start
        return squares

    def use_lines(self, lines: Ints) -> None:
        """Learn from these lines from now on."""
        if self.settings.balance:
            lines = syllabus.balanced(self.corpus, lines, self._lexicon)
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
        batches, pieces = self._cut_epoch(checks_an_epoch)
        slices = batches * pieces
        total, loss = slices * epochs, math.nan
        words = len(self.corpus.tokens) / (len(self._starts) - 1) * len(self._lines) / slices
        speed = 0.0
        if check and total and (start := check(0.0)):
            monitor.report(Progress(stage, 0.0, 0.0, epochs, None, start[0], start[1], rate))
        for done in range(total):
            began = monitor.clock()
            parts = math.ceil(CURVE_POINTS / total)
            rates = rate * (1 - done / total), rate * (1 - (done + 1) / total)
            if done % pieces == 0:
                order = self._deal(done % slices // pieces, batches)
            piece = order[slice(*share(len(order), done % pieces, pieces))]
            losses = self._learn_slice(piece, rates, parts)
            self._refuse_divergence(losses, (done + 1) / total)
            latest = words / max(monitor.clock() - began, 1e-9)
            speed = latest if done < 2 else 0.8 * speed + 0.2 * latest  # the first may compile
            self.epochs_done = (done + 1) / slices
            verdict = check(self.epochs_done) if check else None
            for part, (summed, steps) in enumerate(losses, 1):
                fraction = (done + part / parts) / total
                loss = summed / steps if steps else loss
                scores = verdict if part == parts else None
                progress = Progress(
                    stage,
                    fraction,
                    epoch=(done + part / parts) / slices,
                    epochs=epochs,
                    loss=None if math.isnan(loss) else loss,
                    valid_loss=scores.valid_loss if scores else None,
                    valid_score=scores.valid_score if scores else None,
                    learning_rate=rate * (1 - fraction),
                    speed=speed,
                    seconds_left=total * (1 - fraction) * words / speed,
                )
                monitor.report(progress)
            if monitor.stopped or (verdict and verdict.stop):
                break
        return loss

    def _cut_epoch(self, checks: int) -> tuple[int, int]:
        """Return the batches of lines in an epoch, and the slices in each."""
        slices = math.ceil(self._work_a_line * len(self._lines) / self.threads / SLICE_VECTORS)
        batches = math.ceil(slices / checks) * checks
        if self.settings.model == "skipgram":
            batches = max(math.ceil(slices / SLICES_A_SORTING), SORTINGS_AN_EPOCH)
        batches = min(batches, max(len(self._lines) // self.threads, 1))
        return batches, 1 if self.settings.model != "skipgram" else math.ceil(slices / batches)

    def _deal(self, batch: int, batches: int) -> Ints:
        """Return the order of a batch's lines or, for skipgram, of its runs."""
        first, last = share(len(self._lines), batch, batches)
        shuffle(self._lines, first, last, self._random)
        order = self._lines[first:last]
        if self.settings.model == "skipgram":
            self._pairs, order = sort_pairs(self._data, order, self._workers)
        return order

    def _learn_slice(
        self, order: Ints, rates: tuple[float, float], parts: int
    ) -> list[list[float]]:
        if self._adaptive:
            rates = rates[0] * ADAGRAD_SCALE, rates[1] * ADAGRAD_SCALE
        data, mode = self._data, self.settings.model
        size, taken = max(len(order), 1), aligned_zeros(1, np.int64)
        turns = order, taken, math.ceil(size / HANDFULS / self.threads)
        schedule = rates[0], (rates[1] - rates[0]) / size, parts / size

        def work(thread: int) -> Floats:
            stretch = Stretch(*turns, *schedule, aligned_zeros((parts, 2), np.float64))
            learner = self.weights, self._heads[thread], self._workers[thread]
            if mode == "skipgram":
                learn_pairs(data.lexicon.rows, self._pairs, *learner, stretch)
            elif mode == "cbow":
                learn_centres(data, *learner, stretch)
            else:
                learn_labels(data, *learner, self._attention[thread], stretch)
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
