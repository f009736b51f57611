"""Questions that cover the view until they are answered. Escape answers None."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

from rich.cells import cell_len
from rich.console import RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.events import Resize
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.canvas import set_title
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox

WIDTH, MARGINS = 76, 7  # cells: a dialog's least, and what a row loses to borders and padding
MOST_MEASURED = 1000


class Dialog(ModalScreen[Any]):
    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog > Vertical {
        width: 76; max-width: 100%; height: auto; max-height: 100%; padding: 0 1;
        border: round $primary; border-title-style: bold; border-subtitle-color: $text-muted;
        background: $background;
    }
    Dialog.large > Vertical { width: 90%; min-width: 76; max-width: 150; height: 90%; }
    Dialog .about { margin: 1; }
    Dialog .whole { display: none; margin: 0 1 1 1; }
    Dialog Table { height: auto; max-height: 55vh; margin-bottom: 1; }
    Dialog.large Table { height: 1fr; max-height: 100%; margin: 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "answer(None)", show=False)]
    HINT = "enter choose · esc cancel"

    def __init__(self, heading: str, about: str = "") -> None:
        super().__init__()
        self.heading, self.about = heading, about

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            set_title(frame, self.heading, self.HINT)
            if self.about:
                yield Static(literal(self.about), classes="about")
            yield from self.body()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def action_answer(self, answer: object) -> None:
        if self.is_active:  # two quick keys must not answer twice
            self.dismiss(answer)


class ChoiceDialog(Dialog):
    """Answers with one of `items`. `cells` shows an item; by default it is a string."""

    def __init__(
        self,
        heading: str,
        about: str,
        items: Sequence[Any],
        cells: Callable[[Any], Sequence[Cell]] = lambda item: [item],
        columns: Sequence[Column] = (),
        large: bool = False,
    ) -> None:
        super().__init__(heading, about)
        self.set_class(large, "large")
        self.items, self.cells, self.table = items, cells, Table(*columns)
        self._is_plain = not columns and not large  # each choice is one text
        self._whole = Static(classes="whole")

    def body(self) -> ComposeResult:
        yield from (self.table, self._whole)

    def on_mount(self) -> None:
        self.table.show(self.items, self.cells, cursor=None, empty="none")
        if self._is_plain and len(self.items) <= MOST_MEASURED:
            longest = max(map(self._text_of, self.items), key=cell_len, default="")
            self.query_one(Vertical).styles.width = max(WIDTH, cell_len(longest) + MARGINS)

    def _text_of(self, item: Any) -> str:
        return visible(str(self.cells(item)[0]))

    @on(Resize)
    @on(Table.Highlighted)
    def _spell_out(self) -> None:
        """A choice that is too long even for the whole screen is repeated in full."""
        text = self._text_of(self.table.item) if self._is_plain and self.table.items else ""
        self._whole.display = cell_len(text) + MARGINS > self.app.size.width
        self._whole.update(literal(text))

    @on(Table.Chosen)
    def _chosen(self, event: Table.Chosen) -> None:
        self.choose(event.item)

    def choose(self, item: Any) -> None:
        self.action_answer(item)


class SearchDialog(ChoiceDialog):
    """A choice among many, narrowed by typing words of an item's first cell."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)", show=False, priority=True),
        Binding("down", "step(1)", show=False, priority=True),
    ]

    def body(self) -> ComposeResult:
        yield TextBox(placeholder="type to search")
        yield self.table

    def action_step(self, rows: int) -> None:
        self.table.action_step(rows)

    def found(self, typed: str) -> Sequence[Any]:
        typed = typed.casefold().strip()
        if not (words := typed.split()):
            return self.items
        names = self._names
        matches = [at for at, name in enumerate(names) if all(word in name for word in words)]
        return [self.items[at] for at in sorted(matches, key=lambda at: names[at] != typed)]

    @cached_property
    def _names(self) -> list[str]:
        return [str(self.cells(item)[0]).casefold() for item in self.items]

    @on(Input.Changed)
    def _narrow(self) -> None:
        items = self.found(self.query_one(TextBox).text)
        self.table.show(items, self.cells, empty="nothing matches")

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.table.action_choose()


class Prompt(Dialog):
    """Answers with a line of text."""

    HINT = "enter accept · esc cancel"

    def __init__(self, heading: str, about: str = "", text: str = "") -> None:
        super().__init__(heading, about)
        self.box = TextBox()
        self._text = text

    def body(self) -> ComposeResult:
        yield self.box

    def on_mount(self) -> None:
        self.box.put(self._text)
        self.box.select_all()

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.action_answer(self.box.text.strip())


class Page(Dialog):
    """Something to read."""

    DEFAULT_CSS = "Page VerticalScroll { height: auto; max-height: 85vh; scrollbar-size: 1 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,enter,q", "answer(None)", show=False)
    ]
    HINT = "esc close"

    def __init__(self, heading: str, *parts: RenderableType) -> None:
        super().__init__(heading)
        self.parts = parts

    def body(self) -> ComposeResult:
        with VerticalScroll():
            for part in self.parts:
                yield Static(literal(part) if isinstance(part, str) else part or Text(" "))
