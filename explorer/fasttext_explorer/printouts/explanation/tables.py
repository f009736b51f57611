"""An explanation's tables: its labels, its words, their features and similar lines."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from rich.text import Text

from fasttext_engine.analysis.contributions import Feature
from fasttext_engine.analysis.explanation import LabelProbability
from fasttext_engine.analysis.neighbours import Neighbour
from fasttext_engine.errors import counted
from fasttext_explorer.figures import percent, short_count
from fasttext_explorer.printouts.explanation.explained import MOST_LETTERS, Explained, Row, chance
from fasttext_explorer.printouts.listing import BESIDE_TEXT, Listing, name_column, text_column
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import bar, literal, signed, signed_bar

WIDEST_BAR = 40
MEASURED = 60  # rows, to size the columns by
CODE_LENGTH = "Each branch of the Huffman tree starts at even odds, so a shorter code starts ahead."


def label_listing(explained: Explained, most: int) -> Listing:
    shown = explained.candidates(most)
    names = name_column("", (explained.name(each.label) for each in shown))
    columns = names, Column(width=6, right=True), Column(width=4, share=1, most=WIDEST_BAR)

    def cells(each: LabelProbability) -> list[Cell]:
        colour = explained.colour(each.label) or "white"
        weight = "bold" if each.label == explained.result.answer else ""
        name = literal(explained.name(each.label), weight)
        number = Text(chance(each.probability), weight)
        return [name, number, lambda width: bar(each.probability, width, colour)]

    return Listing("answer", columns, shown, cells)


def word_listing(explained: Explained) -> Listing:
    result = explained.result
    removals = explained.edits.removals if explained.edits else ()
    without = {edit.removed: Text(f"{chance(edit.label_probability):>6}") for edit in removals}
    for edit in removals:
        if edit.answer != result.answer:
            without[edit.removed] += literal(f" → {explained.name(edit.answer)}", "yellow")
    longest = max((text.cell_len for text in without.values()), default=0)
    columns = (
        name_column(
            "word", (_word_name(explained, row).plain for row in explained.rows[:MEASURED])
        ),
        Column("adds", 6, right=True),
        Column("", 6, share=1, wants=14, most=WIDEST_BAR),
        Column("weight", 6, right=True, hidden=result.pooling == "mean"),
        Column("without it", 16 if longest > 10 else 10, wants=longest),
        *_tally_columns(explained, 60),
    )
    digits = 2 if max(map(abs, explained.extremes)) >= 0.2 else 3

    def cells(row: Row) -> list[Cell]:
        value, word = explained.value(row), explained.word_at(row)
        found: list[Cell] = [_word_name(explained, row), signed(value, digits)]
        found.append(_two_sided(value, *explained.extremes))
        if row:
            found += [percent(sum(result.words[at].share for at in row)), without.get(row, "")]
        if word:
            found += _tally_cells(explained, word.text, "word")
        return found

    tallies = list(explained.tallies.values())  # a copy, since another thread adds to them
    step = next((tally.one_line_in for tally in tallies), 1)
    note = f"counts are of one line in {step:,}" if step > 1 else ""
    return Listing(explained.headline(), columns, explained.rows, cells, note=note)


def _word_name(explained: Explained, row: Row) -> Text:
    if (word := explained.word_at(row)) is None:
        return Text("</s> bias" if row else "code length", "dim")
    name = literal(word.text[:MOST_LETTERS], "" if word.known else "italic")
    return Text.assemble(name, (f" ×{len(row):,}", "dim")) if len(row) > 1 else Text.assemble(name)


def feature_listing(explained: Explained, features: Sequence[Feature], title: str) -> Listing:
    values = [each.contribution for each in features] or [0]
    lowest, highest = min(values), max(values)
    columns = (
        name_column("feature", (each.text for each in features[:MEASURED])),
        Column("adds", 6, right=True),
        Column("", 4, share=1, wants=10, most=WIDEST_BAR),
        Column("kind", 11, needs=72 if explained.corpus_name else 40),
        *_tally_columns(explained, 44),
    )

    def cells(each: Feature) -> list[Cell]:
        return [
            literal(each.text[:MOST_LETTERS], "" if each.kind == "subword" else "bold"),
            signed(each.contribution, 3),
            _two_sided(each.contribution, lowest, highest),
            Text(each.kind, "dim"),
            *_tally_cells(explained, each.text, each.kind),
        ]

    return Listing(title, columns, features, cells)


def inside_listing(explained: Explained, row: Row) -> Listing:
    """List a word's features, and sum them by kind. It has an equal part of each word n-gram."""
    features = explained.result.features_of(row)
    word = explained.word_at(row)
    parts = {}
    for kind in ("word", "bias", "subword"):
        if some := [each.contribution for each in features if each.kind == kind]:
            parts[counted(len(some), kind) if kind == "subword" else kind] = sum(some)
    if any(each.kind == "word n-gram" for each in features):
        parts["n-grams"] = explained.value(row) - sum(parts.values())
    note = " · ".join(f"{name} {signed(value).plain.strip()}" for name, value in parts.items())
    title = "bias" if row else "code length"
    if word:
        title = f"inside “{word.text[:30]}”"
    empty = "the model has no rows for it" if row else CODE_LENGTH
    return replace(feature_listing(explained, features, title), empty=empty, note=note)


