"""A view with several pages, and with slow results that are built once and kept."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar
from weakref import WeakKeyDictionary

from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType

from fasttext_engine.analysis.buckets import Census
from fasttext_engine.runs.monitor import Monitor
from fasttext_explorer.views.base import View
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox

Result = TypeVar("Result")
CENSUS = "listing n-grams"


@dataclass
class _Kept:
    stamp: Hashable
    value: Any = None
    failure: str = ""
    building: threading.Lock = field(default_factory=threading.Lock)


_KEPT: WeakKeyDictionary[object, dict[str, _Kept]] = WeakKeyDictionary()


def page_bindings(pages: dict[str, str]) -> list[BindingType]:
    return [
        Binding(
            key, f"page('{name}')", name.capitalize(), show=False, tooltip=f"Show the {name} page"
        )
        for name, key in pages.items()
    ]


class PageStrip(Canvas):
    DEFAULT_CSS = "PageStrip { height: 1; }"

    def action_turn(self, name: str) -> None:
        self.query_ancestor(PagedView).action_page(name)


class PagedView(View):
    """While a page is shown, the view has the CSS class -NAME."""

    PAGES: ClassVar[dict[str, str]] = {}  # each page's name and key
    STYLES_PAGES = True  # whether its CSS uses that class; applying it again takes time

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.page, self.strip = next(iter(self.PAGES)), PageStrip()
        self._linked_from: list[str] = []
        self._built, self._retraining = 0, False
        self.add_class(f"-{self.page}")

    def depends_on(self) -> Hashable:
        return super().depends_on(), self.page, self._built

    def main_part(self) -> Canvas | Table:
        """Return what takes the focus when the page is turned to."""
        raise NotImplementedError

    def draw_strip(self, note: Text) -> None:
        tabs = Text()
        for name, key in self.PAGES.items():
            style = "bold underline blue" if name == self.page else ""
            click = Style(meta={"@click": f"turn('{name}')"})
            tabs += Text.assemble(
                " ", (key, "dim"), " ", (name.capitalize(), style), " ", style=click
            )

        def line(width: int, _: int) -> list[Text]:
            gap = max(width - tabs.cell_len - note.cell_len - 1, 1)
            return [Text.assemble(tabs, " " * gap, note)]

        self.strip.draw(line)

    def action_page(self, name: str) -> None:
        self._linked_from.clear()
        self._turn(name)

    def follow(self, name: str) -> None:
        """Turn to a page by a link. Escape comes back."""
        self._linked_from.append(self.page)
        self._turn(name)

    def back(self) -> bool:
        if not self._linked_from:
            return False
        self._turn(self._linked_from.pop())
        return True

    def start_over(self) -> None:
        super().start_over()
        self._linked_from = []

    def bookmark(self) -> Callable[[], None]:
        page, linked_from, come_back = self.page, self._linked_from[:], super().bookmark()

        def turn_back() -> None:
            self._linked_from = linked_from
            if page != self.page:
                self._turn(page)
            come_back()

        return turn_back

    def set_page(self, name: str) -> None:
        """Turn to a page, and leave the focus and the redrawing to the caller."""
        self.update_classes({f"-{each}": each == name for each in self.PAGES}, self.STYLES_PAGES)
        self.page, self._built = name, self._built + 1

    def _turn(self, name: str) -> None:
        self.set_page(name)
        for by_title in _KEPT.values():
            for kept in by_title.values():
                kept.failure = ""  # so that what was cancelled is tried again
        self.sync()
        self.screen.set_focus(self.main_part(), scroll_visible=False)
        self.refresh_bindings()

    def retrain(self, **changes: object) -> None:
        """Start a run that differs in these settings, and come back to the same place with it."""
        self._retraining = True
        self.shell.retrain(self.run, self.run.changes | changes)

    def arrive(self, typing: bool) -> None:
        super().arrive(typing and not self._retraining)
        self._retraining = self._retraining and self.blocked
        if self.display and not self.blocked and not isinstance(self.screen.focused, TextBox):
            self.screen.set_focus(self.main_part(), scroll_visible=False)

    def need(
        self,
        title: str,
        build: Callable[[Monitor], Result],
        stamp: Hashable = None,
        owner: object = None,
    ) -> Result | None:
        """Return what `build` made for `stamp`, or else start it and redraw when it ends.

        It is kept as long as its `owner`, by default the current run.
        """
        owner = owner or self.run
        by_title, key = _KEPT.setdefault(owner, {}), f"{title} {id(owner)}"
        is_new = title not in by_title or by_title[title].stamp != stamp
        if is_new:
            by_title[title] = _Kept(stamp)
        kept = by_title[title]

        def work(monitor: Monitor) -> None:
            with kept.building:  # another view may need it too
                if kept.value is None:
                    kept.value = build(monitor)

        def ended(failure: str | None) -> None:
            kept.failure, self._built = failure or "", self._built + 1
            self.sync()

        if kept.value is None and not kept.failure and (is_new or not self.is_asking(key)):
            self.ask_slowly(title, work, ended, key=key, failed=ended)
        return kept.value

    def waiting_for(self, title: str, owner: object = None) -> str:
        """Say why `need` has returned nothing."""
        kept = _KEPT.get(owner or self.run, {}).get(title)
        if kept and kept.failure:
            return f"{kept.failure} Press {self.PAGES[self.page]} to try again."
        return f"{title.capitalize()}…"

    def census(self) -> Census | None:
        inspector, corpus = self.run.model.inspector, self.run.corpus
        return self.need(CENSUS, lambda monitor: inspector.census(corpus, monitor))

    def weights_note(self) -> str:
        return "weights from before the held-out lines" if self.state.uses_held_out else ""

    def token_of(self, label: str) -> str:
        """Return a label with its prefix, as the subject holds it."""
        return self.run.model.core.dictionary.labels[self.run.model.core.find_label(label)]
