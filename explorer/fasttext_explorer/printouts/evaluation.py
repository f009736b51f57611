"""A classifier's scores, confusions and mistakes."""

from collections.abc import Iterator, Sequence
from itertools import compress

from rich.console import RenderableType
from rich.text import Text

from fasttext_engine.analysis.report import (
    Answer,
    Comparison,
    Confusion,
    Cutoff,
    LabelScore,
    ReliabilityBin,
    Report,
)
from fasttext_engine.analysis.scores import Scores
from fasttext_engine.errors import counted
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.estimate import digits_for, interval_text
from fasttext_explorer.printouts.listing import (
    BESIDE_TEXT,
    Listing,
    faint,
    filled,
    name_column,
    number_column,
    so_many,
    text_column,
)
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal

TRAINING_LINES_WARNING = "The model learned from these lines, so it will do worse on new text."
PRINTED_THRESHOLDS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
MEASURED = 50  # rows of a long list, to size its columns by
NO_ANSWER = "(no answer)"
FAIR_RECALL = 0.9  # if a perfect model would find less, F1 measures k more than the model


def is_capped(scores: Scores | Report) -> bool:
    """Whether lines have so many more labels than k that recall and F1 must be low."""
    return scores.best_recall < FAIR_RECALL


def headline(scores: Scores | Report, threshold: float | None, lines: str, seen: bool) -> Text:
    """`lines` says which lines these are; `seen`, that the model learned from them."""

    def figure(name: str, value: float) -> Text:
        digits = digits_for(scores.precision_interval)
        return Text.assemble((f"{name} ", "dim"), (percent(value, digits), "bold"))

    text = figure(f"precision at {scores.k}", scores.precision)
    text.append(f" ({interval_text(scores.precision_interval)})", "dim")
    text += Text.assemble("  ", figure("recall", scores.recall))
    if is_capped(scores):
        text.append(f" of a possible {percent(scores.best_recall, 1)}  ", "dim")
    else:
        text += Text.assemble("  ", figure("macro F1", scores.macro_f1), "  ")
    if threshold:
        text.append(f"at ≥ {threshold:g}  ", "magenta")
    return text + literal(f"on {so_many(scores.lines, lines)}", "bold yellow" if seen else "")


def label_listing(scores: Sequence[LabelScore]) -> Listing:
    most = max((max(each.lines, each.predicted) for each in scores), default=0)
    columns = (
        name_column("label", (each.label for each in scores)),
        number_column("lines", most),
        number_column("predicted", most, needs=80),
        Column("prec.", 6, right=True),
        Column("recall", 6, right=True),
        Column("F1", 6, right=True),
        Column("", 5, share=1, needs=60),
    )

    def cells(each: LabelScore) -> list[Cell]:
        ratios = (percent(ratio, 1) for ratio in (each.precision, each.recall, each.f1))
        counts = faint(each.lines), faint(each.predicted)
        return [each.label, *counts, *ratios, filled(each.f1)]

    return Listing("Labels", columns, scores, cells, note="most errors first")


def confusion_listing(confusions: Sequence[Confusion], total: int | None = None) -> Listing:
    """With `total`, the list starts with a row for all mistakes, whose item is None."""
    most = max((each.lines for each in confusions), default=1)
    labels = name_column("label", ["all mistakes", *(each.label for each in confusions)])
    answers = name_column("predicted", (each.predicted for each in confusions))
    columns = (
        labels,
        Column("", 1),
        answers,
        number_column("lines", max(most, total or 0)),
        number_column("of label"),
        Column("", 4, share=1, needs=min(labels.wants + answers.wants + 28, 72)),
    )

    def cells(each: Confusion | None) -> list[Cell]:
        if each is None:
            return [Text("all mistakes", "bold"), "", "", f"{total:,}"]
        names = each.label, Text("→", "dim"), literal(each.predicted, "red")
        share = Text(percent(each.share), "dim")
        return [*names, f"{each.lines:,}", share, filled(each.lines / most, "red")]

    items = confusions if total is None else [None, *confusions]
    return Listing(
        "Most confused", columns, items, cells, empty="No label is confused with another."
    )


def line_column(lines: Sequence[int], needs: int = 0) -> Column:
    return number_column("line", max(lines, default=0), needs)


def mistake_listing(answers: Sequence[Answer], title: str, one_pair: bool = False) -> Listing:
    """With `one_pair`, the title names the label and the prediction, so their columns go."""
    some = answers[:MEASURED]
    labels = (", ".join(each.labels) for each in some)
    predicted = (each.predicted or NO_ANSWER for each in some)
    several = any(len(each.labels) > 1 for each in some)
    columns = (
        line_column([10 * each.file_line for each in some], needs=0 if one_pair else 100),
        name_column("label", labels, hidden=one_pair and not several, most=BESIDE_TEXT),
        name_column("predicted", predicted, hidden=one_pair, most=BESIDE_TEXT),
        Column("prob.", 5, right=True),
        text_column(),
    )

    def cells(each: Answer) -> list[Cell]:
        names = ", ".join(each.labels), literal(each.predicted or NO_ANSWER, "red")
        return [faint(each.file_line), *names, Text(percent(each.probability), "dim"), each.text]

    return Listing(
        title, columns, answers, cells, empty="No mistakes.", note="the most confident first"
    )


