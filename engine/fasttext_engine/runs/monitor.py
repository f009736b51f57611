"""The link between a piece of long work and whoever watches it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fasttext_engine.errors import Cancelled


@dataclass(frozen=True, slots=True)
class Progress:
    """One report from long work. Fields that do not apply are None."""

    stage: str  # "reading", "training", "refitting", ...
    fraction: float  # of this stage, 0 to 1
    epoch: float | None = None  # epochs done, with the fraction of the current one
    epochs: float | None = None
    loss: float | None = None  # since the previous report
    valid_loss: float | None = None
    valid_score: float | None = None  # precision at 1, or exact match or BLEU / 100 for seq2seq
    learning_rate: float | None = None
    speed: float | None = None  # words a second, or pairs for seq2seq
    seconds_left: float | None = None


Callback = Callable[[Progress], object]


class Monitor:
    """Work calls `report`; any other thread may pause, stop or cancel it.

    Stopping keeps what has been learned and cancelling abandons it. A callback stops the work
    by returning False.
    """

    def __init__(self, callback: Callback | None = None) -> None:
        self.callback = callback
        self.stopped = False
        self.cancelled = False
        self._running = threading.Event()
        self._running.set()
        self._paused_for = 0.0

    @property
    def paused(self) -> bool:
        return not self._running.is_set()

    def pause(self) -> None:
        self._running.clear()

    def resume(self) -> None:
        self._running.set()

    def stop(self) -> None:
        self.stopped = True
        self.resume()

    def cancel(self) -> None:
        self.cancelled = True
        self.resume()

    def clock(self) -> float:
        """Return seconds on a clock that skips pauses."""
        return time.perf_counter() - self._paused_for

    def report(self, progress: Progress) -> None:
        """Pass on `progress`, wait while paused, and raise `Cancelled` if cancelled."""
        answer: Any = self.callback(progress) if self.callback is not None else None
        if getattr(answer, "shape", None) == ():  # comparing NumPy's numbers gives NumPy's False
            answer = answer.item()
        if answer is False:
            self.stopped = True
        if self.paused:
            since = time.perf_counter()
            self._running.wait()
            self._paused_for += time.perf_counter() - since
        if self.cancelled:
            raise Cancelled
