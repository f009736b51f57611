"""Estimating how a run's model will do on new lines like its own.

It comes from the held-out lines and, for a small file, from further folds of cross-validation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fasttext_engine.analysis.evaluation import Evaluation, evaluate
from fasttext_engine.analysis.scores import find_hits, gold_labels, unanswered
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.threads import map_in_order, usable_cores
from fasttext_engine.fasttext.predictor import Predictions, Predictor
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.workflows.calibration import HeldOutScorer
from fasttext_engine.workflows.held_out import HeldOut

CURVE_SHARES = (0.25, 0.5)  # of the lines; the estimate itself is the score with all of them
MOST_CURVE_LINES = 5000


@dataclass(frozen=True, slots=True)
class Fold:
    held_out: HeldOut
    trainer: Trainer  # whose model has not seen those lines

    def scorer(self) -> HeldOutScorer:
        return HeldOutScorer(self.trainer, self.held_out, calibrated=True)


def train_further_folds(first: Fold, epochs: int, monitor: Monitor) -> list[Fold]:
    """Return none if the run is stopped meanwhile."""
    jobs = [(lines, 1.0) for lines in first.held_out.further_folds]
    return _train_folds(first, jobs, epochs, monitor, "cross-validating")


def evaluate_folds(folds: list[Fold], k: int) -> Evaluation:
    return pooled(
        [
            evaluate(Predictor(fold.trainer.model), fold.held_out.corpus, fold.held_out.lines, k)
            for fold in folds
        ]
    )


def pooled(folds: Sequence[Evaluation]) -> Evaluation:
    """Join evaluations of different lines of one corpus, by models with the same labels."""
    first, lines = folds[0], np.concatenate([fold.lines for fold in folds])
    if len(folds) == 1:
        return first
    order = np.argsort(lines)
    part, predictor = first.corpus.select(lines[order]), Predictor(first.model)
    answers = Predictions(
        np.concatenate([fold.answers.ids for fold in folds])[order],
        np.concatenate([fold.answers.probabilities for fold in folds])[order],
    )
    gold = gold_labels(predictor, part)
    blank = replace(unanswered(predictor, part, gold), cross_validated=True)
    hits = find_hits(answers, gold)
    return replace(first, lines=lines[order], gold=gold, answers=answers, hits=hits, blank=blank)


def learning_curve(first: Fold, epochs: int, monitor: Monitor) -> tuple[float, ...]:
    """Return the precision at 1 with each of CURVE_SHARES of the lines, on a small file's folds."""
    held_out, prefix = first.held_out, first.trainer.settings.label
    if held_out.is_separate_file or len(held_out.corpus.labelled_lines(prefix)) > MOST_CURVE_LINES:
        return ()
    precisions = []
    for share in CURVE_SHARES:
        jobs = [(lines, share) for lines in (held_out.lines, *held_out.further_folds)]
        folds = _train_folds(first, jobs, epochs, monitor, "trying fewer lines")
        if not folds:
            return ()
        precisions.append(evaluate_folds(folds, 1).scores().precision)
    return tuple(precisions)


def _train_folds(
    first: Fold, jobs: list[tuple[Ints, float]], epochs: int, monitor: Monitor, stage: str
) -> list[Fold]:
    """Each job is the lines to leave out, and the share of the others to learn."""
    settings, folds = first.trainer.settings, []

    def train(job: tuple[Ints, float]) -> Fold:
        held_out = HeldOut(first.held_out.corpus, job[0], is_separate_file=False)
        lines = np.random.default_rng(0).permutation(held_out.others(settings.label))
        lines = np.sort(lines[: max(round(job[1] * len(lines)), 1)])
        trainer = first.trainer.restarted(lines, epoch=epochs, thread=1)
        trainer.run()
        return Fold(held_out, trainer)

    step = settings.thread or usable_cores()
    for start in range(0, len(jobs), step):  # reports come from this thread, and between models
        monitor.report(Progress(stage, start / len(jobs)))
        if monitor.stopped:
            return []
        folds += map_in_order(train, jobs[start : start + step], step)
    return folds
