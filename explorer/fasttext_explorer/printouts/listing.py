"""A titled table that the app, a terminal and an exported page all draw from one description."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from fasttext_explorer.exports import PAGE_COLUMNS
from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.columns import Cell, Column, table_lines
from fasttext_explorer.widgets.marks import literal

SHORT_NAME = 14  # cells
WIDEST_PRINTOUT = 140


@dataclass(frozen=True, slots=True)
class Listing:
    title: str
    columns: Sequence[Column]
    items: Sequence[Any]
    cells: Callable[[Any], Sequence[Cell]]
    empty: str = "none"
    note: str = ""

    def first(self, most: int | None) -> "Listing":
        if most is None or len(self.items) <= most:
            return self
        return replace(self, items=self.items[:most], note=f"{most:,} of {len(self.items):,}")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        note = literal(self.note and f"  {self.note}", "dim")
        yield Text.assemble("\n", literal(self.title, "bold"), note)
        if not len(self.items):
            yield literal(self.empty, "dim")
            return
        for line in table_lines(self.columns, map(self.cells, self.items), options.max_width):
            line.rstrip()
            yield line


def name_column(title: str, names: Iterable[str], share: int = 1, needs: int = 0) -> Column:
    """Return a column that is just wide enough for short names, and grows for long ones."""
    longest = max((cell_len(visible(name[:99])) for name in (title, *names)), default=0)
    return Column(title, min(longest, SHORT_NAME), share * (longest > SHORT_NAME), needs=needs)


def number_column(title: str, largest: int = 0, needs: int = 0) -> Column:
    return Column(title, max(len(title), len(f"{largest:,}")), right=True, needs=needs)


def filled(fraction: float, style: str = "blue", widest: int = 30) -> Cell:
    """Return a thin bar, since full ones run together in a long table."""

    def draw(width: int) -> Text:
        halves = round(2 * min(width, widest) * min(fraction, 1)) if fraction > 0 else 0
        return Text("━" * (halves // 2) + "╸" * (halves % 2), style.removeprefix("bold "))

    return draw


def faint(count: int) -> Text:
    return Text(f"{count:,}", "dim")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_page(parts: Iterable[RenderableType]) -> None:
    console = Console(highlight=False)
    console.width = min(console.width, WIDEST_PRINTOUT) if sys.stdout.isatty() else PAGE_COLUMNS
    with console.capture() as page:  # Rich itself would exit with an error if the pipe closed
        for part in parts:
            console.print(part)
    sys.stdout.write(page.get())
