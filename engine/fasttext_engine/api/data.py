"""How every front end reads data. Importing this loads neither NumPy nor numba."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fasttext_engine.api.arguments import opening_files
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.readers.columns import Columns
from fasttext_engine.text.source import Source, raw_blocks

if TYPE_CHECKING:
    from fasttext_engine.text.corpus import Corpus

__all__ = ["Columns", "Source"]  # front ends name a file, and hear of its columns, with these


@dataclass(eq=False)
class CachedSource:
    """A data file that is read once, however many runs and questions use it."""

    source: Source
    _corpus: "Corpus | None" = field(default=None, init=False, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    def read(self, prefix: str, labelled: bool, monitor: Monitor | None) -> "Corpus":
        with self._lock:
            if self._corpus is None:
                self._corpus = read(self.source, prefix, labelled, monitor)
            return self._corpus


Data = PathLike | Source | CachedSource | tuple[Iterable[str], Iterable[Any]]


def with_columns(data: Any, text_column: str | None, label_column: str | None) -> Any:
    """Attach the columns to a path. Other kinds of data have their own, or none."""
    if isinstance(data, str | os.PathLike):
        return Source(data, text_column, label_column)
    return data


def read(data: Any, prefix: str, labelled: bool = True, monitor: Monitor | None = None) -> "Corpus":
    """Tokenise any kind of `Data`."""
    from fasttext_engine.text.lists import lines_from
    from fasttext_engine.text.reading import corpus_of, read_corpus

    if isinstance(data, CachedSource):
        return data.read(prefix, labelled, monitor)
    if isinstance(data, tuple | list) and len(data) == 2 and not isinstance(data[0], str):
        texts, labels = data
        return corpus_of(lines_from(texts, labels, prefix), "The list of texts")
    if not isinstance(data, str | bytes | os.PathLike | Source):
        kind = type(data).__name__
        raise InputError(f"Expected a file's path, or a pair of lists (texts, labels), not {kind}.")
    with opening_files():
        return read_corpus(data, prefix=prefix, labelled=labelled, monitor=monitor)  # type: ignore[arg-type]


def example_pairs(source: Source, most: int) -> tuple[tuple[str, str], ...]:
    """Return evenly spaced pairs of a source and its target."""
    from fasttext_engine.text.pairs import read_pairs

    pairs = read_pairs(source)
    return tuple(pairs[:: len(pairs) // most + 1])


def standard_input() -> Iterator[bytes]:
    """Yield blocks of whole lines as they arrive, without looking for a table in them."""
    return raw_blocks(Source("-"))
