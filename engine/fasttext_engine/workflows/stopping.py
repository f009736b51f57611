"""Watching the held-out scores, and stopping a run that has begun to overfit."""

import math
from dataclasses import dataclass

import numpy as np

from fasttext_engine.compute.arrays import Floats
from fasttext_engine.fasttext.trainer import Trainer, Verdict
from fasttext_engine.workflows.held_out import Examiner

OVERFIT_LOSS = 1.05  # times the lowest


@dataclass(frozen=True, slots=True)
class _Point:
    epoch: float
    loss: float
    precision: float


class Stopper:
    """An epoch is a gain if its held-out loss or its precision is the best so far.

    Loss alone would stop too soon: it rises with confidence while answers still improve.
    """

    def __init__(self, trainer: Trainer, examiner: Examiner, checks: int) -> None:
        self._trainer, self._examiner = trainer, examiner
        self._patience, self._epochs = trainer.settings.patience, max(trainer.settings.epoch, 1)
        self.checks_an_epoch = math.ceil(checks / self._epochs)
        # A long run is checked more often, so that its curve keeps moving.
        self._every = (
            min(self._epochs / checks, 1.0)
            if self._epochs < 5 * checks
            else self._epochs / (5 * checks)
        )
        self._due = 0.0
        self._points: list[_Point] = []
        self._best: _Point | None = None
        self._weights: list[Floats] = []
        self._overfits = False

    def check(self, epoch: float) -> Verdict | None:
        whole = epoch == int(epoch) and (self._patience > 0 or epoch == self._epochs)
        if epoch < self._due - 1e-9 and not whole:
            return None
        self._due = epoch + self._every
        point = _Point(epoch, *self._examiner.examine())
        if whole and self._patience:
            self._judge(point)
        self._points.append(point)
        return Verdict(point.loss, point.precision, self._overfits)

    def _judge(self, point: _Point) -> None:
        ends = [earlier for earlier in self._points if earlier.epoch == int(earlier.epoch)]
        lowest = min((earlier.loss for earlier in ends), default=math.inf)
        if point.loss < lowest or point.precision > max(earlier.precision for earlier in ends):
            self._best = point
            parts = self._parts()
            self._weights = self._weights or [np.empty_like(part) for part in parts]
            for kept, part in zip(self._weights, parts, strict=True):
                kept[:] = part
        elif self._best and point.epoch - self._best.epoch >= self._patience:
            self._overfits = point.loss > OVERFIT_LOSS * lowest

    def _parts(self) -> list[Floats]:
        model = self._trainer.model
        return [model.input, model.output, model.scores]  # type: ignore[list-item]

    def conclude(self) -> tuple[float, tuple[str, ...]]:
        """Go back to the best epoch if the run overfitted. Return the epochs kept, and notices."""
        done, best = self._trainer.epochs_done, self._best
        if self._overfits and best:
            for kept, part in zip(self._weights, self._parts(), strict=True):
                part[:] = kept
            notice = (
                f"Overfitting after epoch {best.epoch:g}, so the model goes back to that epoch."
            )
            return best.epoch, (notice,)
        lowest = min(self._points, key=lambda point: point.loss, default=None)
        last = self._points[-1] if self._points else None
        if (
            lowest
            and last
            and last.loss > OVERFIT_LOSS * lowest.loss
            and last.precision < lowest.precision
        ):
            return done, (f"Overfitting: held-out scores were better at epoch {lowest.epoch:.3g}.",)
        return done, ()
