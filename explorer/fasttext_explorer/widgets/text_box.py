"""A one-line box for a text, a word or a file name."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.reactive import var
from textual.widgets import Input

from fasttext_explorer.safe_text import visible

MOST_SHOWN = 4000  # characters; Textual measures all of a box's text at every key
FOLD = "…"


class TextBox(Input):
    """Set it with `put` and read it with `text`: `value` is only what is displayed."""

    DEFAULT_CSS = """
    TextBox, TextBox:focus {
        height: 3; padding: 0 1; border: round $border-blurred; background: $background;
        background-tint: transparent; border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
    }
    TextBox:focus { border: round $primary; border-title-color: $primary; }
    TextBox.slim, TextBox.slim:focus { height: 1; border: none; background: $panel; }
    TextBox.slim:focus { background: $primary 20%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next", show=False)]

    # Textual's own lays out and repaints the whole screen at every key.
    virtual_size = var(Size(0, 0))
    # Someone who arrives by a number key may only be passing through, so until they press any
    # other key the numbers go on switching tabs.
    passing = False
    _put = _shown = _head = ""

    @property
    def text(self) -> str:
        if self.value == self._shown:
            return self._put
        folded = self._head and self.value.startswith(FOLD)
        return self._head + self.value.removeprefix(FOLD) if folded else self.value

    def put(self, text: str) -> None:
        """Show `text`, with no Changed message. The start of a long one is folded into a sign."""
        if text != self.text or (text != self._put and len(self.value) > 2 * MOST_SHOWN):
            self._put, self._head = text, text[:-MOST_SHOWN]
            self._shown = (FOLD if self._head else "") + visible(text[-MOST_SHOWN:])
            with self.prevent(Input.Changed):
                self.value = self._shown
            self.cursor_position = len(self.value)
            if self.passing:
                self.select_all()

    def check_consume_key(self, key: str, character: str | None) -> bool:
        passes = self.passing and key in "1234567"
        return not passes and super().check_consume_key(key, character)

    def on_mount(self) -> None:
        self.cursor_blink = False

    async def _on_key(self, event: events.Key) -> None:
        if event.is_printable and not self.check_consume_key(event.key, event.character):
            event.prevent_default()
        elif event.key != "ctrl+t":
            self.passing = False

    def _on_paste(self, event: events.Paste) -> None:
        event.text, self.passing = visible(" ".join(event.text.split())), False

    def on_click(self) -> None:
        self.passing = False

    def on_blur(self) -> None:
        self.passing = False
