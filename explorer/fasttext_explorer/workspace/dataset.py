"""A data file that is open."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fasttext_engine.api.data import CachedSource, Source, read
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX
from fasttext_explorer.flags import flag_of
from fasttext_explorer.samples import sample_path

if TYPE_CHECKING:
    from fasttext_engine.text.corpus import Corpus

SAMPLES = {"labels": "train.txt", "pairs": "pairs.tsv"}


@dataclass(eq=False)
class Dataset(CachedSource):
    kind: str  # "labels", "text" or "pairs"
    prefix: str = PREFIX
    decision: str = ""  # how a table is read

    @classmethod
    def sample(cls, kind: str) -> "Dataset":
        return cls(Source(sample_path(SAMPLES[kind])), kind)

    @property
    def name(self) -> str:
        return os.path.basename(os.path.normpath(self.source.name))

    def corpus(self, monitor: Monitor | None = None) -> "Corpus":
        """Slow the first time."""
        return read(self, self.prefix, self.kind == "labels", monitor)

    def path_words(self) -> list[str]:
        """Return the words that name this data to a command that trains."""
        if not self.source.classes:
            return self.source.paths
        return [
            word for label, path in self.source.classes for word in ("--class", label, str(path))
        ]

    def data_flags(self) -> list[str]:
        """Return the flags that make a command read it in the same way."""
        words = []
        for name, value in self.source.given().items():
            if isinstance(value, bool):
                words.append(flag_of(name if value else f"no_{name}"))
            else:
                words += [flag_of(name), value]
        return words
