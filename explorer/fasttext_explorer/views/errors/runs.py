"""The page of the Errors view that shows where two runs disagree."""

from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType

from fasttext_engine.analysis.report import Answer
from fasttext_explorer.exports import Export
from fasttext_explorer.flags import settings_flags
from fasttext_explorer.printouts.evaluation import disagreement_listing
from fasttext_explorer.printouts.listing import Listing, name_column
from fasttext_explorer.views.errors.page import MOST_LINES, ErrorsPage
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.workspace.fasttext_run import FastTextRun

ALONE = "There is no other run on this data. Press n to train one with another head."


class RunsPage(ErrorsPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "train", "New run", tooltip="Train a run with another head, to compare"),
        Binding("w", "swap", "Swap", tooltip="Make the other run the current one"),
    ]
    DEFAULT_CSS = "RunsPage > .subjects { height: 7 !important; }"
    _shown: object = None
    _listing: Listing | None = None

    def redraw(self) -> None:
        view, run = self.view, self.view.run
        others = [
            other
            for other in view.state.runs[::-1]
            if isinstance(other, FastTextRun) and other is not run and other.ready
            if other.kind == "labels" and other.data is run.data and other.valid is run.valid
        ]

        def cells(other: FastTextRun) -> list[Cell]:
            changes = " ".join(settings_flags(other.changes)) or "automatic"
            about = other.summary if other.stage == "opened" else changes
            return [other.name, other.score_text(other.score), literal(about, "dim")]

        names = name_column("run", (other.name for other in others))
        columns = names, Column("held-out", 8, right=True), Column("settings")
        empty = ALONE if run.data else "Open two models with their data to compare them."
        title = f"Compare {run.name} with"
        fill(self.subjects, Listing(title, columns, others, cells, empty=empty), cursor=None)
        self._compare()

    @on(Table.Highlighted, ".subjects")
    def _compare(self) -> None:
        view, other = self.view, self.subjects.item
        if view.blocked:
            return
        mine = view.evaluation
        theirs = other and view.evaluation_of(other)
        name = view.run.name
        if mine is None or theirs is None:
            self._shown = self._listing = None
            why = view.why_no_scores(other) if other and mine else ""
            clear(self.details, "Disagreements", why)
            return
        if self._shown == (mine, theirs):
            return

        def show(listing: Listing) -> None:
            self._shown, self._listing = (mine, theirs), listing
            self.show_lines(listing)

        view.ask(
            lambda: disagreement_listing(mine.compare(theirs, MOST_LINES), name, other.name),
            show,
            key="runs",
        )

    @on(Table.Chosen, ".details")
    def _explain(self, event: Table.Chosen) -> None:
        self.explain(event.item[0])

    def text_of(self, item: tuple[Answer, Answer]) -> str:
        return item[0].text

    def action_train(self) -> None:
        if not self.view.blocked:
            self.view.retrain(
                loss="softmax" if self.view.run.model.core.settings.loss == "hs" else "hs"
            )

    def action_swap(self) -> None:
        if self.subjects.item in self.view.state.runs:
            self.view.state.select(self.subjects.item)
            self.view.shell.sync()

    def export(self) -> Export | None:
        if (listing := self._listing) is None:
            return None
        name, other = self.view.run.name, self.subjects.item.name
        header = "line", "labels", name, other, "text"
        rows = (
            (mine.file_line, ", ".join(mine.labels), mine.predicted, theirs.predicted, mine.text)
            for mine, theirs in listing.items
        )
        return Export(f"{name} and {other}", [listing], header, rows)
