import argparse
import csv
import gzip
import io
import json
import pickle
import random

import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text import source as source_module
from fasttext_engine.text.readers.columns import ColumnsUnclear
from fasttext_engine.text.readers.tables import TableLayout
from fasttext_engine.text.source import Source, read_blocks
from fasttext_explorer.cli.data_flags import add_column_flags, source_from
from fasttext_explorer.cli.main import main

TEXTS = ["my card, please", 'he said "no"; twice', "two\nlines here", "很好 看 the film", "a | b c"]
ROWS = [(f"{TEXTS[n % 5]} {n}", ["New York", "New Delhi", "other"][n % 3]) for n in range(30)]
WANTED = [[f"__label__{label.replace(' ', '␣')}", *text.split()] for text, label in ROWS]


def table(rows=ROWS, header=("text", "label"), **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(
        [header, *rows] if header else rows
    )
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", labelled=True, **columns):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        data = b"".join(read_blocks(Source(path, **columns), labelled=labelled))
        return [line.split() for line in data.decode(errors="replace").split("\n")[:-1]]

    return read


SAVES = {
    "commas": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "bars": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "bom": "\ufeff" + table(),
    "crlf": table(lineterminator="\r\n"),
    "cr": table(lineterminator="\r\n").replace("\r\n", "\n").replace("\n", "\r"),
    "cr, with newlines in cells": table(lineterminator="\r\n").replace("\r\n", "\r"),
    "numbered": table([(n, *row) for n, row in enumerate(ROWS)], ("#", "text", "Ort")),
    "header case": table(header=(" TEXT", "Label ")),
    "empty rows": "\n" + table([*ROWS[:3], (), ("", ""), *ROWS[3:], ("", ""), ()]),
    "title": "Tickets\n\n" + table(),
    "title with a comma": "Tickets, March\n,\n" + table(),
    "padded title": "Review;\n" + table(delimiter=";"),
    "excel's hint": "sep=;\n" + table(delimiter=";"),
    "joined files": table(ROWS[:9]) + "\ufeff" + table(ROWS[9:]),
    "swapped": table([row[::-1] for row in ROWS], ("category", "utterance")),
    "index": table([(n, *row) for n, row in enumerate(ROWS)], ("", "text", "label")),
    "empty columns": table([(*row, "", "") for row in ROWS], ("text", "label", "", "")),
    "other names": table(header=("Nachricht", "Ort")),
    "other names, title": "Anfragen\n" + table(header=("Nachricht", "Ort"), delimiter=";"),
    "no header": table(header=None),
    "no header, ids": table([(f"t-{n}", *row[::-1]) for n, row in enumerate(ROWS)], None),
    "json lines": "".join(json.dumps({"label": y, "n": x[-2:], "text": x}) + "\n" for x, y in ROWS),
    "gzip": gzip.compress(table().encode()),
}


@pytest.mark.parametrize("name", ["data.csv", "data"])
@pytest.mark.parametrize("save", SAVES)
def test_every_save_gives_the_same_lines(read, save, name):
    assert read(SAVES[save], name) == WANTED


@pytest.mark.parametrize("save", sorted(SAVES.keys() - {"empty rows"}))
def test_without_labels_each_row_gives_its_text(read, save):
    assert read(SAVES[save], labelled=False) == [line[1:] for line in WANTED]


def test_an_empty_text_keeps_its_place(read):
    assert read("id,text\n1,a\n2,\n\n3,c\n", labelled=False) == [["a"], [], ["c"]]
    assert read('text\na, b\n""\n"c\nd"\n', labelled=False) == [["a,", "b"], [], ["c", "d"]]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_any_cells_survive_any_block_size(read, monkeypatch, delimiter):
    rng = random.Random(0)
    signs = ["a", "b", " ", '"', ",", ";", "\n", "\r\n", "é", "\x85"]
    rows = [("w" + "".join(rng.choices(signs, k=12)), rng.choice("xy")) for _ in range(300)]
    monkeypatch.setattr(source_module, "BLOCK_BYTES", 37)
    monkeypatch.setattr(source_module, "SAMPLE_BYTES", 300)
    wanted = [[f"__label__{label}", *text.split()] for text, label in rows]
    assert read(table(rows, delimiter=delimiter)) == wanted


@pytest.mark.parametrize("stray", [['"open', 'shut"'], ['"open', "none"], ['"Hi" he said', '"x']])
def test_stray_quotes_in_unquoted_tabs_swallow_no_rows(read, stray):
    texts = [stray[0], "plain", stray[1], "last"]
    lines = read("label\ttext\n" + "".join(f"a\t{text}\n" for text in texts), "data.tsv")
    assert lines == [["__label__a", *text.split()] for text in texts]


@pytest.mark.parametrize("before", ["", "\n", "a note\n"])
def test_a_cell_of_two_lines_between_tabs_does_not_depend_on_the_row_before(read, before):
    rows = "".join(f'{before}{n}\t"one {n}\ntwo"\ta\n' for n in range(3))
    plain = "".join(f"{n}\tplain text\tb\n" for n in range(3, 30))
    lines = read(f"id\ttext\tlabel\n{rows}{plain}", "data.tsv")
    assert lines[:3] == [["__label__a", "one", str(n), "two"] for n in range(3)]
    assert lines[3:] == [["__label__b", "plain", "text"]] * 27


def test_stray_quotes_in_two_columns_swallow_no_row_at_the_start_of_a_block():
    blocks = [b"a\tb\tc\n", b'a\tb\t"open\nshut"\tb\tc\n']
    rows = [
        cells for some in TableLayout("\t", ("1", "2", "3")).rows(blocks, "d") for _, cells in some
    ]
    assert rows == [["a", "b", "c"], ["a", "b", '"open'], ['shut"', "b", "c"]]


@pytest.mark.parametrize(
    "prose",
    [
        "Hello, world\nGoodbye, moon\n" * 20,
        "text, call or write\nmessage, please\n" * 20,
        "text, label\nname, rank\n",
        "well,then\nso,now\n" * 20,
        "Chapter 1\tThe start\nChapter 2\tThe end\n" * 20,
        "text\tme later\ncall\tme now\n",
        "text\nme\n\nlater\n",
        "some words\nand more\nquestion,answer\n",
        '{"a": 1} is an object\n"so is {}\n',
    ],
)
def test_prose_is_never_a_table(read, prose):
    assert read(prose, "data.txt", labelled=False) == [line.split() for line in prose.splitlines()]


def test_quotes_that_never_close_are_read_once(read, monkeypatch):
    readers, reader = [], csv.reader
    monkeypatch.setattr(
        csv, "reader", lambda *a, **k: readers.append(reader(*a, **k)) or readers[-1]
    )
    assert len(read("text,label\n" + 'a","b\n' * 1000)) == 1000
    assert sum(reader.line_num for reader in readers) < 20_000


def test_a_label_with_a_columns_name_is_no_header(read):
    lines = read(
        "question\twhy\nremark\tfine day\nquestion\twho is it\nremark\tso it is\n", "d.tsv"
    )
    assert [line[0] for line in lines] == ["__label__question", "__label__remark"] * 2


def test_several_labels_and_prefixed_labels(read):
    rows = [("a", "['x', 'y z']"), ("b", "__label__x __label__y"), ("c __label__q", "[x]")]
    assert read(table(rows)) == [
        ["__label__x", "__label__y␣z", "a"],
        ["__label__x", "__label__y", "b"],
        ["__label__[x]", "c"],
    ]
    records = '{"text":"a","label":[1.50,true]}\n{"text":["b","c"],"label":null}\n'
    assert read(records, "d.jsonl") == [["__label__1.50", "__label__true", "a"], ["b", "c"]]
    assert read("__label__x,good film\n__label__x,bad film\n")[0] == ["__label__x", "good", "film"]


WIDE = table([(x, x.upper(), y, y[-1]) for x, y in ROWS], ("Subject", "Notes", "City", "Team"))


def test_unclear_columns_carry_the_choices(read):
    with pytest.raises(ColumnsUnclear, match='--text-column with one of: "Subject", "Notes"'):
        read(WIDE)
    with pytest.raises(ColumnsUnclear, match="--label-column") as unclear:
        read(WIDE, text_column="subject")
    copy = pickle.loads(pickle.dumps(unclear.value))
    assert (copy.role, copy.choices) == ("label", ("City", "Team"))


def test_columns_by_name_or_number(read):
    assert read(WIDE, text_column="SUBJECT", label_column="3") == WANTED
    joined = read(WIDE, text_column="Subject,Team", label_column="city")
    assert joined[0] == [*WANTED[0], "k"]
    assert read("__label__a b\n", text_column="Subject") == [["__label__a", "b"]]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (table(), {"text_column": "txt"}, 'no column "txt". It has: "text", "label"'),
        (table(), {"text_column": "1", "label_column": "text"}, "same column"),
        ("just words\n", {"text_column": "text"}, "not a table"),
        ("text\nfine\n", {}, "only one column"),
        ("text,label\nfine,a\noh, dear,b\n", {}, "Line 3 of .* has 3 columns, not 2"),
        ("text,label\nfine,a\ncafé,b\n".encode("cp1252"), {}, "Line 3 of .* is not UTF-8"),
        ('{"text":"a","label":1}\n{"text":\n', {"name": "d.jsonl"}, "Line 2 of .* JSON object"),
        ('[{"text":"a","label":1}]', {"name": "d.json"}, "not JSON Lines"),
    ],
)
def test_faults_are_named(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **options)


