"""What each page of the Errors view has."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical

from fasttext_engine.analysis.report import Answer
from fasttext_explorer.exports import Export
from fasttext_explorer.printouts.listing import Listing
from fasttext_explorer.views.correcting import CORRECT, correct, with_corrections
from fasttext_explorer.views.errors.scores import ScoresView
from fasttext_explorer.views.listings import fill
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.table import Table

MOST_LINES = 500  # in one list


def table_of(kind: Any, items: Iterable[Any]) -> tuple[list[str], Iterator[list[object]]]:
    """Return the header and the rows of a table of dataclasses of one kind."""
    header = [each.name for each in fields(kind)]
    return header, ([_cell(getattr(item, name)) for name in header] for item in items)


def _cell(value: object) -> object:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else value


class ErrorsPage(Vertical):
    """A list of subjects, and under it the details of the one that has the cursor."""

    DEFAULT_CSS = """
    ErrorsPage { display: none; }
    ErrorsPage, ErrorsPage .panel { width: 1fr; height: 1fr; }
    """

    BINDINGS: ClassVar[list[BindingType]] = [CORRECT]

    def __init__(self, view: ScoresView) -> None:
        super().__init__()
        self.view = view
        self.subjects = Table(classes="panel subjects")
        self.details = Table(classes="panel details")

    def compose(self) -> ComposeResult:
        yield from (self.subjects, self.details)

    def redraw(self) -> None:
        raise NotImplementedError

    def export(self) -> Export | None:
        raise NotImplementedError

    def main_part(self) -> Canvas | Table:
        return self.details if self.has_class("-inside") else self.subjects

    @on(Table.Chosen, ".subjects")
    def _subject_chosen(self) -> None:
        self.open_subject()

    def open_subject(self) -> None:
        if len(self.details.items):
            self.details.focus()

    def back(self) -> bool:
        if inside := self.details.has_focus:
            self.subjects.focus()
        return inside

    def on_descendant_focus(self) -> None:
        """Remember the focus, so that coming back from an explanation finds the same line."""
        self.set_class(self.details.has_focus, "-inside", update=False)

    def text_of(self, item: Any) -> str | None:
        """Return the text of an item of the details, if it is a line of the data."""
        return None

    def show_lines(self, listing: Listing, enter: str = "why") -> None:
        fill(self.details, listing, enter=enter)
        with_corrections(self.view, self.details, self.text_of)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action != "correct":
            return True
        item = self.details.item if self.details.has_focus and not self.view.blocked else None
        return item is not None and self.text_of(item) is not None

    def action_correct(self) -> None:
        if text := self.text_of(self.details.item):
            correct(self.view, text, self.details.refresh)

    def explain(self, answer: Answer, label: str | None = None) -> None:
        """Explain a line with the weights that gave its answer: a wrong one against its label."""
        view = self.view
        wrong = answer.predicted is not None and not answer.is_right
        versus = view.token_of(label or answer.labels[0]) if wrong else None
        view.go("explain", text=answer.text, label=None, versus=versus, held_out=True, word=None)
