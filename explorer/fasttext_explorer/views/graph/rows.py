"""A graph's nodes as the rows of a table, with lines from one node to its inputs and users."""

import math
from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from fasttext_engine.autodiff.report import GraphReport, NodeReport
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal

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
# The sign, the name and the colour of each fault in a gradient.
HEALTH = {
    "vanishing": ("▼", "vanishing", "yellow"),
    "exploding": ("▲", "exploding", "red"),
    "nan": ("!", "NaN", "bold red"),
}
DECADES = 4  # that a gradient's bar spans, below the largest


class GraphRows:
    """A report, with each node's inputs and users as row numbers."""

    def __init__(self, report: GraphReport, warnings: Sequence[str] = ()) -> None:
        self.warnings = [literal(warning, "yellow") for warning in warnings]
        self.report, self.nodes = report, report.nodes
        rows = {node.name: row for row, node in enumerate(self.nodes)}
        self.inputs = [[rows[name] for name in node.inputs] for node in self.nodes]
        self.users = [
            [user for user, inputs in enumerate(self.inputs) if row in inputs]
            for row in rows.values()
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
        sign, fault, colour = HEALTH.get(node.health, ("", "", ""))
        plain = "dim" if node.gradient_norm is None else ""

        def strength(width: int) -> Text:
            if sign:
                return Text(f"{sign} {fault}", colour)
            if not node.gradient_norm:
                return Text()
            share = 1 + math.log10(node.gradient_norm / self.largest) / DECADES
            return Text("━" * max(1, round(share * width)), "blue")

        return [
            wire,
            literal(node.name, wire.style if wire.plain.strip("│") else colour or plain),
            literal(node.op, "" if node.inputs else "dim"),
            literal(shape_text(node), plain),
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
            sign, fault, colour = HEALTH[health]
            line.append(f"{sign} {count} {fault}  ", colour)
        if not (counts or self.warnings):
            line.append("✓ all gradients healthy", "green")
        return line

    def details(self, row: int) -> Text:
        node = self.nodes[row]
        text = Text.assemble(literal(node.name, "bold blue"), f" = {node.op}")
        fed = [f"{self.nodes[n].name} [{shape_text(self.nodes[n])}]" for n in self.inputs[row]]
        if fed:
            text += Text.assemble("(", literal(", ".join(fed), "cyan"), ")")
        if used := ", ".join(self.nodes[n].name for n in self.users[row]):
            text += Text.assemble(" ▶ ", literal(used, "magenta"))
        if node.health in HEALTH:
            _, fault, colour = HEALTH[node.health]
            text.append(f"  {fault}", colour)
        return text


def shape_text(node: NodeReport) -> str:
    return "×".join(map(str, node.shape)) or "scalar"


def _figure(value: float | None, digits: int = 2) -> str:
    if value is None or math.isnan(value):
        return "–" if value is None else "NaN"
    return f"{value:.3g}" if value == 0 or 0.01 <= value < 1000 else f"{value:.{digits - 1}e}"
