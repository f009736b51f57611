"""The verdict on a search: whether the search or the model is at fault, why, and what to try."""

from rich.text import Text

from fasttext_engine.api.decoder_evaluation import Effect, Rival
from fasttext_engine.errors import counted
from fasttext_engine.search.diagnosis import WIDEST_RESCUE, Diagnosis, SearchCheck, Verdict
from fasttext_engine.search.trace import Trace
from fasttext_explorer.printouts.beam.marks import Paths, label, number, without_joiners
from fasttext_explorer.printouts.beam.outputs import output_text
from fasttext_explorer.safe_text import visible

COLOURS = {
    Verdict.FOUND: "green",
    Verdict.SEARCH_ERROR: "yellow",
    Verdict.MODEL_ERROR: "red",
    Verdict.BOTH: "red",
    Verdict.UNREACHABLE: "magenta",
}
EFFECTS = {
    Effect.BETTER: "make the output better",
    Effect.WORSE: "make the output worse",
    Effect.SAME: "leave the output as good as it is",
}
LONGEST_QUOTE = 60  # cells


def verdict_texts(paths: Paths, pending: str = "") -> list[Text]:
    """Return the verdicts on the expected output and on the search, each a badge and reasons.

    `pending` is shown in place of the results at other widths, until those are known.
    """
    trace, diagnosis, check = paths.trace, paths.diagnosis, paths.check
    texts = [_expected_verdict(trace, diagnosis, check, pending)] if diagnosis else []
    if diagnosis and diagnosis.verdict in (Verdict.SEARCH_ERROR, Verdict.BOTH):
        return texts
    if check and check.rival and check.route:
        found = f"The reference {_quoted(check.route.text)}"
        if check.rival.width is not None:
            found = f"Width {check.rival.width} finds {_quoted(check.route.text)}, which"
        reasons = f"{found} {_scores(trace, check.route)}, but {_fall(check.route)}."
        texts.append(_badged("search error", "yellow", reasons, _effect_of_fix(trace, check.rival)))
    elif check and not diagnosis:
        reason = f"Width {check.width} finds nothing that the model scores higher."
        texts.append(_badged("no search error", "green", reason))
    return texts


def _badged(name: str, colour: str, *reasons: str) -> Text:
    badge = f" {name.upper()} ", f"bold reverse {colour}"
    return Text.assemble(badge, " ", " ".join(filter(None, reasons)))


def _quoted(text: str) -> str:
    shown = Text(output_text(without_joiners(text)))
    shown.truncate(LONGEST_QUOTE, overflow="ellipsis")
    return f"“{shown.plain}”"


def _expected_verdict(
    trace: Trace, diagnosis: Diagnosis, check: SearchCheck | None, pending: str
) -> Text:
    scores = "" if diagnosis.obstacle else f"The expected output {_scores(trace, diagnosis)}"
    if diagnosis.obstacle:
        obstacle = visible(without_joiners(diagnosis.obstacle))
        reasons = [f"{obstacle[0].upper()}{obstacle[1:]}."]
    elif diagnosis.verdict is Verdict.FOUND:
        reasons = ["The expected output wins.", _closest_call(trace)]
    elif diagnosis.verdict is Verdict.MODEL_ERROR and _differs_only_in_unknown(trace, diagnosis):
        reasons = ["The winner differs only in words that the model cannot write."]
    elif diagnosis.verdict is Verdict.MODEL_ERROR:
        reasons = [f"{scores}.", _largest_gap(trace, diagnosis), _advice(trace, diagnosis)]
    else:
        effect = _effect_of_fix(trace, check.rival) if check and check.rival else ""
        reasons = [f"{scores}, but {_fall(diagnosis)}."]
        if (other := diagnosis.beaten_by) is None:
            reasons += [effect, pending or _rescue(diagnosis)]
        else:
            preferred = f"{_quoted(other.winner.text)} ({number(other.winner.score)})"
            reasons += [f"At width {other.width} it loses to {preferred}.", effect]
    return _badged(diagnosis.verdict, COLOURS[diagnosis.verdict], *reasons, _unknown(diagnosis))


def _differs_only_in_unknown(trace: Trace, diagnosis: Diagnosis) -> bool:
    return bool(diagnosis.unknown) and diagnosis.tokens == trace.hypotheses[0].tokens


