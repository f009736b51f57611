"""The Errors view: scores on the best lines that a run has, and pages that look into them."""

from collections.abc import Hashable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.exports import Export
from fasttext_explorer.flags import TEST_FILE
from fasttext_explorer.printouts.evaluation import headline
from fasttext_explorer.views.base import following
from fasttext_explorer.views.errors.audit import AuditPage
from fasttext_explorer.views.errors.labels import LabelsPage
from fasttext_explorer.views.errors.mistakes import MatrixPage, MistakesPage
from fasttext_explorer.views.errors.page import ErrorsPage
from fasttext_explorer.views.errors.runs import RunsPage
from fasttext_explorer.views.errors.scores import TOP_K, ScoresView
from fasttext_explorer.views.errors.thresholds import ThresholdPage
from fasttext_explorer.views.paged import page_bindings
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table


class ErrorsView(ScoresView):
    HELP = """
    Scores are on lines that the model had not learned from, unless they say "training lines". Enter
    goes from a confusion to its lines, and from a line to its explanation. A mistake is a best
    answer that is none of the line's labels. The threshold and k change the scores at the top and
    those of the labels. The audit looks for faults in the data itself.
    """
    PAGES: ClassVar = {
        "mistakes": "m",
        "matrix": "x",
        "labels": "l",
        "threshold": "t",
        "runs": "r",
        "audit": "a",
    }
    BINDINGS: ClassVar[list[BindingType]] = [
        *page_bindings(PAGES),
        Binding("k", "more_labels", "Top k", tooltip="Change how many answers each line gets"),
    ]
    STYLES_PAGES = False
    DEFAULT_CSS = "ErrorsView #headline { height: auto; max-height: 4; padding: 0 1; }"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.mistakes = MistakesPage(self)
        self._headline = Canvas(id="headline")
        self._pages: dict[str, ErrorsPage] = {
            "mistakes": self.mistakes,
            "matrix": MatrixPage(self),
            "labels": LabelsPage(self),
            "threshold": ThresholdPage(self),
            "runs": RunsPage(self),
            "audit": AuditPage(self),
        }
        self._headline_size: object = None
        self._opened = 0  # the run that it last opened on

    def compose(self) -> ComposeResult:
        yield from (self.strip, self._headline, *self._pages.values())

    def main_part(self) -> Canvas | Table:
        return self._pages[self.page].main_part()

    def depends_on(self) -> Hashable:
        runs = tuple(run.version for run in self.state.runs)
        scored = self.run.evaluation_set and self.run.evaluation_set.data
        return self.run.version, runs, scored, self.page, self._built, self.k, self.threshold

    def open_mistakes(self, label: str, predicted: str | None = None) -> None:
        self.mistakes.open(label, predicted)

    def redraw(self) -> None:
        run = self.run
        if self._opened != run.number and not run.active:
            self._opened = run.number
            if run.evaluation_set is None and self.page == "mistakes":
                self.action_page("labels")  # the page that needs no data
                return
        self.evaluation = evaluation = self.evaluation_of(run)
        self.draw_strip(Text())
        if evaluation is None:
            self._show_headline([], self.why_no_scores(run))
        else:
            scores = evaluation.scores(self.k, self.threshold)
            seen = evaluation.on_training_lines
            line = headline(scores, self.threshold, self.lines_name(evaluation), seen)
            self._show_headline([line], scores.skipped or "")
        for name, page in self._pages.items():
            page.display = name == self.page
        self._pages[self.page].redraw()

    def _show_headline(self, lines: list[Text], warning: str) -> None:
        warnings = [literal(warning, "yellow")] if warning else []
        self._headline.show_wrapped(*lines, *warnings)
        if (size := (warning, [line.cell_len for line in lines])) != self._headline_size:
            self._headline_size = size
            self._headline.refresh(layout=True)

    def action_more_labels(self) -> None:
        self.k = following(TOP_K, self.k)
        self.sync()

    def back(self) -> bool:
        return self._pages[self.page].back() or super().back()

    def export(self) -> Export | None:
        return self._pages[self.page].export()

    def command(self) -> Sequence[object] | None:
        run = self.run
        if self.page == "audit" and run.data:
            files = [each.single_path for each in (run.data, run.valid) if each]
            if None in files:
                return None
            prefix = [] if run.data.prefix == PREFIX else [f"--label={run.data.prefix}"]
            return ["audit", *files, *prefix, *run.data.data_flags()]
        if (scored := run.evaluation_set) is None:
            return None
        # Held-out lines are part of the training file, so the command needs a file of new ones.
        path = scored.data.single_path if scored.lines is None else None
        words: list[object] = ["evaluate", run.file, path or TEST_FILE]
        if self.k > 1:
            words += ["-k", self.k]
        if self.threshold > 0:
            words += ["--threshold", self.threshold]
        return [*words, *scored.data.data_flags()]
