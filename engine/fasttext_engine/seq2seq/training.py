"""A training run: preparing the pairs, then learning under a monitor, with checkpoints."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import DivergedError
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.search.metrics import BLEU, suitable_measure
from fasttext_engine.seq2seq.corpus import (
    FEWEST_TO_SPLIT,
    PairCorpus,
    PairData,
    hold_out,
    pairs_from,
)
from fasttext_engine.seq2seq.learner import Learner
from fasttext_engine.seq2seq.model import Pair, Seq2SeqModel, Unfinished, load
from fasttext_engine.seq2seq.options import Options
from fasttext_engine.seq2seq.recipe import make_plan, new_model, resumed_options
from fasttext_engine.seq2seq.tokens import MAX_TOKENS, UNKNOWN
from fasttext_engine.seq2seq.units import choose_units
from fasttext_engine.seq2seq.validation import Validator
from fasttext_engine.storage.atomic import PathLike, check_writable

REPORTS = 200
SCORINGS = 20
CHECKPOINT_SECONDS = 60
WARM_UP_STEPS = 50
EXAMPLES = 20


@dataclass(frozen=True, slots=True)
class Seq2SeqOutcome:
    loss: float | None  # on the last training batches
    valid_loss: float | None
    exact_match: float | None  # of greedy search on the held-out sources
    epochs: float
    seconds: float
    notices: tuple[str, ...]
    bleu: float | None = None  # of the same outputs, if the targets are sentences


class Run:
    """Making one reads the data and chooses the settings; `fit` trains `model` in place."""

    def __init__(
        self,
        data: PairData,
        valid: PairData | None = None,
        options: Options | None = None,
        resume: Seq2SeqModel | PathLike | None = None,
    ) -> None:
        options = options or Options()
        old = resume if resume is None or isinstance(resume, Seq2SeqModel) else load(resume)
        self.notices: list[str] = []
        self.pairs, self.held_out = self._split(
            pairs_from(data, "the training data", self.notices), valid
        )
        self.first_fraction = 0.0
        if old is None:
            units, trial = choose_units(self.pairs, self.held_out, options)
            self.notices += [trial] if trial else []
            self.corpus = PairCorpus(self.pairs, *units)
            self.model = new_model(self.corpus, units, options)
        else:
            if old.unfinished and not (options.epochs or options.minutes):
                self.first_fraction = old.unfinished.fraction
            options, design = resumed_options(old, options), old.architecture
            self.corpus = PairCorpus(self.pairs, design.source_tokens, design.target_tokens)
            longest = max(old.longest_target, self.corpus.targets.lengths[self.corpus.usable].max())
            weights = {name: weight.copy() for name, weight in old.weights.items()}
            self.model = dataclasses.replace(old, weights=weights, longest_target=int(longest))
        self.corpus.sources.renumber(self.model.source_vocabulary)
        self.corpus.targets.renumber(self.model.target_vocabulary)
        self.model.examples = _pick_examples(self.held_out or self.pairs)
        self.plan = make_plan(self.model, self.corpus, options)
        self.measure = suitable_measure([target for _, target in self.pairs])
        self._add_data_notices()

    def _split(self, pairs: list[Pair], valid: PairData | None) -> tuple[list[Pair], list[Pair]]:
        if valid is not None:
            return pairs, hold_out(pairs_from(valid, "the validation data", self.notices), 1)[1]
        if len({source for source, _ in pairs}) >= FEWEST_TO_SPLIT:
            return hold_out(pairs, 0.05)
        self.notices.append(f"With under {FEWEST_TO_SPLIT} sources, none is held out to score on.")
        return pairs, []

    def _add_data_notices(self) -> None:
        if skipped := len(self.pairs) - len(self.corpus):
            self.notices.append(
                f"Left out {skipped:,} of the pairs, for a side of more than {MAX_TOKENS:,} tokens."
            )
        if (unknown := (self.corpus.targets.tokens == UNKNOWN).mean()) > 0.1:
            self.notices.append(
                f"{unknown:.0%} of the target tokens are outside the vocabulary, so the model can"
                " only copy them from the source."
            )

    def fit(
        self, monitor: Monitor | None = None, checkpoint: PathLike | None = None
    ) -> Seq2SeqOutcome:
        """Train. `checkpoint` is written every minute and on Ctrl-C, and can be resumed."""
        if checkpoint is not None:
            check_writable(checkpoint)
        fitting = _Fitting(self, monitor or Monitor(), checkpoint)
        try:
            return fitting.finish(stopped=not fitting.learn())
        except KeyboardInterrupt:
            fitting.save_checkpoint()
            raise


def _pick_examples(pairs: list[Pair]) -> tuple[Pair, ...]:
    distinct = list(dict(pairs).items())
    return tuple(distinct[:: max(1, len(distinct) // EXAMPLES)][:EXAMPLES])


class _Fitting:
    """The state of one call to `Run.fit`."""

    def __init__(self, run: Run, monitor: Monitor, checkpoint: PathLike | None) -> None:
        self.run, self.plan, self.model = run, run.plan, run.model
        self.monitor = monitor
        self.checkpoint = checkpoint
        self.learner = Learner(run.model, run.corpus, run.plan)
        self.validator = None
        if run.held_out:
            self.validator = Validator(run.model, run.held_out, run.plan, run.measure)
        self.fraction = run.first_fraction
        self.seen = 0  # pairs
        self.scoring = 0.0  # seconds
        self.began = self.reported = self.saved = monitor.clock()
        self.losses: list[float] = []  # since the last report
        self.loss: float | None = None
        self.notices: list[str] = []

    @property
    def epoch(self) -> float:
        return self.seen / len(self.run.corpus)

    def learn(self) -> bool:
        """Make the updates, and return False if the monitor stopped them."""
        plan, corpus = self.plan, self.run.corpus
        rng = np.random.default_rng([plan.seed, int(self.fraction * 1e6)])
        epochs = (corpus.batches(plan.batch, rng) for _ in itertools.count())
        batches = itertools.chain.from_iterable(epochs)
        for batch in batches:
            self.losses.append(self.learner.update(batch, self._rate()))
            if not self.seen:  # the first update may have had to compile
                self.began = self.saved = self.monitor.clock()
            self.seen += len(batch)
            before = self.fraction
            by_clock = (self.monitor.clock() - self.began) / (60 * (plan.minutes or math.inf))
            by_epochs = self.epoch / plan.epochs
            self.fraction = min(1, self.run.first_fraction + max(by_clock, by_epochs))
            if self.fraction == 1:
                return True
            self._run_due_tasks(before)
            if self.validator and self.fraction < 0.9 and self.validator.overfitting():
                self._anneal(self.validator, batches)
                return True
            if self.monitor.stopped:
                break
        return False

    def _anneal(self, validator: Validator, batches: Iterator[Ints]) -> None:
        """Go back to the best weights, and anneal the learning rate to 0 from there."""
        note = f"Overfitting by epoch {self.epoch:.1f}: stopped early"
        _, best = validator.keep_best()
        self.notices.append(
            f"{note}." if best is None else f"{note}, and went back to epoch {best:.1f}."
        )
        for rate in np.linspace(self._rate() / 2, 0, self.learner.optimizer.steps // 20):
            self.losses.append(self.learner.update(next(batches), rate))
            self._poll()
            if self.monitor.stopped:
                break

    def _rate(self) -> float:
        warm_up = min(1, (self.learner.optimizer.steps + 1) / WARM_UP_STEPS)
        return self.plan.lr * warm_up * (1 - self.fraction)

    def _run_due_tasks(self, before: float) -> None:
        """Report, score and save as each falls due."""
        now = self.monitor.clock()
        # Under a time limit, validation may take at most a tenth of the time.
        affordable = not self.plan.minutes or self.scoring <= (now - self.began) / 10
        if affordable and int(self.fraction * SCORINGS) > int(before * SCORINGS):
            self._report(score=True)
            self.scoring += self.monitor.clock() - now
        elif int(self.fraction * REPORTS) > int(before * REPORTS) or now > self.reported + 2:
            self._report()
        self._poll()
        if now > self.saved + CHECKPOINT_SECONDS:
            self.save_checkpoint()

    def _progress(self) -> Progress:
        done, seconds = self.fraction - self.run.first_fraction, self.monitor.clock() - self.began
        return Progress(
            "training",
            self.fraction,
            epoch=self.epoch,
            epochs=self.epoch / done * (1 - self.run.first_fraction),
            learning_rate=self.learner.optimizer.rate,
            speed=self.seen / seconds if self.learner.optimizer.steps > 1 else None,
            seconds_left=seconds / done * (1 - self.fraction),
        )

    def _poll(self) -> None:
        if self.monitor.paused or self.monitor.cancelled:
            self.monitor.report(self._progress())

    def _report(self, score: bool = False) -> None:
        if self.losses:
            self.loss, self.losses = sum(self.losses) / len(self.losses), []
        if self._exploded():
            raise DivergedError(f"Training diverged: the loss rose to {self.loss:.3g}. Lower --lr.")
        found = self.validator.score(self.epoch, self._poll) if score and self.validator else None
        loss, quality = (found.loss, found.quality) if found else (None, None)
        progress = self._progress()
        self.reported = self.monitor.clock()
        self.monitor.report(
            dataclasses.replace(progress, loss=self.loss, valid_loss=loss, valid_score=quality)
        )

    def _exploded(self) -> bool:
        """Whether the loss is far worse than guessing. Clipping can keep such a run finite."""
        guessing = math.log(len(self.model.target_vocabulary))
        settled = self.fraction == 1 and self.learner.optimizer.steps > WARM_UP_STEPS
        return self.loss is not None and not self.loss < (2 if settled else 10) * guessing

    def _mark_unfinished(self) -> None:
        options = Options(**(self.plan.training | {"threads": None}))
        self.model.unfinished = Unfinished(self.fraction, options) if self.fraction < 1 else None

    def save_checkpoint(self) -> None:
        if self.checkpoint is not None and self.seen and not self._exploded():
            self._mark_unfinished()
            self.model.save(self.checkpoint)
            self.saved = self.monitor.clock()

    def finish(self, stopped: bool) -> Seq2SeqOutcome:
        self._report(score=True)
        score = None
        if self.validator:
            score, epoch = self.validator.keep_best()
            if epoch is not None:
                self.notices.append(f"Kept the weights of epoch {epoch:.1f}, which scored best.")
        self._mark_unfinished()
        if not stopped:
            self.model.unfinished = None
        return Seq2SeqOutcome(
            loss=self.loss,
            valid_loss=score.loss if score else None,
            exact_match=score.exact_match if score else None,
            bleu=100 * score.quality if score and self.run.measure == BLEU else None,
            epochs=self.epoch,
            seconds=self.monitor.clock() - self.began,
            notices=tuple(self.notices),
        )


def train(
    data: PairData,
    valid: PairData | None = None,
    *,
    monitor: Monitor | None = None,
    resume: Seq2SeqModel | PathLike | None = None,
    checkpoint: PathLike | None = None,
    **options: Any,
) -> Seq2SeqModel:
    """Train on a file of pairs, or on (source, target) tuples. `options` are those of `Options`."""
    run = Run(data, valid, Options(**options), resume)
    run.fit(monitor, checkpoint)
    return run.model
