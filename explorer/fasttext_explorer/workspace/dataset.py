"""A data file that is open."""

import hashlib
import os
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from fasttext_engine.api.data import CachedSource, Source, read
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.labels import PREFIX
from fasttext_explorer import UNSAVED_FOLDER
from fasttext_explorer.flags import flags_of
from fasttext_explorer.samples import sample_path

if TYPE_CHECKING:
    from fasttext_engine.text.corpus import Corpus
    from fasttext_engine.workflows.labelling.session import Labelling

SAMPLES = {"labels": "train.txt", "pairs": "pairs.tsv"}


@dataclass(eq=False)
class Dataset(CachedSource):
    kind: str  # "labels", "text" or "pairs"
    prefix: str = PREFIX
    decision: str = ""  # how a table is read
    before_decisions: "Dataset | None" = None  # the original, if this has corrected labels
    labelling: "Labelling | None" = field(default=None, init=False)  # set by `open_labelling`
    _relabelled: "tuple[object, Dataset] | None" = field(default=None, init=False)
    _opening: threading.RLock = field(default_factory=threading.RLock, init=False)

    @classmethod
    def sample(cls, kind: str) -> "Dataset":
        return cls(Source(sample_path(SAMPLES[kind])), kind)

    @property
    def name(self) -> str:
        return os.path.basename(os.path.normpath(self.source.name))

    @property
    def has_unsaved_labels(self) -> bool:
        """Whether it has decisions that its file lacks."""
        return self.before_decisions is not None and self.before_decisions.source is self.source

    @property
    def title(self) -> str:
        return f"{self.name} relabelled" if self.has_unsaved_labels else self.name

    def corpus(self, monitor: Monitor | None = None) -> "Corpus":
        """Slow the first time."""
        return read(self, self.prefix, self.kind == "labels", monitor)

    @property
    def original(self) -> "Dataset":
        return self.before_decisions or self

    @property
    def journal(self) -> Path:
        """The file of its decisions: a hidden one beside it, unless that folder is read-only."""
        data = Path(os.path.realpath(self.source.paths[0]))
        if os.access(data.parent, os.W_OK):
            return data.with_name(f".{data.name}.decisions")
        mark = hashlib.sha256(bytes(data)).hexdigest()[:12]
        return Path.home() / UNSAVED_FOLDER / f"{data.name}-{mark}.decisions"

    def open_labelling(self, monitor: Monitor | None = None) -> "Labelling":
        """Slow the first time."""
        from fasttext_engine.api.labelling import open_labelling

        with self._opening:
            if self.labelling is None:
                self.labelling = open_labelling(self, self.prefix, self.journal, monitor)
            return self.labelling

    def as_saved(self) -> "Dataset":
        """Return the file that its labels were last saved as, or else itself."""
        if self.labelling is None or self.labelling.saved is None:
            return self
        return Dataset(self.labelling.saved[0], self.kind, self.prefix, before_decisions=self)

    def with_decisions(self, monitor: Monitor) -> "Dataset":
        """Slow. Return the data with every decision in it, whether or not they are saved."""
        data = self.original
        if data.kind != "labels" or not data.journal.exists():
            return data
        with data._opening:
            labelling = data.open_labelling(monitor)
            if not labelling.changes:
                return data
            state = labelling.changes, labelling.saved
            if data._relabelled is None or data._relabelled[0] != state:
                relabelled = data.as_saved()
                if not labelling.is_saved:
                    relabelled = replace(data, before_decisions=data)
                    relabelled.corpus_from(lambda _: labelling.relabelled(), lambda corpus: corpus)
                data._relabelled = state, relabelled
            return data._relabelled[1]

    @property
    def single_path(self) -> str | None:
        """Its name for a command that takes one path, or None if it has several."""
        return self.source.name if len(self.source.paths) == 1 else None

    def as_data_flag(self) -> list[str]:
        """Return the optional --data of `explain` and `subwords`, if that can name it."""
        return ["--data", self.single_path, *self.data_flags()] if self.single_path else []

    def path_words(self) -> list[str]:
        """Return the words that name this data to a command that trains."""
        if not self.source.classes:
            return self.source.paths
        return [
            word for label, path in self.source.classes for word in ("--class", label, str(path))
        ]

    def data_flags(self, *, labelled: bool = True) -> list[str]:
        """Return the flags that make a command read it in the same way."""
        given = self.source.given()
        return flags_of({name: given[name] for name in given if labelled or "label" not in name})
