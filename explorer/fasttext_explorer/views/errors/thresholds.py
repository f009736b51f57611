"""The page of the Errors view that tries thresholds."""

from textual import on
from textual.app import ComposeResult

from fasttext_engine.analysis.evaluation import THRESHOLDS, Evaluation
from fasttext_engine.analysis.report import Cutoff
from fasttext_explorer.exports import Export
from fasttext_explorer.printouts.evaluation import cutoff_listing
from fasttext_explorer.views.errors.page import ErrorsPage, table_of
from fasttext_explorer.views.errors.scores import ScoresView
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.marks import percent
from fasttext_explorer.widgets.slider import Slider
from fasttext_explorer.widgets.table import Table


class ThresholdPage(ErrorsPage):
    DEFAULT_CSS = "ThresholdPage > Slider { height: 3 !important; }"

    def __init__(self, view: ScoresView) -> None:
        super().__init__(view)
        self._slider = Slider(classes="panel")
        self._shown: tuple[Evaluation, int] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._slider, self.subjects)

    def main_part(self) -> Canvas:
        return self._slider

    def redraw(self) -> None:
        evaluation, k, threshold = self.view.evaluation, self.view.k, self.view.threshold
        self._slider.cursor = round(threshold * (self._slider.cells - 1))
        self._slider.update()
        title = f"← → keep the best {k if k > 1 else 'answer'} only above this probability"
        if evaluation is None:
            self._shown = None
            set_title(self._slider, title)
            return clear(self.subjects, "Thresholds", "")
        now = evaluation.cutoff(k, threshold)
        figures = {"precision": now.precision, "recall": now.recall, "answered": now.kept}
        note = " · ".join(f"{name} {percent(share, 1)}" for name, share in figures.items())
        set_title(self._slider, title, note)
        if self._shown == (evaluation, k):
            return self._point()

        def show(cutoffs: list[Cutoff]) -> None:
            self._shown = evaluation, k
            fill(self.subjects, cutoff_listing(cutoffs))
            self._point()

        self.view.ask(lambda: [evaluation.cutoff(k, at) for at in THRESHOLDS], show, key="cutoffs")

    def _point(self) -> None:
        self.subjects.move_to(sum(each <= self.view.threshold for each in THRESHOLDS) - 1)

    @on(Grid.Highlighted)
    def _slid(self) -> None:
        self.view.threshold = self._slider.value
        self.view.sync()

    @on(Table.Highlighted)
    def _picked(self, event: Table.Highlighted) -> None:
        self.view.threshold = event.item.threshold
        self.view.sync()

    def export(self) -> Export | None:
        return self.view.export_report(*table_of(Cutoff, self.subjects.items))
