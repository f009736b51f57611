"""The results of a search: its outputs, the expected one token by token, and other widths."""

import itertools
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from fasttext_engine.search.diagnosis import Diagnosis, WidthResult
from fasttext_engine.search.trace import CUT_OFF
from fasttext_explorer.printouts.beam.marks import EXPECTED, WINNER, Paths, label, number
from fasttext_explorer.safe_text import visible

WRAPPER = Console()  # Rich wraps text only for a console
NO_OUTPUT = "The constraints allow no output."


def output_text(text: str) -> str:
    return visible(text.strip(" ")) or "(nothing)"


def output_lines(paths: Paths, cells: int) -> list[Text]:
    """Return the finished outputs, best first, with the expected one and a rival among them."""
    trace, diagnosis = paths.trace, paths.diagnosis
    lines = [Text(f"{'#':>3}  {'score':>6}  output", "dim")]
    rows = [
        (str(rank), trace.follow(h.tokens)[-1], h.text)
        for rank, h in enumerate(trace.hypotheses, 1)
    ]
    if diagnosis and not diagnosis.obstacle and not any(paths.is_expected(row[1]) for row in rows):
        rows.append(("", [*paths.expected, *paths.unlisted][-1], diagnosis.text))
    if paths.rival and paths.check and paths.check.route:
        rows.append(("", paths.rival[-1], paths.check.route.text))
    for rank, last, text in sorted(rows, key=lambda row: -row[1].score):
        line = Text.assemble(f"{rank:>3}", paths.signs(last), style=paths.style(last))
        line.append(f"{number(last.score):>6}  ", "bold")
        ending = " (cut off)" if last.reason == CUT_OFF else ""
        lines += _beside(line, output_text(text) + ending, cells)
    return lines if rows else [Text(NO_OUTPUT)]


def _beside(lead: Text, text: str, cells: int) -> list[Text]:
    """Wrap `text` in the room to the right of `lead`."""
    first, *rest = Text(text).wrap(WRAPPER, max(cells - lead.cell_len, 8))
    indent = Text(" " * lead.cell_len, lead.style)
    return [lead + first, *(indent + line for line in rest)]


def forced_lines(diagnosis: Diagnosis, cells: int) -> list[Text]:
    """Return the expected output token by token, beside the token that the model prefers."""
    lines = [Text(f"{'step':>4} {'token':>7}  expected", "dim")]
    for forced in diagnosis.forced:
        token = forced.candidate
        line = Text(f"{token.length:>4} {number(token.token_log_prob):>7}  ")
        line.append(label(token.label), EXPECTED)
        rival = Text.assemble((f"  {number(forced.loss)} behind ", "dim"), label(forced.favourite))
        if forced.loss <= 0:
            lines.append(line)
        elif line.cell_len + rival.cell_len <= cells:
            lines.append(line + rival)
        else:
            lines += [line, Text(" " * max(cells - rival.cell_len, 0)) + rival]
    return lines


def sweep_lines(paths: Paths, outcomes: Sequence[WidthResult], cells: int) -> list[Text]:
    """Return a line for each run of widths with the same winner."""
    lines = [Text(f"{'width':>5}  {'score':>6}  winner", "dim")]
    expected = paths.diagnosis.tokens if paths.diagnosis else None
    for tokens, group in itertools.groupby(outcomes, lambda outcome: outcome.winner.tokens):
        run = list(group)
        widths = "–".join(dict.fromkeys([str(run[0].width), str(run[-1].width)]))
        current = any(outcome.width == paths.trace.settings.width for outcome in run)
        if current:
            line = Text(f"{widths:>5}★", WINNER)
        else:
            line = Text(f"{widths:>5} ", EXPECTED if tokens == expected else "")
        line.append("◆" if tokens == expected else " ", EXPECTED)
        line.append(f"{number(run[0].winner.score):>6}  ", "bold")
        lines += _beside(line, output_text(run[0].winner.text), cells)
    tried = " ".join(str(outcome.width) for outcome in outcomes)
    return [*lines, *_beside(Text("tried ", "dim"), tried, cells)]
