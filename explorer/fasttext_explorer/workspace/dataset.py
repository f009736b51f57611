"""A data file that is open. It is read once, however many runs learn from it."""

import os
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.readers.columns import Columns
from fasttext_engine.text.source import Source
from fasttext_explorer.samples import sample_path

if TYPE_CHECKING:
    from fasttext_engine.text.corpus import Corpus

SAMPLES = {"labels": "train.txt", "pairs": "pairs.tsv"}


@dataclass(eq=False)
class Dataset:
    source: Source
    kind: str  # "labels", "text" or "pairs"
    prefix: str = PREFIX
    columns: Columns | None = None  # of a table
    _corpus: "Corpus | None" = None
    _reading: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def sample(cls, kind: str) -> "Dataset":
        return cls(Source(sample_path(SAMPLES[kind])), kind)

    @property
    def name(self) -> str:
        return os.path.basename(self.source.name)

    def corpus(self, monitor: Monitor | None = None) -> "Corpus":
        """Slow the first time."""
        from fasttext_engine.text.reading import read_corpus

        with self._reading:
            if self._corpus is None:
                self._corpus = read_corpus(
                    self.source, prefix=self.prefix, labelled=self.kind == "labels", monitor=monitor
                )
            return self._corpus

    def column_flags(self) -> list[str]:
        """Return the flags that make a command read the same columns."""
        given = {"--text-column": self.source.text_column}
        given["--label-column"] = self.source.label_column
        return [word for flag, name in given.items() if name for word in (flag, name)]
