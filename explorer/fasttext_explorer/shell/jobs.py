"""Work on background threads. Of the jobs with one key, only the latest delivers its result."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from fasttext_engine.errors import Cancelled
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
        self.monitor = Monitor(self._record)

    def _record(self, progress: Progress) -> None:
        self.progress = progress


class Jobs:
    """Each key has one job running at most, and one waiting, so fast typing builds no queue."""

    def __init__(self, on_screen: Callable[..., object]) -> None:
        self._on_screen = on_screen  # calls a function on the UI thread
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
        """Cancel the key's job, and discard its result."""
        if key in self.running:
            self.start(key, Job(_nothing, _nothing, _nothing))

    def cancel_titled(self) -> list[Job]:
        """Cancel the long jobs, including those that are waiting. Return them."""
        jobs = [job for job in (*self.running.values(), *self._waiting.values()) if job.title]
        for job in jobs:
            job.monitor.cancel()
        return jobs

    def _work(self, key: Hashable, job: Job) -> None:
        try:
            ending = job.then, job.work(job.monitor)
        except Exception as error:
            ending = job.failed, error
        self._on_screen(self._finish, key, *ending)

    def _finish(self, key: Hashable, use: Callable[[Any], object], result: object) -> None:
        del self.running[key]
        if (waiting := self._waiting.pop(key, None)) is None:
            use(result)
        elif waiting.monitor.cancelled:
            waiting.failed(Cancelled())
        else:
            self.start(key, waiting)


def _nothing(_: object) -> None:
    pass
