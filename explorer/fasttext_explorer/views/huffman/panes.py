"""The panes of the Huffman view, and how a text's route fills them."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from fasttext_engine.analysis.tree import HuffmanPath, LabelTree, Visit
from fasttext_explorer.printouts.huffman import tree_facts, tree_listing
from fasttext_explorer.views.huffman import steps
from fasttext_explorer.views.huffman.path import leaf_listing, push_listing, ribbon, weakest
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.views.paged import PagedView
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox

TREE = "building the tree"
OPEN_AT_FIRST = 16  # a tree with no more leaves is shown whole


class HuffmanPanes(PagedView):
    NEEDS = "model"
    PAGES: ClassVar = {"path": "p", "search": "f", "build": "b"}
    SCOPED_CSS = False
    DEFAULT_CSS = """
    HuffmanPanes {
        #narration { height: 3; padding: 0 1; }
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
    .-wide HuffmanPanes #tree { width: 2fr; }
    .-wide HuffmanPanes.-search #steps { width: 2fr; }
    .-short HuffmanPanes.-decides #leaves { display: none; }
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._box, self._narration = TextBox(), Canvas(id="narration")
        self._tree, self._steps, self._queue, self._pushes, self._leaves = (
            Table(id=part, classes="panel")
            for part in ("tree", "steps", "queue", "pushes", "leaves")
        )
        self._route: HuffmanPath | None = None
        self._visits: Sequence[Visit] = ()  # of the search, while its page is shown
        self._unfolded: set[int] = set()
        self._k, self._drawn_page = 1, ""

    def compose(self) -> ComposeResult:
        yield from (self._box, self.strip, self._narration)
        side = Vertical(self._pushes, self._leaves, id="side")
        yield Horizontal(self._steps, self._tree, self._queue, side, id="panels")

    def main_part(self) -> Canvas | Table:
        return self._tree if self.page == "path" else self._steps

    @property
    def _typed(self) -> str:
        """A classifier follows the shared text, and word vectors the shared word."""
        return self.state.text if self.run.kind == "labels" else self.state.word

    def redraw(self) -> None:
        model, text, k = self.state.model, self._typed, self._k
        settings = model.core.settings
        self._box.put(text)
        set_title(self._box, "Text" if settings.supervised else "Word", self.weights_note())
        self.set_class(settings.supervised and settings.loss == "hs", "-decides")
        tree = self.need(TREE, lambda _: model.inspector.tree, stamp=self.state.uses_held_out)
        self.draw_strip(Text(tree_facts(tree) if tree else "", "dim"))
        if tree is None:
            self._refuse(self.waiting_for(TREE))
            return
        label = self.state.subject.label
        if model.core.dictionary.label_id(label or "") < 0:
            label = None
        searching = self.page == "search"

        def follow() -> tuple[HuffmanPath, Sequence[Visit]]:
            if not settings.supervised:
                return HuffmanPath.to(tree, tree.find(text.split()[0]) if text.strip() else 0), ()
            route = model.huffman_path(text, label)
            # The search may visit every node, so it is replayed only for its own page.
            return route, route.descent.search(k) if searching and route.descent else ()

        self.ask(
            follow,
            lambda found: self._show(*found),
            failed=lambda message: self._show_bare(tree, message),
        )

    def _refuse(self, message: str) -> None:
        self._route = None
        self._narration.show(literal(message, "dim"))
        for table in self.query(Table):
            clear(table, "", "")

    def _show_bare(self, tree: LabelTree, message: str) -> None:
        self._show(HuffmanPath.to(tree, 0), ())
        if self.page != "build":
            self._narration.show(literal(message, "yellow"))

    def _show(self, route: HuffmanPath, visits: Sequence[Visit]) -> None:
        tree = route.tree
        before = self._route
        same_visits = visits == self._visits
        self._route, self._visits = route, visits
        same_page = self._drawn_page == self.page and before is not None and before.tree is tree
        self._drawn_page = self.page
        if self.page == "path":
            if same_page and before and before.leaf == route.leaf:
                self._draw_tree(self._tree.item.node)
                return
            whole = range(tree.root + 1) if tree.n_leaves <= OPEN_AT_FIRST else ()
            self._unfolded = {*tree.lineage(route.leaf), *whole}
            self._draw_tree(route.leaf)  # so that as much of the path as fits is in sight
            self._draw_tree(weakest(route.path, route.leaf))
        elif self.page == "search":
            cursor = None if same_page and same_visits else 0
            fill(self._steps, steps.visit_listing(tree, visits, self._k), cursor)
        else:
            fill(self._steps, steps.merge_listing(tree), cursor=None if same_page else 0)
        self._show_step()

    def _draw_tree(self, node: int) -> None:
        if route := self._route:
            lit = set(route.tree.lineage(route.leaf))
            listing = tree_listing(route.tree, self._unfolded, lit, route.descent)
            fill(self._tree, listing, cursor=[branch.node for branch in listing.items].index(node))
            self._show_node()

    @on(Table.Highlighted, "#tree")
    def _show_node(self) -> None:
        if (route := self._route) is None or self.page != "path":
            return
        tree, descent, node = route.tree, route.descent, self._tree.item.node
        self._narration.draw(lambda width, _: ribbon(route, node, width))
        fill(self._leaves, leaf_listing(tree, descent, node))
        if descent is None:
            clear(self._pushes, "Pushes", "")
            return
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
            self._narration.show(*steps.merge_narration(tree, at))
        elif self._visits:
            fill(self._tree, *steps.searched_tree(tree, route.descent, self._visits[: at + 1]))
            self._narration.show(*steps.visit_narration(tree, self._visits, at, self._k))
        else:
            clear(self._tree, "Tree", "")
            self._narration.show(Text(steps.NO_SEARCH, "yellow"))
