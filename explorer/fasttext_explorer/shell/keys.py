"""The keys that apply now, for the bottom line, the help page and the command palette."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text
from textual.actions import parse as parse_action
from textual.binding import Binding
from textual.dom import DOMNode
from textual.widgets import Input

from fasttext_explorer.shell.dialogs import Page, SearchDialog
from fasttext_explorer.widgets.columns import Column

if TYPE_CHECKING:
    from fasttext_explorer.app import ExplorerApp

IN_A_BOX = ("escape", "esc", "leave the box, for more keys")
HELP = ("f1", "?", "keys")
SPELLED = {"enter": "enter", "backspace": "del"}  # Textual's signs for these are hard to read
EVERYWHERE = (
    ("1 … 7", "Switch tabs"),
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


def view_bindings(app: "ExplorerApp") -> Iterator[tuple[DOMNode, Binding]]:
    for node in app.view.walk_children(with_self=True) if app.view else ():
        for binding in described(node):
            yield node, binding


def display(app: "ExplorerApp", binding: Binding) -> str:
    first = binding.key.partition(",")[0]
    shown = binding.key_display or SPELLED.get(first) or app.get_key_display(Binding(first, ""))
    return shown.replace("^", "ctrl+") if len(shown) > 1 else shown


def active_keys(app: "ExplorerApp") -> list[tuple[str, str, str]]:
    """Return the key, its display and its description, for the bottom line."""
    screen = app.screen_stack[0]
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


def _applies(app: "ExplorerApp", node: DOMNode, binding: Binding) -> bool:
    is_hidden = node is not app and node is not app.view and app.view and app.view.blocked
    _, name, parameters = parse_action(binding.action)
    return not is_hidden and bool(node.check_action(name, parameters))


def palette(app: "ExplorerApp", tabs: Sequence[str]) -> SearchDialog:
    """Return a dialog that answers with an action's title, its key and a function that does it."""
    bindings = [*view_bindings(app), *((app, binding) for binding in described(app))]
    actions = [
        (binding.tooltip or binding.description, display(app, binding), binding.action, node)
        for node, binding in bindings
        if _applies(app, node, binding)
    ]
    actions += [
        (f"Go to {tab.title()}", str(n), f"tab('{tab}')", app) for n, tab in enumerate(tabs, 1)
    ]
    for kind, model in (("labels", "classifier"), ("pairs", "seq2seq model")):
        actions.append((f"Train the sample {model}", "", f"sample('{kind}')", app))
    items = [(title, key, partial(app.run_action, do, node)) for title, key, do, node in actions]
    columns = Column(), Column(width=10, right=True)
    return SearchDialog(
        "Actions", "", items, lambda item: [item[0], Text(item[1], "blue")], columns
    )


def help_page(app: "ExplorerApp") -> Page:
    assert app.view is not None
    own = {display(app, binding): binding for _, binding in view_bindings(app)}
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
    return Page(str(app.view.name).title(), " ".join(app.view.HELP.split()), " ", table)
