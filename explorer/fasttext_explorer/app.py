"""The app's frame. Nothing here imports NumPy or numba, so that the first frame comes at once."""

import gc
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from fasttext_engine.api.data import NeedsOption
from fasttext_explorer.exports import command_line
from fasttext_explorer.navigation import DECODER_ERRORS, VIEWS, Navigator, view_class
from fasttext_explorer.safe_text import visible
from fasttext_explorer.shell import bars, keys
from fasttext_explorer.shell.files import Files
from fasttext_explorer.shell.jobs import Job
from fasttext_explorer.shell.quitting import ask_to_quit
from fasttext_explorer.shell.tables import predict_table
from fasttext_explorer.shell.themes import app_theme
from fasttext_explorer.views.base import TALL, WIDE
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.palettes import named_colours
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.opening import Request
from fasttext_explorer.workspace.run import NO_LABELS, ModelRun

TICK_SECONDS = 0.1
COMMAND_SECONDS = 12  # long enough to select a command by hand


class ExplorerApp(Navigator):
    TITLE = "fasttext-explore"
    CSS_PATH = "shell/app.tcss"
    ALLOW_SELECT = False  # Textual's selecting crashes on a click at a message as it vanishes
    AUTO_FOCUS = "Input, Table, VerticalScroll"
    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority, the tab's text box has the focus before the next key is delivered.
        *(
            Binding(str(number), f"tab('{name}')", show=False, priority=True)
            for number, name in enumerate(VIEWS, 1)
        ),
        Binding("escape", "back", "Back", tooltip="Leave a text box, or else go back"),
        Binding("slash", "type", "Type", tooltip="Go to the text box"),
        Binding("s", "save", "Save", tooltip="Save the model"),
        Binding("o", "open", "Open", tooltip="Open data or a model"),
        Binding("e", "export", "Export", tooltip="Export this view as a page or a table"),
        Binding("p", "predict", "Predict", tooltip="Write a table's rows with their predictions"),
        Binding("c", "copy_command", "Copy command", tooltip="Copy the command that does the same"),
        Binding("ctrl+t", "toggle_theme", "Switch between dark and light", show=False),
        Binding("ctrl+c", "interrupt", "Stop training or other long work", show=False),
        Binding("question_mark,f1", "help", "List the keys", show=False),
        Binding("q", "quit", "Quit", tooltip="Quit; ctrl+q does so from a text box too"),
    ]

    def __init__(self, request: Request | None = None) -> None:
        super().__init__()
        self.request = request or Request()
        # Flags given with no file apply to whatever is opened later.
        self.files = Files(self, flags={} if self.request.data else self.request.flags)
        self.failure: Exception | None = None  # why the files given could not be opened
        self._announced: set[int] = set()  # the numbers of the runs that are known to have ended
        self._shown: object = None  # what the bars were last drawn for
        self._discarded = self._preloaded = False
        self.HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
        self.VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]
        self.animation_level = "none"
        self.ansi_theme_dark = named_colours(True)
        self.ansi_theme_light = named_colours(False)
        for dark in (True, False):
            self.register_theme(app_theme(dark))
        self.theme = "dark"
        self._tabs, self._keys = Canvas(id="tabs"), Canvas(id="keys")

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._body, self._keys)

    async def on_mount(self) -> None:
        self.files.open(self.request, self._fail_to_open)
        await self._show("train", typing=True)
        # A question about the files may already cover the first screen.
        self.screen_stack[0].bindings_updated_signal.subscribe(self, lambda _: self._draw_keys())
        self.set_interval(TICK_SECONDS, self.sync)
        self.call_after_refresh(self.state.drawn.set)

    def on_unmount(self) -> None:
        for run in self.state.runs:
            if self._discarded:
                run.monitor.cancel()
            else:  # the user did not quit, so what has been learned will be saved
                run.stop()
        for job in self.jobs.running.values():
            job.monitor.cancel()

    def _fail_to_open(self, error: Exception) -> None:
        if self.state.runs:
            self.fail(error)
            return
        self.failure = error
        self.exit(return_code=1)

    # Keeping the screen up to date.

    def sync(self) -> None:
        if self.view is None or not self.screen_stack:
            return
        if self._views.get(self._folder(str(self.view.name))) is not self.view:
            self.call_next(self._show, str(self.view.name), False)
        self.guarded(self.view.sync)
        name, run = str(self.view.name), self.view.needed_run
        status = bars.status_of(run, self.state.runs, self.jobs.running.values())
        idle = bars.idle_tabs(self.state)
        shown = name, status, idle, run and run.version, run and run.path
        if shown != self._shown:
            self._shown = shown
            self._tabs.draw(lambda width, _: [bars.tab_line(VIEWS, name, idle, status, width)])
            self._draw_keys()
        if not self._preloaded and self.state.drawn.is_set() and status.style == "dim":
            self._preloaded = True  # the app is idle, so import the other tabs now
            self.jobs.start("preload", Job(self._preload, lambda _: None, self.fail))
        for run in self.state.runs:
            if not run.active and run.number not in self._announced:
                self._announced.add(run.number)
                self._announce_end(run, tab=name)

    def _announce_end(self, run: ModelRun, tab: str) -> None:
        """Say why a run has no model, or lead to what it needs."""
        if run.stage == NO_LABELS:
            self.go("label", typing=True)
        elif isinstance(run.error, NeedsOption):
            self.files.ask_about(run, run.error)
        elif run.error is not None:
            message = f"{run.name}: {self.describe(run.error)}"
            if tab != "train" or run is not self.state.selected:  # Train shows it already
                self.warn(message)

    def _preload(self, _: object) -> None:
        for folder in (*VIEWS, DECODER_ERRORS):
            view_class(folder)
        if not self.is_headless:
            gc.freeze()  # a collection that walks numba's objects would delay a keystroke

    def _draw_keys(self) -> None:
        if self.screen_stack:
            active = keys.active_keys(self)
            self._keys.draw(lambda width, _: [bars.key_line(active, width)])

    def action_press(self, key: str) -> None:
        self.simulate_key(key)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        view = self.view
        if action == "tab":
            return len(self.screen_stack) == 1
        if action == "back":
            return bool(self.state.runs or self._history)
        if action == "type":
            return self._box() is not None
        if action == "predict":
            run = self.state.run
            return run is not None and run.ready and not run.active and run.kind == "labels"
        if action in ("save", "export", "copy_command"):
            return view is not None and not view.blocked and view.needed_run is not None
        return True

    # Runs.

    def action_sample(self, kind: str) -> None:
        self.train(Dataset.sample(kind), None, self.files.flags, resume=None)

    def action_interrupt(self) -> None:
        jobs = self.jobs.cancel_titled()
        runs = [run for run in self.state.runs if run.active]
        for run in runs:
            run.stop()
        if not (jobs or runs):
            self.tell("Nothing is running. Ctrl-Q quits.")

    def unsaved_runs(self) -> list[ModelRun]:
        return [] if self._discarded else [run for run in self.state.runs if run.unsaved]

    # What the other keys do.

    def action_open(self) -> None:
        self.files.pick()

    def action_save(self) -> None:
        self.files.save_if_possible(self.view.needed_run if self.view else None)

    def action_export(self) -> None:
        if self.view:
            self.files.export(self.view.export(), f"{self.view.name}.html")

    def action_predict(self) -> None:
        if self.state.run is not None:
            predict_table(self.files, self.state.run)

    def action_copy_command(self) -> None:
        if self.view is None or not (words := self.view.command()):
            self.warn("No command does this.")
            return
        command, run = command_line(*words), self.view.needed_run
        self.copy_to_clipboard(command)
        # A terminal never says whether it has copied, and some cannot.
        done = "Copied" if self.is_web else "Sent to the terminal's clipboard, if it has one"
        message = f"{done}: {command[:400]}"
        if run and run.path is None and run.file in words and self.view.name != "train":
            message += "  (save the model first, with s)"
        if run and run.data and run.data.has_unsaved_labels and run.data.single_path in words:
            message += "  (that file lacks the new labels: save them, and retrain)"
        self.notify(visible(message), markup=False, timeout=COMMAND_SECONDS)

    def action_toggle_theme(self) -> None:
        self.theme = "light" if self.current_theme.dark else "dark"

    def action_command_palette(self) -> None:
        """Textual's own palette can crash on a click while its list changes."""
        if self.view and len(self.screen_stack) == 1:
            palette = keys.palette(self.view, self.view.blocked, VIEWS)
            self.ask(palette, lambda action: self.call_later(action.run))

    def action_help(self) -> None:
        if self.view:
            self.push_screen(keys.help_page(self.view, self.view.HELP))

    async def action_quit(self) -> None:
        ask_to_quit(self.files, self._leave)

    def _leave(self) -> None:
        self._discarded = True
        self.exit()
