"""A file or standard input as blocks of whole lines, unpacked and in UTF-8."""

import codecs
import io
import itertools
import os
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from fasttext_engine.errors import InputError
from fasttext_engine.storage.urls import is_url, open_to_read
from fasttext_engine.text.readers.options import COMPRESSION_SUFFIX, wrong_encoding

STDIN = "-"
BOM = codecs.BOM_UTF8
BLOCK_BYTES = 1 << 20
ZSTD_JOB_BYTES = 1 << 22  # what one thread compresses at a time
HEAD_BYTES = 1 << 18  # what the format, the header and the columns are decided from
MAX_LINE_BYTES = 1 << 30  # corpora for word vectors often come as one line of several hundred MB
MAX_CR_WAIT_BYTES = 1 << 24  # with no newline in this much, carriage returns are the line ends
MAX_ROW_BYTES = 1 << 27  # of a table's line, or a document
PZSTD_START = b"P*M\x18"  # a skippable zstd frame, which xopen does not recognise
# The start of a file that is not compressed, and so need not wait for xopen's import.
PLAIN_START = re.compile(rb"(?!BZh|P\*M)[ -~]{3}")


def name_of(path: str) -> str:
    return "standard input" if path == STDIN else path


class Stream:
    """A file's blocks, of which the first can be looked at beforehand. A pipe is read only once."""

    def __init__(self, path: str, encoding: str | None, *, may_wait: bool = True) -> None:
        """Unless `may_wait`, the head of a pipe is what has arrived: someone awaits an answer."""
        self.name = name_of(path)
        self._rest = raw_blocks(path, encoding)
        self._first = [next(self._rest, b"")]
        self.is_all_head = False
        size = len(self._first[0])
        while (may_wait or _is_file(path)) and size < HEAD_BYTES and not self.is_all_head:
            self._first.append(block := next(self._rest, b""))
            size, self.is_all_head = size + len(block), not block
        self._first = [b"".join(self._first)]
        end = self._first[0].find(b"\n", HEAD_BYTES, 4 * HEAD_BYTES) + 1
        self.head = self._first[0][: end or 4 * HEAD_BYTES]

    def blocks(self) -> Iterator[bytes]:
        return filter(None, itertools.chain([self._first.pop()], self._rest))

    def first_lines(self) -> bytes:
        """Return at least two whole lines, if there are two, however long they are."""
        self._first[0] += next(self._rest, b"")
        return self._first[0]

    def whole(self, most: int, refusal: str) -> bytearray:
        """Return all the bytes, or refuse as soon as there are more than `most`."""
        data = bytearray()
        for block in self.blocks():
            if len(data) + len(block) > most:
                raise InputError(refusal)
            data += block
        return data

    def table_blocks(self) -> Iterator[bytes]:
        for block in self.blocks():
            if len(block) > MAX_ROW_BYTES:
                raise InputError(f"{self.name} has a row of more than {MAX_ROW_BYTES >> 20} MB.")
            yield block

    def texts(self) -> Iterator[tuple[str, bool]]:
        return map(table_text, self.table_blocks())


def table_text(block: bytes) -> tuple[str, bool]:
    """Return a table's block as text, and whether it was all UTF-8."""
    try:
        text, is_utf8 = block.decode(), True
    except UnicodeDecodeError:
        text, is_utf8 = block.decode(errors="surrogateescape"), False
    # Files that were joined end to end have a BOM each.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n"), is_utf8


def _is_file(path: str) -> bool:
    """Unlike a pipe, it has all its bytes ready."""
    return os.path.isfile(path) or is_url(path)


def split_lines(text: str) -> list[str]:
    """Split after LF, CRLF and CR. `str.splitlines` also splits at signs that a text may hold."""
    return io.StringIO(text, newline="").readlines()


