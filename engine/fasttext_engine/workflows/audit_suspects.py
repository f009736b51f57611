"""Labels that are probably wrong, found by asking models that never saw the line."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fasttext_engine.analysis.scores import gold_labels
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus, LineLists
from fasttext_engine.text.labels import display_label
from fasttext_engine.text.origin import line_numbers
from fasttext_engine.workflows.calibration import HeldOutScorer, calibrate
from fasttext_engine.workflows.held_out import HeldOut, assign_folds
from fasttext_engine.workflows.profile import profile_of
from fasttext_engine.workflows.recipe import choose_recipe

FOLDS = 6
FOLDS_OF_A_LARGE_FILE = 2
LARGE_FILE = 2_000_000  # tokens
LABELS_TO_A_TOKEN = 50  # scoring this many labels costs about as much as learning one token
FEWEST_EXAMPLES = 4  # of a label, for the other lines to say anything about it
EPOCH_SHARE = 0.5  # of the recipe's; longer training learns the wrong labels too
RATE_SHARE = 0.5
LEAST_RATIO = 8.0
LEAST_PROBABILITY = 0.3  # of the suggested label
PROBABILITIES_AT_ONCE = 1 << 22


@dataclass(frozen=True, slots=True)
class Suspect:
    line: int  # from 1
    text: str
    labels: tuple[str, ...]
    probability: float  # of the likeliest of them
    suggested: str
    suggested_probability: float
    file_line: int  # as an editor shows it; `line` counts a table's rows of data


@dataclass(frozen=True, slots=True)
class CrossValidation:
    folds: int
    accuracy: float  # precision at 1 over all folds
    doubted: int  # lines whose labels lost clearly to another
    suspects: tuple[Suspect, ...]  # those that lost by the widest ratio first


def find_suspects(
    corpus: Corpus, prefix: str, most: int | None, monitor: Monitor
) -> CrossValidation | None:
    """Return None if there are too few texts or labels to cross-validate."""
    lines = corpus.labelled_lines(prefix)
    profile = profile_of(corpus, prefix)
    work = len(corpus.tokens) + len(lines) * profile.labels / LABELS_TO_A_TOKEN
    folds = FOLDS if work < LARGE_FILE else FOLDS_OF_A_LARGE_FILE
    fold_of = assign_folds(corpus, prefix, lines, folds)
    if profile.labels < 2 or profile.words == 0 or len(np.unique(fold_of)) < folds:
        return None
    settings = choose_recipe(profile, {"label": prefix, "thread": 1}).settings
    epochs = max(round(settings.epoch * EPOCH_SHARE), 2)
    settings = replace(settings, epoch=epochs, lr=settings.lr * RATE_SHARE)
    validator = _CrossValidator(corpus, settings, lines, fold_of, monitor)
    map_in_order(validator.score_fold, range(folds))
    names, best, own = validator.names, validator.best, validator.own
    # A model that is merely unsure also prefers other labels, so a suspect must lose by far more
    # than chance would have it. With more labels, a wrong one is less likely to be this one.
    least_ratio = LEAST_RATIO * math.sqrt(profile.labels)
    is_sure = validator.probabilities > np.maximum(least_ratio * own, LEAST_PROBABILITY)
    lost = np.flatnonzero(is_sure & validator.well_known)
    doubt = validator.probabilities[lost] / (own[lost] + 1e-30)
    suspects = []
    for at in lost[np.argsort(-doubt, kind="stable")[:most]]:
        line, file_line = line_numbers(corpus, lines[at])
        suspect = Suspect(
            line=line,
            text=corpus.text(lines[at], prefix),
            labels=tuple(display_label(each, prefix) for each in corpus.labels(lines[at], prefix)),
            probability=float(own[at]),
            suggested=names[best[at]],
            suggested_probability=float(validator.probabilities[at]),
            file_line=file_line,
        )
        suspects.append(suspect)
    accuracy = float((best == validator.own_label).mean())
    return CrossValidation(folds, accuracy, doubted=len(lost), suspects=tuple(suspects))


class _CrossValidator:
    """Each fold's model has one thread, so the result is the same on every run."""

    def __init__(
        self, corpus: Corpus, settings: Settings, lines: Ints, fold_of: Ints, monitor: Monitor
    ) -> None:
        self._corpus, self._monitor = corpus, monitor
        self._first = Trainer(corpus, settings, lines[fold_of != 0])
        self._lines, self._fold_of, self._done = lines, fold_of, np.zeros(fold_of.max() + 1)
        self.best, self.own_label = np.zeros((2, len(lines)), np.int64)
        self.probabilities, self.own = np.zeros((2, len(lines)))
        self.well_known = np.zeros(len(lines), bool)
        self.names: list[str] = []

    def score_fold(self, fold: int) -> None:
        def report(progress: Progress) -> None:
            self._done[fold] = progress.fraction
            self._monitor.report(Progress("cross-validating", float(self._done.mean())))

        trainer, held = self._first, np.flatnonzero(self._fold_of == fold)
        if fold > 0:
            trainer = trainer.restarted(self._lines[self._fold_of != fold])
        trainer.run(Monitor(report))
        held_out = HeldOut(self._corpus, self._lines[held], is_separate_file=False)
        calibrate([HeldOutScorer(trainer, held_out, calibrated=True)])
        predictor = Predictor(trainer.model)
        self.names, counts = trainer.model.label_names, trainer.model.target_counts
        for some in np.array_split(held, len(held) * len(counts) // PROBABILITIES_AT_ONCE + 1):
            part = self._corpus.select(self._lines[some])
            found = predictor.predict(part.blocks(), -1, threads=1)
            gold = gold_labels(predictor, part)
            self.best[some], self.probabilities[some] = found.ids[:, 0], found.probabilities[:, 0]
            self.own_label[some], self.own[some] = _likeliest_own(
                found.ids, found.probabilities, gold
            )
            self.well_known[some] = counts[self.own_label[some]] >= FEWEST_EXAMPLES


def _likeliest_own(ids: Ints, probabilities: Floats, gold: LineLists) -> tuple[Ints, Floats]:
    is_gold = np.zeros(ids.shape, bool)
    is_gold[gold.owners, gold.values] = True
    rows = np.arange(len(ids))
    rank = np.take_along_axis(is_gold, ids, axis=1).argmax(axis=1)
    return ids[rows, rank], probabilities[rows, rank]
