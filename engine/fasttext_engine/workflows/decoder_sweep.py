"""Scoring a decoder at a grid of widths and length penalties, to choose the pair to ship."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.search.generation import generate
from fasttext_engine.search.metrics import CorpusScores
from fasttext_engine.search.scorer import Scorer
from fasttext_engine.search.settings import Settings
from fasttext_engine.workflows.decoder_evaluation import PairSet

WIDTHS = (1, 2, 5, 10)
PENALTIES = (0.0, 0.6, 1.0, 1.5)
NEGLIGIBLE = 0.1  # points of BLEU or exact match, which do not pay for a wider beam


@dataclass(frozen=True, slots=True)
class SweepCell:
    width: int
    length_penalty: float
    scores: CorpusScores
    seconds: float  # of decoding alone


@dataclass(frozen=True, slots=True)
class Sweep:
    """The first cells of the grid, or all of them."""

    settings: Settings  # that the cells vary
    measure: str
    widths: tuple[int, ...]
    penalties: tuple[float, ...]
    cells: tuple[SweepCell, ...] = ()

    @property
    def is_complete(self) -> bool:
        return len(self.cells) == len(self.widths) * len(self.penalties)

    def covers(self, settings: Settings) -> bool:
        """Whether one of the grid's cells has exactly these settings."""
        width, penalty = settings.width, settings.length_penalty
        varied = replace(self.settings, width=width, length_penalty=penalty)
        return width in self.widths and penalty in self.penalties and settings == varied

    def points(self, cell: SweepCell) -> float:
        return cell.scores.points(self.measure)

    @property
    def choice(self) -> SweepCell:
        """The narrowest beam that scores as well as any, at its best length penalty."""
        best = max(map(self.points, self.cells))
        good = [cell for cell in self.cells if self.points(cell) >= best - NEGLIGIBLE]

        def rank(cell: SweepCell) -> tuple[float, ...]:
            change = abs(cell.length_penalty - self.settings.length_penalty)
            return cell.width, -self.points(cell), -cell.scores.chrf, change

        return min(good, key=rank)


def sweep_in_parts(
    scorer: Scorer, pairs: PairSet, settings: Settings, threads: int | None, monitor: Monitor
) -> Iterator[Sweep]:
    """Yield the sweep after each cell. The grid includes the width and penalty of `settings`."""
    widths = tuple(sorted({*WIDTHS, settings.width}))
    penalties = tuple(sorted({*PENALTIES, settings.length_penalty}))
    sweep = Sweep(settings, pairs.measure, widths, penalties)
    # Sources of like length pad little and finish together.
    order = sorted(range(len(pairs.sources)), key=lambda number: len(pairs.sources[number]))
    size = 512 if scorer.thread_safe else 64
    chunks = [order[first : first + size] for first in range(0, len(order), size)]
    lengths = [len(source) for source in pairs.sources]
    work, done, began = sum(widths) * len(penalties) * sum(lengths), 0, monitor.clock()
    # Compile first, so that no cell's time includes it.
    generate(scorer, pairs.sources[:1], settings, monitor=monitor)
    for width, penalty in itertools.product(widths, penalties):
        varied = replace(settings, width=width, length_penalty=penalty)
        outputs, started = [""] * len(order), monitor.clock()
        for chunk in chunks:
            sources = [pairs.sources[number] for number in chunk]
            winners = generate(scorer, sources, varied, threads, monitor)
            for number, winner in zip(chunk, winners, strict=True):
                outputs[number] = winner.text
                done += width * lengths[number]
            seconds_left = (monitor.clock() - began) * (work / done - 1)
            monitor.report(Progress("sweeping", done / work, seconds_left=seconds_left))
        seconds = monitor.clock() - started
        cell = SweepCell(width, penalty, pairs.references.scores(outputs), seconds)
        sweep = replace(sweep, cells=(*sweep.cells, cell))
        yield sweep