def raw_blocks(path: str, encoding: str | None = None) -> Generator[bytes, None, None]:
    """Yield the file's own lines in blocks, each ending in a newline, without a BOM.

    To fastText a carriage return is a space, so it ends a line only where no newline follows.
    """
    name, chunks = name_of(path), _unpacked(path)
    if encoding is not None:
        chunks = _transcoded(chunks, encoding, name)
    pending: list[bytes] = []  # the start of a line that has not ended yet
    size, bom, has_cr_ends = 0, BOM, False
    for chunk in chunks:
        if size > MAX_CR_WAIT_BYTES and not has_cr_ends and b"\r" in chunk and b"\n" not in chunk:
            has_cr_ends, chunk, pending = True, b"".join([*pending, chunk]), []
        if has_cr_ends:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if cut := chunk.rfind(b"\n") + 1:
            block = b"".join([*pending, memoryview(chunk)[:cut]])
            yield block.removeprefix(bom) if bom else block
            pending, size, bom = [], 0, b""
        if cut < len(chunk):
            pending.append(chunk[cut:])
            size += len(chunk) - cut
        if size > MAX_LINE_BYTES:
            raise InputError(
                f"{name} has a line of more than {MAX_LINE_BYTES >> 20:,} MB. "
                "Split it into shorter lines."
            )
    if pending:
        if not pending[-1].endswith(b"\r"):
            pending.append(b"\n")
        yield b"".join(pending).removeprefix(bom).replace(b"\r", b"\n")


def _unpacked(path: str) -> Iterator[bytes]:
    """Yield the bytes. From a pipe they come as they arrive."""
    with ExitStack() as stack:
        stored: Any = sys.stdin.buffer if path == STDIN else stack.enter_context(open_to_read(path))
        if not hasattr(stored, "peek"):
            stored = io.BufferedReader(stored)
        elif path != STDIN:
            stored.raw.name = None  # so that xopen goes by the content, as downloads are misnamed
        file = stored
        if not PLAIN_START.match(start := stored.peek(4)):
            from xopen import xopen

            packing = "zst" if start.startswith(PZSTD_START) else None
            file = xopen(stored, "rb", threads=0, format=packing)
        is_arriving = file is stored and not _is_file(path)
        try:
            while chunk := (file.read1 if is_arriving else file.read)(BLOCK_BYTES):
                yield chunk
        except Exception as error:  # each of the four decompressors has errors of its own
            if file is stored or isinstance(error, InputError | MemoryError):
                raise
            raise InputError(
                f"{name_of(path)} is a damaged or incomplete compressed file ({error})."
            ) from error


def _transcoded(chunks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding):
            yield text.encode()
    except UnicodeError as error:
        cause = str(error)
        if isinstance(error, UnicodeDecodeError):
            before = error.object[max(error.start - 30, 0) : error.start].decode(encoding, "ignore")
            cause = f'a byte after "{" ".join(before.split())}" is not valid'
        raise wrong_encoding(f"{name} is not in {encoding}: {cause}.") from error


@contextmanager
def packed(file: BinaryIO, name: str, threads: int = 1) -> Iterator[BinaryIO]:
    """Compress what is written, if the name says so. The bytes do not depend on `threads`."""
    if (suffix := COMPRESSION_SUFFIX.search(name)) is None:
        yield file
        return
    if suffix[1].lower().startswith("zst"):
        packing = _zstd_writer(file, threads)
    else:
        from xopen import xopen

        packing = xopen(file, "wb", threads=0, format=suffix[1].lower())
    with packing:
        yield packing


def _zstd_writer(file: BinaryIO, threads: int) -> Any:
    """xopen has threads only through the `zstd` program, whose version would change the bytes."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    setting = zstd.CompressionParameter
    options: dict[int, int] = {setting.checksum_flag: 1}
    if most := setting.nb_workers.bounds()[1]:
        options |= {setting.nb_workers: min(threads, most), setting.job_size: ZSTD_JOB_BYTES}
    writer = zstd.ZstdFile(file, "wb", options=options)
    writer.write(b"")  # so that an empty file has a frame too
    return writer
