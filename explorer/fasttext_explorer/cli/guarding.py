"""Guarding a training command's work against a signal, and against a disk that is too small."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.storage.atomic import check_room
from fasttext_explorer.cli.destinations import output_path
from fasttext_explorer.cli.keeping import keeping_on_failure, save_as_new, stem_of
from fasttext_explorer.cli.output import note, progress_bar
from fasttext_explorer.cli.signals import Interruption, abort, interruptible

if TYPE_CHECKING:
    from fasttext_engine.api.model import Model
    from fasttext_engine.api.training import Training

LEARNING_STAGES = ("training", "tuning")  # before these, there is nothing to keep


class Guard:
    def __init__(
        self, args: argparse.Namespace, monitor: Monitor, interruption: Interruption
    ) -> None:
        self.monitor = monitor
        self._args = args
        self._interruption = interruption
        self._training: Training | None = None
        self._draw = monitor.callback
        monitor.callback = self._report

    def check_room(self, training: "Training") -> None:
        """Check that the buckets fit on the disk. The whole file is checked once it has a size."""
        settings = training.plan.recipe.settings
        if settings.is_stock and not (settings.supervised and self._args.output.endswith(".ftz")):
            self._training = training
            check_room(output_path(self._args.output, ".bin"), 4 * settings.dim * settings.bucket)

    def _report(self, progress: Progress) -> object:
        if progress.stage in LEARNING_STAGES and self._interruption.react is abort:
            self._interruption.react = self.monitor.stop
            if self._training is not None:
                size = self._training.model.core.file_size()
                check_room(output_path(self._args.output, ".bin"), size)
        return self._draw(progress) if self._draw else None

    def keep_if_interrupted(self, model: "Model") -> None:
        """After a signal, save the model beside the output, which stays as it was, and end."""
        if self._interruption.number is None:
            return
        args = self._args
        data = stem_of(args.input or next(iter(args.data), ""))
        stem = output_path(args.output, f"-{data}-interrupted")
        with keeping_on_failure(model.save_model, stem):
            path = save_as_new(model.save_model, stem, model.core.suffix)
        note(f"Interrupted. What was learned is kept as {path}")
        if not model.is_quantized():
            note(f"To continue from there, run this again with --resume {path}")
        abort()


@contextmanager
def guarded(args: argparse.Namespace) -> Iterator[Guard]:
    """Train and save inside this. A signal that comes during the saving waits for it."""
    with interruptible() as interruption, progress_bar() as monitor:
        yield Guard(args, monitor, interruption)
