"""The autodiff graph of the current model on the current example."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, fields
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from fasttext_engine.api.decoding import pair_warnings
from fasttext_engine.autodiff.report import EXPLODING, VANISHING, GraphReport, NodeReport
from fasttext_engine.search import generate
from fasttext_explorer.exports import PAGE_COLUMNS, Export
from fasttext_explorer.views.base import Obstacle
from fasttext_explorer.views.pair_view import PAIR_KEYS, PairView
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.columns import Cell, Column, table_lines
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table

COLUMNS = (
    Column("", 2),
    Column("node", 27, share=1),
    Column("op", 13),
    Column("shape", 9, right=True),
    Column("‖value‖", 7, right=True),
    Column("‖grad‖", 7, right=True),
    Column("log scale", 11, share=1, needs=88),
    Column("inputs", 10, share=10, needs=108),
)
HEALTH = {"vanishing": ("▼", "yellow"), "exploding": ("▲", "red"), "nan": ("!", "bold red")}
HEALTH_NAMES = {"nan": "NaN"}
DECADES = 4  # that a gradient's bar spans, below the largest


class GraphRows:
    """A report, with each node's inputs and users as row numbers."""

    def __init__(self, report: GraphReport, warnings: Sequence[str] = ()) -> None:
        self.warnings = [literal(warning, "yellow") for warning in warnings]
        self.report, self.nodes = report, report.nodes
        rows = {node.name: row for row, node in enumerate(self.nodes)}
        self.inputs = [[rows[name] for name in node.inputs] for node in self.nodes]
        self.users = [
            [u for u, fed in enumerate(self.inputs) if row in fed] for row in rows.values()
        ]
        norms = (node.gradient_norm or 0 for node in self.nodes)
        self.largest = max(filter(math.isfinite, norms), default=0)

    def wire(self, row: int, chosen: int | None) -> Text:
        """Return one row's part of the line from the chosen node's inputs down to its users."""
        if chosen is None:
            return Text()
        inputs, users = self.inputs[chosen], self.users[chosen]
        top, bottom = min([*inputs, chosen]), max([*users, chosen])
        if row == chosen:
            return Text("●", "bold blue")
        if row in inputs:
            return Text("┌─" if row == top else "├─", "cyan")
        if row in users:
            return Text("└▶" if row == bottom else "├▶", "magenta")
        return Text("│" if top < row < bottom else "", "cyan" if row < chosen else "magenta")

    def cells(self, row: int, chosen: int | None = None) -> list[Cell]:
        node, wire = self.nodes[row], self.wire(row, chosen)
        sign, colour = HEALTH.get(node.health, ("", ""))
        plain = "dim" if node.gradient_norm is None else ""

        def strength(width: int) -> Text:
            if sign:
                return Text(f"{sign} {HEALTH_NAMES.get(node.health, node.health)}", colour)
            if not node.gradient_norm:
                return Text()
            share = 1 + math.log10(node.gradient_norm / self.largest) / DECADES
            return Text("━" * max(1, round(share * width)), "blue")

        return [
            wire,
            literal(node.name, wire.style if wire.plain.strip("│") else colour or plain),
            literal(node.op, "" if node.inputs else "dim"),
            literal(_shape(node), plain),
            literal(_figure(node.value_norm), plain),
            literal(
                f"{sign} {_figure(node.gradient_norm, 1 if sign else 2)}".strip(), colour or plain
            ),
            strength,
            literal(", ".join(node.inputs), "dim"),
        ]

    def headline(self) -> Text:
        weights = sum(math.prod(node.shape) for node in self.nodes if node.op == "variable")
        facts = f" a token   {len(self.nodes)} nodes   {weights:,} weights   "
        line = Text.assemble("loss ", (_figure(self.report.loss), "bold"), facts)
        counts = Counter(node.health for node in self.nodes if node.health in HEALTH)
        for health, count in counts.items():
            sign, colour = HEALTH[health]
            line.append(f"{sign} {count} {HEALTH_NAMES.get(health, health)}  ", colour)
        if not (counts or self.warnings):
            line.append("✓ all gradients healthy", "green")
        return line

    def details(self, row: int) -> Text:
        node = self.nodes[row]
        text = Text.assemble(literal(node.name, "bold blue"), f" = {node.op}")
        fed = [f"{self.nodes[n].name} [{_shape(self.nodes[n])}]" for n in self.inputs[row]]
        if fed:
            text += Text.assemble("(", literal(", ".join(fed), "cyan"), ")")
        if used := ", ".join(self.nodes[n].name for n in self.users[row]):
            text += Text.assemble(" ▶ ", literal(used, "magenta"))
        if node.health in HEALTH:
            text.append(f"  {HEALTH_NAMES.get(node.health, node.health)}", HEALTH[node.health][1])
        return text


