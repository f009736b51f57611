"""The Huffman view: the label tree, a text's path through it, the search, and how it was built."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from fasttext_engine.analysis.tree import Decision, Descent, LabelTree, Visit, path_to
from fasttext_explorer.printouts.huffman import code_listing, tree_facts, tree_listing, tree_page
from fasttext_explorer.shell.dialogs import Search
from fasttext_explorer.views.base import Export
from fasttext_explorer.views.huffman import steps
from fasttext_explorer.views.huffman.path import leaf_listing, push_listing, ribbon, weakest
from fasttext_explorer.views.paged import PagedView, clear, fill, page_bindings
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox

TREE = "building the tree"
TOP_K = (1, 2, 3, 5, 10)
OPEN_AT_FIRST = 16  # a tree with no more leaves is shown whole


@dataclass(frozen=True, slots=True)
class Route:
    tree: LabelTree
    descent: Descent | None  # None for word vectors
    leaf: int
    path: tuple[Decision, ...]
    visits: Sequence[Visit]


class HuffmanView(PagedView):
    NEEDS = "model"
    HELP = """
    Hierarchical softmax puts the labels at the leaves of a Huffman tree, frequent ones near the
    root, and makes one yes-or-no decision at each node. A label's probability is the product of the
    branches on its path. Under softmax, a node shows the sum of its labels' probabilities. Search
    steps through finding the best labels, and Build through the merges that made the tree.
    """
    PAGES: ClassVar = {"path": "p", "search": "f", "build": "b"}
    BINDINGS: ClassVar[list[BindingType]] = [
        *page_bindings(PAGES),
        Binding(
            "right", "step(1)", "Step", key_display="←→", priority=True, tooltip="Step back or on"
        ),
        Binding("left", "step(-1)", show=False, priority=True),
        Binding("t", "train_hs", "Train hs", tooltip="Train a run whose head uses this tree"),
        Binding("k", "more_labels", "Top k", tooltip="Search for another number of labels"),
        Binding("l", "pick_label", "Label", tooltip="Show the path to any label"),
        Binding("x", "explain", "Explain", tooltip="Explain this label for this text"),
    ]
    SCOPED_CSS = False
    DEFAULT_CSS = """
    HuffmanView {
        #story { height: 3; padding: 0 1; }
        #panels, #side, .panel { width: 1fr; height: 1fr; }
        #tree { width: 3fr; }
        #side { width: 2fr; }
        #steps, #queue, #pushes { display: none; }
        &.-path.-decides #pushes, &.-search #steps, &.-build #steps, &.-build #queue {
            display: block;
        }
        &.-search #side, &.-build #side, &.-build #tree { display: none; }
        &.-search #tree { width: 1fr; }
        &.-build #steps { width: 3fr; }
        &.-build #queue { width: 2fr; }
    }
    .-wide HuffmanView #tree { width: 2fr; }
    .-wide HuffmanView.-search #steps { width: 2fr; }
    .-short HuffmanView.-decides #leaves { display: none; }
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._box, self._story = TextBox(), Canvas(id="story")
        self._tree, self._steps, self._queue, self._pushes, self._leaves = (
            Table(id=part, classes="panel")
            for part in ("tree", "steps", "queue", "pushes", "leaves")
        )
        self._route: Route | None = None
        self._unfolded: set[int] = set()
        self._k, self._drawn_page = 1, ""

    def compose(self) -> ComposeResult:
        yield from (self._box, self.strip, self._story)
        side = Vertical(self._pushes, self._leaves, id="side")
        yield Horizontal(self._steps, self._tree, self._queue, side, id="panels")

    def main_part(self) -> Canvas | Table:
        return self._tree if self.page == "path" else self._steps

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if not super().check_action(action, parameters):
            return False
        settings = self.run.model.settings
        allowed = {
            "train_hs": settings.loss != "hs" and self.run.data is not None,
            "step": not self._box.has_focus,
            "more_labels": self.page == "search",
            "pick_label": settings.supervised and self.page == "path",
            "explain": settings.supervised and self.page == "path",
        }
        return allowed.get(action, True)

    @property
    def _typed(self) -> str:
        """A classifier follows the shared text, and word vectors the shared word."""
        if self.run.kind == "labels":
            return self.state.text
        word = self.state.subject.word
        return next(iter(self.state.text.split()), "") if word is None else word

    def redraw(self) -> None:
        model, predictor, text, k = self.run.model, self.state.predictor, self._typed, self._k
        self._box.put(text)
        held_out = "weights from before the held-out lines" * self.state.uses_held_out
        set_title(self._box, "Text" if model.settings.supervised else "Word", held_out)
        self.set_class(model.settings.supervised and model.settings.loss == "hs", "-decides")
        tree = self.need(TREE, lambda _: LabelTree(model))
        self.draw_strip(Text(tree_facts(tree) if tree else "", "dim"))
        if tree is None:
            return self._refuse(self.waiting_for(TREE))
        label = model.dictionary.label_id(self.state.subject.label or "")

        def follow() -> Route:
            if not model.settings.supervised:
                leaf = tree.find(text.split()[0]) if text.strip() else 0
                return Route(tree, None, leaf, path_to(tree, leaf), ())
            descent = Descent(predictor, tree, text)
            leaf = descent.winner if label < 0 else label
            return Route(tree, descent, leaf, path_to(tree, leaf, descent), descent.search(k))

        self.ask(follow, self._show, failed=lambda message: self._show_bare(tree, message))

    def _refuse(self, message: str) -> None:
        self._route = None
        self._story.show(literal(message, "dim"))
        for table in self.query(Table):
            clear(table, "", "")

    def _show_bare(self, tree: LabelTree, message: str) -> None:
        self._show(Route(tree, None, 0, path_to(tree, 0), ()))
        if self.page != "build":
            self._story.show(literal(message, "yellow"))

    def _show(self, route: Route) -> None:
        tree, before, self._route = route.tree, self._route, route
        same_page = self._drawn_page == self.page and before is not None and before.tree is tree
        self._drawn_page = self.page
        if self.page == "path":
            if same_page and before and before.leaf == route.leaf:
                return self._draw_tree(self._tree.item.node)
            whole = range(tree.root + 1) if tree.n_leaves <= OPEN_AT_FIRST else ()
            self._unfolded = {*tree.lineage(route.leaf), *whole}
            self._draw_tree(route.leaf)  # so that as much of the path as fits is in sight
            self._draw_tree(weakest(route.path, route.leaf))
        elif self.page == "search":
            same = same_page and before is not None and before.visits == route.visits
            fill(self._steps, steps.visit_listing(tree, route.visits, self._k), None if same else 0)
        else:
            fill(self._steps, steps.merge_listing(tree), None if same_page else 0)
        self._show_step()

    def _draw_tree(self, node: int) -> None:
        if route := self._route:
            lit = set(route.tree.lineage(route.leaf))
            listing = tree_listing(route.tree, self._unfolded, lit, route.descent)
            fill(self._tree, listing, [branch.node for branch in listing.items].index(node))
            self._show_node()

    @on(Table.Highlighted, "#tree")
    def _show_node(self) -> None:
        if (route := self._route) is None or self.page != "path":
            return
        tree, descent, node = route.tree, route.descent, self._tree.item.node
        self._story.draw(
            lambda width, _: ribbon(tree, route.leaf, route.path, descent, node, width)
        )
        fill(self._leaves, leaf_listing(tree, descent, node))
        if descent is None:
            return clear(self._pushes, "Pushes", "")
        self.ask(
            lambda: push_listing(tree, descent, node, route.path),
            lambda listing: fill(self._pushes, listing),
            key="pushes",
        )

    @on(Table.Highlighted, "#steps")
    def _show_step(self) -> None:
        if (route := self._route) is None or self.page == "path":
            return
        tree, at = route.tree, self._steps.cursor
        if self.page == "build":
            fill(self._queue, steps.queue_listing(tree, at))
            self._story.show(*steps.merge_story(tree, at))
        elif route.visits:
            fill(self._tree, *steps.searched_tree(tree, route.descent, route.visits[: at + 1]))
            self._story.show(*steps.visit_story(tree, route.visits, at, self._k))
        else:
            clear(self._tree, "Tree", "")
            self._story.show(Text(steps.NO_SEARCH, "yellow"))

    def action_step(self, by: int) -> None:
        if self.page != "path":
            self._steps.action_step(by)
        elif route := self._route:
            nodes, here = route.tree.lineage(route.leaf), route.tree.lineage(self._tree.item.node)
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
            self._light(node)
        else:
            self._unfolded ^= {node}
            self._draw_tree(node)

    @on(Table.Chosen, "#leaves")
    def _leaf_chosen(self, event: Table.Chosen) -> None:
        self._light(event.item)

    def _light(self, leaf: int) -> None:
        """Show the path to a leaf, or if that is shown already, go on to the leaf's own view."""
        if self._route is None or self.blocked:
            return
        name, again = self._route.tree.name(leaf), leaf == self._route.leaf
        if self.run.kind == "labels":
            label = self.run.model.dictionary.labels[leaf]
            self.go("explain" if again else "huffman", label=label, versus=None)
        else:
            self.go("subwords" if again else "huffman", word=name)

    @on(Table.Chosen, "#pushes")
    def _open_word(self, event: Table.Chosen) -> None:
        self.go("subwords", word=event.item.word)

    def action_explain(self) -> None:
        if self._route:
            self._light(self._route.leaf)

    def action_pick_label(self) -> None:
        if route := self._route:
            listing = code_listing(route.tree, range(route.tree.n_leaves), route.descent)
            dialog = Search(
                "Path to which label?", "", listing.items, listing.cells, listing.columns
            )
            self.app.push_screen(dialog, self._picked)

    def _picked(self, leaf: int | None) -> None:
        if leaf is not None and self._route and leaf != self._route.leaf:
            self._light(leaf)

    def action_more_labels(self) -> None:
        self._k = TOP_K[(TOP_K.index(self._k) + 1) % len(TOP_K)]
        self.redraw()

    def action_train_hs(self) -> None:
        self.retrain(loss="hs")

    def export(self) -> Export | None:
        if (route := self._route) is None:
            return None
        tree, page = route.tree, tree_page(route.tree, route.leaf, route.path, route.descent)
        rows = (
            (tree.name(leaf), tree.tree.code(leaf), int(tree.counts[leaf]))
            for leaf in range(tree.n_leaves)
        )
        return Export(f"Huffman path: {self._typed}", [*page], ("label", "code", "count"), rows)

    def command(self) -> Sequence[object]:
        words = ["huffman", self.run.file]
        if route := self._route:
            words.append(f"--label={route.tree.name(route.leaf)}")
        return words + [f"--text={self._typed}"] * (self.run.kind == "labels")