def _tally_columns(explained: Explained, needs: int) -> list[Column]:
    """How many lines of the data hold a feature: in all, with the label and with its rival."""
    if not explained.corpus_name:
        return []
    columns = [Column("lines", 6, right=True, needs=needs + 12)]
    for label in filter(None, (explained.result.label, explained.result.versus)):
        title = literal(explained.name(label), explained.colour(label))
        wants = min(title.cell_len, 24)
        columns.append(Column(title, 7, right=True, needs=needs, wants=wants, names=True))
    longest = max(len(explained.name(each.label)) for each in explained.result.likeliest)
    return [*columns, Column("mostly", 12, needs=104, wants=min(len("100% ") + longest, 30))]


def _tally_cells(explained: Explained, text: str, kind: str) -> list[Cell]:
    if (tally := explained.tallies.get((text, kind))) is None:
        return []
    compared = filter(None, (explained.result.label, explained.result.versus))
    counts = tally.lines, *(tally.labels.get(label, 0) for label in compared)
    cells: list[Cell] = [
        Text(f"{count:,}" if count < 10_000 else short_count(count), "" if count else "dim")
        for count in counts
    ]
    if tally.labels:
        label, count = next(iter(tally.labels.items()))  # the commonest
        cells.append(literal(f"{percent(count / tally.lines):>4} {explained.name(label)}", "dim"))
    return cells


def labels_of(explained: Explained, near: Neighbour) -> Text:
    return literal(", ".join(map(explained.name, near.labels)), explained.colour(*near.labels))


def similar_listing(explained: Explained, title: str, empty: str = "") -> Listing:
    labels = (labels_of(explained, near).plain for near in explained.neighbours)
    names = name_column("", labels, most=BESIDE_TEXT)

    def cells(near: Neighbour) -> list[Cell]:
        similarity = Text("same" if near.same else f"{near.similarity:.2f}", "dim")
        return [similarity, labels_of(explained, near), near.text]

    columns = Column(width=4, right=True), names, text_column("")
    return Listing(title, columns, explained.neighbours, cells, empty=empty)


def _two_sided(value: float, lowest: float, highest: float) -> Callable[[int], Text]:
    """Return a bar whose axis stands where both signs get the same scale."""
    below, above = max(-lowest, 0), max(highest, 0)

    def draw(width: int) -> Text:
        left = round(width * below / (below + above or 1))
        if below > 0:
            left = max(left, 1)
        if above > 0:
            left = min(left, width - 1)
        longer = max(left, width - left)
        return signed_bar(value, (below + above) * longer / width, left, width - left)

    return draw