def _unknown(diagnosis: Diagnosis) -> str:
    if not diagnosis.unknown:
        return ""
    words = ", ".join(map(_quoted, diagnosis.unknown[:3]))
    if len(diagnosis.unknown) > 3:
        words += f" and {len(diagnosis.unknown) - 3} more"
    return f"Not in its vocabulary, so scored as unknown: {words}."


def _closest_call(trace: Trace) -> str:
    ranks = [
        step.candidates.index(c) + 1
        for step, c in zip(trace.steps, trace.winning_path, strict=False)
    ]
    if max(ranks) == 1:
        return "It led at every step."
    step = ranks.index(max(ranks)) + 1
    return f"It ranked as low as {max(ranks)}, at step {step}, so a narrower beam could lose it."


def _digits(difference: float) -> int:
    return 2 if abs(difference) >= 0.02 else 4


def _scores(trace: Trace, diagnosis: Diagnosis) -> str:
    assert diagnosis.score is not None
    if not trace.hypotheses:
        return f"scores {number(diagnosis.score)}"
    winner = trace.hypotheses[0].score
    digits = _digits(winner - diagnosis.score)
    return f"scores {number(diagnosis.score, digits)} to the winner's {number(winner, digits)}"


def _fall(diagnosis: Diagnosis) -> str:
    if (fall := diagnosis.fall) is None:
        return "the search dropped it after it had finished"
    if fall.rank is None or fall.gap is None:
        return f"the search stopped before step {fall.step}, with it still in the beam"
    token = label(diagnosis.forced[fall.step - 1].candidate.label)
    standing = f"ranked {fall.rank:,}, {number(fall.gap, _digits(fall.gap))} below the cut"
    return f"fell at step {fall.step}: “{token}” {standing}"


def _rescue(diagnosis: Diagnosis) -> str:
    if (rescue := diagnosis.rescue) is None:
        return f"No width up to {WIDEST_RESCUE} finishes it."
    return f"It wins at width {rescue.width}."


def _effect_of_fix(trace: Trace, rival: Rival) -> str:
    if rival.effect is not None and rival.chrf_change is not None:
        change = f"{rival.chrf_change:+z.0f}".replace("-", "−")
        return f"Fixing the search would {EFFECTS[rival.effect]} (chrF {change})."
    shorter = len(trace.hypotheses[0].tokens) - len(rival.output.tokens) if trace.hypotheses else 0
    if shorter >= 2:
        return f"It is {counted(shorter, 'token')} shorter, which is often worse."
    return "Only an expected output can tell whether it is better."


def _largest_gap(trace: Trace, diagnosis: Diagnosis) -> str:
    assert diagnosis.score is not None
    whole = trace.hypotheses[0].score - diagnosis.score
    gap = diagnosis.gaps[0]
    covered = trace.winning_path[-1].coverage - diagnosis.forced[-1].candidate.coverage
    digits = _digits(whole)
    if covered > gap.size:
        return f"The coverage penalty costs it {number(covered, digits)} more."
    part = f"{number(gap.size, digits)} of the" if gap.size < 0.95 * whole else "The"
    if gap.text == gap.winner_text:
        what = f"on {_quoted(gap.text)}, which is less likely here than where the winner has it"
    elif not gap.text:
        what = f"where it lacks {_quoted(gap.winner_text)}"
    elif not gap.winner_text:
        what = f"on {_quoted(gap.text)}, which the winner lacks"
    else:
        what = f"on {_quoted(gap.text)}, where the winner has {_quoted(gap.winner_text)}"
    return f"{part} gap of {number(whole, digits)} arises at step {gap.step}, {what}."


def _advice(trace: Trace, diagnosis: Diagnosis) -> str:
    length, gap = len(diagnosis.forced), diagnosis.gaps[0]
    if trace.hypotheses[0].cut_off and gap.step == length < trace.length_limit:
        return f"To judge it as a beginning, set the maximum length to {max(1, length - 1)}."
    if diagnosis.turning_penalty is not None:
        return f"Try length penalty {diagnosis.turning_penalty:g}, where it beats this winner."
    if diagnosis.unknown:
        return "Try training with a larger vocabulary, or on characters."
    if gap.text and gap.winner_text and gap.text != gap.winner_text:
        return "Try more training pairs with that wording, or force or ban a token."
    return "Try more training pairs like this one."