def _shape(node: NodeReport) -> str:
    return "×".join(map(str, node.shape)) or "scalar"


def _figure(value: float | None, digits: int = 2) -> str:
    if value is None or math.isnan(value):
        return "–" if value is None else "NaN"
    return f"{value:.3g}" if value == 0 or 0.01 <= value < 1000 else f"{value:.{digits - 1}e}"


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
        self.headline, self.details = Canvas(id="headline"), Canvas(id="details")
        self.table = Table(*COLUMNS, classes="panel")
        self.wiring: GraphRows | None = None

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

    def _show(self, target: str, wiring: GraphRows) -> None:
        self.wiring = wiring
        own = "" if self.question.expected.strip() else f", on the search's winner: {target}"
        set_title(self.table, f"forward and backward{own}", "← an input · → a consumer")
        self._show_headline(wiring.headline(), *wiring.warnings)
        rows, first = range(len(wiring.nodes)), not self.table.items
        # It opens on an op, to show the wiring.
        start = next((row for row in rows if wiring.inputs[row]), 0) if first else None
        self.table.show(rows, lambda row: wiring.cells(row, self.table.cursor), cursor=start)
        self._show_details()

    def _show_headline(self, *lines: Text) -> None:
        self.headline.show(*lines)
        self.headline.refresh(layout=True)

    def _failed(self, problem: str) -> None:
        self.wiring = None
        self._show_headline(literal(problem, "red"))
        self.table.show(())
        self.details.show()

    @on(Table.Highlighted)
    def _show_details(self) -> None:
        if self.wiring is not None:
            self.details.show_wrapped(self.wiring.details(self.table.cursor))

    def _go_to(self, rows: Sequence[int]) -> None:
        if rows:
            self.table.move_to(rows[0])
            self._show_details()

    def action_follow(self, direction: int) -> None:
        if self.wiring is not None:
            links = self.wiring.users if direction > 0 else self.wiring.inputs
            nodes = self.wiring.nodes
            self._go_to(sorted(links[self.table.cursor], key=lambda row: not nodes[row].inputs))

    def action_marked(self) -> None:
        nodes = self.wiring.nodes if self.wiring else ()
        marked = [row for row, node in enumerate(nodes) if node.health in HEALTH]
        self._go_to(sorted(marked, key=lambda row: row <= self.table.cursor))
        if not marked:
            self.shell.tell("No gradient is vanishing, exploding or NaN.")

    def export(self) -> Export | None:
        if (wiring := self.wiring) is None:
            return None
        cells = map(wiring.cells, range(len(wiring.nodes)))
        page = [
            wiring.headline(),
            *wiring.warnings,
            Text(),
            *table_lines(COLUMNS, cells, PAGE_COLUMNS),
        ]
        rows = [
            (n.name, n.op, " ".join(n.inputs), _shape(n), *astuple(n)[4:]) for n in wiring.nodes
        ]
        header = [field.name for field in fields(NodeReport)]
        return Export(f"Graph: {self.question.source}", page, header, rows)
