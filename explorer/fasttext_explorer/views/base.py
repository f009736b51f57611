"""What every view has in common."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, cast

from rich.text import Text
from textual import on
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Static

from fasttext_engine.compute.activity import is_compiling
from fasttext_engine.runs.monitor import Monitor
from fasttext_explorer.exports import Export
from fasttext_explorer.shell.bars import on_click
from fasttext_explorer.shell.base import Shell
from fasttext_explorer.shell.jobs import Job
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox
from fasttext_explorer.workspace.decoder_run import DecoderRun
from fasttext_explorer.workspace.fasttext_run import FastTextRun
from fasttext_explorer.workspace.run import NO_LABELS, ModelRun
from fasttext_explorer.workspace.state import Workspace

Result = TypeVar("Result")
WIDE, TALL = 120, 36  # columns and lines from which the screen has the class -wide or -tall
COMPILING = "Compiling for this processor. This happens only once, and takes under half a minute."


def following(items: Sequence[Result], current: Result) -> Result:
    """Return the item after `current`. After the last one, or one not listed, comes the first."""
    place = items.index(current) + 1 if current in items else 0
    return items[place % len(items)]


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Why a view has nothing to show yet, and what Enter does about it."""

    message: str
    offer: str = ""
    action: str = ""  # one of the app's, or with "view." one of the view's


