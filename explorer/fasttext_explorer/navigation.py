"""Moving between the views: tabs, links, going back, and where typing goes."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from textual import events
from textual.containers import Container
from textual.widgets import Input

from fasttext_explorer.shell.base import Shell
from fasttext_explorer.shell.stray_typing import StrayTyping
from fasttext_explorer.views.base import View
from fasttext_explorer.widgets.text_box import TextBox
from fasttext_explorer.workspace.decoder_run import DecoderRun

# The tab "train" is the class TrainView in views.train.view. It is imported on first use.
VIEWS = ("train", "explain", "subwords", "huffman", "errors", "beam", "graph", "label", "filter")
DECODER_ERRORS = "decoder_errors"  # the view behind the Errors tab while a decoder is current


def view_class(folder: str) -> type[View]:
    module = importlib.import_module(f"fasttext_explorer.views.{folder}.view")
    return getattr(module, f"{folder.title().replace('_', '')}View")


class Move(NamedTuple):
    """What going back from a move needs."""

    view: str
    subject: dict[str, Any]  # the parts that the move replaced
    on_return: list[Callable[[], object]]


class Navigator(Shell):
    def __init__(self) -> None:
        super().__init__()
        self.view: View | None = None
        self._body = Container()  # holds the views that have been shown
        self._views: dict[str, View] = {}
        self._history: list[Move] = []
        self._stray = StrayTyping()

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
            steps: list[Callable[[], object]] = []
            if subject:  # with the subject unchanged, a view stays as it was left
                steps.append(self.view.bookmark())
            if on_return:
                steps.append(on_return)
            self._history.append(Move(view=str(self.view.name), subject=before, on_return=steps))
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
        if isinstance(event, events.Key) and not event.is_forwarded and self._is_stray(event):
            return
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
