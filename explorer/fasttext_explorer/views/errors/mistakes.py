"""The pages of the Errors view that lead from a confusion to its lines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import RenderableType
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.events import DescendantFocus

from fasttext_engine.analysis.evaluation import Evaluation
from fasttext_engine.analysis.report import Answer, Confusion
from fasttext_engine.errors import counted
from fasttext_explorer.exports import Export
from fasttext_explorer.printouts.evaluation import confusion_listing, mistake_listing
from fasttext_explorer.printouts.listing import Listing
from fasttext_explorer.views.errors.confusion_matrix import ConfusionMatrix
from fasttext_explorer.views.errors.page import MOST_LINES, ErrorsPage, table_of
from fasttext_explorer.views.errors.scores import ScoresView
from fasttext_explorer.views.listings import clear, fill, listing_of
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.table import Table


class MistakesPage(ErrorsPage):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    MistakesPage Horizontal { height: 1fr; }
    .-narrow MistakesPage ConfusionMatrix, .-short MistakesPage ConfusionMatrix { display: none; }
    """

    def __init__(self, view: ScoresView) -> None:
        super().__init__(view)
        self._matrix = ConfusionMatrix(classes="panel")
        self._shown: Evaluation | None = None
        self._label: str | None = None  # whose mistakes alone are listed
        self._pair: tuple[str | None, str | None] = (None, None)

    def compose(self) -> ComposeResult:
        yield from (Horizontal(self.subjects, self._matrix), self.details)

    def redraw(self) -> None:
        evaluation = self.view.evaluation
        self._matrix.open(evaluation)
        if evaluation is None:
            clear(self.subjects, "Most confused", "")
            clear(self.details, "Mistakes", "")
        elif evaluation is not self._shown:
            self._list(None)
        self._shown = evaluation

    def open(self, label: str, predicted: str | None = None) -> None:
        """Turn to this page with one label's confusions, and the cursor on a pair if given."""
        self.remove_class("-inside", update=False)
        self.view.follow("mistakes")
        self._list(label, predicted)

    def _list(self, label: str | None, predicted: str | None = None) -> None:
        if (evaluation := self.view.evaluation) is None:
            return
        self._label = label
        confusions = evaluation.confusions(MOST_LINES, label)
        listing = confusion_listing(confusions, len(evaluation.mistakes(label)))
        at = next((n for n, each in enumerate(confusions, 1) if each.predicted == predicted), 0)
        title = listing.title if label is None else f"{label} is confused with"
        fill(self.subjects, replace(listing, title=title), cursor=at, enter="its lines")
        self._follow_cursor()

    def back(self) -> bool:
        if super().back():
            return True
        if self._label is not None:
            self._list(None)
        return False

    @on(Table.Highlighted, ".subjects")
    def _follow_cursor(self) -> None:
        pair: Confusion | None = self.subjects.item
        if pair:
            self._show_lines(pair.label, pair.predicted)
        else:
            self._show_lines(self._label, None)

    @on(DescendantFocus)
    def _follow_focus(self, event: DescendantFocus) -> None:
        if event.widget is self._matrix and self._matrix.cells:
            self._follow_matrix()

    @on(Grid.Highlighted)
    def _follow_matrix(self) -> None:
        label, predicted = self._matrix.pair
        self._show_lines(label, None if predicted == label else predicted)

    def _show_lines(self, label: str | None, predicted: str | None) -> None:
        if (evaluation := self.view.evaluation) is None:
            return
        self._pair = label, predicted

        def work() -> Listing:
            answers = evaluation.mistakes(label, predicted)
            title = counted(len(answers), "mistake")
            if label is not None:
                title += f": {label} → {predicted or 'another label'}"
            return mistake_listing(answers, title, one_pair=predicted is not None)

        self.view.ask(work, self.show_lines, key="mistakes")

    def text_of(self, item: Answer) -> str:
        return item.text

    @on(Grid.Chosen)
    def _cell_chosen(self) -> None:
        self.open_subject()

    @on(Table.Chosen, ".details")
    def _explain(self, event: Table.Chosen) -> None:
        self.explain(event.item, self._pair[0] if self._pair[0] in event.item.labels else None)

    def export(self) -> Export | None:
        def rows(evaluation: Evaluation) -> Iterator[Sequence[object]]:
            for each in evaluation.mistakes(*self._pair):
                labels = ", ".join(each.labels)
                yield each.file_line, labels, each.predicted, each.probability, each.text

        header, evaluation = ("line", "labels", "predicted", "probability", "text"), self._shown
        parts: list[RenderableType] = [listing_of(self.details), listing_of(self.subjects)]
        if self._matrix.display:
            parts += self._matrix.page()
        return self.view.export_report(header, rows(evaluation) if evaluation else (), parts)


class MatrixPage(ErrorsPage):
    def __init__(self, view: ScoresView) -> None:
        super().__init__(view)
        self._matrix = ConfusionMatrix(classes="panel")

    def compose(self) -> ComposeResult:
        yield self._matrix

    def main_part(self) -> Canvas:
        return self._matrix

    def redraw(self) -> None:
        self._matrix.open(self.view.evaluation)

    @on(Grid.Chosen)
    def _open(self) -> None:
        self.view.open_mistakes(*self._matrix.pair)

    def export(self) -> Export | None:
        confusions = self.view.evaluation.confusions() if self.view.evaluation else ()
        return self.view.export_report(*table_of(Confusion, confusions), self._matrix.page())
