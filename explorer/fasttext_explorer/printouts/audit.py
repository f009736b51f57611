"""What a data audit found: a verdict for each check, and the examples behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rich.console import RenderableType
from rich.text import Text

from fasttext_engine.errors import counted
from fasttext_engine.workflows.audit import RARE, Audit, Leak, Overlap, Repeat, Spelling
from fasttext_engine.workflows.audit_suspects import CrossValidation, Suspect
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.evaluation import line_column
from fasttext_explorer.printouts.listing import (
    BESIDE_TEXT,
    Listing,
    faint,
    filled,
    message_listing,
    name_column,
    number_column,
    text_column,
)
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal

UNEVEN = 20  # times as many lines in the commonest label as in the rarest
SIGNS = {True: Text("!", "bold yellow"), False: Text("✓", "green"), None: Text("–", "dim")}


@dataclass(frozen=True, slots=True)
class Finding:
    is_fault: bool | None  # None if the check could not be made
    verdict: str
    examples: Listing


def findings(audit: Audit) -> list[Finding]:
    similar, mixed = len(audit.similar_labels), audit.mixed_words
    remedy = "; --normalize joins them" if mixed else ""
    return [
        _suspects(audit.cross_validation, audit.lines),
        _conflicts(audit),
        _overlap(audit.overlap),
        Finding(
            similar > 0,
            f"{counted(similar, 'label')} spelled with other case or spacing too",
            _spellings("Similar labels", audit.similar_labels),
        ),
        Finding(
            mixed > 0,
            f"{counted(mixed, 'word')} in two Unicode forms{remedy}",
            _spellings("Unicode forms", audit.unicode_forms),
        ),
        _balance(audit),
    ]


def _suspects(checked: CrossValidation | None, lines: int) -> Finding:
    suspects = checked.suspects if checked else ()
    columns = (
        line_column([each.file_line for each in suspects]),
        name_column("label", (", ".join(each.labels) for each in suspects), most=BESIDE_TEXT),
        Column("", 4, right=True, needs=100),
        name_column("suggested", (each.suggested for each in suspects), most=BESIDE_TEXT),
        Column("", 4, right=True, needs=100),
        text_column(),
    )

    def cells(each: Suspect) -> list[Cell]:
        given = literal(", ".join(each.labels), "red"), Text(percent(each.probability), "dim")
        other = literal(each.suggested, "green"), Text(percent(each.suggested_probability), "dim")
        return [faint(each.file_line), *given, *other, each.text]

    listing = Listing("Suspect labels", columns, suspects, cells, note="the most doubtful first")
    if checked is None:
        return Finding(None, "too few texts or labels to cross-validate", listing)
    verdict = f"{checked.folds}-fold cross-validation disputes {counted(checked.doubted, 'line')}"
    verdict += f" ({percent(checked.doubted / lines)})"
    return Finding(checked.doubted > 0, verdict, listing)


def _conflicts(audit: Audit) -> Finding:
    def cells(each: Repeat) -> list[Cell]:
        copies = (
            Text.assemble(
                literal(", ".join(copy.labels), "blue"),
                f" ×{copy.count:,}" if copy.count > 1 else "",
                (f" line {copy.file_line:,}", "dim"),
            )
            for copy in each.copies[:9]
        )
        return [each.text, Text(" · ").join(copies)]

    columns = Column("text", 20, share=2), Column("labelled as", 20, share=3)
    verdict = f"{counted(audit.conflicting_texts, 'text')} with conflicting labels; "
    verdict += counted(audit.duplicate_lines, "exact duplicate")
    listing = Listing(
        "Duplicates", columns, audit.conflicts, cells, empty="No text has two labellings."
    )
    return Finding(audit.conflicting_texts > 0, verdict, listing)


def _overlap(overlap: Overlap | None) -> Finding:
    leaks = overlap.examples if overlap else ()
    columns = (
        line_column([each.file_line for each in leaks]),
        number_column("test line"),
        name_column("label", (", ".join(each.labels) for each in leaks)),
        name_column("test label", (", ".join(each.test_labels) for each in leaks), needs=90),
        text_column(),
    )

    def cells(each: Leak) -> list[Cell]:
        style = "dim" if set(each.labels) == set(each.test_labels) else "red"
        labels = ", ".join(each.labels), literal(", ".join(each.test_labels), style)
        return [faint(each.file_line), faint(each.test_file_line), *labels, each.text]

    listing = Listing("Test overlap", columns, leaks, cells)
    if overlap is None:
        return Finding(None, "not checked: give a test file after the data", listing)
    verdict = f"{overlap.lines:,} of {counted(overlap.test_lines, 'test line')} also in the data"
    if unseen := overlap.unseen_labels:
        names = ", ".join(label.text for label in unseen[:3])
        if len(unseen) > 3:
            names += ", …"
        verdict += f"; {counted(len(unseen), 'label')} only in the test ({names})"
        if not leaks:
            listing = _spellings("Test overlap", [[label] for label in unseen])
            listing = replace(listing, note="labels that only the test has")
    return Finding(bool(overlap.lines or unseen), verdict, listing)


def _spellings(title: str, groups: Sequence[Sequence[Spelling]]) -> Listing:
    def cells(group: Sequence[Spelling]) -> list[Cell]:
        spellings = (
            Text.assemble(
                literal(each.text), (f" {each.form}".rstrip() + f" ×{each.count:,}", "dim")
            )
            for each in group
        )
        return [Text(" · ").join(spellings)]

    return Listing(title, [Column()], groups, cells)


def _balance(audit: Audit) -> Finding:
    labels = audit.labels
    most, least = labels[0].count, labels[-1].count
    columns = (
        name_column("label", (each.text for each in labels)),
        number_column("lines", most),
        Column("share", 6, right=True),
        Column("", 5, share=1),
    )

    def cells(each: Spelling) -> list[Cell]:
        share = Text(percent(each.count / audit.lines, 1), "dim")
        return [each.text, f"{each.count:,}", share, filled(each.count / most, widest=50)]

    verdict = f"{counted(len(labels), 'label')} of {least:,} to {most:,} lines"
    if audit.rare_labels:
        verdict += f"; {audit.rare_labels:,} with fewer than {RARE}"
    is_fault = audit.rare_labels > 0 or most > UNEVEN * least
    return Finding(is_fault, verdict, Listing("Label balance", columns, labels, cells))


def summary_listing(audit: Audit) -> Listing:
    notices = (Finding(True, notice, message_listing("Lines", notice)) for notice in audit.notices)
    return Listing(
        f"Audit of {audit.data}",
        [Column("", 1), Column("", 14), Column()],
        [*findings(audit), *notices],
        lambda each: [SIGNS[each.is_fault], each.examples.heading, each.verdict],
        note=counted(audit.lines, "labelled line"),
    )


def audit_page(audit: Audit, most: int | None = None) -> Iterator[RenderableType]:
    """Show at most `most` examples of each fault."""
    summary = summary_listing(audit)
    # The notices come first, and whole: they may say that the labels were not read as meant.
    yield from (literal(notice, "yellow") for notice in audit.notices)
    yield replace(summary, items=list(findings(audit)))
    for finding in summary.items:
        if finding.is_fault and len(finding.examples.items):
            yield finding.examples.first(most)
