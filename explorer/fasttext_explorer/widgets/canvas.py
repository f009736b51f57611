"""A widget whose lines are drawn to fit it, and titles for borders."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from fasttext_explorer.safe_text import visible

Drawing = Callable[[int, int], Sequence[Text]]  # from a width and a height to lines


def set_title(widget: Widget, title: str, note: str = "") -> None:
    """Put text, which may be a user's, on the top and the bottom of a widget's border."""
    widget.border_title, widget.border_subtitle = Content(visible(title)), Content(visible(note))


class Canvas(Widget):
    """Its size comes from its style alone, so drawing never makes the screen lay itself out."""

    _drawing: Drawing | None = None
    _drawn: tuple[tuple[int, int], Sequence[Text]] | None = None

    def draw(self, drawing: Drawing) -> None:
        self._drawing, self._drawn = drawing, None
        self.refresh()

    def show(self, *lines: Text) -> None:
        self.draw(lambda width, height: lines)

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        if self._drawn is None or self._drawn[0] != (width, height):
            self._drawn = (width, height), self._drawing(width, height) if self._drawing else ()
        lines = self._drawn[1]
        line = Text.assemble(lines[y] if y < len(lines) else "")
        line.truncate(width, overflow="ellipsis")
        strip = Strip(line.render(self.app.console))
        return strip.adjust_cell_length(width).apply_style(self.rich_style)
