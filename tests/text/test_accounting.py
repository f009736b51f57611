"""Every row is used, or is counted with its reason."""

import json

import pytest

from fasttext_engine.errors import InputError
from fasttext_engine.text.reading import read_corpus
from fasttext_engine.text.source import Source, read_blocks


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode(errors="surrogateescape"))
        return name

    return write


def lines(source):
    return b"".join(read_blocks(source)).decode().replace("__label__", "#").splitlines()


def test_each_reason_has_a_count_and_a_first_example(write):
    rows = [
        "text,label",
        "fine,a",
        ",a",
        "",
        "bare,",
        "oh, dear,b",
        "text,label",
        ",",
        "caf\udce9,a",
    ]
    path = write("d.csv", "\n".join([*rows, '"two\nlines",b', ""]))
    origin = read_corpus(Source(path, skip_bad_rows=True)).origin
    counts = origin.counts
    assert (counts.read, counts.used) == (8, 2)
    assert counts.skipped == {"repeated_header": 1, "malformed": 2, "no_text": 2, "no_label": 1}
    assert counts.examples == {
        "repeated_header": "line 7 of d.csv",
        "malformed": "line 6 of d.csv has 3 cells, not 2",
        "no_text": "line 3 of d.csv",
        "no_label": "line 5 of d.csv",
    }
    assert [origin.place(line).number for line in range(3)] == [2, 5, 10]


def test_lines_with_no_label_are_counted_and_blank_ones_are_no_rows(write):
    counts = read_corpus(write("d.txt", "__label__a x\n\nbare\n__label__b y\n")).origin.counts
    assert counts.summary() == "Read 3 rows and used 2. Skipped 1 with no label (line 3 of d.txt)."


def test_a_key_that_is_renamed_midway_is_counted(write):
    rows = [{"text" if n < 50 else "words": "late box", "label": "a"} for n in range(60)]
    path = write("d.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert read_corpus(path).origin.counts.skipped == {"no_text": 10}
    (records,) = Source(path).reader("text")
    assert (len(records), records.without_text) == (60, list(range(50, 60)))


@pytest.mark.parametrize(
    ("name", "start", "good", "bad"),
    [
        ("d.csv", "text,label\n", "fine,a\n", "one,too,many\n"),
        ("d.csv", "text,label\n", '"fine, yes",a\n', '"never closed,a\n'),
        ("d.csv", 'text,label\n"a, b",a\n', "fine,a\n", '"never closed,a\n'),
        ("d.jsonl", "\n", '{"text": "fine", "label": "a"}\n', '{"text": "cut\n'),
    ],
)
def test_one_bad_row_among_many_is_named_and_can_be_skipped(write, name, start, good, bad):
    path = write(name, start + good * 150_000 + bad + good * 1000)
    above = start.count("\n")
    with pytest.raises(InputError, match=f"Line {150_001 + above:,} of d.* --skip-bad-rows"):
        read_corpus(path)
    source = Source(path, skip_bad_rows=True)
    counts = read_corpus(source).origin.counts
    assert (counts.used, counts.skipped) == (150_999 + above, {"malformed": 1})
    answers = b"".join(read_blocks(source, labelled=False)).split(b"\n")[:-1]
    assert (len(answers), answers.index(b"")) == (counts.read, 149_999 + above)


def test_several_files_and_a_folder_of_files(write):
    write("d/10.jsonl", '{"label": "c", "text": "third"}\n')
    write("d/2.csv", "label;text\nb;second\n")
    write("d/1.txt", "__label__a first")
    for name in ("_SUCCESS", ".DS_Store", "README.md"):
        write(f"d/{name}", "not data")
    wanted = ["#a first", "#b second", "#c third"]
    assert lines("d") == lines(Source("d/1.txt", ("d/2.csv", "d/10.jsonl"))) == wanted
    assert str(read_corpus("d").origin.place(1)) == "line 2 of d/2.csv"


def test_later_files_are_read_from_the_same_text_column(write):
    write("a.csv", "subject,label\nlate box,a\n")
    write("b.csv", "text,subject,label\nsomething else,bad bill,b\n")
    assert lines(Source("a.csv", ("b.csv",))) == ["#a late box", "#b bad bill"]


def test_folders_named_after_their_labels(write):
    write("mail/late parcel/1.txt", "Dear Sir,\nwhere is it?\n")
    write("mail/late parcel/2.txt", "")
    write("mail/spam/3", "text,label\nbuy,now")
    assert lines("mail") == ["#late␣parcel Dear Sir, where is it?", "#spam text,label buy,now"]
    assert read_corpus("mail").origin.counts.examples == {"no_text": "mail/late parcel/2.txt"}
    assert [len(records) for records in Source("mail/late parcel").reader("text")] == [1, 1]


@pytest.mark.parametrize("other", ["d/loose.csv", "d/train/x.txt", "d/b/deeper/x.txt"])
def test_folders_that_may_not_be_labels_are_refused(write, other):
    write("d/a/x.txt", "words")
    write(other, "words")
    with pytest.raises(InputError, match="--class NAME FOLDER"):
        lines("d")


def test_a_class_labels_lines_rows_and_documents(write):
    write("good.txt", "fine film\n\n__label__old great fun\n")
    write("web.jsonl", '{"text": "buy now", "label": "old"}\n')
    write("more/deep/x.html", "click\nhere")
    source = Source(classes=(("good", "good.txt"), ("bad", "web.jsonl"), ("bad", "more")))
    assert lines(source) == [
        "#good fine film",
        "#good great fun",
        "#bad buy now",
        "#bad click here",
    ]


def test_lines_are_records_too(write):
    (records,) = Source(write("d.txt", "__label__a x y\r\nbare\n\n")).reader("labels")
    assert records.fields() == [{"text": "x y", "label": "a"}, {"text": "bare"}, {"text": ""}]
    assert (list(records.numbers), records.without_text) == ([1, 2, 3], [2])


@pytest.mark.parametrize(
    ("header", "trained_on", "wanted"),
    [
        ("Subject,body", ("subject",), "short"),
        ("text,subject", ("subject",), "a much longer text than that"),
        ("body,title", ("title", "body"), "a much longer text than that short"),
    ],
)
def test_a_models_columns_are_read(write, header, trained_on, wanted):
    path = write("d.csv", f"{header}\nshort,a much longer text than that\n")
    (records,) = Source(path, model_columns=trained_on).reader("text")
    assert records.texts == [wanted]


def test_a_table_that_lacks_a_models_columns_is_read_only_if_there_is_no_choice(write):
    def texts(content, *trained_on):
        return next(iter(Source(write("d.csv", content), model_columns=trained_on).reader("text")))

    assert texts("id,message\n1,late box\n", "subject").texts == ["late box"]
    with pytest.raises(InputError, match=r'trained on the columns "title", "body".* lacks "title"'):
        texts("id,body\n1,late box\n", "title", "body")
    with pytest.raises(InputError, match="Give --text-column"):
        texts("id,topic line,body\n1,late box,it has not come and I am cross\n", "subject")
