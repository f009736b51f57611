"""The steps of the Huffman view: those of the search for the best labels, and of building."""

from collections.abc import Sequence
from dataclasses import replace

from rich.text import Text

from fasttext_engine.analysis.tree import Descent, LabelTree, Visit
from fasttext_engine.errors import counted
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.huffman import LIT, Branch, node_name, tree_listing
from fasttext_explorer.printouts.listing import Listing, faint, number_column
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal

NO_SEARCH = "Only a classifier whose probabilities add up to 1 can search a tree."
OUTCOMES = {"opened": ("▾", "blue"), "kept": ("✓", "green"), "pruned": ("✗", "red")}
MOST_WAITING = 100


def _outcome(visit: Visit) -> Text:
    sign, style = OUTCOMES[visit.outcome]
    return Text(f"{sign} {visit.outcome}", style)


def visit_listing(tree: LabelTree, visits: Sequence[Visit], k: int) -> Listing:
    columns = (
        number_column("step", needs=50),
        Column("", 8),
        Column("node", 10, share=1),
        Column("p", 6, right=True),
        Column("to beat", 7, right=True, needs=60),
    )

    def cells(at: int) -> list[Cell]:
        visit = visits[at]
        bar = Text(percent(visit.bar, 1) if visit.bar > 0 else "", "dim")
        name = node_name(tree, visit.node)
        return [faint(at + 1), _outcome(visit), name, percent(visit.probability, 1), bar]

    opened = sum(visit.outcome == "opened" for visit in visits)
    note = f"opens {opened:,} of {counted(tree.n_leaves - 1, 'node')}" if visits else ""
    return Listing(
        f"Search for the top {k}", columns, range(len(visits)), cells, empty="", note=note
    )


def searched_tree(
    tree: LabelTree, descent: Descent | None, visits: Sequence[Visit]
) -> tuple[Listing, int]:
    """Return the tree as the search has seen it so far, and the row of its latest visit."""
    seen, best = {visit.node: visit for visit in visits}, visits[-1].best
    opened = {visit.node for visit in visits if visit.outcome == "opened"}
    listing = tree_listing(tree, opened, best, descent)
    name, _, chance, _ = listing.columns

    def cells(branch: Branch) -> list[Cell]:
        label, _, probability, _ = listing.cells(branch)
        if (visit := seen.get(branch.node)) is None:
            return [label, probability, Text("…", "dim")]
        lost = visit.outcome == "kept" and branch.node not in best
        return [label, probability, Text(*OUTCOMES["pruned" if lost else visit.outcome])]

    row = [branch.node for branch in listing.items].index(visits[-1].node)
    return replace(listing, columns=(name, chance, Column("", 1)), cells=cells, note=""), row


def visit_narration(tree: LabelTree, visits: Sequence[Visit], at: int, k: int) -> list[Text]:
    visit = visits[at]
    chance, bar = percent(visit.probability, 1), percent(visit.bar, 1)
    why = {
        "opened": f"{chance} could reach the top {k}, so both branches are queued.",
        "kept": f"{chance} is in the top {k} so far.",
        "pruned": f"{chance} is below {bar}, and going deeper only lowers it.",
    }
    step = Text(f"Step {at + 1} of {len(visits)}  ", "bold")
    chances = {each.node: each.probability for each in visits}
    best = (
        Text.assemble(literal(tree.name(leaf), LIT), f" {percent(chances[leaf], 1)}")
        for leaf in visit.best
    )
    return [
        Text.assemble(step, _outcome(visit), " ", node_name(tree, visit.node)),
        Text(why[visit.outcome]),
        Text.assemble(("best so far  ", "dim"), Text(" · ").join(best) or "none"),
    ]


def _name_and_count(tree: LabelTree, node: int, style: str = "") -> Text:
    return node_name(tree, node, style, 0) + Text(f" ({tree.counts[node]:,})", "dim")


def merge_listing(tree: LabelTree) -> Listing:
    merges = tree.n_leaves - 1
    columns = (
        number_column("merge", merges),
        Column("bit 0", 8, share=1),
        Column("bit 1", 8, share=1),
        number_column("sum", tree.counts[tree.root]),
    )

    def cells(merge: int) -> list[Cell]:
        node = tree.n_leaves + merge
        sides = (_name_and_count(tree, child) for child in tree.children(node))
        return [faint(merge + 1), *sides, f"{tree.counts[node]:,}"]

    return Listing("Merges", columns, range(merges), cells, empty="One leaf needs no merge.")


def queue_listing(tree: LabelTree, merge: int) -> Listing:
    waiting = tree.queue(merge, MOST_WAITING)

    def cells(node: int) -> list[Cell]:
        style = LIT if node in waiting[:2] else ""
        return [Text(f"{tree.counts[node]:,}", style or "dim"), node_name(tree, node, style)]

    columns = number_column("count", tree.counts[waiting[-1]]), Column()
    note = f"{tree.n_leaves - merge:,} left · the rarest first"
    return Listing("Queue", columns, waiting, cells, note=note)


def merge_narration(tree: LabelTree, merge: int) -> list[Text]:
    if tree.n_leaves < 2:
        return []
    node = tree.n_leaves + merge
    left, right = (_name_and_count(tree, child, LIT) for child in tree.children(node))
    step = Text(f"Merge {merge + 1:,} of {tree.n_leaves - 1:,}  ", "bold")
    fixed = (tree.n_leaves - 1).bit_length()
    codes = counted(tree.sizes[node], "code")
    return [
        Text.assemble(step, left, " + ", right),
        Text(f"The two rarest merge into {tree.counts[node]:,}, which adds a bit to {codes}."),
        Text(
            f"Codes end with {tree.mean_code_length:.2f} bits on average and {tree.deepest} at "
            f"most. Fixed-length codes need {fixed}.",
            "dim",
        ),
    ]
