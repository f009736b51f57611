"""A decoder's report and sweep, each shown in part while the rest is decoded."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from fasttext_engine.api.decoder_evaluation import (
    DecoderReport,
    PairSet,
    Sweep,
    evaluate,
    read_pair_set,
    sweep,
)
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.search import Settings
from fasttext_explorer.views.base import Obstacle
from fasttext_explorer.views.inquiry import inquiry_of
from fasttext_explorer.views.paged import PagedView

READING, DECODING, SWEEPING = "reading pairs", "decoding", "sweeping"
MOST_SOURCES = 2000  # of a larger file, evenly spaced ones are scored


class DecoderScores(PagedView):
    NEEDS = "decoder"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._chosen: list[Settings] = []  # in turn; undoing goes back to the one before
        self._chosen_for: object = None
        self._parts: dict[str, tuple[Hashable, Any]] = {}  # written by the jobs' threads
        self.parts_seen = 0

    def obstacle(self) -> Obstacle | None:
        if obstacle := super().obstacle():
            return obstacle
        run = self.decoder
        if run.active:
            return Obstacle(f"Scores come when {run.name} has finished training.")
        if run.test_data is None and not run.held_out:
            return Obstacle("Scores need sources with their references.", "open some pairs", "open")
        return None

    @property
    def chosen_settings(self) -> list[Settings]:
        if self._chosen_for is not (inquiry := inquiry_of(self.state)):
            self._chosen_for, self._chosen = inquiry, [inquiry.defaults]
        return self._chosen

    @property
    def settings(self) -> Settings:
        return self.chosen_settings[-1]

    @property
    def data_name(self) -> str:
        data, pairs = self.decoder.test_data, self.pairs()
        name = data.name if data else "the held-out pairs"
        return f"{name}, evenly spaced" if pairs and pairs.is_sample else name

    def pairs(self) -> PairSet | None:
        run, data = self.decoder, self.decoder.test_data

        def read(_: Monitor) -> PairSet:
            return read_pair_set(data.source if data else run.held_out).sample(MOST_SOURCES)

        return self.need(READING, read, data, run)

    def report(self) -> DecoderReport | None:
        return self._in_parts(DECODING, evaluate, self.settings)

    def sweep(self) -> Sweep | None:
        """Choosing one of its cells does not change the grid, so it is not swept again."""
        settings, kept = self.settings, self._parts.get(SWEEPING)
        if kept and kept[1].covers(settings):
            settings = kept[1].settings
        elif self._is_decoding:  # which would slow the cells that are timed first
            return None
        return self._in_parts(SWEEPING, sweep, settings)

    def _in_parts(self, title: str, work: Callable[..., Any], settings: Settings) -> Any:
        run = self.decoder
        if (pairs := self.pairs()) is None:
            return None
        stamp = run.version, pairs, settings

        def keep(part: object) -> None:
            self._parts[title] = stamp, part
            self.parts_seen += 1

        start = partial(work, run.scorer(), pairs, settings, on_part=keep)
        whole = self.need(title, lambda monitor: start(monitor=monitor), stamp, run)
        kept_for, part = self._parts.get(title, (None, None))
        return whole or (part if kept_for == stamp else None)

    @property
    def _is_decoding(self) -> bool:
        return any(job.title == DECODING for job in self.shell.jobs.running.values())

    def why_unfinished(self, title: str) -> str:
        if title == SWEEPING and self._is_decoding:
            return "The sweep starts when decoding ends, or when Ctrl-C cancels that."
        return self.waiting_for(title if self.pairs() else READING, self.decoder)
