"""A decoder's scores on a test set, and its worst sentences of each kind."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from fasttext_engine.api.decoder_evaluation import (
    BLEU,
    SEARCH_FAULTS,
    CorpusScores,
    DecoderReport,
    Effect,
    Fault,
    SentenceResult,
)
from fasttext_engine.errors import counted
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.beam.marks import EXPECTED, RIVAL, WINNER, number
from fasttext_explorer.printouts.beam.outputs import output_text
from fasttext_explorer.printouts.beam.report import constraint_words, rival_json
from fasttext_explorer.printouts.listing import Listing, filled, number_column
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal, signed

NAMES = {
    Fault.MODEL_ERROR: "model error",
    Fault.SEARCH_BETTER: "missed a better output",
    Fault.SEARCH_WORSE: "missed a worse output",
    Fault.SEARCH_SAME: "missed an equal output",
    Fault.EMPTY: "empty",
    Fault.CUT_OFF: "cut off",
    Fault.REPEATING: "repeating",
    Fault.UNKNOWN_WORD: "unknown in reference",
    Fault.UNREACHABLE: "unreachable reference",
    Fault.MISREAD: "source misread",
}
MEANINGS = {
    Fault.MODEL_ERROR: "The model prefers something else to every reference",
    Fault.SEARCH_BETTER: "Search error: a higher-scoring output is nearer the reference",
    Fault.SEARCH_WORSE: "Search error: a higher-scoring output is further from the reference",
    Fault.SEARCH_SAME: "Search error: a higher-scoring output is as near the reference",
    Fault.EMPTY: "The output has no text",
    Fault.CUT_OFF: "The output reached the maximum length",
    Fault.REPEATING: "The output repeats itself",
    Fault.UNKNOWN_WORD: "The model cannot write a word of the reference",
    Fault.UNREACHABLE: "The length limit or a constraint rules out every reference",
    Fault.MISREAD: "The model could not read all of the source",
}
TABLE_HEADER = ("number", "source", "output", "reference", "chrf", "faults", "higher_scoring")


def measured(scores: CorpusScores, measure: str) -> str:
    return f"{scores.bleu:.1f}" if measure == BLEU else percent(scores.exact, 1)


def scores_line(scores: CorpusScores) -> Text:
    figures = {
        "BLEU": f"{scores.bleu:.1f}",
        "chrF": f"{scores.chrf:.1f}",
        "exact match": percent(scores.exact, 1),
        "length ratio": f"{scores.length_ratio:.3f}",
    }
    return Text("  ").join(
        Text.assemble((f"{name} ", "dim"), (value, "bold")) for name, value in figures.items()
    )


def scope(report: DecoderReport, data: str) -> str:
    """Say which sentences were scored, and how they were searched."""
    done, settings = len(report.sentences), report.settings
    count = counted(report.total, "source")
    if done < report.total:
        count = f"{done:,} of {count}"
    words = [f"width {settings.width}", f"length penalty {settings.length_penalty:g}"]
    return f"{count} of {data}; {', '.join([*words, *constraint_words(settings)])}"


def search_summary(report: DecoderReport) -> str:
    if not report.search_errors:
        return f"No search errors: neither width {report.wide_width} nor a reference scores higher."
    before, after = (measured(each, report.measure) for each in (report.scores, report.mended))
    found = counted(report.search_errors, "search error")
    if before == after:
        return f"{found}. Fixing them would leave {report.measure} at {before}."
    gains = report.mended.points(report.measure) > report.scores.points(report.measure)
    change = f"{'raise' if gains else 'lower'} {report.measure} from {before} to {after}"
    return f"{found}. Fixing them would {change}."


def fault_listing(report: DecoderReport) -> Listing:
    total = len(report.sentences)
    columns = (
        Column("", max(map(len, NAMES.values()))),
        number_column("", report.total),
        Column("", 4, right=True, needs=34),
        Column("", 10, needs=44),
        Column("", 20, share=1, needs=100),
    )

    def cells(fault: Fault) -> list[Cell]:
        count = len(report.worst[fault])
        style = "" if count else "dim"
        return [
            Text(NAMES[fault], style),
            Text(f"{count:,}", style),
            Text(percent(count / total), "dim"),
            filled(count / total, "red"),
            Text(MEANINGS[fault], "dim"),
        ]

    return Listing("Kinds", columns, list(Fault), cells)


def sentence_listing(report: DecoderReport, fault: Fault) -> Listing:
    is_search_error = fault in SEARCH_FAULTS.values()
    columns = (
        Column("chrF", 4, right=True),
        Column("change", 6, right=True, hidden=not is_search_error),
        Column("source", 20, share=1),
        Column("output", 20, share=1, needs=70),
    )

    def cells(each: SentenceResult) -> list[Cell]:
        change = signed(each.rival.chrf_change or 0, 0) if each.rival else ""
        return [Text(f"{each.chrf:.0f}", "dim"), change, each.source, output_text(each.output.text)]

    order = "most changed first" if is_search_error else "worst first"
    return Listing(NAMES[fault], columns, report.worst[fault], cells, note=order)


def sentence_rows(sentence: SentenceResult) -> list[tuple[str, Text]]:
    """Return a caption and a text for each thing that there is to know about a sentence."""
    output, rival = sentence.output, sentence.rival
    written = Text.assemble((output_text(output.text), WINNER), "  ", (number(output.score), "dim"))
    if output.cut_off:
        written.append("  cut off", "yellow")
    reference = literal(sentence.references[0], EXPECTED)
    if others := len(sentence.references) - 1:
        reference.append(f"  and {others} more", "dim")
    rows = [("source", literal(sentence.source)), ("output", written), ("reference", reference)]
    if rival:
        score = f"  {number(rival.output.score)}"
        rows.append(
            ("missed", Text.assemble((output_text(rival.output.text), RIVAL), (score, "dim")))
        )
    notes = list(sentence.warnings)
    if sentence.unknown:
        notes.append(f"Not in its vocabulary: {', '.join(sentence.unknown)}")
    return [*rows, ("note", literal(" · ".join(notes), "yellow"))] if notes else rows


def sentence_section(report: DecoderReport, fault: Fault, most: int) -> Iterator[RenderableType]:
    sentences = report.worst[fault]
    about = f"  {MEANINGS[fault]}. {min(most, len(sentences)):,} of {len(sentences):,}"
    yield Text.assemble("\n", (NAMES[fault].capitalize(), "bold"), (about, "dim"))
    for place, sentence in enumerate(sentences[:most]):
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim", width=9, no_wrap=True)
        table.add_column(overflow="fold")
        for caption, text in sentence_rows(sentence):
            table.add_row(caption, text)
        if place:
            yield Text()
        yield table


def worst_sentences(report: DecoderReport, most: int) -> Iterator[RenderableType]:
    for fault in Fault:
        if report.worst[fault]:
            yield from sentence_section(report, fault, most)


def summary(report: DecoderReport, data: str) -> Iterator[RenderableType]:
    yield from (scores_line(report.scores), literal(f"On {scope(report, data)}"))
    yield from (Text(search_summary(report)), fault_listing(report), Text())
    yield from (Text(f"{name}: {text}", "dim") for name, text in report.signatures.items())


def table_rows(sentences: Sequence[SentenceResult]) -> Iterator[tuple[object, ...]]:
    for each in sentences:
        texts = each.source, each.output.text, each.references[0]
        missed = each.rival.output.text if each.rival else ""
        yield each.number, *texts, each.chrf, ", ".join(each.faults), missed


def report_json(report: DecoderReport, most: int | None) -> dict[str, Any]:
    """With `most`, only that many sentences of each kind are listed."""
    counts = {fault: len(sentences) for fault, sentences in report.worst.items()}
    listed: Sequence[SentenceResult] = report.sentences
    if most is not None:
        numbers = {each.number for sentences in report.worst.values() for each in sentences[:most]}
        listed = [each for each in listed if each.number in numbers]
    return {
        **asdict(report.scores),
        "search_errors": report.search_errors,
        "if_mended": {effect: counts[SEARCH_FAULTS[effect]] for effect in Effect}
        | asdict(report.mended),
        "model_errors": counts[Fault.MODEL_ERROR],
        "empty": counts[Fault.EMPTY],
        "cut_off": counts[Fault.CUT_OFF],
        "repeating": counts[Fault.REPEATING],
        "unknown_in_reference": counts[Fault.UNKNOWN_WORD],
        "unreachable": counts[Fault.UNREACHABLE],
        "misread": counts[Fault.MISREAD],
        "sources": report.total,
        "settings": report.settings,
        "wide_width": report.wide_width,
        "signatures": report.signatures,
        "sentences": list(map(_sentence_json, listed)),
    }


def _sentence_json(sentence: SentenceResult) -> dict[str, Any]:
    return {
        "number": sentence.number,
        "source": sentence.source,
        "references": sentence.references,
        "output": sentence.output.text,
        "score": sentence.output.score,
        "chrf": sentence.chrf,
        "faults": sentence.faults,
        "search_error": sentence.rival and rival_json(sentence.rival),
        "unknown": sentence.unknown,
        "warnings": sentence.warnings,
    }
