"""What a search came to: its outputs, the verdict on the expected one, and other widths."""

import itertools
from collections.abc import Sequence

from rich.text import Text

from fasttext_engine.search.diagnosis import WIDEST_RESCUE, Diagnosis, Fall, Outcome, Verdict
from fasttext_engine.search.trace import CUT_OFF, Trace
from fasttext_explorer.printouts.beam.marks import EXPECTED, WINNER, Paths, label, number
from fasttext_explorer.safe_text import visible

COLOURS = {
    Verdict.FOUND: "green",
    Verdict.SEARCH_ERROR: "yellow",
    Verdict.MODEL_ERROR: "red",
    Verdict.UNREACHABLE: "magenta",
}
NO_OUTPUT = "The constraints allow no output."


def output_text(text: str) -> str:
    return visible(text.strip(" ")) or "(nothing)"


def verdict_text(trace: Trace, diagnosis: Diagnosis, rescuing: bool = False) -> Text:
    """Return a badge and the reasons. While `rescuing`, other widths are still being tried."""
    if diagnosis.obstacle:
        obstacle = visible(diagnosis.obstacle)
        reasons = [f"{obstacle[0].upper()}{obstacle[1:]}."]
    elif diagnosis.verdict is Verdict.FOUND:
        reasons = ["The expected output wins."]
    elif diagnosis.verdict is Verdict.SEARCH_ERROR:
        assert diagnosis.fall is not None
        reasons = [
            f"The model prefers the expected output ({_scores(trace, diagnosis)}),",
            f"but {_fall(diagnosis, diagnosis.fall)}.",
            "Trying other widths…" if rescuing else _rescue(diagnosis),
        ]
    else:
        reasons = [
            f"The expected output scores lower ({_scores(trace, diagnosis)}),",
            f"so a better search would not help. {_losses(trace, diagnosis)}",
        ]
    badge = f" {diagnosis.verdict.upper()} ", f"bold reverse {COLOURS[diagnosis.verdict]}"
    return Text.assemble(badge, " ", " ".join(reasons))


def _scores(trace: Trace, diagnosis: Diagnosis) -> str:
    assert diagnosis.score is not None
    if not trace.hypotheses:
        return number(diagnosis.score)
    winner = trace.hypotheses[0].score
    digits = 2 if abs(winner - diagnosis.score) >= 0.02 else 4
    return f"{number(diagnosis.score, digits)} against {number(winner, digits)}"


def _fall(diagnosis: Diagnosis, fall: Fall) -> str:
    if fall.rank is None or fall.gap is None:
        return f"the search stopped before step {fall.step}, with it still in the beam"
    token = label(diagnosis.forced[fall.step - 1].candidate.label)
    standing = (
        f"ranked {fall.rank:,}, {number(fall.gap, 2 if fall.gap >= 0.01 else 4)} below the cut"
    )
    return f"the beam lost it at step {fall.step}: “{token}” {standing}"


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


def output_lines(paths: Paths) -> list[Text]:
    """Return the finished outputs, best first, and the expected one if it is not among them."""
    trace, diagnosis = paths.trace, paths.diagnosis
    lines = [Text(f"{'#':>3}   {'score':>7}{'total':>8}  output", "dim")]
    rows = [
        (str(rank), trace.follow(h.tokens)[-1], h.text)
        for rank, h in enumerate(trace.hypotheses, 1)
    ]
    if diagnosis and not diagnosis.obstacle and not any(paths.is_expected(row[1]) for row in rows):
        rows.append(("", [*paths.expected, *paths.unlisted][-1], diagnosis.text))
        rows.sort(key=lambda row: -row[1].score)
    for rank, last, text in rows:
        line = Text.assemble(f"{rank:>3}", paths.signs(last), style=paths.style(last))
        line.append(f" {number(last.score):>7}", "bold")
        line.append(f"{number(last.log_prob):>8}  {output_text(text)}")
        lines.append(line.append(" (cut off)" if last.reason == CUT_OFF else "", "dim"))
    return lines if rows else [Text(NO_OUTPUT)]


def forced_lines(diagnosis: Diagnosis) -> list[Text]:
    """Return the expected output token by token, beside what the model would rather write."""
    lines = [Text(f"{'step':>4} {'token':>7}  the expected output, forced", "dim")]
    for forced in diagnosis.forced:
        token = forced.candidate
        line = Text(f"{token.length:>4} {number(token.token_log_prob):>7}  ")
        line.append(label(token.label), EXPECTED)
        if forced.loss > 0:
            line.append(f"  {number(forced.loss)} behind ", "dim").append(label(forced.favourite))
        lines.append(line)
    return lines


def sweep_lines(paths: Paths, outcomes: Sequence[Outcome]) -> list[Text]:
    """Return a line for each run of widths with the same winner."""
    lines = [Text(f"{'width':>7}   {'score':>6}  winner", "dim")]
    expected = paths.diagnosis.tokens if paths.diagnosis else None
    for tokens, group in itertools.groupby(outcomes, lambda outcome: outcome.winner.tokens):
        run = list(group)
        widths = "–".join(dict.fromkeys([str(run[0].width), str(run[-1].width)]))
        current = any(outcome.width == paths.trace.settings.width for outcome in run)
        style = WINNER if current else EXPECTED if tokens == expected else ""
        line = Text(f"{widths:>7}{'★' if current else ' '}", style)
        line.append("◆" if tokens == expected else " ", EXPECTED)
        line.append(f" {number(run[0].winner.score):>6}", "bold")
        lines.append(line.append(f"  {output_text(run[0].winner.text)}"))
    tried = " ".join(str(outcome.width) for outcome in outcomes)
    return [*lines, Text(f"tried {tried}", "dim")]
