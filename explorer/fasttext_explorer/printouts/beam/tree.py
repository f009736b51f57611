"""A search as a tree: a column for each step, with short branches sharing rows."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.text import Text

from fasttext_engine.search.trace import BANNED_REASON, Candidate, Fate
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.beam.marks import FATES, Paths, identity, label
from fasttext_explorer.widgets.marks import in_runs

MOST_NODES = 700  # of a bigger search, only the steps around the current one are drawn
STEPS_AHEAD = 4
Spot = tuple[Candidate, int]  # and its place among its step's rows
Piece = tuple[int, str, str]  # a cell, the text that starts there, and its style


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
    lines: list[Text]
    width: int
    focus: tuple[int, int]  # the selected node's last cell and its line
    starts: dict[int, int]  # the cell at which each step's column starts
    nodes: list[Node]

    def pick(self, cell: int, line: int) -> tuple[int, int] | None:
        """Return the step and the place of the node there. On a step's number, the place is 0."""
        step = max(step for step, start in self.starts.items() if start <= cell)
        found = [node.place for node in self.nodes if (node.step, node.row) == (step, line)]
        if found:
            return step, found[0]
        return (step, 0) if line == 0 else None


def draw_tree(
    paths: Paths,
    cells: int,
    height: float = math.inf,
    step: int | None = None,
    selected: Candidate | None = None,
) -> Drawing:
    """Return a line of step numbers and the tree, in which whatever follows `step` is dimmed.

    Branches are left out until it fits `height`. If there are `cells` to spare, each token has its
    probability beside it.
    """
    for shown in _selections(paths, step or len(paths.trace.steps), selected):
        root, nodes = _grow(paths, shown)
        if _pack(root) <= height:
            break
    for node in nodes:
        node.text = _caption(paths, node, step)
    starts, width = _columns([root, *nodes])
    if width + len(starts) * len(" 100%") <= cells:
        for node in nodes:
            if node.candidate:
                node.text += f" {percent(node.candidate.probability)}"
        starts, width = _columns([root, *nodes])
    selected_path = set(map(identity, selected.path)) if selected else set()
    pieces: dict[int, list[Piece]] = defaultdict(list, {0: []})  # by line
    for column, x in starts.items():
        number = (x, f"{column}▾", "bold") if column == step else (x, f"{column}", "dim")
        if column > root.step:
            pieces[0].append(number)
    focus = (starts.get(step or 0, 0), 1)
    for node in [root, *nodes]:
        end, style = starts[node.step] + cell_len(node.text), "dim"
        if (candidate := node.candidate) is not None:
            style = paths.style(candidate)
            if selected and identity(candidate) == identity(selected):
                style, focus = f"{style} reverse not dim", (end, node.row)
            elif identity(candidate) in selected_path:
                style += " bold underline not dim"
            elif step is not None and node.step > step:
                style += " dim"
        pieces[node.row].append((starts[node.step], node.text, style))
        if node.children:
            for row, x, text in _branches(node, end, starts[node.step + 1] - 1):
                pieces[row].append((x, text, "dim"))
    lines = [_line(pieces[row]) for row in range(len(pieces))]
    return Drawing(lines=lines, width=width, focus=focus, starts=starts, nodes=nodes)


def _columns(nodes: list[Node]) -> tuple[dict[int, int], int]:
    """Return the cell at which each step starts, and the whole width."""
    widths: dict[int, int] = {}
    for node in nodes:
        widths[node.step] = max(widths.get(node.step, len(str(node.step))), cell_len(node.text))
    starts, edge = {}, 0
    for step in sorted(widths):
        starts[step], edge = edge, edge + widths[step] + 2
    return starts, edge


