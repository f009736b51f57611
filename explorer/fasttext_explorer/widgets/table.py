"""A table that draws only its visible lines, so that a million rows cost no more than ten."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.reactive import var
from textual.scroll_view import ScrollView
from textual.strip import Strip

from fasttext_explorer.widgets.canvas import fit_title, strip_of
from fasttext_explorer.widgets.columns import Cell, Column, column_widths, fitted, header_cells
from fasttext_explorer.widgets.marks import literal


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
        Binding("home", "first", show=False),
        Binding("end", "last", show=False),
        Binding("enter", "choose", show=False),
    ]

    # Textual's own lays out and repaints the whole screen whenever the number of rows changes.
    virtual_size = var(Size(0, 0))

    @dataclass
    class Event(Message):
        table: "Table"
        item: Any

        @property
        def control(self) -> "Table":
            return self.table

    class Highlighted(Event):
        """The user moved the cursor."""

    class Chosen(Event):
        """Enter, or a click on the row that has the cursor."""

    def __init__(self, *columns: Column, id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self.columns: Sequence[Column] = columns or (Column(),)
        self.items: Sequence[Any] = ()
        self.cursor = 0
        self.cells: Callable[[Any], Sequence[Cell]] = tuple
        self._empty = ""
        self._frame: tuple[int, list[int], Sequence[Text], Style] | None = None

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
        self.items, self.cells, self._empty = items, cells, empty
        self.columns = columns or self.columns
        if (size := Size(1, max(len(items), 1) + self._header_lines)) != self.virtual_size:
            self.virtual_size = size
            self.refresh(layout=self.styles.auto_dimensions)
            self._scroll_update(size)
        self.move_to(self.cursor if cursor is None else cursor, reveal=cursor is not None)

    def footnote(self, width: int) -> Sequence[Text]:
        """Return the lines that follow the rows, where there is room."""
        note = literal("" if len(self.items) else self._empty, "dim")
        return list(note.wrap(self.app.console, max(width, 1))) if note else ()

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
        fit_title(self)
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

    def action_first(self) -> None:
        self.action_step(-len(self.items))

    def action_last(self) -> None:
        self.action_step(len(self.items))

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

    def render_lines(self, crop: Region) -> list[Strip]:
        self._frame = None
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if self._frame is None:  # what all lines share is slow to look up
            width = self.scrollable_content_region.width
            widths = column_widths(self.columns, width - 2)
            note = self.footnote(width - 2)
            self._frame = width, widths, note, self.rich_style
        width, widths, note, style = self._frame
        row = y - self._header_lines + self.scroll_offset.y
        mark = Text(" ", "blue")
        parts: Iterable[str | Text]
        if y < self._header_lines:
            parts = fitted(self.columns, widths, header_cells(self.columns))
        elif row >= len(self.items):
            below = row - len(self.items)
            parts = note[below : below + 1]
        else:
            parts = fitted(self.columns, widths, self.cells(self.items[row]))
            if row == self.cursor:
                style += Style(bgcolor=self.get_component_rich_style("table--cursor").bgcolor)
                mark.plain = "▌" if self.has_focus else " "
        return strip_of((mark, *parts), width, style, self.app.console)
