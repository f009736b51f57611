"""The keys that apply now, for the bottom line, the help page and the command palette."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from rich.table import Table
from rich.text import Text
from textual.actions import parse as parse_action
from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.widgets import Input

from fasttext_explorer.shell.dialogs import Page, SearchDialog
from fasttext_explorer.widgets.columns import Column

IN_A_BOX = ("escape", "esc", "more keys")
HELP = ("f1", "?", "keys")
SPELLED = {"enter": "enter", "backspace": "del"}  # Textual's signs for these are hard to read
EVERYWHERE = (
    ("1 … 9", "Switch tabs. In a text box, press esc first"),
    ("ctrl+z", "In a text box, undo the typing"),
    ("tab", "Move between the parts of a view"),
    ("ctrl+p", "Find any action by name"),
)


def described(node: DOMNode) -> Iterator[Binding]:
    """Yield the bindings that a class of ours declares with a description, one for each action."""
    actions = set()
    for owner in type(node).__mro__:
        if owner.__module__.startswith("fasttext_explorer"):
            for binding in vars(owner).get("BINDINGS", ()):
                binding = binding if isinstance(binding, Binding) else Binding(*binding)
                if binding.description and binding.action not in actions:
                    actions.add(binding.action)
                    yield binding


def view_bindings(view: DOMNode) -> Iterator[tuple[DOMNode, Binding]]:
    for node in view.walk_children(with_self=True):
        for binding in described(node):
            yield node, binding


def display(app: App[Any], binding: Binding) -> str:
    first = binding.key.partition(",")[0]
    shown = binding.key_display or SPELLED.get(first) or app.get_key_display(Binding(first, ""))
    return shown.replace("^", "ctrl+") if len(shown) > 1 else shown


def active_keys(app: App[None]) -> list[tuple[str, str, str]]:
    """Return the key, its display and its description, for the bottom line."""
    screen = app.screen_stack[0]
    # Reversed twice, so that of an action's keys the first is kept.
    by_action = {
        binding.action: (binding.key, display(app, binding), binding.description.lower())
        for _, binding, enabled, _ in reversed(screen.active_bindings.values())
        if binding.show and enabled and binding.description
    }
    keys = list(by_action.values())[::-1]
    if isinstance(screen.focused, Input):
        others = (each for each in keys if each[0] not in ("escape", "slash"))
        return [IN_A_BOX, *others, ("ctrl+q", "ctrl+q", "quit"), ("f1", "f1", "keys")]
    return [*keys, HELP]


class Action(NamedTuple):
    title: str
    key: str
    run: Callable[[], object]


def palette(view: DOMNode, blocked: bool, tabs: Sequence[str]) -> SearchDialog:
    """Return a dialog that answers with an `Action`. The parts of a `blocked` view are hidden."""
    app, actions = view.app, []

    def add(title: str, key: str, action: str, owner: DOMNode = app) -> None:
        actions.append(Action(title, key, partial(app.run_action, action, owner)))

    for node, binding in [*view_bindings(view), *((app, each) for each in described(app))]:
        _, name, parameters = parse_action(binding.action)
        is_hidden = blocked and node not in (app, view)
        if not is_hidden and node.check_action(name, parameters):
            add(binding.tooltip or binding.description, display(app, binding), binding.action, node)
    for number, tab in enumerate(tabs, 1):
        add(f"Go to {tab.title()}", str(number), f"tab('{tab}')")
    add("Train the sample classifier", "", "sample('labels')")
    add("Train the sample seq2seq model", "", "sample('pairs')")
    columns = Column(), Column(width=10, right=True)
    return SearchDialog(
        "Actions", "", actions, lambda action: [action.title, Text(action.key, "blue")], columns
    )


def help_page(view: DOMNode, about_view: str) -> Page:
    app = view.app
    own = {display(app, binding): binding for _, binding in view_bindings(view)}
    shared = {display(app, binding): binding for binding in described(app)}
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold blue", justify="right", no_wrap=True)
    for key, binding in own.items():
        table.add_row(Text(key), Text(binding.tooltip or binding.description))
    table.add_row()
    for key, about in EVERYWHERE:
        table.add_row(key, about)
    for key, binding in shared.items():
        if key not in own:
            table.add_row(Text(key), Text(binding.tooltip or binding.description))
    return Page(str(view.name).title(), " ".join(about_view.split()), " ", table)
