"""Training a classifier or word vectors, from the data to the model. Every front end comes here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fasttext_engine.analysis.evaluation import Evaluation, evaluate
from fasttext_engine.api.arguments import opening_files
from fasttext_engine.api.data import Data, read
from fasttext_engine.api.model import Model
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.label_checks import checked_labels
from fasttext_engine.text.label_spellings import spelled_as
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.origin import LoadedCorpus
from fasttext_engine.text.readers.accounting import RowCounts
from fasttext_engine.workflows.autotune import MOVES, Goal, autotune
from fasttext_engine.workflows.compile_ahead import plan_compiling
from fasttext_engine.workflows.estimate import pooled
from fasttext_engine.workflows.held_out import HeldOut
from fasttext_engine.workflows.profile import Profile
from fasttext_engine.workflows.quantize import quantize_for_shipping
from fasttext_engine.workflows.quantizing_cost import QuantizingCost, cost_between
from fasttext_engine.workflows.recipe import Recipe
from fasttext_engine.workflows.teaching import ENGLISH_TEACHER
from fasttext_engine.workflows.training import Outcome, TrainingRun

__all__ = ["ENGLISH_TEACHER", "Outcome", "Trained", "Training", "TrainingPlan", "tune"]

MOSTLY_ONE_LABEL = 0.9  # lines for each label that they carry


@dataclass(frozen=True, slots=True)
class TrainingPlan:
    """What is known once the data has been read, before anything is learned."""

    data: str  # its name
    profile: Profile
    recipe: Recipe
    notices: tuple[str, ...]
    held_out: HeldOut | None  # the lines that the run is scored on
    rows: RowCounts  # how many were read, and how many skipped for each reason

    @property
    def has_meaningful_f1(self) -> bool:
        """One answer cannot recall several labels, so F1 says little about multi-label lines."""
        if self.held_out is None:
            return False
        corpus, lines = self.held_out.corpus, self.held_out.lines
        labels = corpus.sum_in_lines(corpus.is_label(self.recipe.settings.label))[lines].sum()
        return bool(len(lines) >= MOSTLY_ONE_LABEL * labels)


@dataclass(frozen=True, slots=True)
class Trained:
    model: Model
    outcome: Outcome
    # The weights that the held-out scores describe, if the model has since learned those lines.
    held_out_model: Model | None
    evaluation: Evaluation | None  # the answers behind the outcome's scores
    fold_models: tuple[tuple[Ints, Model], ...]  # further folds' lines, and the model of each
    suggested_teacher: str | None  # for small data


def _read_examples(
    data: Data,
    prefix: str,
    monitor: Monitor | None,
    as_fasttext: bool,
    parent: FastTextModel | None,
) -> LoadedCorpus:
    """Read the lines to learn from, with labels checked. `parent` is a model that is resumed."""

    def adjust(corpus: LoadedCorpus) -> LoadedCorpus:
        if parent is not None:
            corpus = spelled_as(corpus, prefix, parent.dictionary.labels, as_fasttext=as_fasttext)
        return checked_labels(corpus, prefix, as_fasttext=as_fasttext)

    columns = () if parent is None else parent.facts.text_columns
    return read(data, prefix, True, monitor, text_columns=columns, adjust=adjust)


def _read_validation(
    data: Data, examples: LoadedCorpus, prefix: str, monitor: Monitor | None, as_fasttext: bool
) -> LoadedCorpus:
    """Read the lines to score on from the same columns, with their labels spelled the same."""
    known = examples.label_counts(prefix)

    def adjust(corpus: LoadedCorpus) -> LoadedCorpus:
        return spelled_as(corpus, prefix, known, as_fasttext=as_fasttext)

    columns = examples.origin.text_columns
    return read(data, prefix, True, monitor, text_columns=columns, adjust=adjust)


def _with_text_columns(model: FastTextModel, text_columns: tuple[str, ...]) -> FastTextModel:
    return replace(model, facts=replace(model.facts, text_columns=text_columns))


class Training:
    """Making one reads the data and makes the `plan`. `run` then does the learning."""

    def __init__(
        self,
        data: Data,
        changes: Mapping[str, Any],
        *,
        automatic: bool = True,
        valid: Data | None = None,
        unlabelled: Data | None = None,
        resume: Model | PathLike | None = None,
        precision: float | None = None,
        line_weights: Floats | None = None,
        monitor: Monitor | None = None,
    ) -> None:
        """`changes` are Settings fields. Unless `automatic`, the rest are fastText's defaults."""
        if resume is not None and not isinstance(resume, Model):
            resume = Model(resume)
        parent = None if resume is None else resume.core
        inherited = Settings() if parent is None else parent.settings
        prefix = changes.get("label", inherited.label)
        labelled = changes.get("model", inherited.model) == "supervised"
        if labelled:
            plan_compiling()
            corpus = _read_examples(data, prefix, monitor, not automatic, parent)
        else:
            corpus = read(data, prefix, False, monitor)
        validation, notices = None, []
        if valid is not None:
            validation = _read_validation(valid, corpus, prefix, monitor, not automatic)
            notices = validation.origin.all_notices()
        extra = None
        if unlabelled is not None:
            extra = read(
                unlabelled, prefix, False, monitor, text_columns=corpus.origin.text_columns
            )
            notices += extra.origin.all_notices()
        if monitor is not None:
            monitor.report(Progress("preparing", 0.0))
        with opening_files():  # such as the pretrained vectors
            run = TrainingRun(
                corpus,
                changes,
                valid=validation,
                unlabelled=extra,
                automatic=automatic,
                resume=parent,
                precision=precision,
                line_weights=line_weights,
            )
        self._run = run
        self.plan = TrainingPlan(
            data=corpus.name,
            profile=run.profile,
            recipe=run.recipe,
            notices=(*run.notices, *notices),
            held_out=run.held_out,
            rows=run.rows,
        )
        self._text_columns = corpus.origin.text_columns
        if parent is not None and corpus.origin.columns is None:
            self._text_columns = parent.facts.text_columns

    @cached_property
    def model(self) -> Model:
        """Other threads may use it while it learns, from the first "training" report on."""
        assert self._run.model is not None
        model = Model(self._run.model, self._run.recipe)
        model.is_learning = True
        return model

    def run(self, monitor: Monitor | None = None, *, keep_held_out: bool = False) -> Trained:
        """Train on this thread. `keep_held_out` may cost a copy of the weights."""
        with opening_files():
            outcome = self._run.train(monitor, keep_held_out=keep_held_out)
        self.model.outcome = outcome
        self.model.replace_core(_with_text_columns(self.model.core, self._text_columns))
        earlier, held_out_model = self._run.held_out_model, None
        if earlier is not None and earlier is not self._run.model:
            held_out_model = Model(earlier)
        return Trained(
            model=self.model,
            outcome=outcome,
            held_out_model=held_out_model,
            evaluation=self._run.evaluation,
            fold_models=tuple((lines, Model(core)) for lines, core in self._run.fold_models),
            suggested_teacher=self._run.suggested_teacher(outcome),
        )

    def quantized(self, monitor: Monitor) -> Model:
        """Return a small copy of the trained model, with the rows that its data uses most."""
        return Model(quantize_for_shipping(self.model.core, self._run.learned, monitor))

    def score_quantized(
        self, trained: Trained, small: Model, precision: float | None, monitor: Monitor
    ) -> tuple[Outcome, QuantizingCost | None]:
        """Return the outcome with the threshold for `small`, and what quantizing cost.

        Each fold's model is quantized in the same way, so the run must have kept them.
        """
        held_out, outcome = self.plan.held_out, trained.outcome
        if held_out is None or trained.evaluation is None:
            return outcome, None
        evaluations = []
        for lines, model in ((held_out.lines, trained.held_out_model), *trained.fold_models):
            core = small.core
            if model is not None:
                core = quantize_for_shipping(model.core, self._run.learned, monitor)
            evaluations.append(evaluate(Predictor(core), held_out.corpus, lines))
        after = pooled(evaluations)
        cutoff = None if precision is None else after.cutoff_for(precision)
        outcome = replace(outcome, threshold=None, coverage=None)
        if cutoff is not None:
            outcome = replace(outcome, threshold=cutoff.threshold, coverage=cutoff.kept)
        return outcome, cost_between(trained.evaluation, after, "held-out line")