def test_commands_note_the_columns_once(tmp_path, capsys):
    (tmp_path / "d.csv").write_text(table(), encoding="utf-8")
    parser = argparse.ArgumentParser()
    add_column_flags(parser)
    source = source_from(parser.parse_args(["--label-column", "2"]), str(tmp_path / "d.csv"))
    assert list(read_blocks(source)) == list(read_blocks(source))
    told = capsys.readouterr().err
    assert told == f'{source.name}: text from column "text", labels from column "label"\n'


def test_damaged_tables_give_lines_or_a_message(read):
    rng = random.Random(0)
    saves = [save.encode() for save in SAVES.values() if isinstance(save, str)]
    outcomes = set()
    for _ in range(400):
        data = bytearray(rng.choice(saves)[: rng.randrange(1, 400)])
        for _ in range(rng.randrange(4)):
            data[rng.randrange(len(data))] = rng.choice(b'",;\t\n\r{}[\0\xff ')
        try:
            read(bytes(data), rng.choice(["d.csv", "d.jsonl", "d"]), labelled=rng.random() < 0.5)
            outcomes.add("lines")
        except InputError as error:
            assert "\n" not in str(error)
            outcomes.add("message")
    assert outcomes == {"lines", "message"}


def test_labels_with_spaces_stay_distinct_in_stock_fasttext(tmp_path):
    fasttext = pytest.importorskip("fasttext")
    rows = [("big apple bagel", "New York"), ("red fort chai", "New Delhi")] * 20
    (tmp_path / "d.csv").write_text(table(rows), encoding="utf-8")
    assert main(["train", str(tmp_path / "d.csv"), "-output", str(tmp_path / "m")]) == 0
    labels, _ = fasttext.load_model(str(tmp_path / "m.bin")).predict(["bagel", "chai"])
    assert labels == [["__label__New␣York"], ["__label__New␣Delhi"]]


