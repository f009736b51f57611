"""A table's rows as lines in fastText's format."""

import ast
import functools
import warnings

from fasttext_engine.text.labels import label_tokens, text_line
from fasttext_engine.text.readers.columns import Columns
from fasttext_engine.text.readers.records import Row, cell_text

MAX_LIST_CHARS = 10_000


def row_texts(rows: list[Row], columns: tuple[int, ...]) -> list[str]:
    """Return the cells of some columns as one text for each row."""
    parts = [
        [cell if isinstance(cell := cells[column], str) else cell_text(cell) for _, cells in rows]
        for column in columns
    ]
    return parts[0] if len(parts) == 1 else list(map(" ".join, zip(*parts, strict=True)))


def row_lines(rows: list[Row], columns: Columns, prefix: str) -> list[str]:
    texts = [
        text_line(text, prefix) if "\n" in text or prefix in text else text
        for text in row_texts(rows, columns.text)
    ]
    if columns.label is None:
        return texts
    lines = []
    for text, (_, cells) in zip(texts, rows, strict=True):
        label = cells[columns.label]
        if isinstance(label, list):
            start = _line_start([cell_text(one) for one in label], prefix)
        elif cells[columns.text[0]] is None:  # a row that stops before its text, such as a footer
            start = ""
        else:
            start = _cell_start(label if isinstance(label, str) else cell_text(label), prefix)
        if start or text.strip():
            lines.append(start + text)
    return lines


def _line_start(labels: object, prefix: str) -> str:
    return "".join(f"{token} " for token in label_tokens(labels, prefix))


@functools.lru_cache(1 << 14)
def _cell_start(cell: str, prefix: str) -> str:
    """A cell is one label, unless it is a list as pandas or JSON writes it: `['a', 'b']`."""
    if cell.startswith("[") and cell.endswith("]") and len(cell) <= MAX_LIST_CHARS:
        try:
            with warnings.catch_warnings(action="ignore"):
                return _line_start(ast.literal_eval(cell), prefix)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            pass
    return _line_start(cell, prefix)
