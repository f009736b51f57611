"""The lines above the panes: the winner, what the last change did, and the verdict."""

import itertools

from rich.console import Console
from rich.text import Text

from fasttext_engine.errors import counted
from fasttext_engine.search.trace import Trace
from fasttext_explorer.printouts.beam.marks import WINNER, number
from fasttext_explorer.printouts.beam.outputs import NO_OUTPUT, output_text
from fasttext_explorer.printouts.beam.report import constraint_words
from fasttext_explorer.printouts.beam.verdict import verdict_texts
from fasttext_explorer.views.beam.searching import SearchResult
from fasttext_explorer.widgets.marks import literal

INVITATION = "Press x and type the right output, to see whether the search or the model missed it."
MOST_REMARK_LINES = 2


def summary_lines(
    answer: SearchResult | None, problem: str, console: Console, width: int
) -> list[Text]:
    if answer is None:
        return list(literal(problem, "red").wrap(console, width))
    trace, diagnosis = answer.paths.trace, answer.paths.diagnosis
    verdicts = verdict_texts(answer.paths, answer.pending)
    if diagnosis is None:
        verdicts.append(Text(INVITATION, "dim"))
    below = [line for verdict in verdicts for line in verdict.wrap(console, width)]
    winner = Text(NO_OUTPUT, "red")
    if trace.hypotheses:
        best = trace.hypotheses[0]
        winner = Text.assemble(("winner   ", "dim"), (output_text(best.text), f"bold {WINNER}"))
        winner.truncate(max(width - 8, 1), overflow="ellipsis")
        winner.append(f"  {number(best.score)}")
    remarks = []
    if trace.hypotheses and trace.hypotheses[0].cut_off:
        cut = f"cut off at {counted(trace.length_limit, 'token')}: L doubles the limit"
        remarks.append(Text(cut, "bold yellow"))
    elif diagnosis and diagnosis.obstacle and len(diagnosis.forced) + 1 >= trace.length_limit:
        remarks.append(Text("L doubles the maximum length", "bold yellow"))
    remarks += [Text(words, "yellow") for words in constraint_words(trace.settings)]
    remarks += [literal(warning, "yellow") for warning in trace.warnings]
    if answer.earlier:
        remarks.append(_change(answer.earlier, trace))
    joined = Text(" · ").join(remarks)
    if not remarks:
        return [winner, *below]
    if winner.cell_len + 3 + joined.cell_len <= width:
        return [Text.assemble(winner, "   ", joined), *below]
    return [winner, *joined.wrap(console, width)[:MOST_REMARK_LINES], *below]


def _change(earlier: Trace, trace: Trace) -> Text:
    step = trace.first_difference(earlier)
    beams = f"the beam differs from step {step}" if step else "the same beams"
    was, now = (each.hypotheses[0].text if each.hypotheses else "" for each in (earlier, trace))
    if was == now:
        return Text(f"same winner; {beams}", "dim")
    words = zip(was.split(" "), now.split(" "), strict=False)
    shared = " ".join(word for word, _ in itertools.takewhile(lambda two: two[0] == two[1], words))
    changed = Text(output_text(f"…{was.removeprefix(shared)}" if len(shared) > 20 else was))
    changed.truncate(40, overflow="ellipsis")
    return Text.assemble(("was ", "dim"), changed, (f"; {beams}", "dim"))
