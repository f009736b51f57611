"""The autodiff graph of the current model on the current example."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from fasttext_engine.api.decoding import pair_warnings
from fasttext_engine.autodiff.report import EXPLODING, VANISHING, NodeReport
from fasttext_engine.search import generate
from fasttext_explorer.exports import PAGE_COLUMNS, Export
from fasttext_explorer.views.base import Obstacle
from fasttext_explorer.views.graph.rows import COLUMNS, HEALTH, GraphRows, shape_text
from fasttext_explorer.views.pair_view import PAIR_KEYS, PairView
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.columns import table_lines
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table


class GraphView(PairView):
    HELP = f"""Every node of the loss on this source and expected output, in the order that it ran,
    after one backward pass. With nothing expected, the Beam view's winner is used. The line on the
    left joins the chosen node to its inputs above and its consumers below. Bars compare gradient
    norms on a log scale. A gradient is marked as vanishing if the root mean square of its non-zero
    elements is under {VANISHING:g}, and as exploding if it is over {EXPLODING:g}."""
    DEFAULT_CSS = """
    GraphView #headline { height: auto; max-height: 4; padding: 0 1; }
    GraphView Table { height: 1fr; }
    GraphView #details { height: 3; padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "follow(-1)", "Input", tooltip="Go to the node's first input"),
        Binding("right", "follow(1)", "Consumer", tooltip="Go to the first node that uses it"),
        Binding(
            "m",
            "marked",
            "Next fault",
            tooltip="Go to the next vanishing, exploding or NaN gradient",
        ),
        *PAIR_KEYS,
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.headline = Canvas(id="headline")
        self.details = Canvas(id="details")
        self.table = Table(*COLUMNS, classes="panel")
        self.graph: GraphRows | None = None

    def compose(self) -> ComposeResult:
        yield from self.compose_pair()
        yield from (self.headline, self.table, self.details)

    def obstacle(self) -> Obstacle | None:
        if (obstacle := super().obstacle()) or self.decoder.model is not None:
            return obstacle
        message = f"{self.decoder.name} runs on PyTorch, so its graph cannot be shown."
        return Obstacle(message, "train the sample", "sample('pairs')")

    def redraw(self) -> None:
        super().redraw()
        model, source, expected = self.decoder.model, self.question.source, self.question.expected
        settings = self.inquiry.settings
        assert model is not None

        def work() -> tuple[str, GraphRows]:
            scorer, target = model.scorer(), expected
            if not expected.strip():
                target = generate(scorer, [source], settings)[0].text
            report = model.inspect(source, target)
            return target, GraphRows(report, pair_warnings(scorer, source, target))

        self.ask(work, lambda found: self._show(*found), failed=self._failed)

    def _show(self, target: str, graph: GraphRows) -> None:
        self.graph = graph
        own = "" if self.question.expected.strip() else f", on the search's winner: {target}"
        set_title(self.table, f"forward and backward{own}", "← an input · → a consumer")
        self._show_headline(graph.headline(), *graph.warnings)
        rows, first = range(len(graph.nodes)), not self.table.items
        # Open on the first node with inputs, so that the lines to them show.
        start = next((row for row in rows if graph.inputs[row]), 0) if first else None
        self.table.show(rows, lambda row: graph.cells(row, self.table.cursor), cursor=start)
        self._show_details()

    def _show_headline(self, *lines: Text) -> None:
        self.headline.show(*lines)
        self.headline.refresh(layout=True)

    def _failed(self, problem: str) -> None:
        self.graph = None
        self._show_headline(literal(problem, "red"))
        self.table.show(())
        self.details.show()

    @on(Table.Highlighted)
    def _show_details(self) -> None:
        if self.graph is not None:
            self.details.show_wrapped(self.graph.details(self.table.cursor))

    def _go_to(self, rows: Sequence[int]) -> None:
        if rows:
            self.table.move_to(rows[0])
            self._show_details()

    def action_follow(self, direction: int) -> None:
        if self.graph is not None:
            links = self.graph.users if direction > 0 else self.graph.inputs
            nodes = self.graph.nodes
            self._go_to(sorted(links[self.table.cursor], key=lambda row: not nodes[row].inputs))

    def action_marked(self) -> None:
        nodes = self.graph.nodes if self.graph else ()
        marked = [row for row, node in enumerate(nodes) if node.health in HEALTH]
        self._go_to(sorted(marked, key=lambda row: row <= self.table.cursor))
        if not marked:
            self.shell.tell("No gradient is vanishing, exploding or NaN.")

    def export(self) -> Export | None:
        if (graph := self.graph) is None:
            return None
        cells = map(graph.cells, range(len(graph.nodes)))
        page = [
            graph.headline(),
            *graph.warnings,
            Text(),
            *table_lines(COLUMNS, cells, PAGE_COLUMNS),
        ]
        header = [field.name for field in fields(NodeReport)]
        rows = []
        for node in graph.nodes:
            row = asdict(node) | {"inputs": " ".join(node.inputs), "shape": shape_text(node)}
            rows.append(list(row.values()))
        return Export(f"Graph: {self.question.source}", page, header, rows)
