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
from fasttext_engine.workflows.held_out import HeldOut, HeldOutScorer, hold_out_lines
from fasttext_engine.workflows.notices import data_notices, refuse_unusable
from fasttext_engine.workflows.profile import profile_of
from fasttext_engine.workflows.recipe import Recipe, choose_recipe
from fasttext_engine.workflows.stopping import EarlyStopping

WORTH_REFITTING = 0.002  # the share of the lines held out; the app copies the model to refit it
REFIT_EPOCHS = 0.25  # of the run's
REFIT_RATE = 0.25
REFIT_OTHERS = 10  # other lines for each held-out one, so that they are not forgotten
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
            self.recipe = choose_recipe(self.profile, changes, resume is not None)
        else:
            self.recipe = Recipe(plain.with_changes(**changes), ())
        self.settings = self.recipe.settings
        self._watchful = self.automatic and "epoch" not in changes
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

    def _lines(self) -> Ints | None:
        """Return those to learn from, or None for all. They are not kept, to spare memory."""
        if self.held_out is None or self.held_out.is_separate_file:
            return None
        return self.held_out.others(self.settings.label)

    def train(self, monitor: Monitor | None = None, *, keep_held_out: bool = False) -> Outcome:
        """Train `model`. With `keep_held_out`, also keep `held_out_model`, which may be a copy."""
        monitor, settings, held_out = monitor or Monitor(), self.settings, self.held_out
        began, compiled = monitor.clock(), seconds_compiling()

        def seconds() -> float:
            return max(monitor.clock() - began - (seconds_compiling() - compiled), 1e-3)

        trainer = Trainer(self._labelled, settings, self._lines(), self.resume)
        self.model = self.held_out_model = trainer.model
        if held_out is None:
            loss = trainer.run(monitor)
            notices = () if monitor.stopped else self._far_from_trained(trainer, loss)
            return Outcome(
                seconds=seconds(),
                epochs=trainer.epochs_done,
                loss=loss,
                precision=None,
                macro_f1=None,
                notices=notices,
                threads=trainer.threads,
            )
        predictor = Predictor(trainer.model)
        stopper = EarlyStopping(
            trainer, HeldOutScorer(predictor, trainer.head, held_out), self._watchful
        )
        loss = trainer.run(monitor, check=stopper.check, checks_an_epoch=stopper.checks_an_epoch)
        epochs, notices = stopper.conclude()
        scores = score(predictor, held_out.corpus.select(held_out.lines))
        is_much = len(held_out.lines) > WORTH_REFITTING * self.profile.lines
        if is_much and not held_out.is_separate_file and not monitor.stopped:
            self.held_out_model = trainer.model.snapshot() if keep_held_out else None
            self._refit(trainer, held_out, epochs, monitor)
        notices += self._rare_labels(scores.gold, scores.hits, trainer.model)
        return Outcome(
            seconds=seconds(),
            epochs=epochs,
            loss=loss,
            precision=scores.precision,
            macro_f1=scores.macro_f1,
            notices=notices,
            threads=trainer.threads,
        )

    def _refit(self, trainer: Trainer, held_out: HeldOut, epochs: float, monitor: Monitor) -> None:
        """Let the model learn from the held-out lines too, among others."""
        held, others = held_out.lines, held_out.others(self.settings.label)
        size = min(REFIT_OTHERS * len(held), len(others))
        others = np.random.default_rng(self.settings.seed).choice(others, size, replace=False)
        repeats = max(min(round(epochs / 5), 4), 1)
        trainer.use_lines(np.concatenate([others, np.tile(held, repeats)]))
        passes = math.ceil(epochs * REFIT_EPOCHS)
        trainer.run(monitor, epochs=passes, rate=self.settings.lr * REFIT_RATE, stage="refitting")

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
