"""The one place where data files are opened. Whatever the file, it leaves as fastText's format."""

import codecs
import gzip
import io
import itertools
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.storage.kinds import MODEL
from fasttext_engine.text.encoding import encode_lines
from fasttext_engine.text.labels import PREFIX, starts_with_label
from fasttext_engine.text.readers.columns import Chooser, Columns
from fasttext_engine.text.readers.row_lines import row_lines
from fasttext_engine.text.readers.tables import SAMPLE_BYTES, TableLayout, find_table, sample_lines

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 30  # corpora for word vectors often come as one line of several hundred MB
GZIP = b"\x1f\x8b"
GZIP_RATIO = 3  # usual for text
NOT_TEXT = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff|(?:[^\0]\0\0\0){4}|(?:\0\0\0[^\0]){4}": (
        "is encoded as UTF-32. Save it as UTF-8"
    ),
    rb"\xff\xfe|\xfe\xff|(?:[^\0]\0){8}|(?:\0[^\0]){8}": "is encoded as UTF-16. Save it as UTF-8",
    MODEL.start: "is a model, not a data file",
    rb"PK\x03\x04": (
        "is a zip archive, such as a spreadsheet (.xlsx, .ods). Unpack it, or save the sheet as CSV"
    ),
    rb"\xd0\xcf\x11\xe0": "is an Excel or Word file. Save it as CSV",
    rb"PAR1\x15": "is a Parquet file. Save it as CSV or JSON Lines",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "is compressed, and not with gzip. Unpack it first",
    rb".{257}ustar[\0 ]": "is a tar archive. Unpack it first",
    rb"%PDF-\d": "is a PDF, not a text file",
}
CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
QUOTED = re.compile(rb'"[^"]*"')
LONE_CR = re.compile(rb"\r[^\r\n]")


@dataclass(frozen=True)
class Source:
    """A data file, or "-" for standard input. A column is a name, or a number from 1."""

    path: PathLike
    text_column: str | None = None
    label_column: str | None = None
    # Told which columns were chosen. A pipe cannot be opened a second time to find that out.
    on_columns: Callable[[Columns], None] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, source: "Source | PathLike") -> "Source":
        return source if isinstance(source, Source) else cls(source)

    @property
    def is_stdin(self) -> bool:
        return os.fspath(self.path) == "-"

    @property
    def is_file(self) -> bool:
        """Whether it can be read more than once, unlike a pipe."""
        return not self.is_stdin and os.path.isfile(self.path)

    @property
    def name(self) -> str:
        return "standard input" if self.is_stdin else os.fspath(self.path)

    @property
    def wanted(self) -> tuple[str, ...]:
        """The columns that the user named."""
        given = [column for column in (self.text_column, self.label_column) if column is not None]
        return tuple(dict.fromkeys([*given, *",".join(given).split(",")])) if given else ()

    def chooser(self, table: TableLayout) -> Chooser:
        return Chooser(table, self.name, self.text_column, self.label_column)

    def choose(self, table: TableLayout, purpose: Callable[[Chooser], Columns]) -> Columns:
        columns = purpose(self.chooser(table))
        if self.on_columns is not None:
            self.on_columns(columns)
        return columns

    def require_file(self) -> None:
        if not self.is_stdin and stat.S_ISDIR(os.stat(self.path).st_mode):
            raise InputError(f"{self.name} is a folder, not a file.")
        if not self.is_file:
            raise InputError(f"{self.name} can be read only once. Save it as a file first.")

    def size_hint(self) -> int:
        """Return roughly how many bytes of text there are, or 0 if that is unknown."""
        if not self.is_file:
            return 0
        with open(self.path, "rb") as file:
            return os.path.getsize(self.path) * (GZIP_RATIO if file.read(2) == GZIP else 1)


def read_blocks(
    source: Source | PathLike, *, prefix: str = PREFIX, labelled: bool = True
) -> Iterator[bytes]:
    """Yield the data in fastText's format, in blocks of whole lines.

    A table gives a line for each row. Unless `labelled`, that line is only its text.
    """
    source = Source.of(source)
    table, blocks = open_table(source, prefix=prefix, labelled=labelled)
    if table is None:
        yield from blocks
        return
    columns = source.choose(table, Chooser.labelled if labelled else Chooser.text_only)
    for rows in table.rows(blocks, source.name):
        if lines := row_lines(rows, columns, prefix):
            yield encode_lines(lines)


