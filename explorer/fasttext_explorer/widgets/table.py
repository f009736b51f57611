"""A table that draws only its visible lines, so that a million rows cost no more than ten."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from fasttext_explorer.widgets.columns import Cell, Column, column_widths, header_cells, table_line
from fasttext_explorer.widgets.marks import literal

__all__ = ["Cell", "Column", "Table"]


class Table(ScrollView, can_focus=True):
    """Give it any sequence, even a `range`, and a function from one item to its cells."""

    COMPONENT_CLASSES: ClassVar = {"table--cursor"}
    DEFAULT_CSS = """
    Table { overflow: hidden auto; scrollbar-size-vertical: 1; }
    Table > .table--cursor { background: $foreground 7%; }
    Table:focus > .table--cursor { background: $primary 24%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(1)", show=False),
        Binding("enter", "choose", show=False),
    ]

    @dataclass
    class Event(Message):
        table: "Table"
        item: Any

        @property
        def control(self) -> "Table":
            return self.table

    class Highlighted(Event):
        """The person moved the cursor."""

    class Chosen(Event):
        """Enter, or a click on the row that has the cursor."""

    def __init__(self, *columns: Column, id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self.columns: Sequence[Column] = columns or (Column(),)
        self.items: Sequence[Any] = ()
        self.cursor = 0
        self._cells: Callable[[Any], Sequence[Cell]] = tuple
        self._empty = ""

    @property
    def item(self) -> Any:
        """The item under the cursor, or None."""
        return self.items[self.cursor] if len(self.items) else None

    @property
    def _header_lines(self) -> int:
        return int(any(column.title for column in self.columns))

    def show(
        self,
        items: Sequence[Any],
        cells: Callable[[Any], Sequence[Cell]] = tuple,
        *,
        columns: Sequence[Column] | None = None,
        cursor: int | None = 0,
        empty: str = "",
    ) -> None:
        """A `cursor` of None stays where it is. `empty` is shown if there are no items."""
        self.items, self._cells, self._empty = items, cells, empty
        self.columns = columns or self.columns
        self.virtual_size = Size(1, max(len(items), 1) + self._header_lines)
        self.move_to(self.cursor if cursor is None else cursor, reveal=cursor is not None)

    def move_to(self, row: int, reveal: bool = True) -> None:
        """Move the cursor, with no message."""
        self.cursor = max(min(row, len(self.items) - 1), 0)
        if reveal:
            self._reveal_cursor()
        self.refresh()

    def _reveal_cursor(self) -> None:
        lowest = self.cursor + 1 - max(self.size.height - self._header_lines, 1)
        if (top := min(max(self.scroll_offset.y, lowest), self.cursor)) != self.scroll_offset.y:
            self.scroll_to(y=top, animate=False, force=True, immediate=True)

    def on_resize(self) -> None:
        self._reveal_cursor()

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def action_step(self, rows: int) -> None:
        before = self.cursor
        self.move_to(before + rows)
        if self.cursor != before:
            self.post_message(self.Highlighted(self, self.item))

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(self.size.height - 2, 1))

    def action_jump(self, end: int) -> None:
        self.action_step(end * len(self.items) - self.cursor)

    def action_choose(self) -> None:
        if len(self.items):
            self.post_message(self.Chosen(self, self.item))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y < self._header_lines:
            return
        row = offset.y - self._header_lines + self.scroll_offset.y
        if row == self.cursor:
            self.action_choose()
        elif row < len(self.items):
            self.action_step(row - self.cursor)

    def render_line(self, y: int) -> Strip:
        width, style = self.scrollable_content_region.width, self.rich_style
        row, widths = y - self._header_lines, column_widths(self.columns, width - 2)
        if row < 0:
            line = table_line(self.columns, widths, header_cells(self.columns))
        elif (row := row + self.scroll_offset.y) < len(self.items):
            line = table_line(self.columns, widths, self._cells(self.items[row]))
        else:
            line = literal(self._empty if row == 0 else "", "dim")
        at_cursor = row == self.cursor and len(self.items) > 0
        if at_cursor:
            style += Style(bgcolor=self.get_component_rich_style("table--cursor").bgcolor)
        line = Text.assemble(("▌" if at_cursor and self.has_focus else " ", "blue"), line)
        return Strip(line.render(self.app.console)).adjust_cell_length(width).apply_style(style)
