"""The state that every view shares. Only the UI thread changes it."""

import os
import threading
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from fasttext_explorer.workspace.decoder_run import DecoderRun
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.run import ModelRun

if TYPE_CHECKING:
    from fasttext_engine.api.model import Model


@dataclass(frozen=True, slots=True)
class Subject:
    """What the user is looking at. Going back brings the earlier one back."""

    text: str | None = None  # None for an example from the data
    label: str | None = None  # with its prefix; None for the winner
    versus: str | None = None
    word: str | None = None
    held_out: bool = False  # answer with the weights from before the held-out lines were learned


class Workspace:
    def __init__(self) -> None:
        self.runs: list[ModelRun] = []
        self.subject = Subject()
        self.threshold = 0.0  # the least probability of an answer, in scores and predictions
        self.written: dict[tuple[str, float], object] = {}  # who wrote each path, by its time
        self.selected: ModelRun | None = None  # the run last started or chosen, of either sort
        # Training a decoder leaves the classifier open, and the other way round.
        self.run: FastTextRun | None = None
        self.decoder: DecoderRun | None = None
        # Loading the engine competes for the GIL, so runs wait for the first frame.
        self.drawn = threading.Event()
        self._numbered = 0

    @property
    def text(self) -> str:
        if self.subject.text is not None:
            return self.subject.text
        return self.run.examples[0] if self.run else ""

    @property
    def word(self) -> str:
        """The word that was chosen, or else the longest known word of the text."""
        if self.subject.word is not None or self.run is None:
            return self.subject.word or ""
        known = self.run.model.core.dictionary.word_id
        words = self.text.split(maxsplit=200)[:200]
        return max(words, key=lambda word: (known(word) >= 0, len(word)), default="")

    @property
    def uses_held_out(self) -> bool:
        scored = self.run.evaluation_set if self.run else None
        return self.subject.held_out and scored is not None and scored.held_out

    @property
    def model(self) -> "Model":
        """The weights that answer for the current text."""
        assert self.run is not None
        scored = self.run.evaluation_set
        return scored.for_text(self.text).model if scored and self.uses_held_out else self.run.model

    def look_at(self, **changes: Any) -> None:
        self.subject = replace(self.subject, **changes)

    def add(self, run: ModelRun) -> None:
        """Make a run current, and begin its training if it has any to do."""
        self._numbered += 1
        run.number = self._numbered
        if run.active:
            earlier = [other for other in self.runs if other.data is run.data]
            threading.Thread(target=self._work, args=(run, earlier), daemon=True).start()
        self.runs.append(run)
        self.select(run)

    def _work(self, run: ModelRun, earlier: list[ModelRun]) -> None:
        self.drawn.wait()
        run.work(earlier)

    def select(self, run: ModelRun) -> None:
        self.selected = run
        if isinstance(run, DecoderRun):
            self.decoder = run
        elif isinstance(run, FastTextRun):
            if self.run is None or run.data is None or run.data is not self.run.data:
                self.look_at(label=None, versus=None, held_out=False)
            self.run = run

    def note_saved(self, run: ModelRun) -> None:
        """Another run that was saved to that file, or opened from it, is now unsaved."""
        path = os.path.realpath(run.path or "")
        for other in self.runs:
            if other is not run and other.path and os.path.realpath(other.path) == path:
                other.path = None

    def remove(self, run: ModelRun) -> None:
        run.monitor.cancel()
        self.runs.remove(run)
        latest_first = self.runs[::-1]
        if self.run is run:
            self.run = next((each for each in latest_first if isinstance(each, FastTextRun)), None)
        if self.decoder is run:
            self.decoder = next(
                (each for each in latest_first if isinstance(each, DecoderRun)), None
            )
        if self.selected is run:
            self.selected = self.run or self.decoder