class Placeholder(Static, can_focus=True):
    """Stands in for the content of a view that has an obstacle."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept", show=False)]
    obstacle: Obstacle | None = None

    def show(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle
        text = Text.assemble(literal(obstacle.message))
        if obstacle.offer:
            offers = [("enter", obstacle.offer)]
            if obstacle.action != "open":
                offers.append(("o", "open a file"))
            for key, offer in offers:
                click = on_click(f"press('{key}')")
                text += Text.assemble("\n\n", (key, "bold blue"), "  ", literal(offer), style=click)
        self.update(text)

    async def action_accept(self) -> None:
        if self.obstacle and self.obstacle.action:
            action = self.obstacle.action
            owner = self.parent if action.startswith("view.") else self.app
            await self.app.run_action(action.removeprefix("view."), cast(Widget, owner))


class CursorRestored(Message):
    pass


class View(Vertical):
    """A tab. While it is shown, `redraw` is called whenever `depends_on` changes."""

    HELP = ""  # a few sentences for `?`, above the keys
    NEEDS = "classifier"  # or "model", which may be word vectors; "decoder"; or ""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self._notice = Placeholder()
        self._seen: object = None
        self._composed = False
        self._cursors: list[tuple[Table | Grid, int]] = []  # that have yet to be put back

    # What a view overrides.

    def depends_on(self) -> Hashable:
        run = self.needed_run
        return run and run.version, self.state.subject

    def redraw(self) -> None:
        """Show the current state. It is never called while there is an obstacle."""

    def obstacle(self) -> Obstacle | None:
        if not self.NEEDS:
            return None
        run = self.needed_run
        if run is None and self.NEEDS == "decoder":
            return Obstacle("No seq2seq model is open.", "train the sample", "sample('pairs')")
        if run is None:
            return Obstacle(f"No {self.NEEDS} is open.", "train the sample", "sample('labels')")
        if self.NEEDS == "classifier" and run.kind == "text":
            message = "This view needs a classifier; word vectors have no labels."
            return Obstacle(message, "train the sample", "sample('labels')")
        if run.ready:
            return None
        if run.active:
            waiting = f"{run.name} has not started training yet…"
            return Obstacle(COMPILING if is_compiling() else waiting)
        if run.stage == NO_LABELS:
            return Obstacle("The data has no labels yet.", "label some rows", "tab('label')")
        return Obstacle(f"{run.name} has no model.", "see why", "tab('train')")

    def back(self) -> bool:
        """Go up a level inside the view, and return whether there was one."""
        return False

    def start_over(self) -> None:
        """A link leads here, so return to the view's top level."""
        self._cursors = []

    def bookmark(self) -> Callable[[], None]:
        """Return what puts the focus and the cursors back where they are now."""
        focused = self.screen.focused
        parts = (part for part in self.walk_children() if isinstance(part, Table | Grid))
        cursors = [(part, part.cursor) for part in parts]

        def come_back() -> None:
            if focused is not None and focused.focusable and not isinstance(focused, Input):
                self.screen.set_focus(focused, scroll_visible=False)
            self._cursors = list(cursors)
            self._restore_cursors()

        return come_back

    def export(self) -> Export | None:
        return None

    def command(self) -> Sequence[object] | None:
        """Return the arguments of the command that shows the same."""
        return None

    # What a view uses.

    @property
    def shell(self) -> Shell:
        return cast(Shell, self.app)

    @property
    def state(self) -> Workspace:
        return self.shell.state

    @property
    def needed_run(self) -> ModelRun | None:
        if not self.NEEDS:
            return self.state.selected
        return self.state.decoder if self.NEEDS == "decoder" else self.state.run

    @property
    def run(self) -> FastTextRun:
        assert self.state.run is not None
        return self.state.run

    @property
    def decoder(self) -> DecoderRun:
        assert self.state.decoder is not None
        return self.state.decoder

    @property
    def dark(self) -> bool:
        return self.app.current_theme.dark

    @property
    def blocked(self) -> bool:
        return self.obstacle() is not None

    def look_at(self, **subject: Any) -> None:
        """Change the text, label or word that all views share, and redraw."""
        self.state.look_at(**subject)
        self.sync()

    def go(self, view: str, **subject: Any) -> None:
        """Follow a link. Escape comes back."""
        self.shell.go(view, **subject)

    def ask(
        self,
        work: Callable[[], Result],
        then: Callable[[Result], object],
        *,
        key: str = "",
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Run `work` on a thread, and then `then` here, unless a later `ask` had the same key."""
        self.ask_slowly("", lambda _: work(), then, key=key, failed=failed)

    def ask_slowly(
        self,
        title: str,
        work: Callable[[Monitor], Result],
        then: Callable[[Result], object],
        *,
        key: str = "",
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """As `ask`, with `title` and progress in the top line. Ctrl-C cancels the monitor."""
        run = self.needed_run

        def if_current(use: Callable[[Any], object]) -> Callable[[Any], object]:
            def guarded(result: Any) -> None:
                if run is self.needed_run and not self.blocked:
                    use(result)
                    self._restore_cursors()
                else:
                    self._seen = None  # so that it asks again if that run comes back

            return guarded

        def report(error: Exception) -> None:
            show = failed or self.shell.warn
            show(self.shell.describe(error))

        self.shell.jobs.start((self, key), Job(work, if_current(then), if_current(report), title))

    def drop(self, key: str = "") -> None:
        """Discard the answer to an earlier `ask`."""
        self.shell.jobs.drop((self, key))

    def is_asking(self, key: str = "") -> bool:
        return (self, key) in self.shell.jobs.running

    @on(CursorRestored)
    def _restore_cursors(self) -> None:
        """Move one cursor at a time, since a list is filled from the cursor of the one before."""
        jobs = self.shell.jobs.running.items()
        if any(isinstance(key, tuple) and key[0] is self and not job.title for key, job in jobs):
            return  # their answers would move the cursors again
        while self._cursors:
            part, cursor = self._cursors.pop(0)
            if part.cursor != cursor:
                if isinstance(part, Table):
                    part.action_step(cursor - part.cursor)
                else:
                    part.move_to(cursor)
                part.post_message(CursorRestored())  # it arrives after the part's own message
                return

    # What the app calls.

    async def on_mount(self) -> None:
        await self.mount(self._notice)
        self._composed = True

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        obstacle = self.obstacle()
        return obstacle is None or obstacle.action.startswith(f"view.{action}")

    def sync(self) -> None:
        if not self._composed or not self.is_attached:  # a tick may come while the app closes
            return
        obstacle = self.obstacle()
        seen = obstacle or (self.depends_on(), self.dark)
        if seen == self._seen:
            return
        self._seen, was_blocked = seen, self.has_class("-blocked")
        self.set_class(obstacle is not None, "-blocked")
        if obstacle:
            self._notice.show(obstacle)
        else:
            self.redraw()
        if was_blocked != (obstacle is not None):
            self.arrive(typing=True)

    def arrive(self, typing: bool) -> None:
        """Take the focus: in the first text box if `typing`, and otherwise in something else."""
        parts = [part for part in self.screen.focus_chain if self in part.ancestors]
        first = next((part for part in parts if typing or not isinstance(part, Input)), None)
        if isinstance(first, TextBox):
            first.untouched = True
            first.select_all()  # now, since keys may already be on their way
        if self.display:
            self.screen.set_focus(first, scroll_visible=False)
