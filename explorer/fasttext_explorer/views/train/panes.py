"""The panes of the Train view, and how the current run fills them."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Static

from fasttext_engine.compute.activity import is_compiling
from fasttext_engine.text.encoding import decode
from fasttext_explorer.figures import percent
from fasttext_explorer.views.base import COMPILING, Obstacle, View
from fasttext_explorer.views.train import charts, status
from fasttext_explorer.views.train.runs import differing, run_cells, run_columns
from fasttext_explorer.views.train.settings import SettingsTable
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.columns import Column, table_lines
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.run import ModelRun


class Start(NamedTuple):
    """A choice on the first screen."""

    title: str
    about: str
    action: str


STARTS = (
    Start("Train a classifier", "on a sample of shop messages", "sample('labels')"),
    Start("Train a translator", "on a sample of English and French", "sample('pairs')"),
    Start("Open your own file", "labelled or plain text, pairs, a model", "open"),
)
WELCOME = Text.assemble(
    ("fasttext-explore\n", "bold blue"), "Train a text model in seconds, and see inside it."
)
MOST_COUNTS = 60
STATUS_LINES = 4


class TrainPanes(View):
    NEEDS = ""
    SCOPED_CSS = False
    DEFAULT_CSS = """
    TrainPanes #start { height: 1fr; align: center middle; }
    TrainPanes #start > * { width: 68; max-width: 100%; }
    TrainPanes #start Static { text-align: center; margin-bottom: 1; }
    TrainPanes #start Table { height: 7; padding: 1; }
    TrainPanes #heading { height: auto; padding: 0 1; }
    TrainPanes #board {
        layout: grid; grid-size: 2; grid-columns: 1fr 30; grid-rows: 1fr auto 6; height: 1fr;
    }
    TrainPanes #charts, TrainPanes #status { column-span: 2; }
    TrainPanes #charts > * { width: 1fr; }
    TrainPanes #status { height: auto; padding: 0 1; }
    TrainPanes .panel { height: 100%; }
    TrainPanes #why { display: none; padding: 0 1; }
    .-tall TrainPanes #board { grid-rows: 1fr auto 14; }
    .-tall TrainPanes #why { display: block; height: auto; }
    .-tall TrainPanes #runs { height: 1fr; }
    .-wide TrainPanes #board { grid-size: 1; grid-columns: 1fr; }
    .-wide TrainPanes #charts, .-wide TrainPanes #status { column-span: 1; }
    .-wide.-tall TrainPanes #board { grid-rows: 1fr auto auto; }
    .-wide.-tall TrainPanes #board > Vertical { height: auto; }
    .-wide.-tall TrainPanes #runs { height: auto; min-height: 5; max-height: 9; }
    .-wide TrainPanes #settings { dock: right; width: 30; }
    TrainPanes #board.-bare #settings, TrainPanes #board.-bare #why { display: none; }
    .-narrow TrainPanes #board.-bare > Vertical { column-span: 2; }
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.heading, self.status = Canvas(id="heading"), Canvas(id="status")
        self.left = Canvas(classes="panel")
        self.right = Canvas(classes="panel")
        self.why = Canvas(id="why", classes="panel")
        self.runs = Table(id="runs", classes="panel")
        self.settings = SettingsTable()
        self.starts = Table(Column(width=19), Column(), id="starts", classes="panel")
        self.start = Vertical(Static(WELCOME), self.starts, id="start")
        self.board = Container(id="board")
        self._heights: object = None  # what the heights of the text panes were laid out for

    def compose(self) -> ComposeResult:
        yield from (self.start, self.heading)
        with self.board:
            yield Horizontal(self.left, self.right, id="charts")
            yield from (self.status, Vertical(self.runs, self.why), self.settings)

    def obstacle(self) -> Obstacle | None:
        jobs = () if self.state.runs else self.shell.jobs.running.values()
        if job := next((job for job in jobs if job.title), None):
            note = COMPILING if is_compiling() else status.STARTING
            return Obstacle(f"{job.title[0].upper()}{job.title[1:]}… {note}")
        return None

    def depends_on(self) -> Hashable:
        runs = tuple(
            (r.number, r.stage, r.updates, r.monitor.paused, r.path) for r in self.state.runs
        )
        return self.state.selected, runs, is_compiling()

    def arrive(self, typing: bool) -> None:
        if self.blocked:
            super().arrive(typing)
        elif self.display:
            self.screen.set_focus(self._main_part())

    def _main_part(self) -> Table:
        if (run := self.state.selected) is None:
            return self.starts
        return self.settings if run.has_settings else self.runs

    def redraw(self) -> None:
        run, was_empty = self.state.selected, self.start.display
        self.start.display = run is None
        self.heading.display = self.board.display = run is not None
        was_bare = self.board.has_class("-bare")
        bare = run is not None and not run.has_settings
        self.board.set_class(bare, "-bare")
        if was_empty != (run is None) or (bare and not was_bare):
            self.arrive(typing=False)
        if run is None:
            self.starts.show(
                STARTS, lambda each: [Text(each.title, "bold"), Text(each.about, "dim")]
            )
            return
        self.heading.draw(lambda width, _: status.heading(run, width))
        if run.stage == "opened":
            self._show_counts(run)
        else:
            self._show_curves(run)
        self.status.draw(lambda width, _: self._status(run, width))
        heights = run, run.reasons, run.facts, run.notices, run.error, run.active
        if heights != self._heights:
            self._heights = heights
            for part in (self.heading, self.status, self.why):
                part.refresh(layout=True)
        self.why.draw(lambda width, _: self._reasons(run, width))
        set_title(self.why, "why these settings")
        self.settings.follow(run)
        self._show_runs(run)
        self.refresh_bindings()

    def _status(self, run: ModelRun, width: int) -> Sequence[Text]:
        """The score and the latest notices. `w` shows those for which there is no room."""
        console = self.app.console
        progress = status.progress_line(run, width)
        lines = list(progress.wrap(console, width)) if run.error else [progress]
        for notice in reversed(run.notices):
            lines += literal(notice, "yellow").wrap(console, width)
        if findings := status.findings(run):
            lines = [*lines[: STATUS_LINES - 1], *findings]  # the score always gets a line
        return lines[:STATUS_LINES]

    def _show_curves(self, run: ModelRun) -> None:
        runs = charts.overlaid(run, self.state.runs)
        self.left.draw(partial(charts.loss_chart, runs))
        set_title(self.left, charts.loss_legend(run), charts.loss_note(runs))
        self.right.display = run.kind != "text" and bool(run.active or run.curves.valid_score)
        self.right.draw(partial(charts.score_chart, runs))
        baseline = f"commonest label {percent(run.baseline, 1)}" if run.baseline else ""
        set_title(self.right, charts.score_title(run), baseline)

    def _show_counts(self, run: ModelRun) -> None:
        """A file keeps no curves, so show what it does keep of its training data."""
        self.right.display = isinstance(run, FastTextRun) and run.kind == "labels"
        if not isinstance(run, FastTextRun):
            examples = [list(pair) for pair in getattr(run, "examples", ())]
            hint = [Text("Open the model with a file of pairs to see some here.", "dim")]
            columns = Column(), Column()
            self.left.draw(
                lambda width, _: table_lines(columns, examples, width) if examples else hint
            )
            set_title(self.left, "examples")
            return
        dictionary = run.model.core.dictionary
        tokens = dictionary.table.tokens(0, min(dictionary.n_words, MOST_COUNTS))
        words = [decode(token) for token in tokens]
        for canvas, title, names, counts in (
            (self.left, "commonest words", words, dictionary.word_counts),
            (self.right, "commonest labels", run.model.core.label_names, dictionary.label_counts),
        ):
            canvas.draw(partial(charts.count_chart, names, counts[:MOST_COUNTS].tolist()))
            set_title(canvas, title)

    def _reasons(self, run: ModelRun, width: int) -> list[Text]:
        if not run.settings:
            return [Text()]
        if run.stage == "opened":
            return [Text("The settings come from the file.", "dim")]
        if not run.reasons:
            return [Text("The settings are fastText's defaults.", "dim")]
        columns = Column(width=max(len(what) for what, _ in run.reasons)), Column()
        rows = ([literal(what), literal(why, "dim")] for what, why in run.reasons)
        return table_lines(columns, rows, width)

    def _show_runs(self, current: ModelRun) -> None:
        runs = self.state.runs[::-1]
        described = differing(runs)
        best = max(runs, key=lambda run: (run.score or 0) if run.data is current.data else 0)
        self.runs.show(
            runs,
            lambda run: run_cells(run, described[run], run is best),
            columns=run_columns(runs),
            cursor=runs.index(current),
        )
        set_title(self.runs, "runs", "tab to choose one" if len(runs) > 1 else "")
