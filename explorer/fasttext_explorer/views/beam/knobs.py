"""The search's numbers, as a line of small boxes."""

from dataclasses import dataclass, replace

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Input, Label

from fasttext_engine.errors import InputError
from fasttext_engine.search import Settings
from fasttext_explorer.flags import SEARCH_FLAGS
from fasttext_explorer.widgets.text_box import TextBox

CAPTIONS = {
    "width": "width",
    "length_penalty": "length penalty",
    "coverage_penalty": "coverage",
    "min_length": "min",
    "max_length": "max",
    "no_repeat": "no repeat",
}


class Knobs(Horizontal):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    Knobs { height: 1; }
    Knobs Label { padding: 0 1; color: $text-muted; }
    Knobs #width-caption { width: 10; }
    Knobs > TextBox.slim, Knobs > TextBox.slim:focus { width: 4; padding: 0; }
    .-wide Knobs > TextBox.slim, .-wide Knobs > TextBox.slim:focus { width: 6; margin-right: 2; }
    """

    @dataclass
    class Typed(Message):
        name: str
        text: str

    def __init__(self) -> None:
        super().__init__()
        self.boxes = {name: TextBox(placeholder="–", id=name, classes="slim") for name in CAPTIONS}

    def compose(self) -> ComposeResult:
        for name, caption in CAPTIONS.items():
            self.boxes[name].tooltip = SEARCH_FLAGS[name].metadata["about"]
            yield from (Label(caption, id=f"{name}-caption"), self.boxes[name])

    def show(self, settings: Settings) -> None:
        for name, box in self.boxes.items():
            if not box.has_focus:
                box.put("" if (value := getattr(settings, name)) is None else f"{value:g}")
                box.cursor_position = 0

    @on(Input.Changed)
    def _changed(self, event: Input.Changed) -> None:
        event.stop()
        self.post_message(self.Typed(str(event.input.id), event.value.strip()))


def with_typed(settings: Settings, defaults: Settings, name: str, text: str) -> Settings:
    """Return `settings` with what was typed into one box. An empty box means the default."""
    kind = SEARCH_FLAGS[name].metadata["kind"]
    try:
        value = kind(text) if text else getattr(defaults, name)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(f"“{CAPTIONS[name]}” must be {wanted}.") from None
    return replace(settings, **{name: value})
