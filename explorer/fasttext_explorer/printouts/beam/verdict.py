"""What a search came to: its outputs, the verdict on the expected one, and other widths."""

import itertools
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from fasttext_engine.search.diagnosis import WIDEST_RESCUE, Diagnosis, Fall, Verdict, WidthResult
from fasttext_engine.search.trace import CUT_OFF, Trace
from fasttext_explorer.printouts.beam.marks import EXPECTED, WINNER, Paths, label, number
from fasttext_explorer.safe_text import visible

COLOURS = {
    Verdict.FOUND: "green",
    Verdict.SEARCH_ERROR: "yellow",
    Verdict.MODEL_ERROR: "red",
    Verdict.UNREACHABLE: "magenta",
}
WRAPPER = Console()  # Rich wraps text only for a console
NO_OUTPUT = "The constraints allow no output."


def output_text(text: str) -> str:
    return visible(text.strip(" ")) or "(nothing)"


def verdict_text(paths: Paths, pending: str = "") -> Text:
    """Return a badge and the reasons. `pending` stands in for a rescue that is not yet known."""
    trace, diagnosis = paths.trace, paths.diagnosis
    assert diagnosis is not None
    if diagnosis.obstacle:
        obstacle = visible(diagnosis.obstacle)
        reasons = [f"{obstacle[0].upper()}{obstacle[1:]}."]
    elif diagnosis.verdict is Verdict.FOUND:
        reasons = ["The expected output wins.", _closest_call(trace)]
    elif diagnosis.verdict is Verdict.SEARCH_ERROR:
        assert diagnosis.fall is not None
        reasons = [
            f"{_scores(trace, diagnosis)}, but {_fall(diagnosis, diagnosis.fall)}.",
            pending or _rescue(diagnosis),
        ]
    else:
        reasons = [f"{_scores(trace, diagnosis)}.", _losses(trace, diagnosis)]
    badge = f" {diagnosis.verdict.upper()} ", f"bold reverse {COLOURS[diagnosis.verdict]}"
    return Text.assemble(badge, " ", " ".join(reasons))


def _closest_call(trace: Trace) -> str:
    ranks = [
        step.candidates.index(c) + 1
        for step, c in zip(trace.steps, trace.winning_path, strict=False)
    ]
    if max(ranks) == 1:
        return "It led at every step."
    step = ranks.index(max(ranks)) + 1
    return f"It ranked as low as {max(ranks)}, at step {step}, so a narrower beam could lose it."


def _scores(trace: Trace, diagnosis: Diagnosis) -> str:
    assert diagnosis.score is not None
    if not trace.hypotheses:
        return f"The expected output scores {number(diagnosis.score)}"
    winner = trace.hypotheses[0].score
    digits = 2 if abs(winner - diagnosis.score) >= 0.02 else 4
    own, other = number(diagnosis.score, digits), number(winner, digits)
    return f"The expected output scores {own} to the winner's {other}"


def _fall(diagnosis: Diagnosis, fall: Fall) -> str:
    if fall.rank is None or fall.gap is None:
        return f"the search stopped before step {fall.step}, with it still in the beam"
    token = label(diagnosis.forced[fall.step - 1].candidate.label)
    standing = (
        f"ranked {fall.rank:,}, {number(fall.gap, 2 if fall.gap >= 0.01 else 4)} below the cut"
    )
    return f"fell at step {fall.step}: “{token}” {standing}"


def _rescue(diagnosis: Diagnosis) -> str:
    if (rescue := diagnosis.rescue) is None:
        return f"No width up to {WIDEST_RESCUE} finishes it."
    if rescue.winner.tokens == diagnosis.tokens:
        return f"It wins at width {rescue.width}."
    return f"Width {rescue.width} finishes it, but “{output_text(rescue.winner.text)}” wins there."


def _losses(trace: Trace, diagnosis: Diagnosis) -> str:
    worst = [
        forced for forced in diagnosis.losses[:2] if forced.loss >= diagnosis.losses[0].loss / 4
    ]
    if not worst:
        return "Each of its tokens is the model's first choice, but the winner gains overall."
    places = [
        f"step {forced.candidate.length} (“{label(forced.candidate.label)}”, "
        f"{number(forced.loss)} behind “{label(forced.favourite)}”)"
        for forced in worst
    ]
    text = f"It loses most at {' and '.join(places)}."
    length = len(diagnosis.forced)
    if worst[0].candidate.length == length < trace.length_limit and _is_cut_off(trace):
        text += f" To judge it as a beginning, set the maximum length to {max(1, length - 1)}."
    return text


def _is_cut_off(trace: Trace) -> bool:
    return bool(trace.hypotheses) and trace.winning_path[-1].reason == CUT_OFF


def output_lines(paths: Paths, cells: int) -> list[Text]:
    """Return the finished outputs, best first, and the expected one if it is not among them."""
    trace, diagnosis = paths.trace, paths.diagnosis
    lines = [Text(f"{'#':>3}  {'score':>6}  output", "dim")]
    rows = [
        (str(rank), trace.follow(h.tokens)[-1], h.text)
        for rank, h in enumerate(trace.hypotheses, 1)
    ]
    if diagnosis and not diagnosis.obstacle and not any(paths.is_expected(row[1]) for row in rows):
        rows.append(("", [*paths.expected, *paths.unlisted][-1], diagnosis.text))
        rows.sort(key=lambda row: -row[1].score)
    for rank, last, text in rows:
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
    """Return the expected output token by token, beside what the model would rather write."""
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
        style = WINNER if current else EXPECTED if tokens == expected else ""
        line = Text(f"{widths:>5}{'★' if current else ' '}", style)
        line.append("◆" if tokens == expected else " ", EXPECTED)
        line.append(f"{number(run[0].winner.score):>6}  ", "bold")
        lines += _beside(line, output_text(run[0].winner.text), cells)
    tried = " ".join(str(outcome.width) for outcome in outcomes)
    return [*lines, *_beside(Text("tried ", "dim"), tried, cells)]
