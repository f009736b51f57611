"""The scores that the pages of the Errors view share."""

from collections.abc import Iterable, Sequence

from rich.console import RenderableType

from fasttext_engine.analysis.evaluation import Evaluation
from fasttext_engine.runs.monitor import Monitor
from fasttext_explorer.exports import Export
from fasttext_explorer.printouts.evaluation import TRAINING_LINES_WARNING, headline
from fasttext_explorer.views.listings import shown_panels
from fasttext_explorer.views.paged import PagedView
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.workspace.fasttext_run import FastTextRun

SCORING = "scoring"
TOP_K = (1, 2, 3, 5)
MOST_TOKENS = 5_000_000  # of a larger file, evenly spaced lines are scored


class ScoresView(PagedView):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.k = 1
        self.evaluation: Evaluation | None = None

    @property
    def threshold(self) -> float:
        return self.state.threshold

    def open_mistakes(self, label: str, predicted: str | None = None) -> None:
        """Turn to one label's confusions, with the cursor on a pair if that is given."""
        raise NotImplementedError

    def evaluation_of(self, run: FastTextRun) -> Evaluation | None:
        """Return a run's answers, or None while they are on their way or if it has no lines."""
        if (scored := run.evaluation_set) is None or run.active:
            return None

        def work(monitor: Monitor) -> Evaluation:
            return scored.answers or scored.model.inspector.evaluation(
                scored.corpus, scored.lines, max(TOP_K), monitor, MOST_TOKENS
            )

        return self.need(SCORING, work, scored.data, owner=run)

    def why_no_scores(self, run: FastTextRun) -> str:
        if run.active:
            return f"Scores come when {run.name} has finished training."
        if run.evaluation_set is None:
            return "Scores need labelled data. Press o to open some."
        return self.waiting_for(SCORING, run)

    def lines_name(self, evaluation: Evaluation) -> str:
        scored = self.run.evaluation_set
        name = "training lines" if evaluation.on_training_lines or not scored else scored.name
        return f"{name}, evenly spaced" if evaluation.is_sample else name

    def export_report(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        parts: Iterable[RenderableType] | None = None,
    ) -> Export | None:
        """Return the scores and what the page shows, or else `parts`, with one of its tables."""
        page = [*(shown_panels(self) if parts is None else parts)]
        if (evaluation := self.evaluation) is not None:
            scores = evaluation.scores(self.k, self.threshold)
            seen = evaluation.on_training_lines
            notes = TRAINING_LINES_WARNING if seen else "", scores.skipped
            line = headline(scores, self.threshold, self.lines_name(evaluation), seen)
            page = [line, *(literal(note, "yellow") for note in notes if note), *page]
        elif self.page != "labels":
            return None
        return Export(f"Errors of {self.run.name}: {self.page}", page, header, rows)