ODD_HEADERS = [
    ("No.", "Quote", "Topic"),
    ("#", "Wortlaut", "Ort"),
    ("2024", "What would you like to tell us about your order?", "Where are you?"),
    ("", "0", "1"),
]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("header", ODD_HEADERS)
def test_a_header_that_is_unlike_names_is_still_no_row(read, header, delimiter):
    content, more = (
        table([(n, *row) for n, row in enumerate(ROWS, first)], header, delimiter=delimiter)
        for first in (1, 100)
    )
    assert read(content) == WANTED and read(content + more) == WANTED * 2
    assert read(content, labelled=False) == [line[1:] for line in WANTED]


def test_a_few_numbered_rows_show_which_is_the_header(read):
    assert read("No.,Quote\n1,Be brief.\n2,Why?\n", labelled=False) == [["Be", "brief."], ["Why?"]]
    assert len(read("1,Be brief.\n2,Why?\n3,So there.\n", labelled=False)) == 3


def test_a_first_row_of_data_is_kept(read):
    rare = [(f"Is it label {n}?", f"kind {n % 200}") for n in range(260)]
    for rows in ([("Only 1.", "kind 999"), *rare], [("No digit.", "other"), *ROWS[:9]]):
        assert len(read(table(rows, None), text_column="1", label_column="2")) == len(rows)


def test_a_whole_number_is_one_label_however_it_was_saved(read):
    cells = ["4", "4.0", "4.00", "-1.0", "4.5", "1.10", "v1.0", "__label__4.0"]
    names = ["4", "4", "4", "-1", "4.5", "1.10", "v1.0", "4.0"]
    assert read(table([("a", cell) for cell in cells])) == [[f"__label__{n}", "a"] for n in names]
    assert read('{"text":"a","label":4.0}\n', "d.jsonl") == [["__label__4", "a"]]
