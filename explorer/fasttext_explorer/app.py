"""The app's frame. Nothing here imports NumPy or numba, so that the first frame comes at once."""

import gc
import importlib
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Input

from fasttext_engine.api.data import NeedsOption
from fasttext_explorer.exports import command_line
from fasttext_explorer.safe_text import visible
from fasttext_explorer.shell import bars, keys
from fasttext_explorer.shell.base import Shell
from fasttext_explorer.shell.files import Files
from fasttext_explorer.shell.jobs import Job
from fasttext_explorer.shell.quitting import ask_to_quit
from fasttext_explorer.shell.stray_typing import StrayTyping
from fasttext_explorer.shell.tables import predict_table
from fasttext_explorer.shell.themes import app_theme, named_colours
from fasttext_explorer.views.base import TALL, WIDE, View
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.text_box import TextBox
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.decoder_run import DecoderRun
from fasttext_explorer.workspace.opening import Request
from fasttext_explorer.workspace.run import NO_LABELS, ModelRun

# The tab "train" is the class TrainView in views.train.view. It is imported on first use.
VIEWS = ("train", "explain", "subwords", "huffman", "errors", "beam", "graph", "label", "filter")
DECODER_ERRORS = "decoder_errors"  # the view behind the Errors tab while a decoder is current
TICK_SECONDS = 0.1
COMMAND_SECONDS = 12  # long enough to select a command by hand


def view_class(folder: str) -> type[View]:
    module = importlib.import_module(f"fasttext_explorer.views.{folder}.view")
    return getattr(module, f"{folder.title().replace('_', '')}View")


class Move(NamedTuple):
    """What going back from a move needs."""

    view: str
    subject: dict[str, Any]  # the parts that the move replaced
    on_return: list[Callable[[], object]]


class ExplorerApp(Shell):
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
        self.view: View | None = None
        self.failure: Exception | None = None  # why the files given could not be opened
        self._views: dict[str, View] = {}
        self._history: list[Move] = []
        self._stray = StrayTyping()
        self._announced: set[int] = set()
        self._shown: object = None
        self._discarded = self._preloaded = False
        self.HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
        self.VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]
        self.animation_level = "none"
        self.ansi_theme_dark, self.ansi_theme_light = named_colours(True), named_colours(False)
        for dark in (True, False):
            self.register_theme(app_theme(dark))
        self.theme = "dark"
        self._tabs, self._body, self._keys = Canvas(id="tabs"), Container(), Canvas(id="keys")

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
            else:  # the app is ending unasked, so what has been learned will be saved
                run.stop()
        for job in self.jobs.running.values():
            job.monitor.cancel()

    def _fail_to_open(self, error: Exception) -> None:
        if self.state.runs:
            return self.fail(error)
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
        if (shown := (name, status, idle, run and run.version, run and run.path)) != self._shown:
            self._shown = shown
            self._tabs.draw(lambda width, _: [bars.tab_line(VIEWS, name, idle, status, width)])
            self._draw_keys()
        if not self._preloaded and self.state.drawn.is_set() and status.style == "dim":
            self._preloaded = True  # nothing is at work, so make the other tabs open at once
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
            gc.freeze()  # or collecting would stall a keystroke, to walk all of numba's objects

    def _draw_keys(self) -> None:
        if self.screen_stack:
            active = keys.active_keys(self)
            self._keys.draw(lambda width, _: [bars.key_line(active, width)])

    # Moving about.

    def action_tab(self, name: str) -> None:
        self.go(name, typing=True)
        self.call_next(self._pass_digits, False)  # whoever chose this tab may type a digit first

    def _pass_digits(self, passes: bool) -> None:
        if isinstance(self.focused, TextBox):
            self.focused.passes_digits = passes

    def go(
        self,
        name: str,
        *,
        typing: bool = False,
        on_return: Callable[[], object] | None = None,
        **subject: Any,
    ) -> None:
        if self.view is None:  # the first view is still on its way
            return
        if subject or name != self.view.name:
            before = {part: getattr(self.state.subject, part) for part in subject}
            # With the subject unchanged, a view is found as it was left.
            steps = [self.view.bookmark() if subject else None, on_return]
            self._history.append(Move(str(self.view.name), before, [*filter(None, steps)]))
        if subject and (target := self._views.get(self._folder(name))):
            target.start_over()
        self.state.look_at(**subject)
        self.call_next(self._show, name, typing)
        self.call_next(self._pass_digits, typing)

    def _folder(self, name: str) -> str:
        is_decoder = isinstance(self.state.selected, DecoderRun)
        return DECODER_ERRORS if name == "errors" and is_decoder else name

    async def _show(self, name: str, typing: bool) -> None:
        if (folder := self._folder(name)) not in self._views:
            self._views[folder] = view_class(folder)(name)
            await self._body.mount(self._views[folder])
        self.view = self._views[folder]
        for view in self._views.values():
            view.display = view is self.view
        self.sync()
        self.view.arrive(typing)

    async def action_back(self) -> None:
        if self.view is None:
            return
        if isinstance(self.focused, Input):
            self.view.arrive(typing=False)
            return
        went_up = not self.view.blocked and self.view.back()
        if not went_up and self._history:
            move = self._history.pop()
            self.state.look_at(**move.subject)
            await self._show(move.view, typing=False)
            if not self.view.blocked:
                for step in move.on_return:
                    step()

    async def on_event(self, event: events.Event) -> None:
        # Textual would take the focus away, and the view's keys with it. A window starts blurred.
        if isinstance(event, events.AppBlur):
            return
        if not (isinstance(event, events.Key) and not event.is_forwarded and self._is_stray(event)):
            await super().on_event(event)

    def _is_stray(self, key: events.Key) -> bool:
        if len(self.screen_stack) != 1 or isinstance(self.focused, Input):
            return False
        was_stray = self._stray.is_active
        is_stray = self._stray.ignores(key, key.key in self.screen.active_bindings)
        if is_stray and not was_stray:
            where = "Press / to type." if self._box() else "There is no text box here."
            self.tell(f"That looked like text, so the rest was ignored. {where}")
        return is_stray

    def action_type(self) -> None:
        if box := self._box():
            box.focus()

    def _box(self) -> Input | None:
        boxes = (part for part in self.screen_stack[0].focus_chain if isinstance(part, Input))
        return next(boxes, None)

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
        self.files.save_if_changed(self.view.needed_run if self.view else None)

    def action_export(self) -> None:
        if self.view:
            self.files.export(self.view.export(), f"{self.view.name}.html")

    def action_predict(self) -> None:
        if self.state.run is not None:
            predict_table(self.files, self.state.run)

    def action_copy_command(self) -> None:
        if self.view is None or not (words := self.view.command()):
            return self.warn("No command does this.")
        command, run = command_line(*words), self.view.needed_run
        self.copy_to_clipboard(command)
        # A terminal never says whether it has copied, and some cannot.
        done = "Copied" if self.is_web else "Sent to the terminal's clipboard, if it has one"
        message = f"{done}: {command[:400]}"
        if run and run.path is None and run.file in words and self.view.name != "train":
            message += "  (save the model first, with s)"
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
