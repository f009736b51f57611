"""A whole explanation, for the terminal, a page, a table or JSON."""

from collections.abc import Iterator

from rich.text import Text

from fasttext_engine.errors import counted
from fasttext_explorer.printouts.explanation import attention, tables
from fasttext_explorer.printouts.explanation.explained import Explained
from fasttext_explorer.printouts.explanation.flips import flips
from fasttext_explorer.printouts.explanation.sentence import tinted, wrapped
from fasttext_explorer.widgets.columns import table_lines
from fasttext_explorer.widgets.marks import signed

MOST_WORDS = 25
MOST_FEATURES = 10
MOST_TINTED = 2000
MATRIX_LINES = 25
HEADER = ("feature", "kind", "row", "word", "contribution", "share")


def report(explained: Explained, width: int, dark: bool) -> Iterator[Text]:
    result, blank = explained.result, Text()
    yield from tables.label_listing(explained, 5).lines(width)
    shown = range(min(len(result.words) - 1, MOST_TINTED))
    yield from (blank, *wrapped(tinted(explained, dark, shown), width))
    yield from (Text(explained.known(), "dim"), blank, explained.headline())
    words = tables.word_listing(explained)
    rows = list(map(words.cells, explained.rows[:MOST_WORDS]))
    if others := explained.rows[MOST_WORDS:]:
        rest = signed(sum(map(explained.value, others)))
        rows.append([Text(f"{len(others):,} more", "dim"), rest])
    yield from table_lines(words.columns, rows, width)
    if words.note:
        yield Text(words.note, "dim")
    strongest = result.features_of(range(len(result.words)))[:MOST_FEATURES]
    title = f"strongest of {counted(len(result.features), 'feature')}"
    features = tables.feature_listing(explained, strongest, title)
    yield from (blank, features.heading, *features.lines(width), blank)
    yield from (sentence for _, sentence in flips(explained, width))
    if matrix := attention.matrix_lines(explained, dark, width, MATRIX_LINES):
        yield from (blank, Text(attention.TITLE, "bold"), *matrix)
    if explained.neighbours:
        similar = tables.similar_listing(explained, f"most similar {explained.corpus_name}")
        yield from (blank, similar.heading, *similar.lines(width))


def feature_rows(explained: Explained) -> Iterator[tuple[object, ...]]:
    words = explained.result.words
    for each in explained.result.features:
        word = words[each.first_word].text
        yield each.text, each.kind, each.row, word, each.contribution, each.share


def page_title(explained: Explained) -> str:
    result = explained.result
    question = "Why" if result.label == result.answer else "Why not"
    return f"{question} {explained.name(result.label)}?"
