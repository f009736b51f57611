"""Where data is and how to read it. Whatever it is, it can be had as fastText's format."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.storage.kinds import MODEL, MODEL_SUFFIXES
from fasttext_engine.storage.urls import is_url
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.readers.folders import DataFile, files_in, files_of_class
from fasttext_engine.text.readers.frames import FRAME_NAME, FrameTable, is_frame
from fasttext_engine.text.readers.options import Purpose, ReadOptions, size_of_text
from fasttext_engine.text.readers.reader import Reader
from fasttext_engine.text.readers.records import CellRecords, Records
from fasttext_engine.text.readers.streams import STDIN, name_of


@dataclass(frozen=True)
class Source(ReadOptions):
    """A file, a folder or "-" for standard input, with any others that are read along with it."""

    path: PathLike | None = None
    more_paths: tuple[PathLike, ...] = ()
    classes: tuple[tuple[str, PathLike], ...] = ()  # a label, and a path all of which has it
    frame: Any = field(default=None, compare=False, repr=False)  # pandas', in place of paths
    # Told how each file is read, as soon as that is decided, and then what was skipped.
    on_note: Callable[[str], None] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, data: Any) -> "Source":
        """Return the source for a path or a DataFrame."""
        if isinstance(data, Source):
            return data
        return cls(frame=data) if is_frame(data) else cls(data)

    @property
    def paths(self) -> list[str]:
        """Every path that was given, those of the classes too."""
        paths = [self.path, *self.more_paths, *(path for _, path in self.classes)]
        return [os.fsdecode(path) for path in paths if path is not None]

    @property
    def name(self) -> str:
        if self.frame is not None:
            return FRAME_NAME
        first, *others = self.paths
        return f"{name_of(first)} and {len(others):,} more" if others else name_of(first)

    @property
    def is_file(self) -> bool:
        """Whether it is one file, which can be read more than once, unlike a pipe."""
        return len(self.paths) == 1 and self.paths[0] != STDIN and os.path.isfile(self.paths[0])

    def files(self) -> list[DataFile]:
        plain = self.paths[: len(self.paths) - len(self.classes)]
        files = [file for path in plain for file in files_in(path)]
        for label, path in self.classes:
            files += files_of_class(label, os.fsdecode(path))
        return files

    def require_rereadable(self) -> None:
        for path in self.paths:
            mode = 0 if path == STDIN else _status(path).st_mode
            if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                raise InputError(f"{name_of(path)} can be read only once. Save it as a file first.")

    def require_file(self) -> None:
        self.require_rereadable()
        if not self.is_file:
            raise InputError(f"{self.name} is a folder, not a file.")

    def size_hint(self) -> int:
        """Return roughly how many bytes of text there are, or 0 if that is unknown."""
        return sum(
            size_of_text(file.path, os.path.getsize(file.path))
            for file in self.files()
            if os.path.isfile(file.path)
        )

    def reader(self, purpose: Purpose, prefix: str = PREFIX) -> Reader:
        if self.frame is not None:
            return Reader([FrameTable(self.frame)], self, purpose, prefix, self.on_note)
        files = self.files()
        for file in files:
            if file.path != STDIN:
                _status(file.path)  # so that a mistyped name is told before a long read
        return Reader(files, self, purpose, prefix, self.on_note)


def _status(path: str) -> os.stat_result:
    if is_url(path):
        raise InputError(
            f"{path} is a URL, which only `score` and `filter` read. Download it first."
        )
    return os.stat(path)


def read_blocks(
    source: Source | PathLike, *, prefix: str = PREFIX, labelled: bool = True
) -> Iterator[bytes]:
    """Yield the data in fastText's format, in blocks of whole lines.

    Unless `labelled`, each row of a table gives one line, which is only its text.
    """
    for records in Source.of(source).reader("labels" if labelled else "text", prefix):
        if block := examples_block(records) if labelled else records.block():
            yield block


def examples_block(records: Records) -> bytes:
    """Return the lines to learn from or to score, which leave out a table's rows with no text."""
    return records.block(with_empty=False) if isinstance(records, CellRecords) else records.block()


def is_model(source: Source) -> bool:
    """Whether the source is a model. It must be one that can be read again afterwards."""
    source.require_rereadable()
    # A damaged model is still a model: its loader says best what is wrong with it.
    is_named = source.name.lower().endswith(MODEL_SUFFIXES)
    return source.is_file and (is_named or MODEL.matches(source.paths[0]))
