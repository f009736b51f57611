"""A whole search on one page, as a table, or as JSON."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from fasttext_engine.api.decoder_evaluation import Rival
from fasttext_engine.search import Settings
from fasttext_engine.search.diagnosis import Diagnosis, SearchCheck, WidthResult
from fasttext_engine.search.trace import Fate, Step, Trace
from fasttext_explorer.exports import PAGE_COLUMNS
from fasttext_explorer.printouts.beam.attention import attention_lines
from fasttext_explorer.printouts.beam.candidates import candidate_lines, fitting_cells
from fasttext_explorer.printouts.beam.marks import LEGEND, Paths, label
from fasttext_explorer.printouts.beam.outputs import forced_lines, output_lines, sweep_lines
from fasttext_explorer.printouts.beam.tree import draw_tree
from fasttext_explorer.printouts.beam.verdict import verdict_texts
from fasttext_explorer.safe_text import visible

BELOW_CUT = 3
FIGURES = ("token_log_prob", "log_prob", "divisor", "coverage", "score", "fate", "reason")
TABLE_HEADER = ("step", "text", "token", *FIGURES)


def constraint_words(settings: Settings) -> list[str]:
    """Describe the forced and banned tokens."""
    bans = [*map(label, settings.banned), *(f"{label(t)} at {n}" for n, t in settings.banned_at)]
    phrases = ("+".join(map(label, phrase)) for phrase in settings.banned_phrases)
    bans = list(dict.fromkeys([*bans, *phrases]))
    words = [f"forced {' '.join(map(label, settings.prefix))}"] if settings.prefix else []
    return [*words, f"banned {', '.join(bans)}"] if bans else words


def _settings_text(trace: Trace) -> str:
    settings = trace.settings
    numbers = {
        "coverage penalty": settings.coverage_penalty,
        "minimum length": settings.min_length,
        "maximum length": trace.length_limit,
        "no repeated n-grams of": settings.no_repeat,
    }
    words = [f"width {settings.width}", f"length penalty {settings.length_penalty:g}"]
    words += [f"{name} {value:g}" for name, value in numbers.items() if value]
    return ", ".join([*words, *constraint_words(settings), f"{settings.rule} rule"])


def report(paths: Paths, cells: int, sweep: Sequence[WidthResult] = ()) -> list[Text]:
    """Return the search in the order that it ran, so that a terminal ends on the verdict."""
    sections = [*_steps(paths, cells), *_findings(paths, cells, sweep, "")]
    return [*_heading(paths), *itertools.chain(*sections)]


def page(paths: Paths, sweep: Sequence[WidthResult] = (), pending: str = "") -> list[Text]:
    """Return the same for a page, which is read from the top: the verdict first, the steps last."""
    findings = list(_findings(paths, PAGE_COLUMNS, sweep, pending))
    sections = [*reversed(findings), *_steps(paths, PAGE_COLUMNS)]
    warnings = [Text(visible(warning), "yellow") for warning in paths.trace.warnings]
    return [*_heading(paths), *warnings, *itertools.chain(*sections)]


def _heading(paths: Paths) -> Iterator[Text]:
    yield Text.assemble(("source    ", "dim"), visible(paths.trace.source))
    if paths.diagnosis:
        yield Text.assemble(("expected  ", "dim"), visible(paths.diagnosis.text))
    yield Text.assemble(("search    ", "dim"), _settings_text(paths.trace))
    yield LEGEND


def _steps(paths: Paths, cells: int) -> Iterator[list[Text]]:
    cells = fitting_cells(paths, cells)
    for step in paths.trace.steps:
        places = [
            place
            for place, row in enumerate(paths.rows(step.number))
            if place < step.cut + BELOW_CUT or row.fate is Fate.BLOCKED or paths.is_marked(row)
        ]
        yield _section(f"Step {step.number}", candidate_lines(paths, step.number, cells, places))


def _findings(
    paths: Paths, cells: int, sweep: Sequence[WidthResult], pending: str
) -> Iterator[list[Text]]:
    """Yield sections, the most important last."""
    trace, diagnosis = paths.trace, paths.diagnosis
    if trace.hypotheses and trace.winning_path[0].attention is not None:
        yield _section("The winner's attention", attention_lines(trace, trace.winning_path, cells))
    if (tree := draw_tree(paths, cells)).width <= cells:
        yield _section("Tree", tree.lines)
    if diagnosis and diagnosis.losses and paths.is_lost:
        yield _section("Expected", forced_lines(diagnosis, cells))
    if sweep:
        yield _section("Other widths", sweep_lines(paths, sweep, cells))
    yield _section("Outputs", output_lines(paths, cells))
    if verdicts := verdict_texts(paths, pending):
        yield [Text(), *verdicts]


def _section(title: str, lines: list[Text]) -> list[Text]:
    return [Text(), Text(title, "bold"), *lines]


def table_rows(trace: Trace) -> Iterator[list[object]]:
    for step in trace.steps:
        for candidate in _step_json(trace, step)["candidates"]:
            yield [step.number, *(candidate[name] for name in TABLE_HEADER[1:])]


def report_json(paths: Paths, sweep: Sequence[WidthResult] = ()) -> dict[str, Any]:
    trace, hypotheses = paths.trace, []
    for hypothesis in trace.hypotheses:
        path = trace.follow(hypothesis.tokens)
        hypotheses.append(
            {
                "text": hypothesis.text,
                "score": hypothesis.score,
                "log_prob": hypothesis.log_prob,
                "tokens": [token.label for token in path],
                "token_ids": hypothesis.tokens,
                "cut_off": hypothesis.cut_off,
                "attention": None if path[0].attention is None else [t.attention for t in path],
            }
        )
    return {
        "source": trace.source,
        "source_tokens": trace.source_tokens,
        "settings": trace.settings,
        "warnings": trace.warnings,
        "hypotheses": hypotheses,
        "expected": paths.diagnosis and _diagnosis_json(paths.diagnosis),
        "search_error": paths.check and _search_error_json(paths.check),
        "sweep": [_outcome_json(outcome) for outcome in sweep],
        "steps": [_step_json(trace, step) for step in trace.steps],
    }


def _step_json(trace: Trace, step: Step) -> dict[str, Any]:
    before = trace.steps[step.number - 2].candidates if step.number > 1 else ()
    places = {candidate: place for place, candidate in enumerate(before)}
    candidates = [
        {
            "text": trace.separator.join(token.label for token in candidate.path),
            "token": candidate.label,
            "token_id": candidate.token,
            "parent": places.get(candidate.parent) if candidate.parent else None,
            **{name: getattr(candidate, name) for name in FIGURES},
        }
        for candidate in step.candidates
    ]
    return {"step": step.number, "cut": step.cut, "candidates": candidates}


def _outcome_json(outcome: WidthResult) -> dict[str, Any]:
    return {"width": outcome.width, "text": outcome.winner.text, "score": outcome.winner.score}


def rival_json(rival: Rival) -> dict[str, Any]:
    return {
        "text": rival.output.text,
        "score": rival.output.score,
        "width": rival.width,
        "effect": rival.effect,
        "chrf_change": rival.chrf_change,
    }


def _search_error_json(check: SearchCheck) -> dict[str, Any] | None:
    if check.rival is None or check.route is None:
        return None
    return rival_json(check.rival) | {"dropped_at": check.route.fall and check.route.fall.step}


def _diagnosis_json(diagnosis: Diagnosis) -> dict[str, Any]:
    fall = diagnosis.fall
    return {
        "text": diagnosis.text,
        "verdict": diagnosis.verdict,
        "score": diagnosis.score,
        "log_prob": diagnosis.log_prob,
        "dropped_at": fall and fall.step,
        "rank": fall and fall.rank,
        "below_cut_by": fall and fall.gap,
        "obstacle": diagnosis.obstacle,
        "rescue": diagnosis.rescue and _outcome_json(diagnosis.rescue),
        "beaten_by": diagnosis.beaten_by and _outcome_json(diagnosis.beaten_by),
        "unknown": diagnosis.unknown,
        "gaps": diagnosis.gaps,
        "turning_penalty": diagnosis.turning_penalty,
        "tokens": [
            {
                "token": forced.candidate.label,
                "log_prob": forced.candidate.token_log_prob,
                "favourite": forced.favourite,
                "loss": forced.loss,
            }
            for forced in diagnosis.forced
        ],
    }
