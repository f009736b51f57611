"""A table's rows as lines in fastText's format."""

import ast
import functools
import warnings
from typing import Any

from fasttext_engine.text.columns import Columns
from fasttext_engine.text.labels import label_tokens, text_line
from fasttext_engine.text.records import Row, cell_text

MAX_LIST_CHARS = 10_000


def row_text(cells: list[Any], columns: Columns) -> str:
    if len(columns.text) == 1:
        return cell_text(cells[columns.text[0]])
    return " ".join(cell_text(cells[column]) for column in columns.text)


def row_lines(rows: list[Row], columns: Columns, prefix: str) -> list[str]:
    if columns.label is None:
        return [text_line(row_text(cells, columns), prefix) for _, cells in rows]
    lines = []
    for _, cells in rows:
        text, label = text_line(row_text(cells, columns), prefix), cells[columns.label]
        if isinstance(label, list):
            start = _line_start([cell_text(one) for one in label], prefix)
        else:
            # A row that stops before its text, such as a footer, holds no label either.
            start = (
                _cell_start(cell_text(label), prefix) if cells[columns.text[0]] is not None else ""
            )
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
