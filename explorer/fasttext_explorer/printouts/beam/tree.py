"""The search so far as a tree: a column for each step, with short branches sharing rows."""

from collections import defaultdict
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from fasttext_engine.search.trace import Candidate, Fate
from fasttext_explorer.printouts.beam.marks import FATES, Paths, identity, label

MOST_NODES = 600  # in a bigger search the earliest steps are left out
PRUNED_NOW, PRUNED_BEFORE = 3, 1  # candidates drawn from below the cut


@dataclass(eq=False)
class Node:
    candidate: Candidate | None  # None for the root
    step: int
    place: int = 0  # among its step's rows
    children: list["Node"] = field(default_factory=list)
    row: int = 0
    text: str = ""


@dataclass(frozen=True)
class Drawing:
    lines: list[Text]  # a node's style holds its step and row
    width: int
    focus: tuple[int, int] = (0, 0)  # the selected node's last cell and its line


def draw_tree(paths: Paths, step: int, selected: Candidate | None = None) -> Drawing:
    first = max(1, step - MOST_NODES // (paths.trace.settings.width + PRUNED_BEFORE))
    root, nodes = _grow(paths, first, step, selected)
    _pack(root)
    widths: dict[int, int] = defaultdict(int)
    for node in [root, *nodes]:
        widths[node.step] = max(widths[node.step], cell_len(node.text))
    starts, edge = {}, 0
    for column in sorted(widths):
        starts[column], edge = edge, edge + widths[column] + 2
    lit = set(map(identity, selected.path)) if selected else set()
    pieces: dict[int, list[tuple[int, str, str | Style]]] = defaultdict(list)
    focus = (0, 0)
    for node in [root, *nodes]:
        end = starts[node.step] + cell_len(node.text)
        style = Style(dim=True)
        if (candidate := node.candidate) is not None:
            style = Style.parse(paths.style(candidate))
            style += Style(meta={"step": node.step, "row": node.place})
            if selected and identity(candidate) == identity(selected):
                style, focus = style + Style(reverse=True, dim=False), (end, node.row)
            elif identity(candidate) in lit:
                style += Style(bold=True, underline=True)
        pieces[node.row].append((starts[node.step], node.text, style))
        if node.children:
            for row, x, text in _branches(node, end, starts[node.step + 1] - 1):
                pieces[row].append((x, text, "dim"))
    return Drawing([_line(pieces[row]) for row in range(len(pieces))], edge - 2, focus)


def _grow(
    paths: Paths, first: int, last: int, selected: Candidate | None
) -> tuple[Node, list[Node]]:
    """Return the root and the other nodes, with the branches that last longest first."""
    root = Node(None, first - 1, text="<s>" if first == 1 else "…")
    made: dict[Candidate | None, Node] = {}
    for step in range(first, last + 1):
        shown = paths.trace.steps[step - 1].cut + (PRUNED_NOW if step == last else PRUNED_BEFORE)
        for place, candidate in enumerate(paths.rows(step)):
            special = candidate is selected or paths.is_expected(candidate)
            blocked = candidate.fate is Fate.BLOCKED and candidate.reason == "banned"
            if candidate.length != step or not (place < shown or special or blocked):
                continue
            parent = candidate.parent
            if paths.unlisted and candidate is paths.unlisted[0]:
                parent = paths.expected[-1] if paths.expected else None
            made[candidate] = Node(candidate, step, place)
            made.get(parent, root).children.append(made[candidate])
    reach: dict[Node, tuple[bool, int]] = {}
    for node in [*reversed(made.values()), root]:
        node.children.sort(key=reach.__getitem__, reverse=True)
        depth = max((reach[child][1] for child in node.children), default=node.step)
        if node.candidate:
            reach[node] = (paths.wins(node.candidate), depth)
            node.text = _caption(paths, node.candidate, bool(node.children) or node.step == last)
    return root, list(made.values())


def _caption(paths: Paths, candidate: Candidate, goes_on: bool) -> str:
    sign = FATES[candidate.fate][0] or ("" if goes_on else "✗")
    if candidate in paths.unlisted:
        sign = "✗" if candidate is paths.unlisted[0] and not _fell(paths) else ""
    off_the_winner = paths.is_expected(candidate) and not paths.wins(candidate)
    return "◆" * off_the_winner + label(candidate.label) + sign


def _fell(paths: Paths) -> bool:
    """Whether the expected output's listed part already shows where it ends."""
    return bool(paths.expected) and paths.expected[-1].fate is not Fate.LIVE


def _pack(root: Node) -> None:
    """Put each node in its first child's row, and each such chain as high as it fits."""
    free: dict[int, int] = defaultdict(int)  # for each step, the first row below all that is placed
    waiting = [root]
    while waiting:
        chain = [waiting.pop()]
        while chain[-1].children:
            chain.append(chain[-1].children[0])
        row = max(free[node.step] for node in chain)
        for node in chain:
            node.row, free[node.step] = row, row + 1
            waiting += node.children[:0:-1]


def _branches(node: Node, start: int, trunk: int) -> list[tuple[int, int, str]]:
    """Return the row, cell and characters of the lines from a node to its children."""
    rows = {child.row for child in node.children}
    last = max(rows)
    drawn = [(node.row, start, "─" * (trunk - start) + ("┬" if last > node.row else "─"))]
    for row in range(node.row + 1, last + 1):
        drawn.append((row, trunk, "└" if row == last else "├" if row in rows else "│"))
    return drawn


def _line(pieces: list[tuple[int, str, str | Style]]) -> Text:
    line, edge = Text(no_wrap=True), 0
    for x, text, style in sorted(pieces, key=lambda piece: piece[0]):
        line.append(" " * (x - edge)).append(text, style)
        edge = x + cell_len(text)
    return line
