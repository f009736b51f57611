"""The work on one file. A job is all that a worker is sent, here or on a cluster."""

import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fasttext_engine.errors import USER_ERRORS, InputError, describe
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.storage import urls
from fasttext_engine.text.readers.columns import Columns
from fasttext_engine.text.readers.options import OPTION_NAMES, ReadOptions, size_of_text
from fasttext_engine.text.readers.shards import Shard
from fasttext_engine.workflows.scoring_receipt import Receipt
from fasttext_engine.workflows.scoring_threads import Cores

Tick = Callable[[int], None]  # is given the bytes done since its last call, and may raise
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Options:
    """Everything besides the model and the input that decides what an output holds."""

    k: int = 1  # or -1 for every label
    threshold: float = 0.0
    text_column: str | None = None
    id_column: str | None = None
    # As in `ReadOptions`.
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    quote_char: str | None = None
    skip_bad_rows: bool = False
    labels: tuple[str, ...] = ()  # the only ones to give, if any

    def reading(self, model_columns: tuple[str, ...] = ()) -> ReadOptions:
        given = {name: getattr(self, name) for name in OPTION_NAMES if hasattr(self, name)}
        return ReadOptions(**given, model_columns=model_columns)


@dataclass(frozen=True, slots=True)
class Stamped:
    """A file as it was when the run began."""

    path: Path
    size: int
    modified: int
    changed: int  # copying tools restore the time above, and cannot restore this one

    @classmethod
    def of(cls, path: Path) -> "Stamped":
        return cls(path, *urls.stamp(path))

    @property
    def size_hint(self) -> int:
        """Roughly how many bytes of text it has."""
        return size_of_text(self.path.name, self.size)

    def check(self) -> None:
        now = Stamped.of(self.path)
        if (now.size, now.modified) != (self.size, self.modified):
            raise InputError(f"{self.path} changed during the run. Run it again.")


@dataclass(frozen=True)
class Job(ABC):
    model: Stamped
    input: Stamped
    output: Path
    options: Options

    @abstractmethod
    def run(self, shard: Shard, cores: Cores, tick: Tick) -> int:
        """Write the output, and return the number of rows read."""


@dataclass(frozen=True)
class OutputJob(Job):
    """A job whose output a later run may claim."""

    receipt: Receipt

    def require_receipt(self) -> None:
        if not self.receipt.is_in_place():
            raise InputError(f"A later run has taken over {self.output}.")

    def watch_receipt(self) -> None:
        """Give up early if the output was claimed, where it costs little to look."""
        if not urls.is_url(self.output):
            self.require_receipt()

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """Put the output in place only if no later run has claimed it."""
        with urls.whole_write(self.output) as file:
            yield file
            self.input.check()
            self.require_receipt()
        if not self.receipt.is_in_place():  # it was claimed between the check and the renaming
            self.output.unlink(missing_ok=True)
            self.require_receipt()


@dataclass(frozen=True, slots=True)
class ScoredFile:
    input: Path
    output: Path
    lines: int = 0
    columns: Columns | None = None  # if the input is a table
    kept: bool = False  # an earlier run had made the output
    error: str | None = None
    decision: str | None = None  # how a table was read
    notices: tuple[str, ...] = ()  # such as of rows that got no label, having no text


def predictor_for(model: Stamped, labels: tuple[str, ...] = ()) -> Predictor:
    """Load the model once in each process, however many threads ask. Limit it to any `labels`."""
    with _loading:
        predictor = _load(model)
    ids = [label for names in labels for label in predictor.model.find_labels(names)]
    return predictor.limited_to(ids) if ids else predictor


@functools.lru_cache(maxsize=2)
def _load(model: Stamped) -> Predictor:
    loaded = load_model(model.path)
    model.check()
    loaded.require_classifier()
    return Predictor(loaded).folded()  # always, so that every worker gives the same digits


def run_job(job: Job, cores: Cores, tick: Tick) -> ScoredFile:
    left = job.input.size_hint

    def tick_within_file(size: int) -> None:
        nonlocal left
        size = min(size, left)
        left -= size
        tick(size)

    try:
        with cores.one_more_file():
            model = predictor_for(job.model).model
            reading = job.options.reading(model.facts.text_columns)
            shard = Shard(str(job.input.path), reading, model.settings.label)
            lines = job.run(shard, cores, tick_within_file)
    except USER_ERRORS as error:
        return ScoredFile(job.input.path, job.output, error=describe(error))
    tick(left)
    return ScoredFile(
        input=job.input.path,
        output=job.output,
        lines=lines,
        columns=shard.columns,
        decision=shard.decision,
        notices=shard.notices(),
    )
