"""The sweep, with a cursor on one of its cells."""

from rich.text import Text

from fasttext_engine.api.decoder_evaluation import Sweep, SweepCell
from fasttext_explorer.printouts.decoder_sweep import (
    MARGIN,
    cell_width,
    heat_map,
    legend,
)
from fasttext_explorer.widgets.canvas import set_title
from fasttext_explorer.widgets.grid import Grid

TALLEST_CELL = 6


class HeatMap(Grid):
    sweep: Sweep | None = None

    def open(self, sweep: Sweep | None) -> None:
        if sweep is not self.sweep:
            self.sweep, self.cells = sweep, len(sweep.cells) if sweep else 0
            self.cursor = sweep.cells.index(sweep.choice) if sweep and sweep.is_complete else 0
        self.update()

    @property
    def across(self) -> int:
        return len(self.sweep.penalties) if self.sweep else 1

    @property
    def cell(self) -> SweepCell | None:
        return self.sweep.cells[self.cursor] if self.sweep else None

    def _row_lines(self, sweep: Sweep) -> int:
        return min(max((self.size.height - 1) // len(sweep.widths), 1), TALLEST_CELL)

    def cell_at(self, x: int, y: int) -> int | None:
        if self.sweep is None or x < MARGIN or y < 1:
            return None
        column = (x - MARGIN) // cell_width(self.sweep, self.size.width)
        row = (y - 1) // self._row_lines(self.sweep)
        return row * self.across + column if column < self.across else None

    def update(self) -> None:
        if (sweep := self.sweep) is None:
            set_title(self, "Sweep")
            self.show(Text())
            return
        dark = self.app.current_theme.dark
        set_title(self, legend(sweep), "enter: score with these settings")
        self.draw(
            lambda width, _: heat_map(sweep, width, dark, self.cursor, self._row_lines(sweep))
        )
