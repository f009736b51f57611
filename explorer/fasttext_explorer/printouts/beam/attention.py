"""Where in the source each token of an output looked."""

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from fasttext_engine.search.trace import Candidate, Trace
from fasttext_explorer.printouts.beam.marks import label

BARS = "·▁▂▃▄▅▆▇█"
HEAT = "cyan"
NAME = 10  # the most cells for a token beside a strip


def attention_lines(trace: Trace, candidate: Candidate, cells: int) -> list[Text]:
    """Return a header, a line for each token, and the sum that the coverage penalty reads."""
    if candidate.attention is None:
        return [Text("This model gives no attention over its source.", "dim")]
    path, sources = candidate.path, list(map(label, trace.source_tokens))
    weights = np.array([token.attention for token in path])
    names = [*(label(token.label) for token in path), "sum"]
    margin = min(NAME, max(map(cell_len, names))) + 1
    widths = [cell_len(source) or 1 for source in sources]
    # Where the source does not fit as a header, each line names the token that it looks at most.
    spelled_out = margin + sum(widths) + len(widths) - 1 <= cells
    room = max(4, cells - margin - NAME - 6)
    lines = [Text(" " * margin + " ".join(sources), "bold")]
    if not spelled_out:
        lines = [Text(f"{'':{margin}}{len(sources)} source tokens →", "dim")]
    for place, (name, row) in enumerate(zip(names, [*weights, weights.sum(0)], strict=True)):
        is_sum = place == len(path)
        style = "dim" if is_sum else "bold" if place == len(path) - 1 else ""
        line = Text.assemble((set_cell_size(name, margin - 1), style), " ")
        if spelled_out:
            for weight, width in zip(row, widths, strict=True):
                _add_bar(line, weight, width, is_sum).append(" ")
        else:
            parts = np.array_split(row, min(room, len(row)))
            for part in parts:
                weight = part.mean() if is_sum else part.sum()
                _add_bar(line, weight, min(3, room // len(parts)), is_sum)
            if not is_sum:
                line.append(f" {row.max():4.0%} ", "dim").append(sources[row.argmax()], style)
        line.truncate(cells)
        lines.append(line)
    return lines


def _add_bar(line: Text, weight: float, width: int, is_sum: bool) -> Text:
    level = round(min(max(weight, 0), 1) * (len(BARS) - 1)) if np.isfinite(weight) else 0
    if level == 0:
        return line.append(BARS[0].center(width), "dim")
    return line.append(BARS[level] * width, "dim" if is_sum else HEAT)
