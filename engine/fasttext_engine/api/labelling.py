"""Labelling data row by row."""

from pathlib import Path

from fasttext_engine.api.data import CachedSource, read
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.label_spellings import spelled_as
from fasttext_engine.workflows.labelling.session import Labelling


def open_labelling(
    data: CachedSource, prefix: str, journal: Path, monitor: Monitor | None = None
) -> Labelling:
    """Read the data, and take up the decisions that the `journal` file holds."""
    corpus = read(data, prefix, True, monitor, adjust=lambda corpus: spelled_as(corpus, prefix, ()))
    return Labelling(data.source, corpus, prefix, journal)
