"""Each output token's attention over the source tokens."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from fasttext_engine.search.trace import Candidate, Trace
from fasttext_explorer.printouts.beam.marks import label
from fasttext_explorer.widgets.marks import in_runs

BARS = "·▁▂▃▄▅▆▇█"
HEAT = "cyan"
NAME = 10  # the most cells for a token beside a strip


def attention_lines(
    trace: Trace, path: Sequence[Candidate], cells: int, length: int | None = None
) -> list[Text]:
    """Return a header, a line for each token, and the sum that the coverage penalty reads.

    Tokens after the first `length` are dimmed, and left out of the sum.
    """
    if path[0].attention is None:
        return [Text("This model gives no attention.", "dim")]
    sources = list(map(_name, trace.source_tokens))
    weights = np.array([token.attention for token in path])
    names = [*(_name(token.label) for token in path), "sum"]
    margin = min(NAME, max(map(cell_len, names))) + 1
    widths = [cell_len(source) or 1 for source in sources]
    if margin + sum(max(width, 2) + 1 for width in widths) <= cells:
        widths = [max(width, 2) for width in widths]  # two cells are easier to read than one
    rows = np.vstack([weights, weights[:length].sum(0)])
    if margin + sum(widths) + len(widths) - 1 <= cells:
        header = Text(" ".join(map(set_cell_size, sources, widths)), "bold")
        gap, notes = " ", [""] * len(rows)
    else:
        # Adjacent source tokens share a bar, and each line names the one with most attention.
        header, gap = Text(f"{len(sources)} source tokens →", "dim"), ""
        notes, room = _peaks(weights, sources, cells - margin)
        edges = np.linspace(0, len(sources), min(room, len(sources)) + 1).astype(int)
        rows = np.add.reduceat(rows, edges[:-1], axis=1)
        rows[-1] /= np.diff(edges)
        widths = [min(3, room // rows.shape[1])] * rows.shape[1]
    levels = np.rint(np.nan_to_num(rows).clip(0, 1) * (len(BARS) - 1)).astype(int).tolist()
    lines = [Text(" " * margin) + header]
    for number, (name, row, note) in enumerate(zip(names, levels, notes, strict=True), 1):
        dim = "dim" if number > (length or len(path)) else ""
        heat = "dim" if number > len(path) else f"{HEAT} {dim}"
        pieces = [(set_cell_size(name, margin - 1), "bold reverse" if number == length else dim)]
        pieces.append((" ", "dim"))
        for level, width in zip(row, widths, strict=True):
            bar = BARS[level] * width if level else BARS[0].center(width)
            pieces.append((bar + gap, heat if level else "dim"))
        lines.append(in_runs([*pieces, (note, dim)]))
        lines[-1].truncate(cells)
    return lines


def _peaks(weights: np.ndarray, sources: list[str], cells: int) -> tuple[list[str], int]:
    """Return a note for each line, and the room left for bars. Percentages need spare room."""
    names = [sources[row.argmax()] for row in weights]
    room = cells - 1 - min(NAME, max(map(cell_len, names)))
    has_room = room - len(" 100%") >= len(sources)
    shares = [f" {row.max():4.0%}" if has_room else "" for row in weights]
    notes = [f"{share} {name}" for share, name in zip(shares, names, strict=True)]
    return [*notes, ""], max(4, room - len(shares[0]))


def _name(token: str) -> str:
    """Drop a subword's mark for a space, which looks like a bar."""
    return label(token.removeprefix("▁") or " ")