@dataclass(frozen=True, slots=True)
class TuningResult:
    model: Model
    score: float
    trials: int
    best_settings: dict[str, Any]  # the changes that train the same model again
    notices: tuple[str, ...]


def tune(
    data: Data,
    validation: Data,
    changes: Mapping[str, Any],
    *,
    resume: Model | PathLike | None = None,
    monitor: Monitor | None = None,
    **goal: Any,
) -> TuningResult:
    """Autotune a classifier, leaving the settings in `changes` alone. `goal` has Goal's fields."""
    if resume is not None:
        raise InputError("Autotune cannot resume a model.")
    prefix = changes.get("label", PREFIX)
    corpus = _read_examples(data, prefix, monitor, as_fasttext=True, parent=None)
    valid = _read_validation(validation, corpus, prefix, monitor, as_fasttext=True)
    tuned = autotune(corpus, valid, Goal(**goal), changes, monitor)
    searched = ("optimizer", "loss", *MOVES, "minn")
    return TuningResult(
        model=Model(_with_text_columns(tuned.model, corpus.origin.text_columns)),
        score=tuned.score,
        trials=tuned.trials,
        best_settings={name: getattr(tuned.model.settings, name) for name in searched},
        notices=(*tuned.notices, *valid.origin.all_notices()),
    )
