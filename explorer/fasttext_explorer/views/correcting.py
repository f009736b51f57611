"""Correcting the label of a line that Errors or Explain shows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import display_label
from fasttext_engine.workflows.labelling.session import Labelling, Question
from fasttext_explorer.shell.dialogs import ChoiceDialog, Dialog
from fasttext_explorer.views.base import View
from fasttext_explorer.views.label_box import LabelBox
from fasttext_explorer.widgets.columns import Cell
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.workspace.fasttext_run import NO_DATA

CORRECT = Binding("g", "correct", "Give label", tooltip="Correct this line's label in the data")
MOST_SHOWN = 400  # characters
Row = tuple[Labelling, Question]


class CorrectionDialog(Dialog):
    """Answers with the labels."""

    DEFAULT_CSS = "CorrectionDialog Table.panel { height: 11; margin: 0; }"

    def __init__(self, labelling: Labelling, question: Question) -> None:
        self._labelling, self._question = labelling, question
        text, others = question.text, question.copies - 1
        heading = question.place.capitalized
        if others:
            heading += f", and {others:,} with the same text"
        super().__init__(heading, text if len(text) <= MOST_SHOWN else f"{text[:MOST_SHOWN]}…")
        self.box = LabelBox(self.action_answer)

    def body(self) -> ComposeResult:
        yield from (self.box, self.box.table)

    def on_mount(self) -> None:
        self.box.open(self._labelling, self._question)

    @on(Table.Highlighted)
    def _highlighted(self) -> None:
        self.box.follow_cursor()

    @on(Table.Chosen)
    def _chosen(self) -> None:
        self.box.action_accept()


def correct(view: View, text: str, then: Callable[[], object] = lambda: None) -> None:
    """Ask for the right labels of the data's rows that have this text."""
    run, shell, scored = view.run, view.shell, view.run.evaluation_set
    if not (datasets := [each for each in run.datasets if each.kind == "labels"]):
        shell.warn(NO_DATA)
        return
    model = scored.for_text(text).model if scored else run.model

    def find(monitor: Monitor) -> list[Row]:
        return [
            (labelling, labelling.question(line, model=model.core))
            for labelling in (each.open_labelling(monitor) for each in datasets)
            for line in labelling.lines_with(text)
        ]

    def offer(rows: list[Row]) -> None:
        if not rows:
            shell.warn(f"No row of {datasets[0].name} has this text.")
        elif len(rows) == 1:
            ask(rows[0])
        else:
            about = "Several rows have this text."
            shell.ask(ChoiceDialog("Which row?", about, rows, _row_cells), ask)

    def ask(row: Row) -> None:
        shell.ask(CorrectionDialog(*row), partial(decide, row[0], row[1].line))

    def decide(labelling: Labelling, line: int, labels: Sequence[str]) -> None:
        labelling.decide(line, labels)
        names = _names(labelling, line)
        shell.tell(f"Its label is now {names}. Retraining uses it. To save it, press 8 and ctrl+s.")
        then()

    view.ask_slowly("finding the row", find, offer, key="correct")


def with_corrections(view: View, table: Table, text_of: Callable[[Any], str | None]) -> None:
    """In a list of lines, show each corrected label before its line's text."""
    plain_cells, datasets = table.cells, view.run.datasets

    def cells(item: Any) -> Sequence[Cell]:
        text = text_of(item)
        rows = [
            (each.labelling, line)
            for each in datasets
            if text and each.labelling and each.labelling.changes
            for line in each.labelling.lines_with(text)
            if line in each.labelling.changes
        ]
        if not rows or text is None:
            return plain_cells(item)
        marked = Text.assemble(literal(f"✓ {_names(*rows[0])}  ", "green"), literal(text[:400]))
        return [marked if cell is text else cell for cell in plain_cells(item)]

    table.cells = cells


def _names(labelling: Labelling, line: int) -> str:
    return ", ".join(display_label(each, labelling.prefix) for each in labelling.labels_of(line))


def _row_cells(row: Row) -> list[Cell]:
    labelling, question = row
    return [f"{question.place.capitalized}: {_names(labelling, question.line) or 'no label'}"]