def _selections(paths: Paths, step: int, selected: Candidate | None) -> Iterator[list[Spot]]:
    """Yield less and less to draw: everything, the search so far, and what leads to this step."""
    steps, width = paths.trace.steps, paths.trace.settings.width
    span = max(8, MOST_NODES // (width + 1))
    below_cut = 2 if width <= 3 else 1
    last = min(len(steps), max(span, step + STEPS_AHEAD))
    spots, marked = [], set()
    for number in range(max(1, last - span + 1), last + 1):
        for place, row in enumerate(paths.rows(number)):
            if row is selected or paths.is_marked(row):
                marked.add(row)
            near = place < steps[number - 1].cut + below_cut or row.reason == BANNED_REASON
            if row.length == number and (near or row in marked):
                spots.append((row, place))
    yield spots
    yield [(row, place) for row, place in spots if row.length <= step or row in marked]
    tips = [
        row
        for row, _ in spots
        if row.length == step or (row.length < step and row.fate is Fate.FINISHED)
    ]
    marked.update(ancestor for tip in tips for ancestor in tip.path)
    yield [(row, place) for row, place in spots if row in marked]


def _grow(paths: Paths, shown: list[Spot]) -> tuple[Node, list[Node]]:
    """Return the root and the other nodes, with the branches that last longest first."""
    first = shown[0][0].length if shown else 1
    root = Node(None, first - 1, text="<s>" if first == 1 else "…")
    made: dict[Candidate | None, Node] = {}
    for candidate, place in shown:
        parent = paths.lost[candidate][0] if candidate in paths.lost else candidate.parent
        if parent in made or candidate.length == first:
            made[candidate] = Node(candidate, candidate.length, place)
            made.get(parent, root).children.append(made[candidate])
    reach: dict[Node, tuple[bool, int]] = {}
    for node in [*reversed(made.values()), root]:
        node.children.sort(key=reach.__getitem__, reverse=True)
        depth = max((reach[child][1] for child in node.children), default=node.step)
        if node.candidate:
            reach[node] = (paths.wins(node.candidate), depth)
    return root, list(made.values())


def _caption(paths: Paths, node: Node, step: int | None) -> str:
    candidate = node.candidate
    assert candidate is not None
    dead_end = not (node.step == step or candidate in paths.extended)
    sign = FATES[candidate.fate][0] or ("✗" if dead_end else "")
    if candidate in paths.lost:
        parent = paths.lost[candidate][0]
        # Only the first lost token has the sign, unless its listed parent shows the fall already.
        falls_here = parent is None or (parent not in paths.lost and parent.fate is Fate.LIVE)
        sign = "✗" if falls_here else ""
    marks = "" if paths.wins(candidate) else paths.signs(candidate).plain.strip()
    return marks + label(candidate.label) + sign


def _pack(root: Node) -> int:
    """Put each node in its first child's row, and each such chain as high as it fits.

    Return the number of rows, of which the first is left for the step numbers.
    """
    free: dict[int, int] = defaultdict(lambda: 1)  # for each step, the row below all placed
    waiting = [root]
    while waiting:
        chain = [waiting.pop()]
        while chain[-1].children:
            chain.append(chain[-1].children[0])
        row = max(free[node.step] for node in chain)
        for node in chain:
            node.row, free[node.step] = row, row + 1
            waiting += reversed(node.children[1:])
    return max(free.values())


def _branches(node: Node, start: int, trunk: int) -> list[tuple[int, int, str]]:
    """Return the row, cell and characters of the lines from a node to its children."""
    rows = {child.row for child in node.children}
    last = max(rows)
    drawn = [(node.row, start, "─" * (trunk - start) + ("┬" if last > node.row else "─"))]
    for row in range(node.row + 1, last + 1):
        fork = "├" if row in rows else "│"
        drawn.append((row, trunk, "└" if row == last else fork))
    return drawn


def _line(pieces: list[Piece]) -> Text:
    spaced, edge = [], 0
    for x, text, style in sorted(pieces):
        if x > edge:
            spaced.append((" " * (x - edge), "dim"))
        spaced.append((text, style))
        edge = x + cell_len(text)
    return in_runs(spaced)
