"""A model that is being trained, was trained, or was opened from a file.

One thread works on a run and only sets its attributes. The UI thread reads them as it draws.
"""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fasttext_engine.errors import Cancelled
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_explorer.figures import percent
from fasttext_explorer.workspace.dataset import Dataset

Points = list[tuple[float, float]]  # epoch and value
NO_LABELS = "no labels"  # the stage of a run whose data must be labelled first
ENDED = ("done", "stopped", "opened", "failed", "cancelled", NO_LABELS)
UPDATE_SECONDS = 0.25
TURN_SECONDS = 0.05


class NoLabelsYet(Exception):
    """The data has texts but no labels. That is no failure: the Label view takes over."""


@dataclass
class Curves:
    loss: Points = field(default_factory=list)
    valid_loss: Points = field(default_factory=list)
    valid_score: Points = field(default_factory=list)

    def add(self, progress: Progress) -> None:
        for name, points in vars(self).items():
            if (value := getattr(progress, name)) is not None and progress.epoch is not None:
                points.append((progress.epoch, value))


class ModelRun:
    measure = "precision at 1"  # of the held-out score

    def __init__(
        self,
        data: Dataset | None = None,
        valid: Dataset | None = None,
        changes: Mapping[str, Any] | None = None,
    ) -> None:
        self.data, self.valid = data, valid
        self.changes = dict(changes or {})  # the settings that the user chose
        self.resume: str | None = None  # a model file to continue training
        self.number = 0  # the workspace gives it
        self.path: str | None = None  # that it was opened from or saved to
        self.stage = "waiting"  # "reading", "preparing", "training", "refitting"; then one of ENDED
        self.monitor = Monitor(self._record)
        self.progress: Progress | None = None
        self.curves = Curves()
        self.ready = False  # whether it can answer, as it can while it still learns
        self.updates = 0  # rises a few times a second while it learns
        self.error: BaseException | None = None
        self.settings: dict[str, Any] = {}  # every setting, once chosen
        self.facts = ""  # about the data or the model: "2,000 lines, 12 labels"
        self.summary = ""  # of the settings
        self.reasons: Sequence[tuple[str, str]] = ()  # each automatic choice, and why
        self.notices: Sequence[str] = ()
        self.score: float | None = None
        self.score_digits = 1  # fewer once its interval proves wide
        self.baseline: float | None = None  # the score of always giving the commonest label
        self.seconds: float | None = None
        self.size: int | None = None  # of its file
        self._updated_at = 0.0

    @property
    def kind(self) -> str:
        """Whether it learns "labels", "text" or "pairs"."""
        raise NotImplementedError

    @property
    def suffix(self) -> str:
        raise NotImplementedError

    @property
    def name(self) -> str:
        if self.stage == "opened" and self.path:
            return os.path.basename(self.path) or self.path
        return f"run {self.number}"

    @property
    def file(self) -> str:
        """The model's file, or else the name that saving will suggest."""
        stem = self.data.name.lstrip(".").partition(".")[0] if self.data else "model"
        if self.number > 1:
            stem += f"-{self.number}"
        return self.path or stem + self.suffix

    @property
    def parent_file(self) -> str | None:
        """The model file that retraining must resume, since the data alone has too few labels."""
        return None

    @property
    def has_settings(self) -> bool:
        """Whether it is of a kind that we train, as one from Hugging Face is not."""
        return self.stage != "opened" or bool(self.settings)

    @property
    def active(self) -> bool:
        return self.stage not in ENDED

    @property
    def unsaved(self) -> bool:
        return self.ready and not self.active and self.path is None

    @property
    def version(self) -> tuple[int, bool, bool]:
        """Differs between runs, and changes when one starts to answer and when it ends."""
        return self.number, self.ready, self.active

    @property
    def score_unit(self) -> str:
        return "" if self.measure == "BLEU" else "%"

    def score_text(self, score: float | None) -> str:
        return percent(score, self.score_digits).replace("%", self.score_unit)

    def save(self, path: str | os.PathLike[str]) -> None:
        self._write(os.fspath(path))
        self.path = os.fspath(path)

    def command(self) -> list[str]:
        """Return the words of the command that trains the same model."""
        raise NotImplementedError

    def work(self, earlier: Sequence["ModelRun"] = ()) -> None:
        """Train, once the `earlier` runs have ended or paused, so that they do not slow it."""
        try:
            while any(run.active and not run.monitor.paused for run in earlier):
                if self.monitor.cancelled:
                    raise Cancelled
                time.sleep(TURN_SECONDS)
            self.stage = "reading"
            self._train()
            self.stage = "stopped" if self.monitor.stopped else "done"
        except Cancelled:
            self.ready, self.stage = False, "cancelled"
        except NoLabelsYet:
            self.stage = NO_LABELS
        except Exception as error:
            self.ready, self.error, self.stage = False, error, "failed"

    def stop(self) -> None:
        """End now, keeping whatever has been learned."""
        if self.ready:
            self.monitor.stop()
        else:
            self.monitor.cancel()

    def _record(self, progress: Progress) -> None:
        if progress.stage == "training":
            self.curves.add(progress)
            if not self.ready:
                self._make_ready()
                self.ready = True
        if (now := time.monotonic()) > self._updated_at + UPDATE_SECONDS:
            self.updates, self._updated_at = self.updates + 1, now
        self.progress, self.stage = progress, progress.stage

    def _train(self) -> None:
        raise NotImplementedError

    def _make_ready(self) -> None:
        """Make ready to answer with a model that has begun to learn."""

    def _write(self, path: str) -> None:
        raise NotImplementedError

    def _file_flags(self) -> list[str]:
        flags = ["--output", self.file]
        if self.valid:
            flags += ["--valid", self.valid.source.name]
        if self.resume:
            flags += ["--resume", self.resume]
        return flags
