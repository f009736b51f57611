"""Lines drawn to a widget's size, which scroll under a fixed header to keep one spot in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from fasttext_explorer.widgets.canvas import fit_title

MARGIN = 10  # cells kept in view beyond the spot


@dataclass(frozen=True, slots=True)
class Lines:
    lines: Sequence[Text]
    header: int = 0  # how many of them never scroll away
    spot: tuple[int, int] | None = None  # the cell and the line to keep in view
    width: int = 0  # if they are wider than asked
    pick: Callable[[int, int], Any] = lambda cell, line: None  # says what a click there is on


class Sheet(ScrollView, can_focus=False, inherit_bindings=False):
    """It draws only when it is on the screen, so a hidden one costs nothing."""

    DEFAULT_CSS = "Sheet { overflow: hidden auto; scrollbar-size: 1 1; }"

    @dataclass
    class Clicked(Message):
        item: Any

    _draw: Callable[[int, int], Lines] | None = None
    _drawn = Lines(())
    _drawn_for: tuple[int, int] | None = None

    def show(self, draw: Callable[[int, int], Lines]) -> None:
        self._draw, self._drawn_for = draw, None
        self._update()

    def on_resize(self) -> None:
        fit_title(self)
        self._update()

    def on_show(self) -> None:
        self._update()

    def _update(self) -> None:
        size = self.content_size.width - 1, self.content_size.height  # less a scroll bar's place
        if self._draw is None or min(size) < 1 or not self.display:
            return
        if self._drawn_for != size:
            self._drawn, self._drawn_for = self._draw(*size), size
            self.virtual_size = Size(max(self._drawn.width, 1), len(self._drawn.lines))
        if self._drawn.spot is not None:
            self._reveal(*self._drawn.spot, *size)
        self.refresh()

    def _reveal(self, cell: int, line: int, width: int, height: int) -> None:
        drawn, (left, top) = self._drawn, self.scroll_offset
        left = min(max(left, cell + min(MARGIN, width // 4) - width), cell - width // 2)
        top = min(max(top, line + 2 - height), line - drawn.header - 1)
        if (place := (max(left, 0), max(top, 0))) != self.scroll_offset:
            self.scroll_to(*place, animate=False, force=True, immediate=True)

    @property
    def allow_horizontal_scroll(self) -> bool:
        """With no scroll bar, which would cost a line."""
        return self._drawn.width > self.content_size.width

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            cell, line = offset.x + self.scroll_offset.x, self._line_at(offset.y)
            self.post_message(self.Clicked(self._drawn.pick(cell, line)))

    def _line_at(self, y: int) -> int:
        return y if y < self._drawn.header else y + self.scroll_offset.y

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base_style = self.rich_style  # too slow to look up for each line
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        left, width = self.scroll_offset.x, self.size.width
        lines, number = self._drawn.lines, self._line_at(y)
        line = Text.assemble(lines[number] if number < len(lines) else "")
        strip = Strip(line.render(self.app.console))
        return strip.crop_extend(left, left + width, None).apply_style(self._base_style)
