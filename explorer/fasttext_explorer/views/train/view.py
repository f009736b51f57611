"""The Train view: live curves, the settings, and every run side by side."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import on
from textual.binding import Binding, BindingType

from fasttext_explorer.exports import PAGE_COLUMNS, Export
from fasttext_explorer.shell.dialogs import ChoiceDialog, Page, Prompt
from fasttext_explorer.views.train import charts, status
from fasttext_explorer.views.train.panes import TrainPanes
from fasttext_explorer.views.train.runs import differing, run_cells, run_columns
from fasttext_explorer.widgets.columns import table_lines
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.run import ModelRun

ABOUT_TEACHER = (
    "A sentence encoder labels the unlabelled rows, and gives the model its first word vectors. "
    "It is downloaded from Hugging Face the first time. Type none to train without one."
)


class TrainView(TrainPanes):
    HELP = """Change a setting and train again: runs on the same data are drawn over each other, and
    the one at the cursor answers in every other view, even while it learns. Held-out scores come
    from lines that the model had not seen; it learns those too at the end."""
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

    @on(Table.Highlighted, "#runs")
    def _select(self, event: Table.Highlighted) -> None:
        if event.item in self.state.runs:
            self.state.select(event.item)
            self.sync()

    @on(Table.Chosen, "#runs")
    def _use(self, event: Table.Chosen) -> None:
        key, _ = status.NEXT_STEPS[event.item.kind]
        self.shell.simulate_key(key)

    @on(Table.Chosen, "#starts")
    async def _start(self, event: Table.Chosen) -> None:
        await self.app.run_action(event.item.action)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        run = self.state.selected
        if run is None:
            return False
        allowed = {
            "pause": run.active,
            "stop": run.active,
            "retrain": run.has_settings,
            "why": run.has_settings,
            "teacher": run.kind == "labels" and run.data is not None,
        }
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
            lines = *status.heading(run, 70), *status.findings(run), Text(), *reasons, *notices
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
        page += [
            *status.findings(run),
            *self._reasons(run, PAGE_COLUMNS),
            *map(literal, run.notices),
        ]
        return Export("Training", page, ("run", "curve", "epoch", "value"), _points(runs))

    def command(self) -> Sequence[object] | None:
        run = self.state.selected
        return run.command() if run and run.stage != "opened" else None


def _points(runs: Sequence[ModelRun]) -> Iterator[tuple[object, ...]]:
    for run in runs:
        for curve, points in vars(run.curves).items():
            yield from ((run.name, curve, *point) for point in points[:])
