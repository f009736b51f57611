"""Work that runs away from the screen's thread. Only the latest question gets its answer."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from fasttext_engine.runs.monitor import Monitor, Progress


@dataclass(eq=False)
class Job:
    work: Callable[[Monitor], Any]
    then: Callable[[Any], object]
    failed: Callable[[Exception], object]
    title: str = ""  # a job with a title shows its progress and can be cancelled
    progress: Progress | None = None
    monitor: Monitor = field(init=False)

    def __post_init__(self) -> None:
        self.monitor = Monitor(lambda progress: setattr(self, "progress", progress))


class Jobs:
    """Each key has one job running at most, and one waiting, so fast typing builds no queue."""

    def __init__(self, on_screen: Callable[..., object]) -> None:
        self._on_screen = on_screen  # calls a function on the screen's thread
        self.running: dict[Hashable, Job] = {}
        self._waiting: dict[Hashable, Job] = {}

    def start(self, key: Hashable, job: Job) -> None:
        if key in self.running:
            self.running[key].monitor.cancel()
            self._waiting[key] = job
            return
        self.running[key] = job
        # A daemon, so that quitting never waits for a compile or an index.
        threading.Thread(target=self._work, args=(key, job), daemon=True).start()

    def drop(self, key: Hashable) -> None:
        """Make sure that no answer comes."""
        if key in self.running:
            self.start(key, Job(_nothing, _nothing, _nothing))

    def _work(self, key: Hashable, job: Job) -> None:
        try:
            ending = job.then, job.work(job.monitor)
        except Exception as error:
            ending = job.failed, error
        self._on_screen(self._finish, key, *ending)

    def _finish(self, key: Hashable, use: Callable[[Any], object], result: object) -> None:
        del self.running[key]
        if key in self._waiting:
            self.start(key, self._waiting.pop(key))
        else:
            use(result)


def _nothing(_: object) -> None:
    pass
