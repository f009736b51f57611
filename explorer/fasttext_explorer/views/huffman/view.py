"""The Huffman view: the label tree, a text's path through it, the search, and how it was built."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.widgets import Input

from fasttext_explorer.exports import Export
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.huffman import chance_of, tree_page
from fasttext_explorer.shell.dialogs import SearchDialog
from fasttext_explorer.views.base import following
from fasttext_explorer.views.huffman.panes import HuffmanPanes
from fasttext_explorer.views.listings import shown_panels
from fasttext_explorer.views.paged import page_bindings
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.table import Table

TOP_K = (1, 2, 3, 5, 10)


class HuffmanView(HuffmanPanes):
    HELP = """
    Hierarchical softmax puts the labels at the leaves of a Huffman tree, frequent ones near the
    root, and makes one yes-or-no decision at each node. A label's probability is the product of the
    branches on its path. Under softmax, a node shows the sum of its labels' probabilities. Search
    steps through finding the best labels, and Build through the merges that made the tree.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *page_bindings(HuffmanPanes.PAGES),
        Binding(
            "right",
            "step(1)",
            "Step",
            key_display="←→",
            priority=True,
            tooltip="Step back or forward",
        ),
        Binding("left", "step(-1)", show=False, priority=True),
        Binding("t", "train_hs", "Train hs", tooltip="Train a run whose head uses this tree"),
        Binding("k", "more_labels", "Top k", tooltip="Change how many labels the search finds"),
        Binding("l", "pick_label", "Label", tooltip="Show the path to any label"),
        Binding("x", "explain", "Explain", tooltip="Explain this label for this text"),
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if not super().check_action(action, parameters):
            return False
        settings = self.run.model.core.settings
        allowed = {
            "train_hs": settings.loss != "hs" and self.run.data is not None,
            "step": not self._box.has_focus,
            "more_labels": self.page == "search",
            "pick_label": settings.supervised and self.page == "path",
            "explain": settings.supervised and self.page == "path",
        }
        return allowed.get(action, True)

    def action_step(self, by: int) -> None:
        if self.page != "path":
            self._steps.action_step(by)
        elif route := self._route:
            nodes = route.tree.lineage(route.leaf)
            here = route.tree.lineage(self._tree.item.node)
            at = sum(node in nodes for node in here) - 1
            self._unfolded.update(nodes)
            self._draw_tree(nodes[max(min(at + by, len(nodes) - 1), 0)])

    @on(Input.Changed)
    def _changed(self) -> None:
        if not self.blocked and self.run.kind == "labels":
            self.look_at(text=self._box.text, label=None, versus=None)
        else:
            self.look_at(word=self._box.text)

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.main_part().focus()

    @on(Table.Chosen, "#tree")
    def _fold(self, event: Table.Chosen) -> None:
        if self._route is None or self.page != "path":
            return
        if self._route.tree.is_leaf(node := event.item.node):
            self._choose_leaf(node)
        else:
            self._unfolded ^= {node}
            self._draw_tree(node)

    @on(Table.Chosen, "#leaves")
    def _leaf_chosen(self, event: Table.Chosen) -> None:
        self._choose_leaf(event.item)

    def _choose_leaf(self, leaf: int) -> None:
        """Show the path to a leaf, or if that is shown already, go on to the leaf's own view."""
        if self._route is None or self.blocked:
            return
        name, again = self._route.tree.name(leaf), leaf == self._route.leaf
        if self.run.kind == "labels":
            label = self.run.model.core.dictionary.labels[leaf]
            self.go("explain" if again else "huffman", label=label, versus=None)
        else:
            self.go("subwords" if again else "huffman", word=name)

    @on(Table.Chosen, "#pushes")
    def _open_word(self, event: Table.Chosen) -> None:
        self.go("subwords", word=event.item.word)

    def action_explain(self) -> None:
        if self._route:
            self._choose_leaf(self._route.leaf)

    def action_pick_label(self) -> None:
        if route := self._route:
            columns = Column(), Column(width=7, right=True)

            def cells(leaf: int) -> list[Cell]:
                return [route.tree.name(leaf), percent(chance_of(route.descent, leaf), 1)]

            leaves = range(route.tree.n_leaves)
            dialog = SearchDialog("Path to which label?", "", leaves, cells, columns)
            self.app.push_screen(dialog, self._picked)

    def _picked(self, leaf: int | None) -> None:
        if leaf is not None and self._route and leaf != self._route.leaf:
            self._choose_leaf(leaf)

    def action_more_labels(self) -> None:
        self._k = following(TOP_K, self._k)
        self.redraw()

    def action_train_hs(self) -> None:
        self.retrain(loss="hs")

    def export(self) -> Export | None:
        if (route := self._route) is None:
            return None
        tree = route.tree
        page = tree_page(tree, route) if self.page == "path" else shown_panels(self)
        rows = (
            (tree.name(leaf), tree.tree.code(leaf), int(tree.counts[leaf]))
            for leaf in range(tree.n_leaves)
        )
        return Export(
            f"Huffman {self.page}: {self._typed}", [*page], ("label", "code", "count"), rows
        )

    def command(self) -> Sequence[object]:
        words = ["huffman", self.run.file]
        if route := self._route:
            words.append(f"--label={route.tree.name(route.leaf)}")
        if self.run.kind == "labels":
            words.append(f"--text={self._typed}")
        return words
