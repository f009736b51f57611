"""The Train view: live curves, the settings, and every run side by side."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Static

from fasttext_engine.compute.activity import is_compiling
from fasttext_explorer.exports import PAGE_COLUMNS, Export
from fasttext_explorer.figures import percent
from fasttext_explorer.shell.dialogs import ChoiceDialog, Page, Prompt
from fasttext_explorer.views.base import COMPILING, Obstacle, View
from fasttext_explorer.views.train import charts, status
from fasttext_explorer.views.train.runs import differing, run_cells, run_columns
from fasttext_explorer.views.train.settings import SettingsTable
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.columns import table_lines
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Column, Table
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.run import ModelRun

STARTS = (
    ("Train a classifier", "on a sample of shop messages", "sample('labels')"),
    ("Train a translator", "on a sample of English and French", "sample('pairs')"),
    ("Open your own file", "labelled or plain text, pairs, a model", "open"),
)
WELCOME = Text.assemble(
    ("fasttext-explore\n", "bold blue"), "Train a text model in seconds, and see inside it."
)
MOST_COUNTS = 60
STATUS_LINES = 4
ABOUT_TEACHER = (
    "A sentence encoder labels the unlabelled rows, and lends the model what it knows of words. "
    "It is downloaded from Hugging Face the first time. Type none to train without one."
)


def _findings(run: ModelRun) -> list[Text]:
    return [literal(line) for line in run.findings] if isinstance(run, FastTextRun) else []


class TrainView(View):
    HELP = """Change a setting and train again: runs on the same data are drawn over each other, and
    the one at the cursor answers in every other view, even while it learns. Held-out scores come
    from lines that the model had not seen; it learns those too at the end."""
    NEEDS = ""
    SCOPED_CSS = False
    DEFAULT_CSS = """
    TrainView #start { height: 1fr; align: center middle; }
    TrainView #start > * { width: 68; max-width: 100%; }
    TrainView #start Static { text-align: center; margin-bottom: 1; }
    TrainView #start Table { height: 7; padding: 1; }
    TrainView #heading { height: auto; padding: 0 1; }
    TrainView #board {
        layout: grid; grid-size: 2; grid-columns: 1fr 30; grid-rows: 1fr auto 6; height: 1fr;
    }
    TrainView #charts, TrainView #status { column-span: 2; }
    TrainView #charts > * { width: 1fr; }
    TrainView #status { height: auto; padding: 0 1; }
    TrainView .panel { height: 100%; }
    TrainView #why { display: none; padding: 0 1; }
    .-tall TrainView #board { grid-rows: 1fr auto 14; }
    .-tall TrainView #why { display: block; height: auto; }
    .-tall TrainView #runs { height: 1fr; }
    .-wide TrainView #board { grid-size: 1; grid-columns: 1fr; }
    .-wide TrainView #charts, .-wide TrainView #status { column-span: 1; }
    .-wide.-tall TrainView #board { grid-rows: 1fr auto auto; }
    .-wide.-tall TrainView #board > Vertical { height: auto; }
    .-wide.-tall TrainView #runs { height: auto; min-height: 5; max-height: 9; }
    .-wide TrainView #settings { dock: right; width: 30; }
    TrainView #board.-bare #settings, TrainView #board.-bare #why { display: none; }
    .-narrow TrainView #board.-bare > Vertical { column-span: 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pause", "Pause", tooltip="Pause or resume training"),
        Binding("x", "stop", "Stop", tooltip="Stop training, and keep what it has learned"),
        Binding("r", "retrain", "Retrain", tooltip="Train again, with the settings shown"),
        Binding("t", "teacher", "Teacher", tooltip="Train again with a sentence encoder's help"),
        Binding(
            "w", "why", "Details", tooltip="Show why these settings were chosen, and every notice"
        ),
        Binding("d", "discard", "Discard this run", show=False),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.heading, self.status = Canvas(id="heading"), Canvas(id="status")
        self.left, self.right = Canvas(classes="panel"), Canvas(classes="panel")
        self.why = Canvas(id="why", classes="panel")
        self.runs = Table(id="runs", classes="panel")
        self.settings = SettingsTable()
        self.starts = Table(Column(width=19), Column(), id="starts", classes="panel")
        self.start = Vertical(Static(WELCOME), self.starts, id="start")
        self.board = Container(id="board")
        self._heights: object = None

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
        was_bare, bare = self.board.has_class("-bare"), run is not None and not run.has_settings
        self.board.set_class(bare, "-bare")
        if was_empty != (run is None) or (bare and not was_bare):
            self.arrive(typing=False)
        if run is None:
            self.starts.show(STARTS, lambda start: [Text(start[0], "bold"), Text(start[1], "dim")])
            return
        self.heading.draw(lambda width, _: status.heading(run, width))
        if run.stage == "opened":
            self._show_counts(run)
        else:
            self._show_curves(run)
        self.status.draw(lambda width, _: self._status(run, width))
        if (
            heights := (run, run.reasons, run.facts, run.notices, run.error, run.active)
        ) != self._heights:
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
        lines, console = [status.progress_line(run, width)], self.app.console
        lines = list(lines[0].wrap(console, width)) if run.error else lines
        for notice in reversed(run.notices):
            lines += literal(notice, "yellow").wrap(console, width)
        score, *others = _findings(run) or [Text()]
        lines = [*lines[: STATUS_LINES - 1], score] if score else lines
        return [*lines, *others][:STATUS_LINES]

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
            return set_title(self.left, "examples")
        dictionary = run.model.core.dictionary
        tokens = dictionary.table.tokens(0, min(dictionary.n_words, MOST_COUNTS))
        words = [token.decode(errors="surrogateescape") for token in tokens]
        for canvas, title, names, counts in (
            (self.left, "commonest words", words, dictionary.word_counts),
            (self.right, "commonest labels", run.model.core.label_names, dictionary.label_counts),
        ):
            canvas.draw(partial(charts.count_chart, names, counts[:MOST_COUNTS].tolist()))
            set_title(canvas, title)

    def _reasons(self, run: ModelRun, width: int) -> list[Text]:
        if not run.reasons:
            source = (
                "The settings come from the file."
                if run.stage == "opened"
                else "The settings are fastText's defaults."
            )
            return [Text(source if run.settings else "", "dim")]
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

    @on(Table.Highlighted, "#runs")
    def _select(self, event: Table.Highlighted) -> None:
        if event.item in self.state.runs:
            self.state.select(event.item)
            self.sync()

    @on(Table.Chosen, "#runs")
    def _use(self, event: Table.Chosen) -> None:
        self.shell.simulate_key(status.NEXT_STEPS[event.item.kind][0])

    @on(Table.Chosen, "#starts")
    async def _start(self, event: Table.Chosen) -> None:
        await self.app.run_action(event.item[2])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        run = self.state.selected
        if run is None:
            return False
        allowed = {"pause": run.active, "stop": run.active}
        allowed |= {"retrain": run.has_settings, "why": run.has_settings}
        allowed["teacher"] = run.kind == "labels" and run.data is not None
        return allowed.get(action, True)

    def action_pause(self) -> None:
        if (run := self.state.selected) and run.active:
            if run.monitor.paused:
                run.monitor.resume()
            else:
                run.monitor.pause()
            self.sync()

    def action_stop(self) -> None:
        if run := self.state.selected:
            run.stop()

    def action_retrain(self) -> None:
        if run := self.state.selected:
            self.shell.retrain(run, self.settings.changes)

    def action_teacher(self) -> None:
        from fasttext_engine.api.training import ENGLISH_TEACHER

        if not isinstance(run := self.state.selected, FastTextRun):
            return
        changes = dict(self.settings.changes)
        name = changes.pop("teacher", None) or run.suggested_teacher or ENGLISH_TEACHER

        def train(typed: str) -> None:
            self.shell.retrain(run, changes if typed == "none" else changes | {"teacher": typed})

        self.shell.ask(Prompt("Train with a teacher", ABOUT_TEACHER, name), train)

    def action_why(self) -> None:
        if run := self.state.selected:
            reasons = [Text.assemble(literal(what, "bold"), ": ", why) for what, why in run.reasons]
            notices = [literal(notice, "yellow") for notice in run.notices]
            reasons = reasons or self._reasons(run, 70)
            lines = *status.heading(run, 70), *_findings(run), Text(), *reasons, *notices
            self.app.push_screen(Page("Why these settings", *lines))

    def action_discard(self) -> None:
        if (run := self.state.selected) is None:
            return

        def discard(answer: str) -> None:
            if answer != "Keep it" and run in self.state.runs:
                self.state.remove(run)
                self.sync()

        if run.ready and run.path is None:
            choices = ["Keep it", "Discard it"]
            self.shell.ask(ChoiceDialog("Discard?", f"{run.name} is not saved.", choices), discard)
        else:
            discard("")

    def export(self) -> Export | None:
        if (run := self.state.selected) is None or not run.curves.loss:
            return None
        runs, blank = charts.overlaid(run, self.state.runs), Text()
        page: list[RenderableType] = [*status.heading(run, PAGE_COLUMNS), blank]
        legend = Text.assemble(charts.loss_legend(run), (f"  {charts.loss_note(runs)}", "dim"))
        page += [legend, charts.loss_picture(runs)]
        if run.curves.valid_score:
            page += [blank, Text(charts.score_title(run)), charts.score_picture(runs)]
        rows = (run_cells(*each, False) for each in differing(runs).items())
        page += [blank, *table_lines(run_columns(runs), rows, PAGE_COLUMNS), blank]
        page += [*_findings(run), *self._reasons(run, PAGE_COLUMNS), *map(literal, run.notices)]
        return Export("Training", page, ("run", "curve", "epoch", "value"), _points(runs))

    def command(self) -> Sequence[object] | None:
        run = self.state.selected
        return run.command() if run and run.stage != "opened" else None


def _points(runs: Sequence[ModelRun]) -> Iterator[tuple[object, ...]]:
    for run in runs:
        for curve, points in vars(run.curves).items():
            yield from ((run.name, curve, *point) for point in points[:])
