"""A whole explanation, for the terminal, a page, a table or JSON."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from fasttext_explorer.cli.output import plain
from fasttext_explorer.printouts.explanation.explained import Explained, wrapped
from fasttext_explorer.widgets.columns import table_lines
from fasttext_explorer.widgets.marks import literal, signed

MOST_WORDS = 25
MOST_FEATURES = 10
MOST_TINTED = 2000
MATRIX_LINES = 25
HEADER = ("feature", "kind", "row", "word", "contribution", "share")


def report(explained: Explained, width: int, dark: bool) -> Iterator[Text]:
    result, blank = explained.result, Text()
    labels = explained.candidates(5)
    cells = map(explained.label_cells, labels)
    yield from table_lines(explained.label_columns(labels), cells, min(width, 60))
    shown = range(min(len(result.words) - 1, MOST_TINTED))
    yield from (
        blank,
        *wrapped(explained.tinted(dark, shown), width),
        Text(explained.known(), "dim"),
        blank,
    )
    yield explained.headline()
    rows = [explained.word_cells(row) for row in explained.rows[:MOST_WORDS]]
    if others := explained.rows[MOST_WORDS:]:
        rows.append(
            [Text(f"{len(others):,} more", "dim"), signed(sum(map(explained.value, others)))]
        )
    yield from table_lines(explained.word_columns(), rows, width)
    strongest = result.features_of(range(len(result.words)))[:MOST_FEATURES]
    yield from (blank, Text(f"strongest of {len(result.features):,} features", "bold"))
    cells = map(explained.feature_cells(strongest), strongest)
    yield from table_lines(explained.feature_columns(strongest), cells, width)
    yield blank
    yield from (sentence for _, sentence in explained.flips())
    if matrix := explained.matrix(dark, width, MATRIX_LINES):
        yield from (
            blank,
            Text("attention of each row's word to the others, in %", "bold"),
            *matrix,
        )
    if explained.neighbours:
        yield from (blank, literal(f"most similar {explained.corpus_name}", "bold"))
        cells = map(explained.neighbour_cells, explained.neighbours)
        yield from table_lines(explained.neighbour_columns(), cells, width)


def feature_rows(explained: Explained) -> Iterator[tuple[object, ...]]:
    words = explained.result.words
    for each in explained.result.features:
        yield (
            each.text,
            each.kind,
            each.row,
            words[each.first_word].text,
            each.contribution,
            each.share,
        )


def report_json(explained: Explained) -> dict[str, Any]:
    found = plain(explained.result) | {"answer": explained.result.answer}
    found["edits"] = plain(explained.edits)
    for part in (*found["features"], *found["words"]):
        if tally := explained.tallies.get((part["text"], part.get("kind", "word"))):
            part["data"] = plain(tally)
    return found | ({"similar": plain(explained.neighbours)} if explained.corpus_name else {})


def page_title(explained: Explained) -> str:
    result = explained.result
    return f"Why {'not ' * (result.label != result.answer)}{explained.name(result.label)}?"
