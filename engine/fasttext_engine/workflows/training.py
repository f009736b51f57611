"""A whole training run: settings, held-out lines, when to stop, and what to tell the user."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from fasttext_engine.analysis.evaluation import Evaluation
from fasttext_engine.analysis.intervals import interval, require_precision
from fasttext_engine.compute.activity import seconds_compiling
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.formats.vec_format import vec_width
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.teaching.student import StudentTrainer
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.origin import LoadedCorpus
from fasttext_engine.text.readers.accounting import RowCounts
from fasttext_engine.workflows import resuming
from fasttext_engine.workflows.calibration import HeldOutScorer, calibrate
from fasttext_engine.workflows.estimate import (
    Fold,
    evaluate_folds,
    learning_curve,
    train_further_folds,
)
from fasttext_engine.workflows.held_out import HeldOut, hold_out
from fasttext_engine.workflows.notices import data_notices, refuse_unusable
from fasttext_engine.workflows.outcome_notices import (
    baseline_losses,
    missed_label_notices,
    undertraining_notices,
)
from fasttext_engine.workflows.profile import profile_of
from fasttext_engine.workflows.rate_search import choose_rate
from fasttext_engine.workflows.recipe import Recipe, choose_recipe
from fasttext_engine.workflows.stopping import EarlyStopping
from fasttext_engine.workflows.teaching import (
    ENGLISH_TEACHER,
    Teaching,
    one_blas_thread,
    require_teachable,
    suggest_teacher,
)

WORTH_REFITTING = 0.03  # the share of the lines held out; refitting doubles the time
MOST_ANSWERS = 5  # for each line, that the app can ask about
DIVERGED = 2.0  # the final loss, as a multiple of an untrained model's


@dataclass(frozen=True, slots=True)
class Outcome:
    """The held-out figures are None if no lines were held out."""

    seconds: float  # without pauses and compiling
    epochs: float  # that the model learned for; fewer than planned if it stopped early
    loss: float  # on training lines, with any dropout
    precision: float | None  # at 1
    macro_f1: float | None
    notices: tuple[str, ...]
    threads: int
    scored_lines: int = 0
    folds: int = 0  # more than one if it was cross-validated
    learning_curve: tuple[float, ...] = ()  # the precision with a quarter and half of the lines
    threshold: float | None = None  # for the precision that was asked for, if any gives it
    coverage: float | None = None  # the share of the lines that the threshold answers

    def __setstate__(self, state: list[Any]) -> None:
        """Pickles hold the values in order, so a new field goes last and takes its default."""
        Outcome.__init__(self, *state)

    def __post_init__(self) -> None:
        object.__setattr__(self, "learning_curve", tuple(self.learning_curve))  # JSON gives a list

    @property
    def precision_interval(self) -> tuple[float, float] | None:
        """The 95% interval of the precision on new lines like these."""
        if self.precision is None:
            return None
        return interval(self.precision, self.scored_lines, cross_validated=self.folds > 1)


class TrainingRun:
    """Making one is quick and only plans; `train` does the work, on the thread that calls it.

    Other threads may predict with `model` from the first progress report on.
    """

    def __init__(
        self,
        corpus: Corpus,
        changes: Mapping[str, Any] | None = None,
        *,
        valid: Corpus | None = None,
        automatic: bool = True,
        unlabelled: Corpus | None = None,  # further lines for a teacher to label
        resume: FastTextModel | None = None,
        precision: float | None = None,
        line_weights: Floats | None = None,  # as `Trainer` takes them
    ) -> None:
        """`changes` are Settings fields. Unless `automatic`, the rest are fastText's defaults.

        With a `precision`, the outcome has the threshold that gives it.
        """
        changes = dict(changes or {})
        if resume is not None:
            changes = resuming.with_inherited(changes, resume)
        if precision is not None:
            require_precision(precision)
        self._wanted_precision, self._line_weights = precision, line_weights
        plain = Settings.defaults(changes.get("model", "supervised"))
        self.corpus, self.resume, self.automatic = corpus, resume, automatic and plain.supervised
        if self.automatic and changes.get("pretrained_vectors"):
            changes.setdefault("dim", vec_width(changes["pretrained_vectors"]))
        prefix = changes.get("label", plain.label)
        with_prefix = replace(plain, label=prefix)
        # fastText counts the words of unlabelled lines, so there a title changes the model.
        self._labelled = corpus
        if self.automatic and corpus.is_label(prefix).any():
            self._labelled = corpus.counting_labelled(prefix)
        self.profile = profile_of(self._labelled, prefix)
        refuse_unusable(self._labelled, self.profile, with_prefix)
        self.learned = corpus  # with a teacher, the lines that the student learns
        self._teaching: Teaching | None = None
        if changes.get("teacher"):
            self.recipe = self._plan_teaching(changes, unlabelled, valid, prefix)
        elif unlabelled is not None:
            raise InputError(f"Unlabelled lines need a teacher, such as {ENGLISH_TEACHER}.")
        elif self.automatic:
            if resume is not None:
                changes = resuming.for_recipe(changes, resume, corpus)
            self.recipe = choose_recipe(self.profile, changes, resume is not None)
        else:
            self.recipe = Recipe(plain.with_changes(**changes), ())
        self.settings = self.recipe.settings
        self._stops_overfitting = self.automatic and "epoch" not in changes
        self._chooses_rate = (
            self.automatic and self.settings.optimizer == "scaled" and "lr" not in changes
        )
        self.notices = tuple(data_notices(self.corpus, self.profile, self.settings))
        self.held_out = self._hold_out(valid)
        if resume is not None and self.automatic:
            self._labelled = resuming.with_replay(self._labelled, resume, self.settings.seed)
            if valid is None:
                self.notices += (resuming.NO_SCORE,)
        # Each held-out line's answer, from a model that had not learned it.
        self.evaluation: Evaluation | None = None
        self.fold_models: list[tuple[Ints, FastTextModel]] = []  # those of the further folds
        self.model: FastTextModel | None = None
        # The model before it learned from the held-out lines: the one that their scores describe.
        self.held_out_model: FastTextModel | None = None

    @property
    def rows(self) -> RowCounts:
        """How many were read, and how many are skipped for each reason."""
        if isinstance(self.corpus, LoadedCorpus):
            return self.corpus.origin.counts
        return RowCounts(len(self.corpus))

    def suggested_teacher(self, outcome: Outcome) -> str | None:
        is_new = self.automatic and self.resume is None
        return suggest_teacher(self.settings, self.profile, outcome.precision) if is_new else None

    def _plan_teaching(
        self, changes: dict[str, Any], unlabelled: Corpus | None, valid: Corpus | None, prefix: str
    ) -> Recipe:
        """Choose the lines that the teacher labels, and the recipe for its student."""
        if not self.automatic or self.resume is not None:
            raise InputError("A teacher applies only to a new model from `train`.")
        teaching = Teaching(changes["teacher"], self.corpus, unlabelled, valid, prefix)
        recipe = choose_recipe(teaching.profile, changes)
        require_teachable(recipe.settings, self.profile)
        self._teaching, self.learned = teaching, teaching.corpus
        if isinstance(self.corpus, LoadedCorpus):
            self.corpus = self.corpus.skipping_only(teaching.unused)
        return replace(recipe, decisions=(*recipe.decisions, teaching.decision))

    def _hold_out(self, valid: Corpus | None) -> HeldOut | None:
        settings = self.settings
        if valid is not None:
            if not settings.supervised:
                raise InputError("A validation file applies to classifiers only.")
            return HeldOut(valid, valid.labelled_lines(settings.label), True)
        if self.resume is not None and settings.patience:
            raise InputError("A resumed model may know these lines, so patience needs --valid.")
        if self.resume is not None or not (self.automatic or settings.patience):
            return None
        held_out = hold_out(self.corpus, settings.label)
        if held_out is None or self.automatic:
            return held_out
        return replace(held_out, further_folds=())

    def new_trainer(self, monitor: Monitor) -> Trainer:
        """Return a trainer for the lines that are not held out, at the rate that suits them."""
        held_out, lines = self.held_out, None
        if held_out is not None and not held_out.is_separate_file:
            lines = held_out.others(self.settings.label)
        if self._teaching is None:
            trainer = Trainer(
                self._labelled, self.settings, lines, self.resume, line_weights=self._line_weights
            )
        else:
            lessons = self._teaching.lessons(self.settings.thread, monitor)
            trainer = StudentTrainer(lessons, self.settings, lines, self._line_weights)
        if held_out is None or not self._chooses_rate:
            return trainer
        trial_lines = self._labelled.labelled_lines(self.settings.label) if lines is None else lines
        rate = choose_rate(trainer, trial_lines, held_out, monitor)
        if rate == self.settings.lr:
            return trainer
        self.settings = replace(self.settings, lr=rate)
        self.recipe = replace(self.recipe, settings=self.settings)
        return trainer.restarted(lines, lr=rate)

    def train(self, monitor: Monitor | None = None, *, keep_held_out: bool = False) -> Outcome:
        """Train `model`. With `keep_held_out`, also keep `held_out_model`, which may be a copy."""
        monitor, held_out = monitor or Monitor(), self.held_out
        began, compiled = monitor.clock(), seconds_compiling()
        with nullcontext() if self._teaching is None else one_blas_thread():
            trainer = self.new_trainer(monitor)
            self.model = self.held_out_model = trainer.model
            if held_out is None:
                outcome = self._train_unscored(trainer, monitor)
            else:
                outcome = self._train_scored(Fold(held_out, trainer), monitor, keep_held_out)
        seconds = monitor.clock() - began - (seconds_compiling() - compiled)
        return replace(outcome, seconds=max(seconds, 1e-3))

    def _train_unscored(self, trainer: Trainer, monitor: Monitor) -> Outcome:
        loss = trainer.run(monitor)
        return Outcome(
            seconds=0.0,
            epochs=trainer.epochs_done,
            loss=loss,
            precision=None,
            macro_f1=None,
            notices=() if monitor.stopped else self._loss_notices(trainer, loss),
            threads=trainer.threads,
        )

    def _train_scored(self, first: Fold, monitor: Monitor, keep_held_out: bool) -> Outcome:
        trainer, held_out = first.trainer, first.held_out
        scorer = HeldOutScorer(trainer, held_out, calibrated=self.automatic)
        stopping = EarlyStopping(trainer, scorer, self._stops_overfitting)
        loss = trainer.run(monitor, check=stopping.check, checks_an_epoch=stopping.checks_an_epoch)
        epochs, notices = stopping.conclude()
        if not monitor.stopped:
            notices += self._loss_notices(trainer, loss)
        further = train_further_folds(first, math.ceil(epochs), monitor)
        scale = calibrate([scorer, *(fold.scorer() for fold in further)]) if self.automatic else 1.0
        self.evaluation = evaluate_folds([first, *further], MOST_ANSWERS if keep_held_out else 1)
        if keep_held_out:
            self.fold_models = [(fold.held_out.lines, fold.trainer.model) for fold in further]
        scores, wanted = self.evaluation.scores(), self._wanted_precision
        cutoff = None if wanted is None else self.evaluation.cutoff_for(wanted)
        is_worth_refitting = len(held_out.lines) > WORTH_REFITTING * self.profile.lines
        if is_worth_refitting and not held_out.is_separate_file and not monitor.stopped:
            self._refit(trainer, math.ceil(epochs), scale, monitor, keep_held_out)
        curve: tuple[float, ...] = ()
        if self.automatic and self._teaching is None:
            curve = learning_curve(first, math.ceil(epochs), monitor)
        return Outcome(
            seconds=0.0,
            epochs=epochs,
            loss=loss,
            precision=scores.precision,
            macro_f1=scores.macro_f1,
            notices=notices + missed_label_notices(trainer.model, scores),
            threads=trainer.threads,
            scored_lines=scores.lines,
            folds=1 + len(further),
            learning_curve=curve,
            threshold=cutoff.threshold if cutoff else None,
            coverage=cutoff.kept if cutoff else None,
        )

    def _refit(
        self, trainer: Trainer, epochs: int, scale: float, monitor: Monitor, keep_held_out: bool
    ) -> None:
        """Train again on every line. The model changes in place, and only if that is finished."""
        whole = trainer.restarted(None, epoch=epochs)
        whole.run(monitor, stage="refitting")
        if monitor.stopped:
            return
        whole.scale_logits(scale)
        self.held_out_model = trainer.model.snapshot() if keep_held_out else None
        trainer.load_weights(whole.weights())

    def _loss_notices(self, trainer: Trainer, loss: float) -> tuple[str, ...]:
        """Stop a new model that has diverged, and say if fastText's defaults fell short."""
        if (losses := baseline_losses(trainer.model, self.profile.lines)) is None:
            return ()
        if loss > DIVERGED * losses.untrained > 0 and self.resume is None:
            trainer.diverged(1.0)
        return () if self.automatic else undertraining_notices(loss, losses)
