import bz2
import gzip
import io
import os
import random
import subprocess
import sys
import zipfile

import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text import source as source_module
from fasttext_engine.text.labels import display_label
from fasttext_engine.text.lists import lines_from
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
        LINES[:-1],
        gzip.compress(b"\xef\xbb\xbf" + LINES),
        gzip.compress(LINES[:9]) + gzip.compress(LINES[9:]),
    ],
    ids=["bom", "unended", "gzip", "joined gzips"],
)
def test_other_saves_give_the_same_lines(read, saved):
    assert read(saved) == LINES


def test_cr_ends_lines_only_where_newlines_do_not(read):
    assert read(b"__label__a x\r__label__b y\r") == b"__label__a x\n__label__b y\n"
    assert read(b"__label__a x\ry\n") == b"__label__a x\ry\n"


def test_blocks_hold_whole_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(source_module, "BLOCK_BYTES", 64)
    rng = random.Random(0)
    data = b"".join(b"w" * rng.choice([0, 5, 63, 64, 300]) + b"\n" for _ in range(200))
    (tmp_path / "f").write_bytes(data)
    blocks = list(read_blocks(tmp_path / "f", labelled=False))
    assert len(blocks) > 50 and all(block.endswith(b"\n") for block in blocks)
    assert b"".join(blocks) == data


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(source_module, "MAX_LINE_BYTES", 1 << 20)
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
        *[("__label__a x\n".encode(f"utf-16{order}"), "UTF-16") for order in ("", "-le", "-be")],
        *[("__label__a x\n".encode(f"utf-32{order}"), "UTF-32") for order in ("", "-le", "-be")],
        ("a,b\n很好,好\n".encode("utf-16-le") * 9, "UTF-8"),
        (zipped("[Content_Types].xml"), "spreadsheet"),
        (zipped("model.json"), "is a model"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "is a model"),
        (bz2.compress(LINES), "not with gzip"),
        (random.Random(0).randbytes(5000), "binary"),
        (gzip.compress(LINES)[:-9], "incomplete gzip"),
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
