"""A whole training run: settings, held-out lines, when to stop, and what to tell the user."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttext_engine.analysis.scores import score
from fasttext_engine.compute.activity import seconds_compiling
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.formats.vec_format import vec_width
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.initial import INHERITED_SETTINGS
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.workflows.calibration import HeldOutScorer
from fasttext_engine.workflows.held_out import HeldOut, hold_out_lines
from fasttext_engine.workflows.notices import data_notices, refuse_unusable
from fasttext_engine.workflows.profile import profile_of
from fasttext_engine.workflows.rate_search import choose_rate
from fasttext_engine.workflows.recipe import MOST_COLUMNS, Recipe, choose_recipe
from fasttext_engine.workflows.stopping import EarlyStopping

WORTH_REFITTING = 0.03  # the share of the lines held out; refitting doubles the time
FAR_FROM_TRAINED = 0.6  # the final loss, as a share of that of guessing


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
        resume: FastTextModel | None = None,
    ) -> None:
        """`changes` are Settings fields. Unless `automatic`, the rest are fastText's defaults."""
        changes = _with_inherited(dict(changes or {}), resume)
        plain = Settings.defaults(changes.get("model", "supervised"))
        self.corpus, self.resume, self.automatic = corpus, resume, automatic and plain.supervised
        if self.automatic and changes.get("pretrained_vectors"):
            changes.setdefault("dim", vec_width(changes["pretrained_vectors"]))
        prefix = replace(plain, label=changes.get("label", plain.label))
        # fastText counts the words of unlabelled lines, so there a title changes the model.
        self._labelled = corpus
        if self.automatic and corpus.is_label(prefix.label).any():
            self._labelled = corpus.counting_labelled(prefix.label)
        self.profile = profile_of(self._labelled, prefix.label)
        refuse_unusable(self._labelled, self.profile, prefix)
        if self.automatic:
            if resume is not None:
                changes = _resumed_recipe(changes, resume, corpus)
            self.recipe = choose_recipe(self.profile, changes, resume is not None)
        else:
            self.recipe = Recipe(plain.with_changes(**changes), ())
        self.settings = self.recipe.settings
        self._watchful = self.automatic and "epoch" not in changes
        self._chooses_rate = (
            self.automatic and self.settings.optimizer == "scaled" and "lr" not in changes
        )
        self.notices = tuple(data_notices(corpus, self.profile, self.settings))
        self.held_out = self._hold_out(valid)
        self.model: FastTextModel | None = None
        # The model before it learned from the held-out lines: the one that their scores describe.
        self.held_out_model: FastTextModel | None = None

    def _hold_out(self, valid: Corpus | None) -> HeldOut | None:
        settings = self.settings
        if valid is not None:
            if not settings.supervised:
                raise InputError("A validation file applies to classifiers only.")
            return HeldOut(valid, valid.labelled_lines(settings.label), True)
        if not (self.automatic or settings.patience):
            return None
        held = hold_out_lines(self.corpus, settings.label, settings.seed)
        return HeldOut(self.corpus, held, False) if len(held) else None

    def new_trainer(self, monitor: Monitor) -> Trainer:
        """Return a trainer for the lines that are not held out, at the rate that suits them."""
        held_out, lines = self.held_out, None
        if held_out is not None and not held_out.is_separate_file:
            lines = held_out.others(self.settings.label)
        trainer = Trainer(self._labelled, self.settings, lines, self.resume)
        if held_out is None or not self._chooses_rate:
            return trainer
        trial_lines = self.corpus.labelled_lines(self.settings.label) if lines is None else lines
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
        trainer = self.new_trainer(monitor)
        self.model = self.held_out_model = trainer.model
        precision = macro_f1 = None
        if held_out is None:
            loss, epochs = trainer.run(monitor), trainer.epochs_done
            notices = () if monitor.stopped else self._far_from_trained(trainer, loss)
        else:
            scorer = HeldOutScorer(trainer, held_out, calibrated=self.automatic)
            stopping = EarlyStopping(trainer, scorer, self._watchful)
            loss = trainer.run(
                monitor, check=stopping.check, checks_an_epoch=stopping.checks_an_epoch
            )
            epochs, notices = stopping.conclude()
            scale = scorer.calibrate() if self.automatic else 1.0
            scores = score(Predictor(trainer.model), held_out.corpus.select(held_out.lines))
            precision, macro_f1 = scores.precision, scores.macro_f1
            notices += self._rare_labels(scores.gold, scores.hits, trainer.model)
            is_much = len(held_out.lines) > WORTH_REFITTING * self.profile.lines
            if is_much and not held_out.is_separate_file and not monitor.stopped:
                self._refit(trainer, math.ceil(epochs), scale, monitor, keep_held_out)
        seconds = max(monitor.clock() - began - (seconds_compiling() - compiled), 1e-3)
        return Outcome(
            seconds=seconds,
            epochs=epochs,
            loss=loss,
            precision=precision,
            macro_f1=macro_f1,
            notices=notices,
            threads=trainer.threads,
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

    def _far_from_trained(self, trainer: Trainer, loss: float) -> tuple[str, ...]:
        if self.automatic or not self.settings.supervised or self.settings.loss == "ns":
            return ()
        shares = trainer.model.target_counts / trainer.model.target_counts.sum()
        guessing = float(-shares @ np.log(shares))
        if self.settings.loss == "ova":
            shares = np.minimum(trainer.model.target_counts / self.profile.lines, 1 - 1e-9)
            guessing = float(-shares @ np.log(shares) - (1 - shares) @ np.log1p(-shares))
        if not loss > FAR_FROM_TRAINED * guessing > 0:
            return ()
        return (
            f"The model is far from trained: its loss is {loss:.2f}, and guessing gives "
            f"{guessing:.2f}. `fasttext-explore train` chooses settings that suit the data.",
        )

    def _rare_labels(self, gold: Ints, hits: Ints, model: FastTextModel) -> tuple[str, ...]:
        missed = np.flatnonzero((gold >= 4) & (hits * 5 < gold) & (gold * 10 < gold.max()))
        if self.settings.balance or len(missed) == 0 or len(gold) > 20:
            return ()
        names = ", ".join(model.label_names[label] for label in missed[:3])
        return (f"Rare labels are mostly missed ({names}). --balance gives them more weight.",)


def _resumed_recipe(
    changes: dict[str, Any], resume: FastTextModel, corpus: Corpus
) -> dict[str, Any]:
    """The scaled optimizer can carry on only from its own models. It widens them for new labels."""
    if resume.known_settings.get("optimizer") != "scaled":
        return {"optimizer": "adagrad"} | changes
    is_label = corpus.is_label(resume.settings.label) & (corpus.counts > 0)
    new_labels = np.count_nonzero(is_label & (resume.dictionary.label_ids(corpus.types) < 0))
    labels = resume.dictionary.n_labels + int(new_labels)
    if labels > resume.settings.dim >= resume.dictionary.n_labels:
        return changes | {"dim": max(min(labels, MOST_COLUMNS), resume.settings.dim)}
    return changes


def _with_inherited(changes: dict[str, Any], resume: FastTextModel | None) -> dict[str, Any]:
    if resume is None:
        return changes
    if resume.is_quantized:
        raise InputError("A quantized model cannot be resumed. Resume the .bin that it came from.")
    if changes.get("pretrained_vectors"):
        raise InputError("A resumed model has its own vectors, so pretrainedVectors cannot apply.")
    inherited = {name: getattr(resume.settings, name) for name in INHERITED_SETTINGS}
    for name, value in inherited.items():
        if changes.get(name, value) != value:
            raise InputError(f"The resumed model has {name} {value}, which cannot change.")
    return changes | inherited
