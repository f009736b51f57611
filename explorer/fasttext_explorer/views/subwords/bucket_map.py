"""A map of the buckets around one bucket, with a cell for each and its load written in it."""

from collections.abc import Iterator
from itertools import groupby
from typing import ClassVar

import numpy as np
from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType

from fasttext_engine.analysis.buckets import Census
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.subwords import occupancy
from fasttext_explorer.widgets.canvas import set_title
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.marks import literal, tint

CELL = 2  # columns
MOST_IN_LEGEND = 5
ROUND = 5  # a row has a multiple of this many buckets


class BucketMap(Grid):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "move(0, -10)", show=False),
        Binding("pagedown", "move(0, 10)", show=False),
    ]
    _census: Census | None = None
    _message = ""
    _top = 0  # the first row in sight

    def open(self, census: Census | None, message: str) -> None:
        """`message` is shown in place of a map that has nothing to show."""
        self._census, self._message = census, message
        self.cells = census.load.buckets if census and census.load.ngrams else 0
        set_title(
            self, "N-grams in each bucket", occupancy(census.load) if census and self.cells else ""
        )
        self.update()

    @property
    def _margin(self) -> int:
        return len(f"{self.cells:,}") + 2

    @property
    def across(self) -> int:
        return max((self.size.width - self._margin) // CELL // ROUND * ROUND, 1)

    def cell_at(self, x: int, y: int) -> int | None:
        column = (x - self._margin) // CELL
        inside = 0 <= column < self.across and y < self.size.height - 1
        return (self._top + y) * self.across + column if inside else None

    def update(self) -> None:
        self.draw(lambda _, height: list(self._lines(max(height - 1, 1))))

    def _lines(self, rows: int) -> Iterator[Text]:
        census, across = self._census, self.across
        if census is None or not self.cells:
            yield literal(f" {self._message}", "dim")
            return
        if not self._top <= (row := self.cursor // across) < self._top + rows:
            self._top = max(min(row - rows // 2, (self.cells - 1) // across + 1 - rows), 0)
        histogram, dark = census.load.histogram, self.app.current_theme.dark
        heaviest = max(len(histogram) - 1, 4)
        for first in range(
            self._top * across, min((self._top + rows) * across, self.cells), across
        ):
            buckets = np.arange(first, min(first + across, self.cells))
            cells = zip(census.loads(buckets).tolist(), buckets == self.cursor, strict=True)
            line = Text.assemble((f"{first:,} ".rjust(self._margin), "dim"))
            for (load, has_cursor), run in groupby(cells):
                sign, style = _look(load, heaviest, dark)
                line.append(sign * len(list(run)), "bold reverse blue" if has_cursor else style)
            yield line
        legend = Text(" ")
        for load in sorted(np.argsort(histogram)[-MOST_IN_LEGEND:].tolist()):
            share = histogram[load] / self.cells
            entry = Text.assemble(_look(load, heaviest, dark), f" {percent(share)}  ")
            if share and legend.cell_len + entry.cell_len <= self.size.width:
                legend += entry
        yield legend


def _look(load: int, heaviest: int, dark: bool) -> tuple[str, Style | str]:
    if load == 0:
        return " ·", "dim"
    style = tint(0.35, dark, "blue") if load == 1 else tint(0.2 + load / heaviest, dark, "yellow")
    return f"{load:2}" if load < 100 else "++", style
