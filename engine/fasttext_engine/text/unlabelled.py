"""Telling a corpus to filter from data that has a classifier's labels, by its first file."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fasttext_engine.text.encoding import encode
from fasttext_engine.text.labels import display_label, spelling_key
from fasttext_engine.text.readers.detection import open_file
from fasttext_engine.text.readers.folders import walk
from fasttext_engine.text.readers.label_cells import cell_labels
from fasttext_engine.text.readers.options import NeedsOption, size_of_text
from fasttext_engine.text.readers.profiles import LABEL_NAMES, name_key
from fasttext_engine.text.readers.streams import Stream
from fasttext_engine.text.source import Source

SMALL_BYTES = 1 << 26  # of text
ROWS_LOOKED_AT = 200


def _files(source: Source) -> Iterator[str]:
    for path in source.paths:
        yield from walk(path) if os.path.isdir(path) else [path]


def is_small(source: Source) -> bool:
    """Whether it can be held in memory, and has no inner folders, which would be read as labels."""
    size, given = 0, set(map(os.path.normpath, source.paths))
    for file in map(os.path.normpath, _files(source)):
        size += size_of_text(file, os.path.getsize(file))
        if size > SMALL_BYTES or given.isdisjoint([file, os.path.dirname(file) or os.curdir]):
            return False
    return True


def require_texts(source: Source, prefix: str) -> None:
    """Read the first rows, so that any question about them is asked now."""
    for file in itertools.islice(_files(source), 1):
        next(iter(replace(source, path=file, more_paths=()).reader("text", prefix)), None)


def has_labels_for(source: Source, labels: Sequence[str], prefix: str) -> bool:
    """A corpus has fields such as "source" or "language", which only look like labels.

    So a column counts if it is called "label", or if the data is small and it has the model's.
    """

    def key(token: str) -> str:
        return spelling_key(display_label(token, prefix))

    known, first = set(map(key, labels)), next(_files(source), None)
    if source.label_column is not None or first is None:
        return True
    if first not in source.paths and key(os.path.basename(os.path.dirname(first))) in known:
        return True
    try:
        table = open_file(first, source, "labels", prefix)
    except NeedsOption:
        return True  # reading it will ask
    if isinstance(table, Stream):
        return encode(prefix) in table.head
    names = [name_key(name.rpartition(".")[2]) for name in table.names]
    if LABEL_NAMES[0].intersection(names):
        return True
    if (batch := next(table.batches(), None)) is None or not is_small(source):
        return batch is None
    rows = batch.rows[:ROWS_LOOKED_AT]
    cells = (cell for position in range(len(names)) for cell in table.column(rows, position))
    tokens = (
        token for cell in cells for token in cell_labels(cell, prefix, source.label_separator)
    )
    return not known.isdisjoint([*names, *map(key, tokens)])
