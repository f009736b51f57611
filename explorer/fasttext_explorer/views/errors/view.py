"""The Errors view: scores on the best lines that a run has, and pages that look into them."""

from collections.abc import Hashable, Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from fasttext_engine.analysis.evaluation import Evaluation, evaluate
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.printouts.evaluation import headline, report_page
from fasttext_explorer.views.base import Export
from fasttext_explorer.views.errors.audit import AuditPage
from fasttext_explorer.views.errors.labels import LabelsPage
from fasttext_explorer.views.errors.mistakes import MatrixPage, MistakesPage
from fasttext_explorer.views.errors.page import MOST_LINES, ErrorsPage
from fasttext_explorer.views.errors.runs import RunsPage
from fasttext_explorer.views.errors.thresholds import ThresholdPage
from fasttext_explorer.views.paged import PagedView, page_bindings
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.workspace.fasttext_run import FastTextRun

SCORING = "scoring"
TOP_K = (1, 2, 3, 5)
MOST_TOKENS = 5_000_000  # of a larger file, evenly spaced lines are scored


class ErrorsView(PagedView):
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
        Binding(
            "k", "more_labels", "Top k", tooltip="Keep another number of answers for each line"
        ),
    ]
    STYLES_PAGES = False
    DEFAULT_CSS = "ErrorsView #headline { height: auto; max-height: 4; padding: 0 1; }"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.k, self.threshold = 1, 0.0
        self.evaluation: Evaluation | None = None
        self.mistakes, self._headline = MistakesPage(self), Canvas(id="headline")
        kinds = MatrixPage, LabelsPage, ThresholdPage, RunsPage, AuditPage
        pages = self.mistakes, *(kind(self) for kind in kinds)
        self._pages: dict[str, ErrorsPage] = dict(zip(self.PAGES, pages, strict=True))
        self._warning = ""
        self._opened = 0  # the run that it last opened on

    def compose(self) -> ComposeResult:
        yield from (self.strip, self._headline, *self._pages.values())

    def main_part(self) -> Canvas | Table:
        return self._pages[self.page].main_part()

    def depends_on(self) -> Hashable:
        runs = tuple(run.version for run in self.state.runs)
        return self.run.version, runs, self.page, self._built, self.k, self.threshold

    def evaluation_of(self, run: FastTextRun) -> Evaluation | None:
        """Return a run's answers, or None while they are on their way or if it has no lines."""
        if (exam := run.exam) is None or run.active:
            return None

        def work(monitor: Monitor) -> Evaluation:
            asked = exam.predictor, exam.corpus, exam.lines, TOP_K[-1], monitor
            return evaluate(*asked, most_tokens=MOST_TOKENS)

        return self.need(SCORING, work, owner=run)

    def why_no_scores(self, run: FastTextRun) -> str:
        if run.active:
            return f"Scores come when {run.name} has finished learning."
        if run.exam is None:
            return "Scores need labelled data. Press o to open some."
        return self.waiting_for(SCORING, run)

    def lines_name(self, run: FastTextRun, evaluation: Evaluation) -> str:
        name = "training lines" if evaluation.on_training_lines or not run.exam else run.exam.name
        return name + ", evenly spaced" * evaluation.is_sample

    def redraw(self) -> None:
        run = self.run
        if self._opened != run.number and not run.active:
            self._opened = run.number
            if run.exam is None and self.page == "mistakes":
                return self.action_page("labels")  # the page that needs no data
        self.evaluation = evaluation = self.evaluation_of(run)
        self.draw_strip(Text())
        if evaluation is None:
            self._show_headline([], self.why_no_scores(run))
        else:
            scores, seen = evaluation.scores(self.k, self.threshold), evaluation.on_training_lines
            line = headline(scores, self.threshold, self.lines_name(run, evaluation), seen)
            self._show_headline([line], scores.skipped or "")
        for name, page in self._pages.items():
            page.display = name == self.page
        self._pages[self.page].redraw()

    def _show_headline(self, lines: list[Text], warning: str) -> None:
        text, console = literal(warning, "yellow"), self.app.console
        self._headline.draw(lambda width, _: [*lines, *(text.wrap(console, width) if text else ())])
        if warning != self._warning:
            self._warning = warning
            self._headline.refresh(layout=True)

    def action_more_labels(self) -> None:
        self.k = TOP_K[(TOP_K.index(self.k) + 1) % len(TOP_K)]
        self.sync()

    def back(self) -> bool:
        return self._pages[self.page].back() or super().back()

    def export(self) -> Export | None:
        return self._pages[self.page].export()

    def export_report(
        self, header: Sequence[str], rows: Iterable[Sequence[object]]
    ) -> Export | None:
        """Return the whole evaluation as a page, with one of its tables."""
        if (evaluation := self.evaluation) is None:
            return None
        report = evaluation.report(self.k, self.threshold, MOST_LINES // 10)
        page = report_page(report, self.lines_name(self.run, evaluation))
        return Export(f"Errors of {self.run.name}", [*page], header, rows)

    def command(self) -> Sequence[object] | None:
        run = self.run
        if self.page == "audit" and run.data:
            files = [each.source.name for each in (run.data, run.valid) if each]
            prefix = [f"--label={run.data.prefix}"] * (run.data.prefix != PREFIX)
            return ["audit", *files, *prefix, *run.data.column_flags()]
        if run.exam is None:
            return None
        # The saved model has learned the held-out lines too, so it needs a file of new ones.
        data = "TEST_FILE" if run.exam.held_out else run.exam.data.source.name
        cuts = ["-k", self.k] * (self.k > 1)
        cuts += ["--threshold", self.threshold] * (self.threshold > 0)
        return ["evaluate", run.file, data, *cuts, *run.exam.data.column_flags()]
