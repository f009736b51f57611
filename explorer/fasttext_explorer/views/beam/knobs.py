"""The search's numbers, as a line of small boxes."""

from dataclasses import dataclass, replace
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Input, Label

from fasttext_engine.search import Settings
from fasttext_explorer.flags import SEARCH_FLAGS, typed_number
from fasttext_explorer.widgets.text_box import TextBox

CAPTIONS = {
    "width": "width",
    "length_penalty": "length pen.",
    "coverage_penalty": "coverage",
    "min_length": "min",
    "max_length": "max",
    "no_repeat": "no repeat",
}
WIDEST_NUMBER = 8


class NumberBox(TextBox):
    """As wide as its number. Escape puts back the number that it showed."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "abandon", show=False)]
    applied = ""

    def show(self, text: str) -> None:
        self.applied = text
        self.put(text)
        self.fit()
        self.cursor_position = len(text) if self.has_focus else 0

    def fit(self) -> None:
        self.styles.width = min(max(len(self.value or self.placeholder), 2), WIDEST_NUMBER) + 1

    async def action_abandon(self) -> None:
        self.show(self.applied)
        await self.app.run_action("back")


class Knobs(Horizontal):
    """A number applies on Enter or on leaving its box, and never while it is half typed."""

    SCOPED_CSS = False
    DEFAULT_CSS = """
    Knobs { height: 1; }
    Knobs Label { padding: 0 1; color: $text-muted; }
    Knobs #width-caption { width: 10; }
    Knobs > TextBox.slim, Knobs > TextBox.slim:focus { padding: 0; }
    .-wide Knobs > TextBox.slim, .-wide Knobs > TextBox.slim:focus { margin-right: 2; }
    """

    @dataclass
    class Typed(Message):
        name: str
        text: str

    def __init__(self) -> None:
        super().__init__()
        self.boxes = {
            name: NumberBox(placeholder="–", id=name, classes="slim") for name in CAPTIONS
        }

    def compose(self) -> ComposeResult:
        for name, caption in CAPTIONS.items():
            self.boxes[name].tooltip = SEARCH_FLAGS[name].metadata["about"]
            yield from (Label(caption, id=f"{name}-caption"), self.boxes[name])

    def show(self, settings: Settings, length_limit: int | None) -> None:
        """`length_limit` is the model's own, which applies while no other is typed."""
        self.boxes["max_length"].placeholder = str(length_limit or "–")
        for name, box in self.boxes.items():
            if not (box.has_focus and box.text != box.applied):
                box.show("" if (value := getattr(settings, name)) is None else f"{value:g}")

    @on(Input.Changed)
    def _changed(self, event: Input.Changed) -> None:
        event.stop()
        self.boxes[str(event.input.id)].fit()

    @on(Input.Submitted)
    @on(Input.Blurred)
    def _completed(self, event: Input.Submitted | Input.Blurred) -> None:
        name = str(event.input.id)
        box = self.boxes[name]
        if box.text != box.applied:
            self.post_message(self.Typed(name, box.text.strip()))
            box.show(box.applied)


def with_typed(settings: Settings, defaults: Settings, name: str, text: str) -> Settings:
    """Return `settings` with what was typed into one box. An empty box means the default."""
    kind = SEARCH_FLAGS[name].metadata["kind"]
    value = typed_number(kind, name, text) if text else getattr(defaults, name)
    return replace(settings, **{name: value})