def open_table(
    source: Source, *, prefix: str = PREFIX, labelled: bool = True
) -> tuple[TableLayout | None, Iterator[bytes]]:
    """Return the layout, or None if the file is no table, and all of the file's blocks."""
    blocks = raw_blocks(source)
    head = next(blocks, b"")
    if starts_with_label(head[:4096].decode(errors="replace").lstrip(), prefix):
        return None, _after(head, blocks)
    # Work on labelled data gives no answer for each line, so it can wait for more of a pipe.
    while labelled and len(head) < SAMPLE_BYTES and (block := next(blocks, b"")):
        head += block
    table = find_table(sample_lines(head), source.name, source.wanted, prefix, labelled)
    return table, _after(head, blocks)


def _after(head: bytes, blocks: Iterator[bytes]) -> Iterator[bytes]:
    return itertools.chain(iter([head] if head else []), blocks)


def is_model(source: Source) -> bool:
    """Whether the file is a model. It must be one that can be read again afterwards."""
    source.require_file()
    # A damaged model is still a model: its loader says best what is wrong with it.
    return source.name.lower().endswith((".bin", ".ftz", ".ftx")) or MODEL.matches(source.path)


def raw_blocks(source: Source) -> Generator[bytes, None, None]:
    """Yield the file's own lines in blocks, each ending in a newline."""
    pending: list[bytes] = []  # the start of a line that has not ended yet
    size = 0
    for chunk in _text_chunks(source):
        cut = chunk.rfind(b"\n") + 1
        if cut:
            yield b"".join([*pending, memoryview(chunk)[:cut]])
            pending, size = [], 0
        if cut < len(chunk):
            pending.append(chunk[cut:])
            size += len(chunk) - cut
        if size > MAX_LINE_BYTES:
            raise InputError(
                f"{source.name} has a line of more than {MAX_LINE_BYTES >> 20:,} MB. "
                "Split it into shorter lines."
            )
    if pending:
        yield b"".join([*pending, b"\n"])


def _text_chunks(source: Source) -> Iterator[bytes]:
    """Check that the file is text, drop its BOM, and turn CR line ends into newlines."""
    chunks = _chunks(source)
    head = b""
    for chunk in chunks:
        head += chunk
        if b"\n" in chunk or len(head) >= BLOCK_BYTES:
            break
    _refuse_binary(head[:4096], source.name)
    text = itertools.chain([head.removeprefix(codecs.BOM_UTF8)], chunks)
    return (chunk.replace(b"\r", b"\n") for chunk in text) if _ends_lines_in_cr(head) else text


def _ends_lines_in_cr(head: bytes) -> bool:
    """To fastText a stray CR is a space, so it ends lines only where newlines hardly do."""
    if b"\r" not in head:
        return False
    outside = QUOTED.sub(b'""', head)  # Excel for the Mac puts newlines inside its cells
    return any(len(LONE_CR.findall(text)) > 5 * text.count(b"\n") for text in (head, outside))


def _refuse_binary(start: bytes, name: str) -> None:
    for signature, complaint in NOT_TEXT.items():
        if re.match(signature, start, re.S):
            raise InputError(f"{name} {complaint}.")
    if len(CONTROL_BYTE.findall(start)) > 8 + len(start) // 30:
        raise InputError(f"{name} is a binary file, or text in an encoding other than UTF-8.")


def _chunks(source: Source) -> Iterator[bytes]:
    """Yield the bytes, unzipped. From a pipe they come as they arrive."""
    with ExitStack() as stack:
        file: Any = sys.stdin.buffer if source.is_stdin else None
        file = file or stack.enter_context(open(source.path, "rb"))
        if not hasattr(file, "peek"):
            file = io.BufferedReader(file)
        read = file.read if source.is_file else file.read1
        if file.peek(2)[:2] in (GZIP, GZIP[:1]):
            read = stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb")).read
        try:
            while chunk := read(BLOCK_BYTES):
                yield chunk
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{source.name} is a damaged or incomplete gzip file.") from error
