"""Watching the held-out scores, and stopping a run that has begun to overfit."""

import math
from dataclasses import dataclass

import numpy as np

from fasttext_engine.compute.arrays import Floats
from fasttext_engine.fasttext.training.trainer import Trainer, Validation
from fasttext_engine.workflows.calibration import HeldOutScorer

FEWEST_CHECKS = 20
MOST_CHECKS = 100
FEWEST_SLOW_CHECKS = 8  # with more labels or more tokens than these
MANY_LABELS, MANY_TOKENS = 10_000, 250_000
OWN_PATIENCE = 3
OVERFIT_LOSS = 1.05  # times the lowest
OVERFIT_ERRORS = 1.5  # standard errors of precision


@dataclass(frozen=True, slots=True)
class _Point:
    epoch: float
    loss: float
    precision: float


class EarlyStopping:
    """An epoch is a gain if its held-out loss or its precision is the best so far.

    Loss alone would stop too soon: it rises with confidence while answers still improve. With the
    user's patience, a run stops after that many epochs with no gain. With none, `stops_overfitting`
    stops it only if both are clearly worse too, since the falling rate usually brings a late gain.
    """

    def __init__(self, trainer: Trainer, scorer: HeldOutScorer, stops_overfitting: bool) -> None:
        self._trainer, self._scorer = trainer, scorer
        self._epochs = max(trainer.settings.epoch, 1)
        self._is_strict = trainer.settings.patience > 0
        self._patience = trainer.settings.patience or (OWN_PATIENCE if stops_overfitting else 0)
        is_slow = trainer.head.n_targets > MANY_LABELS or len(trainer.corpus.tokens) > MANY_TOKENS
        checks = FEWEST_SLOW_CHECKS if is_slow else FEWEST_CHECKS
        self.checks_an_epoch = math.ceil(checks / self._epochs)
        self._every = max(min(self._epochs / checks, 1), self._epochs / MOST_CHECKS)
        self._checks = 0
        self._epoch_ends: list[_Point] = []
        self._best: _Point | None = None
        self._weights: list[Floats] = []  # at the best
        self._has_stopped = False

    def check(self, epoch: float) -> Validation | None:
        is_end = epoch == int(epoch) and (self._patience > 0 or epoch == self._epochs)
        due = int(epoch / self._every + 1e-9)
        if due < self._checks and not is_end:
            return None
        self._checks = due + 1
        point = _Point(epoch, *self._scorer.score())
        if epoch == int(epoch) > 0:
            self._compare(point)
            self._epoch_ends.append(point)
        return Validation(point.loss, point.precision, self._has_stopped)

    def _compare(self, point: _Point) -> None:
        has_best_loss = all(point.loss < each.loss for each in self._epoch_ends)
        has_best_precision = all(point.precision > each.precision for each in self._epoch_ends)
        if has_best_loss or has_best_precision:
            self._best = point
            if 0 < self._patience <= self._epochs - point.epoch:  # or the run ends before it
                parts = self._trainer.weights()
                self._weights = self._weights or [np.empty_like(part) for part in parts]
                for kept, part in zip(self._weights, parts, strict=True):
                    kept[:] = part
        elif self._best and point.epoch - self._best.epoch >= self._patience > 0:
            self._has_stopped = self._is_strict or self._is_clearly_worse(point, self._best)

    def _is_clearly_worse(self, point: _Point, best: _Point) -> bool:
        error = math.sqrt(best.precision * (1 - best.precision) / self._scorer.n_lines)
        lowest = min(each.loss for each in self._epoch_ends)
        return (
            point.loss > OVERFIT_LOSS * lowest
            and point.precision < best.precision - OVERFIT_ERRORS * error
        )

    def conclude(self) -> tuple[float, tuple[str, ...]]:
        """Go back to the best epoch if the run was stopped. Return the epochs kept, and notices."""
        done, best = self._trainer.epochs_done, self._best
        overfits = best is not None and self._is_clearly_worse(self._epoch_ends[-1], best)
        if best and self._has_stopped:
            self._trainer.load_weights(self._weights)
            cause = "Overfitting" if overfits else "No held-out gain"
            notice = f"{cause} after epoch {best.epoch:g}, so the model goes back to it."
            return best.epoch, (notice,)
        if best and overfits:
            return done, (f"Overfitting: the held-out scores were better at epoch {best.epoch:g}.",)
        return done, ()
