import csv
import functools
import gzip
import json
import pickle
import random
import time

import pytest

from csv_data import ROWS, WANTED, read_saved, table
from fasttext_engine.errors import InputError
from fasttext_engine.text.readers import streams
from fasttext_engine.text.readers.options import NeedsOption


@pytest.fixture
def read(tmp_path):
    return functools.partial(read_saved, tmp_path)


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
    "excel's hint, no header": "sep=;\n" + table(header=None, delimiter=";"),
    "export details": "Source,Help desk\nExported,2024-05-01\n" + table(),
    "spaces after commas": "text,label\n"
    + "".join('"{}", "{}"\n'.format(x.replace('"', '""'), y) for x, y in ROWS),
    "spark": "text,label\n"
    + "".join('"{}",{}\n'.format(x.replace('"', '\\"'), y) for x, y in ROWS),
    "single quotes": table(delimiter=";", quotechar="'"),
    "cr from the middle": table(ROWS[:9]) + table(ROWS[9:], None).replace("\n", "\r"),
    "pandas' own names": table(header=("0", "1")),
    "json array": json.dumps([{"label": y, "text": x} for x, y in ROWS], indent=2),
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
    monkeypatch.setattr(streams, "BLOCK_BYTES", 37)
    monkeypatch.setattr(streams, "HEAD_BYTES", 300)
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


STRAY = 'id,text,label\n1,"where is it,late\n2,wrong bill,bill\n3,a monitor 27",bill\n4,hi,bill\n'


def test_stray_quotes_that_pair_up_swallow_no_rows(read):
    assert len(read(STRAY, labelled=False)) == 4
    assert len(read(STRAY, labelled=False, quote_char='"')) == 2


def test_stray_quotes_in_a_file_that_quotes_are_named(read):
    rows = [f'{n},"fine, thanks",{"ab"[n % 2]}\n' for n in range(20)]
    rows += [f"{n},plain,{'ab'[n % 2]}\n" for n in range(20, 4000)]
    rows[1000], rows[2800] = '1000,"open,a\n', '2800,shut",b\n'
    content = "id,text,label\n" + "".join(rows)
    with pytest.raises(InputError, match=r"Line 1,002 of .* opens a quote .* --quote-char none"):
        read(content)
    assert len(read(content, skip_bad_rows=True)) == 3999
    assert len(read(content, skip_bad_rows=True, labelled=False)) == 4000


def test_letters_with_a_comma_on_each_line_are_one_row_each(read):
    rows = [(f"Dear Ann,\nit is late, again\nsince 1,{n:03}\nBob", n % 2) for n in range(40)]
    assert len(read(table(rows))) == 40


@pytest.mark.parametrize("line", ["word\n", "some words,b\n"])
def test_a_cell_past_the_limit_is_refused(read, line):
    cell = line * (17_000_000 // len(line))
    with pytest.raises(InputError, match=r"Line 3 of .* not closed within 16 million"):
        read(f'text,label\nfine,a\n"{cell}",b\n')


def test_a_long_cell_is_read_and_the_limit_of_the_process_stays(read):
    before = csv.field_size_limit()
    assert len(read(table([("word " * 100_000, "a"), *ROWS]))[0]) == 100_001
    assert csv.field_size_limit() == before < 500_000


@pytest.mark.parametrize(
    ("late", "words"), [('"Hi" he said', ['"Hi"', "he", "said"]), ('"a ""b"""', ["a", '"b"'])]
)
def test_the_first_quote_decides_the_quoting_however_late_it_comes(read, late, words):
    content = "label\ttext\n" + "a\tsome plain words\n" * 80_000 + f"b\t{late}\n"
    assert read(content, "data.tsv")[-1] == ["__label__b", *words]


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


def test_quotes_that_never_close_take_linear_time(read):
    began = time.process_time()
    content = "text,label\n" + 'a","b\n' * 30_000
    assert len(read(content, labelled=False, quote_char='"', skip_bad_rows=True)) == 30_000
    assert time.process_time() - began < 5  # a minute if each line is read to the end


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
    assert read(records, "d.jsonl") == [["__label__1.50", "__label__True", "a"], ["b", "c"]]
    assert read("__label__x,good film\n__label__x,bad film\n")[0] == ["__label__x", "good", "film"]


WIDE = table([(x, x.upper(), y, y[-1]) for x, y in ROWS], ("Subject", "Notes", "City", "Team"))


def test_unclear_columns_carry_the_choices(read):
    with pytest.raises(NeedsOption, match='--text-column with one of: "Subject", "Notes"'):
        read(WIDE)
    with pytest.raises(NeedsOption, match="--label-column") as unclear:
        read(WIDE, text_column="subject")
    copy = pickle.loads(pickle.dumps(unclear.value))
    assert [remedy.changes["label_column"] for remedy in copy.remedies[:2]] == ["City", "Team"]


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
        ("just words\n", {"name": "d.txt", "text_column": "text"}, "not a table"),
        ("text\nfine\n", {}, "only one column"),
        (
            "text,label\nfine,a\noh, dear,b\n",
            {},
            "Line 3 of .* has 3 cells, not 2.* --skip-bad-rows",
        ),
        (
            "text,label\nfine,a\ncafé,b\n".encode("cp1252"),
            {},
            "Line 3 of .* is not UTF-8.* --encoding.* cp1252",
        ),
        ('{"text":"a","label":1}\n{"text":\n', {"name": "d.jsonl"}, "Line 2 of .* JSON object"),
        ('[{"text":"a","label":1},]', {"name": "d.json"}, "not valid JSON.* line 1"),
        ('{"text":{"0":"a"},\n"label":{"0":1}}', {"name": "d.json"}, 'orient="records"'),
        (table() + "some words;other\n", {}, "Line 38 of .* separated by semicolons"),
        (table() + "label,text\nother,words\n", {}, "Line 38 of .* header in another order"),
        (table(), {"encoding": "klingon"}, "no encoding klingon"),
        (table(), {"encoding": "ascii"}, "not in ascii: a byte after"),
        (table(), {"quote_char": "ab"}, "--quote-char must be"),
    ],
)
def test_faults_are_named(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **options)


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


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "gb18030"])
def test_other_encodings_are_read_when_named(read, encoding):
    with pytest.raises(NeedsOption, match="--encoding"):
        read(table().encode(encoding))
    assert read(table().encode(encoding), encoding=encoding) == WANTED
