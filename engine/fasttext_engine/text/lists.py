"""Python's lists of texts and labels as lines in fastText's format."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.text.encoding import encode_lines
from fasttext_engine.text.labels import PREFIX, as_text, label_tokens, text_line
from fasttext_engine.text.readers.streams import BLOCK_BYTES


def require_list(values: object, what: str) -> None:
    """Refuse what is no list, or would be read as the wrong one: a table gives its column names."""
    kind = type(values).__name__
    if isinstance(values, Mapping) or hasattr(type(values), "columns"):
        raise InputError(f"Expected a list of {what}, not a whole {kind}. Give one column of it.")
    is_iterable = isinstance(values, Iterable) or hasattr(values, "__getitem__")
    if isinstance(values, str | bytes) or not is_iterable:
        raise InputError(f"Expected a list of {what}, not one {kind}: {values!r:.40}.")


def _is_indicator_matrix(labels: Iterable[Any]) -> bool:
    """Whether the labels are one-hot rows, which would give nearly every text both 0 and 1."""
    widths = set()
    for row in labels:
        if isinstance(row, str | bytes) or not isinstance(row, Collection):
            return False
        if not all(str(cell) in ("0", "1", "0.0", "1.0", "False", "True") for cell in row):
            return False
        widths.add(len(row))
    return len(widths) == 1 and widths.pop() > 1


def lines_from(
    texts: Iterable[str | bytes], labels: Iterable[Any] | None = None, prefix: str = PREFIX
) -> Iterator[bytes]:
    """Yield blocks with one line for each text. A label is a string, a number or a list."""
    require_list(texts, "texts")
    if labels is not None:
        require_list(labels, "labels")
        texts, labels = (
            each if isinstance(each, Sized) else list(each) for each in (texts, labels)
        )
        if len(texts) != len(labels):
            raise InputError(f"There are {len(texts):,} texts but {len(labels):,} labels.")
        if _is_indicator_matrix(labels):
            raise InputError("The labels are rows of 0 and 1. Give each text's label names.")
    lines, size = [], 0
    for number, (text, label) in enumerate(
        zip(texts, itertools.repeat(None) if labels is None else labels, strict=False)
    ):
        if not isinstance(text, str | bytes):
            raise InputError(f"The text at index {number} is {text!r:.40}, not a string.")
        line = text_line(as_text(text), prefix)
        lines.append(line if label is None else " ".join([*label_tokens(label, prefix), line]))
        size += len(line) + 1
        if size >= BLOCK_BYTES:
            yield encode_lines(lines)
            lines, size = [], 0
    if lines:
        yield encode_lines(lines)
