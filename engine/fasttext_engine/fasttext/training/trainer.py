"""The one training loop. It runs kernels in short slices, between which it reports and can stop."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.random import new_state, shuffle
from fasttext_engine.compute.threads import MAX_THREADS, share
from fasttext_engine.errors import DivergedError, InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training import epoch_plan, workers
from fasttext_engine.fasttext.training.heads import ENTMAX, heads_for
from fasttext_engine.fasttext.training.initial import Layout, has_own_columns, lay_out
from fasttext_engine.fasttext.training.thread_group import ThreadGroup
from fasttext_engine.fasttext.training.ties import derive_rows
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import SKETCH_SIZE, Corpus, LineLists
from fasttext_engine.text.normalizing import normalize_corpus
from fasttext_engine.text.token_table import TokenTable

CURVE_POINTS = 128
# Slices are cut by work, never by the clock, so that one thread always gives the same model.
SLICE_VECTORS = 12_000_000  # vector operations to a thread, or about 40 ms
# Skipgram sorts the lines of several slices together: more is faster, but is less well mixed.
SLICES_A_SORTING = 8
SORTINGS_AN_EPOCH = 4  # at least
HUGE_INPUT, HUGE_OUTPUT = 1e9, 1e6  # a weight past these has diverged
LEAST_WEIGHT = 1e-12  # of a line, so that none rounds to 0


class Validation(NamedTuple):
    valid_loss: float
    valid_score: float
    stop: bool


Check = Callable[[float], Validation | None]  # called between slices, with the epochs done


class Trainer:
    """Holds a model while it learns."""

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        lines: Ints | None = None,
        resume: FastTextModel | None = None,
        *,
        line_weights: Floats | None = None,
        lent_words: TokenTable | None = None,
        threads: int | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        """Learn from `lines`, by default all of them. The dictionary covers the whole corpus.

        `line_weights` has a positive number for each of the corpus's lines.
        """
        sketch = _sketch_of_learned(corpus, settings, resume)
        corpus = normalize_corpus(corpus, settings.label) if settings.normalize else corpus
        self.corpus = corpus
        self._layout = replace(lay_out(corpus, settings, resume, lent_words), data_sketch=sketch)
        self.settings, self._lexicon = self._layout.settings, self._layout.lexicon
        self._is_resumed, self._dtype = resume is not None, dtype
        self._wanted_threads, self._line_weights = threads, line_weights
        self._start(lines)

    def restarted(self, lines: Ints | None, **changes: Any) -> "Trainer":
        """Return a trainer whose new model has the same rows. `changes` may not affect those."""
        other = copy.copy(self)
        other.settings = replace(self.settings, **changes)
        other._start(lines)
        return other

    def _start(self, lines: Ints | None) -> None:
        corpus, settings, lexicon = self.corpus, self.settings, self._lexicon
        layout = replace(self._layout, settings=settings)
        counts = _target_counts(corpus, layout)
        starts, chosen = epoch_plan.choose_lines(corpus, settings, lexicon, lines)
        visits, size = epoch_plan.count_visits(corpus, settings, lexicon), len(chosen)
        self.threads = self._wanted_threads or workers.thread_count(
            settings, size, int(visits.sum())
        )
        heads = heads_for(settings, counts, self.threads)
        self.head, examples = heads[0], LineLists(starts, corpus.tokens)
        longest, sizes = int(examples.lengths.max()), lexicon.entries["size"]
        division = workers.divide(corpus, layout, self.head, visits, longest, self.threads)
        features = epoch_plan.count_features(settings, visits, sizes) / size
        order, line_weights, line_rates = self._weigh_lines(chosen)
        self.thread_group = ThreadGroup(
            examples, layout, division, heads, features, line_rates, self._dtype
        )
        self.model, cached = self.thread_group.model, division.cached_types
        work = epoch_plan.estimate_work(settings, self.head, visits, sizes, cached, size)
        self._work_a_line, self._words_a_line = work / size, len(corpus.tokens) / len(examples)
        self._random, self.epochs_done = new_state(settings.seed, MAX_THREADS), 0.0
        self._weighting = None
        if settings.optimizer == "scaled":
            labels = corpus.pick(lexicon.entries["target"], chosen)
            self._weighting = self.thread_group.weigh(chosen, labels, line_weights)
        if settings.balance:
            order = epoch_plan.balanced(corpus, order, lexicon)
        self._lines = np.array(order, np.int32)
        if self._is_resumed and self.thread_group.uses_adagrad:
            # Files do not hold AdaGrad's sums, and without them the first steps would undo much.
            self.run(epochs=1, rate=0.0)

    def _weigh_lines(self, chosen: Ints) -> tuple[Ints, Floats, Floats]:
        """Return an epoch's lines, the chosen lines' weights, and every line's share of the rate.

        With no weights, the last is empty.
        """
        if self._line_weights is None:
            return chosen, np.broadcast_to(np.float32(1), len(chosen)), np.zeros(0)
        weights = self._line_weights[chosen]
        weights = np.maximum(weights / weights.mean(), LEAST_WEIGHT)
        order, shares = epoch_plan.weighted(chosen, weights)
        rates = np.ones(len(self.corpus))
        rates[chosen] = shares
        return order, weights, rates

    def update_spellings(self) -> None:
        """Bring the rows of tied spellings up to date with what their pieces have learned."""
        if self._layout.ties is not None:
            derive_rows(self.thread_group.weights.input, self._layout.ties)

    def weights(self) -> list[Floats]:
        """Return the model's own arrays, and not copies."""
        return [
            np.asarray(part) for part in (self.model.input, self.model.output, self.model.scores)
        ]

    def load_weights(self, weights: list[Floats]) -> None:
        for part, values in zip(self.weights(), weights, strict=True):
            part[:] = values

    def scale_logits(self, scale: float) -> None:
        """Calibrate the model, which ends its training."""
        self.thread_group.weights.output[:] *= scale

    def _add_naive_bayes(self) -> None:
        is_new_softmax = self.head.kind == ENTMAX and not self._is_resumed
        if self._weighting is not None and is_new_softmax and has_own_columns(self.model):
            self._weighting.add_naive_bayes(self.model.output_vectors().argmax(axis=1))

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
        is_whole_run = epochs is None
        epochs = self.settings.epoch if epochs is None else epochs
        rate = self.settings.lr if rate is None else rate
        batches, pieces = self._cut_epoch(checks_an_epoch)
        slices, loss, speed = batches * pieces, math.nan, 0.0
        total, words = slices * epochs, self._words_a_line * len(self._lines) / slices
        if check and total and (start := check(0.0)):
            monitor.report(
                Progress(
                    stage,
                    0.0,
                    epoch=0.0,
                    epochs=epochs,
                    valid_loss=start.valid_loss,
                    valid_score=start.valid_score,
                    learning_rate=rate,
                )
            )
        parts, orders = math.ceil(CURVE_POINTS / max(total, 1)), self._orders(batches, pieces)
        for done in range(total):
            began, rates = monitor.clock(), [rate * (1 - at / total) for at in (done, done + 1)]
            losses = self.thread_group.learn(next(orders), rates[0], rates[1], parts)
            self._refuse_divergence(losses, (done + 1) / total)
            latest = words / max(monitor.clock() - began, 1e-9)
            speed = latest if done < 2 else 0.8 * speed + 0.2 * latest  # the first may compile
            self.epochs_done = (done + 1) / slices
            if is_whole_run and done == total - 1:
                self._add_naive_bayes()
            validation = check(self.epochs_done) if check else None
            for part, (summed, steps) in enumerate(losses.tolist(), 1):
                fraction = (done + part / parts) / total
                loss = summed / steps if steps else loss
                scores = validation if part == parts else None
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
            if monitor.stopped or (validation and validation.stop):
                break
        self.update_spellings()
        return loss

    def _cut_epoch(self, checks: int) -> tuple[int, int]:
        """Return the batches of lines in an epoch, and the slices in each."""
        slices = math.ceil(self._work_a_line * len(self._lines) / self.threads / SLICE_VECTORS)
        most = max(len(self._lines) // self.threads, 1)
        if self.settings.model != "skipgram":
            return min(math.ceil(slices / checks) * checks, most), 1
        batches = min(max(math.ceil(slices / SLICES_A_SORTING), SORTINGS_AN_EPOCH), most)
        return batches, math.ceil(slices / batches)

    def _orders(self, batches: int, pieces: int) -> Iterator[Ints]:
        """Yield what each slice learns from, epoch after epoch."""
        for batch in itertools.cycle(range(batches)):
            first, last = share(len(self._lines), batch, batches)
            shuffle(self._lines, first, last, self._random)
            yield from np.array_split(self.thread_group.prepare(self._lines[first:last]), pieces)

    def _refuse_divergence(self, losses: Floats, fraction: float) -> None:
        weights = self.thread_group.weights
        largest_input, largest_output = (
            np.abs(matrix[:: len(matrix) // 64 + 1]).max()
            for matrix in (weights.input, weights.output)
        )
        is_sound = largest_input < HUGE_INPUT and largest_output < HUGE_OUTPUT
        if not (is_sound and np.isfinite(losses).all()):
            self.diverged(fraction)

    def diverged(self, fraction: float) -> NoReturn:
        rate = self.settings.lr
        raise DivergedError(
            f"Training diverged {fraction:.0%} of the way through: the learning rate {rate:g} "
            f"is too high. Try -lr {min(rate / 5, 0.5):.2g}."
        )


def _sketch_of_learned(
    corpus: Corpus, settings: Settings, resume: FastTextModel | None
) -> tuple[int, ...]:
    if not settings.supervised:
        return ()
    earlier = resume.facts.data_sketch if resume else ()
    return tuple(sorted({*earlier, *corpus.sketch(settings.label)})[:SKETCH_SIZE])


def _target_counts(corpus: Corpus, layout: Layout) -> Ints:
    settings, dictionary = layout.settings, layout.dictionary
    counts = dictionary.label_counts if settings.supervised else dictionary.word_counts
    if not settings.supervised and len(counts) < 2:
        raise InputError(
            f"No word of {corpus.name} occurs {settings.min_count} times or more. "
            "Lower -minCount, or put spaces between the words."
        )
    if settings.loss == "ns" and len(counts) < 2:
        raise InputError("Negative sampling needs at least two different labels.")
    return counts
