"""A data file that is open."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fasttext_engine.api.data import CachedSource, Columns, Source
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.samples import sample_path

if TYPE_CHECKING:
    from fasttext_engine.text.corpus import Corpus

SAMPLES = {"labels": "train.txt", "pairs": "pairs.tsv"}


@dataclass(eq=False)
class Dataset(CachedSource):
    kind: str  # "labels", "text" or "pairs"
    prefix: str = PREFIX
    columns: Columns | None = None  # of a table

    @classmethod
    def sample(cls, kind: str) -> "Dataset":
        return cls(Source(sample_path(SAMPLES[kind])), kind)

    @property
    def name(self) -> str:
        return os.path.basename(self.source.name)

    def corpus(self, monitor: Monitor | None = None) -> "Corpus":
        """Slow the first time."""
        return self.read(self.prefix, self.kind == "labels", monitor)

    def column_flags(self) -> list[str]:
        """Return the flags that make a command read the same columns."""
        given = {"--text-column": self.source.text_column}
        given["--label-column"] = self.source.label_column
        return [word for flag, name in given.items() if name for word in (flag, name)]
