"""What quantizing cost: the same labelled lines, answered before and after."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fasttext_engine.analysis.data import spread
from fasttext_engine.analysis.evaluation import Evaluation, evaluate
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import counted
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.workflows.calibration import HeldOutScorer, calibrate
from fasttext_engine.workflows.held_out import hold_out

THRESHOLDS = (0.5, 0.9)
MOST_TOKENS = 2_000_000
MOST_TOKENS_TO_RETRAIN = 10_000_000


@dataclass(frozen=True, slots=True)
class AtThreshold:
    threshold: float
    precision: float | None  # None if no line is answered
    coverage: float


@dataclass(frozen=True, slots=True)
class Quality:
    precision: float  # at 1
    thresholds: tuple[AtThreshold, ...]


@dataclass(frozen=True, slots=True)
class QuantizingCost:
    lines: int
    kind: str  # of line: "held-out line", "training line", or just "line"
    data: str
    before: Quality
    after: Quality
    changed: float  # the share of the lines whose first label is now another

    def describe(self) -> list[str]:
        """The first line is the gist."""
        before, after = self.before, self.after
        told = [
            f"Quantizing took precision at 1 from {before.precision:.1%} to {after.precision:.1%} "
            f"on {counted(self.lines, self.kind)} of {self.data}, "
            f"and changed {self.changed:.1%} of the answers."
        ]
        for old, new in zip(before.thresholds, after.thresholds, strict=True):
            if old.coverage or new.coverage:
                told.append(
                    f"At threshold {old.threshold}: precision from {_percent(old.precision)} to "
                    f"{_percent(new.precision)}, lines answered from {old.coverage:.1%} to "
                    f"{new.coverage:.1%}."
                )
        if self.kind == "training line":
            told.append("The model has learned those lines, so new ones may lose much more.")
        return told


def _percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.1%}"


def measure_cost(
    model: FastTextModel, small: FastTextModel, corpus: Corpus, lines: Ints | None, kind: str
) -> QuantizingCost | None:
    """Compare on `lines`, by default a sample of all. Return None if none has a known label."""
    if lines is None:
        is_known = model.dictionary.label_ids(corpus.types) >= 0
        lines = np.intersect1d(corpus.lines_with(is_known), spread(corpus, MOST_TOKENS))
    if len(lines) == 0:
        return None
    before, after = (evaluate(Predictor(each), corpus, lines) for each in (model, small))
    return cost_between(before, after, kind)


def cost_between(before: Evaluation, after: Evaluation, kind: str) -> QuantizingCost:
    """Compare two models' answers to the same lines."""
    return QuantizingCost(
        lines=len(before.lines),
        kind=kind,
        data=before.corpus.name,
        before=_quality(before),
        after=_quality(after),
        changed=float((before.answers.ids[:, 0] != after.answers.ids[:, 0]).mean()),
    )


def estimate_cost(
    model: FastTextModel,
    corpus: Corpus,
    shrink: Callable[[FastTextModel, Corpus], FastTextModel],
    monitor: Monitor,
) -> QuantizingCost | None:
    """Estimate the cost on new lines from the training data, on which it may look like a gain.

    A second model is trained with some lines held out, and is shrunk in the same way. Returns None
    if the model's run cannot be repeated, or the data is too small or too large for that.
    """
    prefix = model.settings.label
    is_repeatable = "lr" in model.known_settings and not model.facts.had_teacher
    if not is_repeatable or len(corpus.tokens) > MOST_TOKENS_TO_RETRAIN:
        return None
    if (held_out := hold_out(corpus, prefix)) is None:
        return None
    settings, others = replace(model.settings, **model.known_settings), held_out.others(prefix)
    trainer = Trainer(corpus, replace(settings, pretrained_vectors=""), others)
    trainer.run(monitor, stage="measuring the cost")
    if settings.optimizer == "scaled":
        calibrate([HeldOutScorer(trainer, held_out, calibrated=True)])
    second = replace(trainer.model, settings=model.settings, facts=model.facts)
    small = shrink(second, corpus.select(others))
    return measure_cost(second, small, corpus, held_out.lines, "held-out line")


def _quality(evaluation: Evaluation) -> Quality:
    cutoffs = (evaluation.cutoff(1, threshold) for threshold in THRESHOLDS)
    thresholds = tuple(
        AtThreshold(each.threshold, each.precision if each.answers else None, each.kept)
        for each in cutoffs
    )
    return Quality(evaluation.scores().precision, thresholds)
