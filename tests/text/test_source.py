import bz2
import gzip
import io
import lzma
import os
import random
import subprocess
import sys
import zipfile

import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text.labels import display_label
from fasttext_engine.text.lists import lines_from
from fasttext_engine.text.readers import streams
from fasttext_engine.text.source import Source, read_blocks

LINES = b"__label__a good, great\tfilm\n\n__label__b caf\xe9 \0 bad\r\n"


@pytest.fixture
def read(tmp_path):
    def read(data, name="data.txt", **options):
        (tmp_path / name).write_bytes(data)
        return b"".join(read_blocks(tmp_path / name, **options))

    return read


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("name", ["data.txt", "data.csv", "data.tsv"])
def test_fasttext_format_passes_through_untouched(read, name, labelled):
    assert read(LINES, name, labelled=labelled) == LINES


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + LINES,
        gzip.compress(b"\xef\xbb\xbf" + LINES),
        gzip.compress(LINES[:9]) + gzip.compress(LINES[9:]),
        bz2.compress(LINES),
        lzma.compress(LINES),
    ],
    ids=["bom", "gzip", "joined gzips", "bzip2", "xz"],
)
def test_other_saves_give_the_same_lines(read, saved):
    assert read(saved) == LINES


def test_the_last_line_needs_no_newline(read):
    assert read(LINES + b"more") == LINES + b"more\n"


def test_cr_ends_lines_only_where_newlines_do_not(read):
    assert read(b"__label__a x\r__label__b y\r") == b"__label__a x\n__label__b y\n"
    assert read(b"__label__a x\ry\n") == b"__label__a x\ry\n"


@pytest.mark.parametrize("line", [b"__label__a x", b"plain words"])
@pytest.mark.parametrize("wait", [100, 1 << 24])
def test_cr_ends_lines_from_the_middle_of_a_file_on(read, monkeypatch, line, wait):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 64)
    monkeypatch.setattr(streams, "MAX_CR_WAIT_BYTES", wait)
    assert read((line + b"\n") * 1000 + (line + b"\r") * 1000) == (line + b"\n") * 2000


def test_a_label_after_cr_starts_a_line_and_any_other_cr_is_told(tmp_path):
    (tmp_path / "d").write_bytes(b"__label__a x\r__label__b y\r\n__label__a x\ry\n")
    reader = Source(tmp_path / "d").reader("labels")
    assert [text for records in reader for text in records.texts] == ["x", "y", "x\ry"]
    assert reader.notices[0].startswith(f"Line 3 of {tmp_path / 'd'} has a carriage return")


def test_text_is_not_judged_by_letters_that_an_archive_has(read):
    for start in (b"__label__es ", b""):
        line = start.ljust(256, b"a") + b"gustar mucho\n"
        assert read(line) == line


def test_a_name_that_says_gzip_does_not_make_it_so(read):
    assert read(LINES, "data.txt.gz") == LINES


@pytest.mark.parametrize(("name", "advice"), [("d.xls", ".xlsx or CSV"), ("d.tar.gz", "Unpack")])
def test_formats_that_are_not_read_say_what_to_do(read, name, advice):
    with pytest.raises(InputError, match=advice):
        read(b"anything", name)


def test_blocks_hold_whole_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 64)
    monkeypatch.setattr(streams, "HEAD_BYTES", 64)
    rng = random.Random(0)
    data = b"".join(b"w" * rng.choice([0, 5, 63, 64, 300]) + b"\n" for _ in range(200))
    (tmp_path / "f").write_bytes(data)
    blocks = list(read_blocks(tmp_path / "f", labelled=False))
    assert len(blocks) > 50 and all(block.endswith(b"\n") for block in blocks)
    assert b"".join(blocks) == data


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="line of more than 1 MB"):
        read(b"word " * 500_000)


def zipped(member):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, "{}")
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        *[("__label__a x\n".encode(f"utf-{bits}"), "--encoding") for bits in ("16", "16-be", "32")],
        ("a,b\n很好,好\n".encode("utf-16-le") * 9, "--encoding.* utf-16"),
        (zipped("[Content_Types].xml"), "--format"),
        (zipped("model.json"), "is a model"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "is a model"),
        (gzip.compress(b"\xba\x16\x4f\x2f\x0c\0\0\0"), "compressed model. Unpack"),
        (random.Random(0).randbytes(5000), "not UTF-8 text"),
        (gzip.compress(LINES)[:-9], "incomplete compressed"),
        (bz2.compress(LINES)[:-9], "incomplete compressed"),
        (lzma.compress(LINES)[:40] + b"x" * 90, "incomplete compressed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_text_is_named(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


@pytest.mark.parametrize(
    ("first", "lines"),
    [(b"one, two\n", b"one, two\n"), (b"id,text\n1,one\n", b"one\n"), (b'{"text":"a"}\n', b"a\n")],
)
def test_a_pipe_gives_each_line_as_it_arrives(monkeypatch, first, lines):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # so that reading too far fails, and does not hang
    with open(reading) as stdin, open(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        blocks = read_blocks("-", labelled=False)
        pipe.write(first + first.splitlines()[-1][:3])
        assert next(blocks) == lines
        pipe.write(first.splitlines(keepends=True)[-1][3:])
        assert next(blocks) == lines


def test_gzip_on_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(LINES))))
    assert b"".join(read_blocks("-")) == LINES
    assert (Source("-").name, Source("-").size_hint()) == ("standard input", 0)


def test_lists_become_lines():
    texts = ["a\nb", "c __label__x d", b"caf\xe9", "e", "half \ud83d"]
    labels = ["New York", [1, 2.5, 1.0], "__label__z", None, float("nan")]
    assert b"".join(lines_from(texts, labels)).split(b"\n") == [
        "__label__New␣York a b".encode(),
        b"__label__1 __label__2.5 c  d",
        b"__label__z caf\xe9",
        b"e",
        "half \ufffd".encode(),
        b"",
    ]


@pytest.mark.parametrize("label", ["New York", "New_York", "a  b", "50%20", "很 好", "#1"])
def test_a_label_is_one_token_that_displays_as_typed(label):
    token, word = next(lines_from(["word"], [label], "@@")).decode().split()
    assert (display_label(token, "@@"), word) == (label, "word")


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [("abc", None, "not one str"), (["a"], [1, 2], "1 texts but 2"), ([None], [1], "index 0")],
)
def test_bad_lists_are_refused(texts, labels, cause):
    with pytest.raises(InputError, match=cause):
        list(lines_from(texts, labels))


def test_reading_needs_no_heavy_import():
    code = "import sys, fasttext_engine.text.sniffing; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
