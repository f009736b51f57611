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
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next", show=False),
        Binding("ctrl+z", "undo_typing", show=False),
    ]

    # Textual's own lays out and repaints the whole screen at every key.
    virtual_size = var(Size(0, 0))
    # Whether no key has come since it got the focus. Until one does, its text stays selected.
    untouched = False
    # Opening a model moves the focus here, so digits switch tabs until another key is pressed.
    passes_digits = False
    _put = ""  # the text that was last put
    _shown = ""  # the same, as it is displayed
    _head = ""  # the start of a long text, which FOLD stands for
    _before = ""  # what it held when the typing began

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
            if self.untouched:
                self._before = text
                self.select_all()

    def check_consume_key(self, key: str, character: str | None) -> bool:
        passes = self.passes_digits and key.isdecimal()
        return not passes and super().check_consume_key(key, character)

    def on_mount(self) -> None:
        self.cursor_blink = False

    def on_focus(self) -> None:
        self._before = self.text

    def action_undo_typing(self) -> None:
        """Undoing again brings the typing back."""
        wanted, self._before = self._before, self.text
        self.put(wanted)
        self.post_message(Input.Changed(self, self.value))

    def action_paste(self) -> None:
        """Textual would paste what the app last copied. The system's clipboard comes as keys."""
        self.notify("Paste with your terminal's own key, such as Ctrl+Shift+V.", markup=False)

    async def _on_key(self, event: events.Key) -> None:
        if event.key != "ctrl+t":
            self.untouched = self.passes_digits = False
        if event.is_printable:
            return
        # Textual would run a key such as Backspace only after the letters that arrived with it.
        active = self.screen.active_bindings.get(event.key)
        if (
            active
            and active.node is self
            and await self.app.run_action(active.binding.action, self)
        ):
            event.stop().prevent_default()

    def _on_paste(self, event: events.Paste) -> None:
        event.text = visible(" ".join(event.text.split()))
        self.untouched = self.passes_digits = False

    def on_click(self) -> None:
        self.untouched = self.passes_digits = False

    def on_blur(self) -> None:
        self.untouched = self.passes_digits = False
