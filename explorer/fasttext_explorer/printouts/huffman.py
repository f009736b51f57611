"""A Huffman tree, its codes, and a path through it."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text

from fasttext_engine.analysis.tree import Descent, HuffmanPath, LabelTree, TreeStep
from fasttext_engine.errors import counted
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.listing import Listing, faint, filled, name_column, number_column
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal, signed

LIT = "bold green"
SHALLOW = 8  # levels; a deeper tree is indented by one cell a level and not two
MOST_LEVELS = 40
MOST_PRINTED = 200  # leaves


class Branch(NamedTuple):
    node: int
    guide: str  # the lines that join it to its parent, and its bit


def chance_of(descent: Descent | None, node: int) -> float | None:
    return descent.probability(node) if descent else None


def leaf_noun(tree: LabelTree) -> str:
    return "label" if tree.model.settings.supervised else "word"


def tree_facts(tree: LabelTree) -> str:
    return f"mean code {tree.mean_code_length:.2f} bits · entropy {tree.entropy:.2f}"


def caveat(tree: LabelTree) -> str:
    """Say so if the model does not use the tree."""
    loss = tree.model.settings.loss
    return "" if loss == "hs" else f"implied by the counts; the head is {loss}"


def node_name(tree: LabelTree, node: int, style: str = "", names: int = 4) -> Text:
    """A leaf's name, or how many leaves a node has and the most frequent of them."""
    if tree.is_leaf(node):
        return literal(tree.name(node), style)
    text = Text.assemble((counted(tree.sizes[node], leaf_noun(tree)), style))
    if names == 0:
        return text
    leaves = ", ".join(map(tree.name, tree.frequent_leaves(node, names)))
    more = ", …" if tree.sizes[node] > names else ""
    return text + literal(f"  {leaves}{more}", "dim")


def branches(tree: LabelTree, unfolded: Container[int]) -> list[Branch]:
    rows, waiting = [], [(tree.root, "", "")]
    dash, gap = ("─", " ") if tree.deepest <= SHALLOW else ("", "")
    while waiting:
        node, guide, below = waiting.pop()
        rows.append(Branch(node, guide))
        if node in unfolded and not tree.is_leaf(node):
            (left, right), below = tree.children(node), below[-MOST_LEVELS:]
            waiting.append((right, f"{below}└{dash}1", f"{below} {gap}"))
            waiting.append((left, f"{below}├{dash}0", f"{below}│{gap}"))
    return rows


def tree_listing(
    tree: LabelTree, unfolded: Container[int], lit: Container[int], descent: Descent | None
) -> Listing:
    hidden = descent is None
    columns = (
        Column("", 16, share=5),
        number_column("count", tree.counts[tree.root], needs=0 if hidden else 56),
        Column("p", 6, right=True, hidden=hidden),
        Column("", 4, share=1, needs=70, hidden=hidden),
    )

    def cells(branch: Branch) -> list[Cell]:
        node, style = branch.node, LIT if branch.node in lit else ""
        chance, is_open = chance_of(descent, node), node in unfolded
        sign = "▾ " if is_open else "▸ "
        if tree.is_leaf(node):
            sign = ""
        name = node_name(tree, node, style, names=0 if is_open else 4)

        def label(width: int) -> Text:
            guide = branch.guide[-max(width - 12, 2) :]
            bit = f"{guide[-1]} " if guide else ""
            return Text.assemble(
                (guide[:-1], "dim"), (bit, style or "blue"), (sign, style or "dim"), name
            )

        shown = Text("" if chance is None else percent(chance, 1), style)
        return [label, faint(tree.counts[node]), shown, filled(chance or 0, style or "blue")]

    return Listing("Tree", columns, branches(tree, unfolded), cells, note=caveat(tree))


def code_listing(tree: LabelTree, leaves: Sequence[int], descent: Descent | None) -> Listing:
    bits = min(tree.deepest, 32)
    columns = (
        name_column(leaf_noun(tree), map(tree.name, leaves[:MOST_PRINTED])),
        Column("code", max(bits, 4), needs=(22 if descent else 12) + bits),
        number_column("count", tree.counts[0], needs=42 + bits),
        Column("p", 6, right=True, hidden=descent is None),
        Column("", 4, share=1, needs=48 + bits),
    )

    def cells(leaf: int) -> list[Cell]:
        chance, count = chance_of(descent, leaf), tree.counts[leaf]
        bar = filled(count / max(tree.counts[0], 1) if chance is None else chance)
        code = Text(tree.tree.code(leaf), "blue")
        return [tree.name(leaf), code, faint(count), percent(chance, 1), bar]

    return Listing("Codes", columns, leaves, cells, note="the most frequent first")


def path_listing(found: HuffmanPath) -> Listing:
    tree, path = found.tree, found.path
    has_pushes = any(step.pushes for step in path)
    columns = (
        number_column("node", tree.root),
        Column("bit", 3, right=True),
        Column("p", 6, right=True, hidden=all(step.probability is None for step in path)),
        Column("toward", 10, share=2),
        Column("away from", 10, share=3),
        Column("pushed most by", 14, share=4, hidden=not has_pushes),
    )

    def cells(step: TreeStep) -> list[Cell]:
        words = (
            Text.assemble(literal(push.word), " ", signed(push.logit * (2 * step.bit - 1)))
            for push in sorted(step.pushes, key=lambda push: -abs(push.logit))[:3]
        )
        sides = node_name(tree, step.taken, names=0), node_name(tree, step.other)
        bit = Text(str(step.bit), "blue")
        return [faint(step.node), bit, percent(step.probability, 1), *sides, Text("  ").join(words)]

    note = f"code {found.code}"
    if found.probability is not None:
        note += f", {percent(found.probability, 1)}"
    title = f"Path to {tree.name(found.leaf)}"
    return Listing(title, columns, path, cells, empty="It is the only leaf.", note=note)


def tree_page(tree: LabelTree, found: HuffmanPath | None) -> Iterator[RenderableType]:
    """Unfold only the path if there is one, and otherwise as much as fits a few screens."""
    yield Text(f"{counted(tree.n_leaves, leaf_noun(tree))} · {tree_facts(tree)}")
    if found is not None:
        nodes = tree.lineage(found.leaf)
        yield tree_listing(tree, nodes, nodes, found.descent)
        yield path_listing(found)
        return
    yield tree_listing(tree, range(max(tree.root - MOST_PRINTED, 0), tree.root + 1), (), None)
    yield code_listing(tree, range(tree.n_leaves), None).first(MOST_PRINTED)
