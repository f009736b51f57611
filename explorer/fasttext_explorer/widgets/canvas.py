"""A widget whose lines are drawn to fit it, and titles for borders."""

from collections.abc import Callable, Iterable, Sequence
from weakref import WeakKeyDictionary

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text
from textual.content import Content, Span
from textual.geometry import Size
from textual.strip import Strip
from textual.style import Style as VisualStyle
from textual.widget import Widget

from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.columns import Column, fitted

Drawing = Callable[[int, int], Sequence[Text]]  # from a width and a height to lines
BORDER_CELLS = 6  # of a border's line, that its text cannot have
_titles: WeakKeyDictionary[Widget, tuple[str | Text, str | Text]] = WeakKeyDictionary()
_shown: WeakKeyDictionary[Widget, object] = WeakKeyDictionary()


def set_title(widget: Widget, title: str | Text, note: str | Text = "") -> None:
    """Put text, which may be a user's, on the top and the bottom of a widget's border."""
    _titles[widget] = title, note
    fit_title(widget)


def title_of(widget: Widget) -> str | Text:
    return _titles.get(widget, ("", ""))[0]


def fit_title(widget: Widget) -> None:
    """A note that is too long loses whole parts, from its last " · " on, before it is cut."""
    if widget not in _titles:
        return
    title, note = _titles[widget]
    room = widget.outer_size.width - BORDER_CELLS
    while isinstance(note, str) and " · " in note and 0 < room < cell_len(note):
        note = note.rpartition(" · ")[0]
    wanted = title, note, widget.app.theme
    if _shown.get(widget) != wanted:  # setting a title repaints the whole widget
        _shown[widget] = wanted
        widget.border_title = _content(title, widget.app.ansi_theme)
        widget.border_subtitle = _content(note, widget.app.ansi_theme)


def _content(text: str | Text, theme: TerminalTheme) -> Content:
    if isinstance(text, str):
        return Content(visible(text))
    text = Text.assemble(text)
    styles = (Style.parse(style) if isinstance(style, str) else style for *_, style in text.spans)
    spans = (
        Span(span.start, span.end, VisualStyle.from_rich_style(style, theme))
        for span, style in zip(text.spans, styles, strict=True)
    )
    return Content(text.plain, list(spans))


def strip_of(parts: Iterable[str | Text], width: int, style: Style, console: Console) -> Strip:
    """Return a line of a widget. Joining the parts as Text would take several times as long."""
    segments = []
    for part in parts:
        if isinstance(part, str):
            segments.append(Segment(part, style))
        elif part:
            base = style + console.get_style(part.style) if part.style else style
            own = part.render(console) if part.spans else [Segment(part.plain)]
            segments += [Segment(text, base + look) for text, look, _ in own]
    return Strip(segments).adjust_cell_length(width, style)


class Canvas(Widget):
    """Drawing never lays the screen out. If an auto height changes, refresh the layout."""

    _drawing: Drawing | None = None
    _drawn: tuple[tuple[int, int], Sequence[Text]] | None = None

    def draw(self, drawing: Drawing) -> None:
        self._drawing, self._drawn = drawing, None
        self.refresh()

    def show(self, *lines: Text) -> None:
        self.draw(lambda width, height: lines)

    def show_wrapped(self, *texts: Text) -> None:
        console = self.app.console
        self.draw(lambda width, _: [line for text in texts for line in text.wrap(console, width)])

    def on_resize(self) -> None:
        fit_title(self)

    def _fit_drawing(self, width: int, height: int) -> Sequence[Text]:
        """No drawing is asked to fit in less than one wide character."""
        return self._drawing(width, height) if self._drawing and width >= 2 else ()

    def lines(self) -> Sequence[Text]:
        """Return what it shows."""
        return self._fit_drawing(*self.size)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._fit_drawing(width, 0))

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        if self._drawn is None or self._drawn[0] != (width, height):
            self._drawn = (width, height), self._fit_drawing(width, height)
        parts = fitted([Column()], [width], self._drawn[1][y : y + 1])
        return strip_of(parts, width, self.rich_style, self.app.console)
