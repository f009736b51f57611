"""What views and dialogs may ask of the app: shared state, background work and messages."""

from collections.abc import Callable, Mapping
from typing import Any

from textual.app import App

from fasttext_engine.errors import USER_ERRORS, Cancelled, describe
from fasttext_explorer.safe_text import visible
from fasttext_explorer.shell.jobs import Jobs
from fasttext_explorer.workspace.dataset import Dataset
from fasttext_explorer.workspace.opening import new_run
from fasttext_explorer.workspace.run import ModelRun
from fasttext_explorer.workspace.state import Workspace


class Shell(App[None]):
    def __init__(self) -> None:
        super().__init__()
        self.state, self.jobs = Workspace(), Jobs(self._from_thread)
        self.faults: list[BaseException] = []  # errors that are ours and not the user's

    def sync(self) -> None:
        """Bring the screen up to date with the state."""
        raise NotImplementedError

    def go(
        self,
        name: str,
        *,
        typing: bool = False,
        on_return: Callable[[], object] | None = None,
        **subject: Any,
    ) -> None:
        """Show a view, with these changes to the subject. With `typing`, focus its text box.

        `on_return` is called once Escape has come back.
        """
        raise NotImplementedError

    def _from_thread(self, function: Callable[..., object], *args: object) -> None:
        self.call_later(self.guarded, function, *args)

    def guarded(self, function: Callable[..., object], *args: object) -> None:
        """Show any error as a message, since a crash would end the app with its runs unsaved."""
        try:
            function(*args)
        except Exception as error:
            self.fail(error)

    def tell(self, message: str) -> None:
        self.notify(visible(message), markup=False)

    def warn(self, message: str) -> None:
        self.notify(visible(message), severity="error", markup=False, timeout=8)

    def fail(self, error: Exception) -> None:
        self.warn(self.describe(error))

    def describe(self, error: BaseException) -> str:
        if isinstance(error, USER_ERRORS):
            return describe(error)
        if isinstance(error, Cancelled):
            return "Cancelled."
        self.faults.append(error)
        return f"A fault in fasttext-explore: {error!r}"

    def ask(self, dialog: Any, then: Callable[[Any], object]) -> None:
        """Show a dialog, and go on unless it is cancelled. A mistake in the answer is reported."""

        def answered(answer: object) -> None:
            if answer:
                self.guarded(then, answer)

        self.push_screen(dialog, answered)

    def retrain(self, run: ModelRun, changes: Mapping[str, Any]) -> None:
        """Start a run on the data of `run`, with exactly these changes, and make it current."""
        if run.data is None:
            self.warn("Training needs data. Press o to open some.")
            return
        self.train(run.data, run.valid, changes, run.resume or run.parent_file)

    def train(
        self, data: Dataset, valid: Dataset | None, changes: Mapping[str, Any], resume: str | None
    ) -> None:
        self.guarded(lambda: self.state.add(new_run(data, valid, changes, resume)))
        self.sync()
