"""A titled table that the app, a terminal and an exported page all draw from one description."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from fasttext_explorer.exports import PAGE_COLUMNS
from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.columns import Cell, Column, table_lines
from fasttext_explorer.widgets.marks import literal

SHORT_NAME, LONG_NAME = 12, 48  # cells
BESIDE_TEXT = 24  # the most for a name, where a text needs the room
MOST_MEASURED = 500
WIDEST_PRINTOUT = 140


@dataclass(frozen=True, slots=True)
class Listing:
    title: str | Text
    columns: Sequence[Column]
    items: Sequence[Any]
    cells: Callable[[Any], Sequence[Cell]]
    empty: str = "none"
    note: str = ""

    @property
    def heading(self) -> Text:
        return literal(self.title, "bold") if isinstance(self.title, str) else self.title

    def first(self, most: int | None) -> "Listing":
        if most is None or len(self.items) <= most:
            return self
        return replace(self, items=self.items[:most], note=f"{most:,} of {len(self.items):,}")

    def lines(self, width: int) -> list[Text]:
        return table_lines(self.columns, map(self.cells, self.items), width)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        note = literal(f"  {self.note}" if self.note else "", "dim")
        yield Text.assemble("\n", self.heading, note)
        if not len(self.items):
            yield literal(self.empty, "dim")
            return
        for line in self.lines(options.max_width):
            line.rstrip()
            yield line


def message_listing(title: str, message: str) -> Listing:
    """Return a listing with no rows, which shows `message` instead."""
    return Listing(title, columns=[Column()], items=(), cells=tuple, empty=message)


def name_column(
    title: str, names: Iterable[str], *, needs: int = 0, hidden: bool = False, most: int = LONG_NAME
) -> Column:
    """Return a column that is as wide as its names, where there is room."""
    measured = (title, *islice(names, MOST_MEASURED))
    longest = min(max(cell_len(visible(name[:LONG_NAME])) for name in measured), most)
    width = max(min(longest, SHORT_NAME), 1)
    return Column(title, width, needs=needs, wants=longest, hidden=hidden, names=True)


def text_column(title: str = "text") -> Column:
    return Column(title, 26, share=1, wants=80)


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


def so_many(count: int, lines: str) -> str:
    """Put a number before a name such as "training lines" or "lines of test.txt"."""
    return f"1 {lines.replace('lines', 'line', 1)}" if count == 1 else f"{count:,} {lines}"


def page_width() -> int:
    return min(Console().width, WIDEST_PRINTOUT) if sys.stdout.isatty() else PAGE_COLUMNS


def print_page(parts: Iterable[RenderableType], width: int | None = None) -> None:
    console = Console(highlight=False)
    console.width = width or page_width()
    with console.capture() as page:  # Rich itself would exit with an error if the pipe closed
        for part in parts:
            console.print(part)
    sys.stdout.write(page.get())