def cutoff_listing(cutoffs: Sequence[Cutoff]) -> Listing:
    best = max(cutoffs, key=lambda each: each.f1)
    columns = (
        Column("above", 5, right=True),
        number_column("answers", max(each.answers for each in cutoffs)),
        Column("answered", 8, right=True, needs=50),
        Column("", 3, share=1, needs=70),
        Column("precision", 9, right=True),
        Column("interval", 10, right=True),
        Column("", 3, share=1, needs=70),
        Column("recall", 6, right=True, needs=60),
        Column("F1", 6, right=True, needs=80),
        Column("", 4, needs=80),
    )

    def cells(each: Cutoff) -> list[Cell]:
        interval = each.precision_interval
        return [
            f"{each.threshold:.2f}",
            faint(each.answers),
            percent(each.kept),
            filled(each.kept, "cyan"),
            percent(each.precision, digits_for(interval)),
            Text(interval_text(interval) if each.answers else "", "dim"),
            filled(each.precision, "green"),
            percent(each.recall),
            percent(each.f1),
            Text("best" if each is best else "", "green"),
        ]

    return Listing("Thresholds", columns, cutoffs, cells, note="95% intervals")


def reliability_listing(bins: Sequence[ReliabilityBin]) -> Listing:
    """A reliability diagram. A calibrated model's bars end at their marks."""
    columns = (
        Column("prob.", 5, right=True),
        number_column("lines", max((each.lines for each in bins), default=0)),
        Column("right", 5, right=True),
        Column("", 6, share=1),
    )

    def cells(each: ReliabilityBin) -> list[Cell]:
        def bar(width: int) -> Text:
            mark = min(int(each.probability * width), width - 1)
            drawn = ("━" * round(each.precision * width)).ljust(width)
            return Text.assemble((drawn[:mark], "green"), "┃", (drawn[mark + 1 :], "green"))

        return [percent(each.probability), faint(each.lines), percent(each.precision), bar]

    return Listing("Reliability", columns, bins, cells, note="┃ is the probability")


def _marked(answer: Answer) -> Text:
    sign, style = ("✓", "green") if answer.is_right else ("✗", "red")
    return literal(f"{sign} {answer.predicted or NO_ANSWER}", style)


def disagreement_listing(comparison: Comparison, first: str, second: str) -> Listing:
    pairs = comparison.examples
    columns = (
        line_column([mine.file_line for mine, _ in pairs], 100),
        name_column("label", (", ".join(mine.labels) for mine, _ in pairs), needs=100),
        *(
            name_column(name[:14], (f"✓ {pair[side].predicted or NO_ANSWER}" for pair in pairs))
            for side, name in enumerate((first, second))
        ),
        text_column(),
    )

    def cells(pair: tuple[Answer, Answer]) -> list[Cell]:
        return [
            faint(pair[0].file_line),
            ", ".join(pair[0].labels),
            *map(_marked, pair),
            pair[0].text,
        ]

    title = f"They disagree on {comparison.differing:,} of {counted(comparison.lines, 'line')}"
    if seen := list(compress((first, second), comparison.on_training_lines)):
        title += f" that {' and '.join(seen)} trained on"
    note = f"only {first} is right on {comparison.first_right:,}"
    note += f", only {second} on {comparison.second_right:,}"
    return Listing(title, columns, pairs, cells, note=note)


def report_page(report: Report, lines: str, most: int | None = None) -> Iterator[RenderableType]:
    """Show at most `most` labels."""
    yield headline(report, report.threshold, lines, report.on_training_lines)
    if report.on_training_lines:
        yield Text(TRAINING_LINES_WARNING, "yellow")
    if report.labels_a_line > 1.05:
        advice = " A larger k finds more of them." if is_capped(report) else ""
        yield Text(
            f"A line has {report.labels_a_line:.1f} labels on average. A mistake is a best answer "
            f"that is none of them.{advice}"
        )
    if report.skipped:
        yield literal(report.skipped, "yellow")
    yield label_listing(report.labels).first(most)
    yield confusion_listing(report.confusions)
    yield cutoff_listing(
        [each for each in report.thresholds if each.threshold in PRINTED_THRESHOLDS]
    )
    yield mistake_listing(report.errors, counted(report.wrong, "mistake"))
