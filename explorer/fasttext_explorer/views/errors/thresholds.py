"""The page of the Errors view that tries thresholds."""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from fasttext_engine.analysis.evaluation import THRESHOLDS, Evaluation
from fasttext_engine.analysis.report import Cutoff
from fasttext_engine.errors import counted
from fasttext_explorer.exports import Export
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.estimate import threshold_line
from fasttext_explorer.printouts.evaluation import cutoff_listing, reliability_listing
from fasttext_explorer.views.base import following
from fasttext_explorer.views.errors.page import ErrorsPage, table_of
from fasttext_explorer.views.errors.scores import ScoresView
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.slider import Slider
from fasttext_explorer.widgets.table import Table

PRECISIONS = (0.95, 0.99, 0.8, 0.9)


class ThresholdPage(ErrorsPage):
    DEFAULT_CSS = """
    ThresholdPage > Slider { height: 3 !important; }
    ThresholdPage > #wanted { height: auto; padding: 0 1; }
    ThresholdPage .subjects { width: 5fr !important; }
    ThresholdPage .details { width: 3fr !important; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "next_precision", "Precision", tooltip="Find the threshold for a precision")
    ]

    def __init__(self, view: ScoresView) -> None:
        super().__init__(view)
        self._slider = Slider(classes="panel")
        self._wanted = Static(id="wanted")
        self._precision = PRECISIONS[0]
        self._shown: tuple[Evaluation, int] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._slider, self._wanted, Horizontal(self.subjects, self.details))

    def action_next_precision(self) -> None:
        """Move to the suggested threshold or, if already there, to that of the next precision."""
        if (evaluation := self.view.evaluation) is None:
            return
        offered = evaluation.cutoff_for(self._precision)
        if offered is None or offered.threshold == self.view.threshold:
            self._precision = following(PRECISIONS, self._precision)
            offered = evaluation.cutoff_for(self._precision)
        if offered is not None:
            self.view.k, self.view.state.threshold = 1, offered.threshold
        self.view.sync()
        self.redraw()

    def _offer(self, evaluation: Evaluation) -> str:
        if evaluation.on_training_lines:
            return "Choosing a threshold needs lines that the model was not trained on."
        if (cutoff := evaluation.cutoff_for(self._precision)) is None:
            return threshold_line(self._precision, None, None)
        return threshold_line(self._precision, cutoff.threshold, cutoff.kept)

    def main_part(self) -> Canvas:
        return self._slider

    def redraw(self) -> None:
        evaluation, k, threshold = self.view.evaluation, self.view.k, self.view.threshold
        self._slider.put(threshold)
        title = f"← → keep the best {k if k > 1 else 'answer'} only at this probability or more"
        if evaluation is None:
            self._shown = None
            set_title(self._slider, title)
            self._wanted.update("")
            clear(self.details, "Reliability", "")
            clear(self.subjects, "Thresholds", "")
            return
        now = evaluation.cutoff(k, threshold)
        note = f"{counted(now.answers, 'answer')}, to {percent(now.kept)} of the lines"
        set_title(self._slider, title, note)
        self._wanted.update(Text(self._offer(evaluation)))
        if self._shown == (evaluation, k):
            self._point()
            return

        def show(cutoffs: list[Cutoff]) -> None:
            self._shown = evaluation, k
            fill(self.subjects, cutoff_listing(cutoffs))
            fill(self.details, reliability_listing(evaluation.reliability()))
            self._point()

        self.view.ask(lambda: [evaluation.cutoff(k, at) for at in THRESHOLDS], show, key="cutoffs")

    def _point(self) -> None:
        self.subjects.move_to(sum(each <= self.view.threshold for each in THRESHOLDS) - 1)

    @on(Grid.Highlighted)
    def _slid(self) -> None:
        self.view.state.threshold = self._slider.value
        self.view.sync()

    @on(Table.Highlighted, ".subjects")
    def _picked(self, event: Table.Highlighted) -> None:
        self.view.state.threshold = event.item.threshold
        self.view.sync()

    def export(self) -> Export | None:
        return self.view.export_report(*table_of(Cutoff, self.subjects.items))
