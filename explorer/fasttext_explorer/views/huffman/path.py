"""The Huffman view's picture of one path, and of the words that decided at one node."""

from collections.abc import Sequence
from dataclasses import replace

from rich.text import Text

from fasttext_engine.analysis.tree import Descent, HuffmanPath, LabelTree, Push, TreeStep
from fasttext_explorer.figures import percent, short_count
from fasttext_explorer.printouts.huffman import LIT, code_listing, node_name
from fasttext_explorer.printouts.listing import Listing, message_listing, name_column
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal, signed, signed_bar

STEP_CELLS = 20
MOST_PUSHES = 200
MOST_LEAVES = 100


def weakest(path: Sequence[TreeStep], leaf: int) -> int:
    """Return the node where the path loses most, which is the one to look at first."""
    known = [(step.probability, step.node) for step in path if step.probability is not None]
    return min(known)[1] if known else leaf


def ribbon(route: HuffmanPath, node: int, width: int) -> list[Text]:
    """Draw the path from left to right, with as many of its steps around `node` as fit."""
    tree, leaf, path, descent = route.tree, route.leaf, route.path, route.descent
    summary = Text.assemble(literal(tree.name(leaf), LIT), ("  code ", "dim"))
    at = next((n for n, step in enumerate(path) if step.node == node), len(path))
    for n, step in enumerate(path):
        summary.append(str(step.bit), "bold reverse blue" if n == at else "blue")
    if route.probability is not None:
        summary += Text.assemble("  ", (percent(route.probability, 1), "bold"))
    if descent and descent.winner != leaf:
        summary += literal(f"  the answer is {tree.name(descent.winner)}", "yellow")
    width -= 2 + min(literal(tree.name(leaf)).cell_len, STEP_CELLS - 4)
    room = max(width // STEP_CELLS, 1)
    first = max(min(at - room // 2, len(path) - room), 0)
    shown = path[first : first + room]
    cells = min(width // max(len(shown), 1), STEP_CELLS + 8)
    above, below = Text(), Text()
    if first > 0:
        above, below = Text.assemble(("… ", "dim")), Text("  ")
    for step in shown:
        top, bottom = _step(tree, step, step.node == node, cells)
        above, below = above + top, below + bottom
    ended = first + room >= len(path)
    return [summary, above + (literal(tree.name(leaf), LIT) if ended else Text("…", "dim")), below]


def _step(tree: LabelTree, step: TreeStep, chosen: bool, cells: int) -> tuple[Text, Text]:
    known = step.probability is not None
    chances = step.probability or 0, 1 - (step.probability or 0)
    taken, other = (f" {percent(chance)}" if known else "" for chance in chances)
    top = Text.assemble(
        (f"● {short_count(tree.counts[step.node])}", "bold reverse blue" if chosen else "green"),
        (" ─ ", "green"),
        (str(step.bit), "blue"),
        (taken, "bold" if chances[0] >= 0.5 else "bold red"),
        " ",
    )
    top.append("─" * (cells - top.cell_len - 2) + "▶ ", "green")
    bottom = Text.assemble(
        (f"└ {1 - step.bit}{other} ▸ ", "dim"), node_name(tree, step.other, "dim", 0)
    )
    bottom.truncate(cells - 1, overflow="ellipsis", pad=True)
    return top, bottom + " "


def leaf_listing(tree: LabelTree, descent: Descent | None, node: int) -> Listing:
    """List the leaves under a node, or all of them if it is one itself."""
    top = tree.root if tree.is_leaf(node) else node
    if descent is None:
        listing = code_listing(tree, tree.frequent_leaves(top, MOST_LEAVES), None)
    else:
        listing = code_listing(tree, descent.likeliest(top, MOST_LEAVES), descent)
        listing = replace(listing, note="the likeliest first")
    return replace(listing, title="Codes" if top == tree.root else f"Under {tree.tree.code(top)}")


def push_listing(tree: LabelTree, descent: Descent, node: int, path: Sequence[TreeStep]) -> Listing:
    """List the words at a node, or at the node above a leaf. Positive is toward the lit branch."""
    above = tree.lineage(node)[-2] if tree.is_leaf(node) and node != tree.root else node
    if tree.is_leaf(above):
        return message_listing("Pushes", "With one label there is no decision.")
    pushes, sides = descent.pushes(above), tree.children(above)
    if node in sides:
        bit = sides.index(node)
    else:
        likelier = int(sum(push.logit for push in pushes) > 0)
        bit = next((step.bit for step in path if step.node == above), likelier)
    sign = 2 * bit - 1
    largest = max((abs(push.logit) for push in pushes), default=0)
    columns = name_column("", (push.word for push in pushes)), Column("", 6, right=True), Column()

    def cells(push: Push) -> list[Cell]:
        value = sign * push.logit
        return [push.word, signed(value), lambda n: signed_bar(value, largest, n // 2, n // 2)]

    strongest = sorted(pushes, key=lambda push: -abs(push.logit))[:MOST_PUSHES]
    title = f"Pushes toward {bit}: {node_name(tree, sides[bit], names=0)}"
    total = signed(sign * sum(push.logit for push in pushes)).plain
    note = f"sum {total}, so {percent(descent.probability(sides[bit], above), 1)}"
    return Listing(
        title, columns, sorted(strongest, key=lambda push: -sign * push.logit), cells, note=note
    )
